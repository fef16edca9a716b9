"""Checks of what `warpcipher.lorawan` is given. No message shows a value, which could be a key."""

from typing import Any

import numpy as np
import pyarrow as pa

from .._errors import InvalidArgument
from .._tables.arrays import Bytes, Flags, Integers, flags, from_records, lengths, unpack
from .._tables.cells import is_bytes

KEY_SIZE = 16


def byte_column(values: Any, name: str, count: int | None = None) -> pa.ChunkedArray:
    if isinstance(values, np.ndarray) and values.dtype.kind == "S":
        raise TypeError(
            f"{name} has dtype {values.dtype}, in which a zero byte ends a row. Use a list of bytes, or a "
            "2-D array of uint8."
        )
    if isinstance(values, np.ndarray) and values.dtype == np.uint8 and values.ndim == 2:
        values = from_records(values)
    column = _column(values, name, count)
    if not is_bytes(column) and column.type != pa.null():
        raise TypeError(f"{name} must hold bytes, not {column.type}. Decode hex or base64 first.")
    return column if column.type == pa.binary() else column.cast(pa.large_binary())


def key_matrix(keys: Any, name: str) -> Bytes:
    if isinstance(keys, np.ndarray) and keys.dtype != object:
        if keys.dtype != np.uint8 or keys.shape[1:] != (KEY_SIZE,):
            raise InvalidArgument(f"{name} must be uint8 of shape (n, 16), not {keys.dtype} {keys.shape}.")
        return np.ascontiguousarray(keys)
    column = byte_column(keys, name).combine_chunks()
    if len(wrong := np.flatnonzero(lengths(column) != KEY_SIZE)):
        raise InvalidArgument(f"{name}[{wrong[0]}] is not a key of {KEY_SIZE} bytes.")
    return unpack(column.cast(pa.binary()))[1].reshape(-1, KEY_SIZE)


def whole_numbers(values: Any, name: str, count: int, most: int, *, optional: bool = False) -> Integers:
    """From a column, or one value for all. Where they are optional, None gives -1."""
    if values is None and optional:
        return np.broadcast_to(-1, count)
    column = _spread(values, name, count)
    if not pa.types.is_integer(column.type) and column.type != pa.null():
        raise TypeError(f"{name} must hold integers, not {column.type}.")
    numbers: Integers = column.cast(pa.int64(), safe=False).fill_null(-1).to_numpy()
    is_wrong = (numbers < 0) | (numbers > most)
    if len(wrong := np.flatnonzero(is_wrong & flags(column.is_valid()) if optional else is_wrong)):
        raise InvalidArgument(f"{name} must be from 0 to {most}, and in row {wrong[0]} it is not.")
    return numbers


def truths(values: Any, name: str, count: int) -> Flags:
    if isinstance(values, bool):
        return np.full(count, values)
    column = _spread(values, name, count)
    if column.type not in (pa.bool_(), pa.null()):
        raise TypeError(f"{name} must hold booleans, not {column.type}.")
    return flags(column.cast(pa.bool_()))


def ambiguous_pair(addresses: Integers, network: Bytes, application: Bytes) -> tuple[int, int] | None:
    """Two sessions that differ only in their AppSKey."""
    order = np.lexsort((*network.view(np.uint64).T, addresses))
    pairs = np.flatnonzero(np.diff(addresses[order]) == 0)
    left, right = order[pairs], order[pairs + 1]
    alike = (network[left] == network[right]).all(1) & (application[left] != application[right]).any(1)
    return (int(left[alike][0]), int(right[alike][0])) if alike.any() else None


def _spread(values: Any, name: str, count: int) -> pa.Array:
    if values is None or np.isscalar(values):
        return pa.repeat(_column([values], name, 1)[0], count)
    return _column(values, name, count).combine_chunks()


def _column(values: Any, name: str, count: int | None) -> pa.ChunkedArray:
    if isinstance(values, str | bytes | bytearray | memoryview):
        raise TypeError(f"{name} must be a column, not one {type(values).__name__}. Put it in a list.")
    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    except OverflowError:
        raise InvalidArgument(f"{name} holds a number that is far too large.") from None
    except (pa.ArrowException, TypeError):
        raise TypeError(f"{name} must be a list or an array, with values of one type.") from None
    if count is not None and len(column) != count:
        raise InvalidArgument(f"{name} has {len(column)} rows, and must have {count}.")
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
