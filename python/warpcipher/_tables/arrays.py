"""Moving between Arrow's binary arrays and their bytes and offsets in NumPy."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._core import tables
from .._errors import InvalidArgument

Bytes = NDArray[np.uint8]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def unpack(array: pa.Array) -> tuple[Integers, Bytes]:
    """The offsets, from 0, and the bytes of a binary or string array. A null has no bytes."""
    if array.null_count == len(array):
        return np.zeros(len(array) + 1, np.int32), np.zeros(0, np.uint8)
    assert isinstance(array, pa.BinaryArray | pa.StringArray)  # C++ trusts the offsets
    array = array.fill_null("") if array.null_count else array
    _, edges, data = array.buffers()
    offsets = np.frombuffer(edges, np.int32, len(array) + 1, 4 * array.offset)
    data = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return offsets - offsets[0] if offsets[0] else offsets, data


def pack(offsets: Any, data: Any) -> pa.Array:
    """A binary array: the inverse of `unpack`."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` would copy even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def from_records(records: NDArray[Any]) -> pa.Array:
    """Row i is the bytes of item i, which may be a number or a matrix's row."""
    if records.nbytes >= 2**31:
        raise InvalidArgument("an array of rows must be smaller than 2 GiB. Give it in parts.")
    offsets = np.arange(len(records) + 1, dtype=np.int32) * records[:1].nbytes
    return pack(offsets, records.ravel().view(np.uint8))


def spans(data: bytes | Bytes, starts: Integers, ends: Integers) -> pa.Array:
    """Row i is data[starts[i]:ends[i]]. The spans are in order, and do not overlap."""
    edges = np.zeros(2 * len(starts) + 1, np.int32)
    edges[1::2], edges[2::2] = starts, ends
    return pack(edges, data).take(pa.array(np.arange(1, len(edges), 2)))


def offsets_of(sizes: Integers | Flags) -> Integers:
    return np.insert(np.cumsum(sizes, dtype=np.int32), 0, 0)


def join(*parts: Any) -> pa.Array:
    """Row by row. The parts are arrays or constant text. A null counts as empty."""
    first = next(part for part in parts if not isinstance(part, str))
    cells = [_constant(part.encode()) if isinstance(part, str) else unpack(part) for part in parts]
    return _made(*tables.join(len(first), cells)).view(first.type)


def _constant(cell: bytes) -> tuple[Integers, bytes]:
    return np.array([0, len(cell)], np.int32), cell.ljust(32)  # so that it is copied as a whole word


def recode(cells: pa.Array, way: str) -> pa.Array:
    """`way` is "to_hex", "from_base64" or the like. A cell that is not in the encoding becomes null."""
    result = _made(*getattr(tables, way)(*unpack(cells)))
    return null_unless(result, valid(cells)) if cells.null_count else result


def _made(offsets: bytes, data: bytes, is_valid: bytes) -> pa.Array:
    return null_unless(pack(np.frombuffer(offsets, np.int32), data), np.frombuffer(is_valid, bool))


def all_of(cells: Flags) -> bool:
    """NumPy's `all` would hand over the GIL, which among many threads takes longer than the work."""
    return 0 not in cells.tobytes()


def any_of(cells: Flags) -> bool:
    return 1 in cells.tobytes()


def null_unless(array: pa.Array, keep: Flags) -> pa.Array:
    return array if all_of(keep) else pc.if_else(keep, array, pa.scalar(None, array.type))


def flags(array: pa.Array) -> Flags:
    """A boolean array in NumPy. Null is false."""
    return np.asarray(array.fill_null(False) if array.null_count else array)


def matches(text: pa.Array, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(text, pattern))


def valid(array: pa.Array) -> Flags:
    is_mixed = 0 < array.null_count < len(array)
    return flags(array.is_valid()) if is_mixed else np.full(len(array), not array.null_count)


def lengths(array: pa.Array) -> Integers:
    """Each row's number of bytes, or -1 for a null."""
    if isinstance(array, pa.BinaryArray | pa.StringArray) and not array.null_count:
        return np.diff(unpack(array)[0])
    return np.asarray(pc.binary_length(array).fill_null(-1))


def first_equal(array: pa.Array) -> Integers:
    """For each row, the first one that has its value."""
    return np.asarray(pc.index_in(array, array), np.int64)


def places_of(data: Bytes, byte: int) -> Integers:
    return np.frombuffer(tables.find(data, byte, len(data)), np.int32)


def bytes_among(array: pa.Array, wanted: bytes) -> list[int]:
    """Those of the wanted bytes that occur anywhere in the array. It is far quicker than a pattern."""
    data = unpack(array)[1]
    least, most = (int(data.min(initial=255)), int(data.max(initial=0))) if wanted[1:] else (0, 255)
    return [byte for byte in wanted if least <= byte <= most and tables.find(data, byte, 1)]


def starts_with_any(array: pa.Array, first_bytes: bytes) -> Flags:
    offsets, data = unpack(array)
    firsts = data.take(offsets[:-1], mode="clip").tobytes() if len(data) else b""
    if not any(byte in firsts for byte in first_bytes):
        return np.zeros(len(array), bool)
    found = firsts.translate(bytes(byte in first_bytes for byte in range(256)))
    return np.asarray(np.frombuffer(found, bool) & (offsets[1:] > offsets[:-1]))
