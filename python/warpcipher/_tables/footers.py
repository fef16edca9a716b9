"""One Parquet file from several that have the same schema, since Arrow's writer has only one thread.

A file is "PAR1", its pages, a footer in Thrift's compact protocol, the footer's length, and "PAR1". Arrow
can merge footers, but cannot move the offsets in them.
"""

import io
from typing import Any

import pyarrow as pa
import pyarrow.parquet

_MAGIC = b"PAR1"
# By the numbers of parquet.thrift's fields, from FileMetaData down.
_OFFSETS = (4, 5), (4, 1, 3, 9), (4, 1, 3, 11)  # of a row group, a first data page, and a dictionary
_ORDINAL = 4, 7  # of a row group; it has 16 bits
_BYTE, _INTEGERS, _BINARY, _LIST, _STRUCT = 3, (4, 5, 6), 8, 9, 12
_SIZES = {1: 0, 2: 0, _BYTE: 1, 7: 8}  # of true, false, a byte and a double


class Concatenation:
    """The files have no page index and no Bloom filter."""

    def __init__(self) -> None:
        self._merged: Any = None
        self._written = 0

    def add(self, file: memoryview) -> memoryview:
        """Gives the bytes that come next."""
        merged, end = self._merged, len(file) - 8 - int.from_bytes(file[-8:-4], "little")
        groups = merged.num_row_groups % 2**15 if merged else 0
        footer = _shifted(file[end:-8], dict.fromkeys(_OFFSETS, self._written) | {_ORDINAL: groups})
        tail = _MAGIC + footer + len(footer).to_bytes(4, "little") + _MAGIC
        metadata = pyarrow.parquet.read_metadata(pa.py_buffer(tail))
        if merged:
            merged.append_row_groups(metadata)
        self._merged, self._written = merged or metadata, self._written + end - len(_MAGIC)
        return file[len(_MAGIC) if merged else 0 : end]

    def finish(self) -> bytes:
        self._merged.write_metadata_file(whole := io.BytesIO())
        return whole.getvalue().removeprefix(_MAGIC)


def _shifted(footer: memoryview, shifts: dict[tuple[int, ...], int]) -> bytes:
    source, out = io.BytesIO(footer), bytearray()

    def copy(size: int) -> bytes:
        out.extend(data := source.read(size))
        return data

    def copy_varint(more: int = 0) -> int:
        number = bits = 0
        while (byte := source.read(1)[0]) & 0x80:
            number, bits = number | (byte & 0x7F) << bits, bits + 7
        rest = number = (number | byte << bits) + more
        while rest >= 0x80:
            out.append(rest & 0x7F | 0x80)
            rest >>= 7
        out.append(rest)
        return number

    def copy_value(kind: int, path: tuple[int, ...]) -> None:
        if kind in _INTEGERS:
            copy_varint(2 * shifts.get(path, 0))  # the low bit is the sign
        elif kind == _LIST:
            count, kind = divmod(copy(1)[0], 16)
            for _ in range(copy_varint() if count == 15 else count):
                copy_value(max(kind, _BYTE), path)
        elif kind == _STRUCT:
            field = 0
            while head := copy(1)[0]:
                field = field + head // 16 if head >= 16 else copy_varint() // 2
                copy_value(head % 16, (*path, field))
        else:
            copy(copy_varint() if kind == _BINARY else _SIZES[kind])

    copy_value(_STRUCT, ())
    return bytes(out)
