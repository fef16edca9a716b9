"""Arrow arrays as columns, and back. pyarrow is imported only for a column that needs it."""

from __future__ import annotations

import sys

from .. import _core
from .._arrays.views import View, view_of
from .._errors import InvalidArgument
from .._extras import require
from .columns import Column

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_OFFSET_WIDTHS = {"binary": 4, "string": 4, "large_binary": 8, "large_string": 8}


def is_arrow(source: object) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(source, arrow.Array | arrow.ChunkedArray)


def from_capsule(source: Any) -> Any:
    """pyarrow's array for another library's column with Arrow's PyCapsule interface. Anything else stays."""
    is_stream = hasattr(source, "__arrow_c_stream__")
    if not (is_stream or hasattr(source, "__arrow_c_array__")) or is_arrow(source):
        return source
    if hasattr(source, "__cuda_array_interface__"):  # and so need not leave its GPU
        return source
    arrow = require("pyarrow", "tables")
    return arrow.chunked_array(source) if is_stream else arrow.array(source)


def chunks_of(array: Any) -> list[Any]:
    """At least one, which may be empty."""
    if not hasattr(array, "chunks"):
        return [array]
    return array.chunks or [sys.modules["pyarrow"].array([], array.type)]


def arrow_parts(array: Any, sizes: list[int]) -> Iterator[Any]:
    """Its rows in runs of those sizes. A chunked array's own `slice` would search its chunks for each."""
    chunks = iter(chunks_of(array))
    rest = next(chunks)
    for size in sizes:
        taken, missing = [], size
        while missing > len(rest):
            taken.append(rest)
            missing -= len(rest)
            rest = next(chunks)
        last, rest = rest.slice(0, missing), rest.slice(missing)
        yield sys.modules["pyarrow"].chunked_array([*taken, last]) if taken else last


def without_dictionary(chunk: Any) -> Any:
    """Text and bytes come out large, since they may be far more than the dictionary."""
    arrow, values = sys.modules["pyarrow"], chunk.dictionary
    if str(values.type) in ("binary", "binary_view", "string", "string_view"):
        values = values.cast(arrow.large_string() if "string" in str(values.type) else arrow.large_binary())
    return values.take(chunk.indices)


def arrow_column(array: Any, name: str) -> Column:
    """Of integers if it is the key index, and otherwise of bytes. Only several chunks are copied."""
    arrow = sys.modules["pyarrow"]
    if isinstance(array.type, arrow.BaseExtensionType):  # such as a UUID
        array = arrow.chunked_array([chunk.storage for chunk in chunks_of(array)])
    if arrow.types.is_dictionary(array.type):
        array = arrow.chunked_array([*map(without_dictionary, chunks_of(array))])
    kind = str(array.type)
    if name == "key_index":
        if kind != "null" and not arrow.types.is_integer(array.type):
            raise TypeError(f"key_index must be integers, not Arrow's {kind}.")
        array = array if kind.endswith(("32", "64")) else array.cast(arrow.int32())
    elif kind in ("null", "binary_view", "string_view"):
        array = array.cast(arrow.large_binary())
    elif kind not in _OFFSET_WIDTHS and not kind.startswith("fixed_size_binary"):
        raise TypeError(f"{name} must be Arrow's binary or string, not {kind}. Cast it to pyarrow.binary().")
    chunks = [chunk for chunk in chunks_of(array) if len(chunk)] or chunks_of(array)[:1]
    array = chunks[0] if len(chunks) == 1 else arrow.concat_arrays(chunks)

    buffers = array.buffers()
    if not all(buffer is None or buffer.is_cpu for buffer in buffers):
        raise InvalidArgument(f"{name} is an Arrow array on a GPU. Give its offsets and data as a Ragged.")
    validity, *offsets, data = (
        None if buffer is None else View(buffer.address, buffer.size, False, buffer) for buffer in buffers
    )
    width = _OFFSET_WIDTHS[str(array.type)] if offsets else array.type.bit_width // 8
    if len(array) == 0:  # it may lack its one offset
        return Column(0, View(0, 0, False, None), width)
    return Column(
        len(array),
        data or View(0, 0, False, None),
        width,
        offsets[0] if offsets else None,
        validity,
        array.offset,
    )


def is_large(array: Any) -> bool:
    return _OFFSET_WIDTHS.get(str(array.type)) == 8


def arrow_result(like: Any, parts: list[tuple[bytes, bytes]], status: bytes, offset_size: int) -> Any:
    """From the offsets and data of each chunk of `like`."""
    arrow = sys.modules["pyarrow"]
    kind = arrow.binary() if offset_size == 4 else arrow.large_binary()
    address, chunks = view_of(status, "status").address, []
    for offsets, data in parts:
        rows = len(offsets) // offset_size - 1
        validity = _core.batch.validity_of(address, rows)
        buffers = [validity and arrow.py_buffer(validity), arrow.py_buffer(offsets), arrow.py_buffer(data)]
        chunks.append(arrow.Array.from_buffers(kind, rows, buffers))
        address += rows
    return arrow.chunked_array(chunks, kind) if hasattr(like, "chunks") else chunks[0]
