"""Keys for a batch's table."""

from __future__ import annotations

from .. import _core
from .._arrays.views import View
from .._errors import InvalidArgument
from .arrow import arrow_column, from_capsule, is_arrow
from .columns import bytes_column
from .place import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HOST = View(0, 0, False, None)


def keys_end_to_end(keys: Any, algorithm: str) -> tuple[View, int]:
    """The keys in host memory, and how many they are."""
    size, keys = _core.Algorithm(algorithm).key_size, from_capsule(keys)
    # A key in hex would pass for one of twice the size.
    if is_arrow(keys) and "string" in str(getattr(keys.type, "storage_type", keys.type)):
        raise TypeError(
            f"keys must be bytes, not Arrow's {keys.type}. If they are in hex, decode them first."
        )
    column = arrow_column(keys, "keys") if is_arrow(keys) else bytes_column(keys, "keys", None)
    column = Place(_HOST, None).take(column)
    start, row, found = _core.batch.check_cells(column.fields(), column.rows, size)
    if row < column.rows and found < 0:
        raise InvalidArgument(f"key {row} is missing. Give every key, or leave its row out.")
    if row < column.rows:
        hint = " If it is in hex, decode it first." if found == 2 * size else ""
        raise InvalidArgument(f"{algorithm} takes keys of {size} bytes, and key {row} has {found}.{hint}")
    return View(start, size * column.rows, False, column), column.rows
