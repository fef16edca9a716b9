"""A batch's arguments as columns. Only lists are copied."""

from __future__ import annotations

from .. import _core
from .._arrays.views import View, view_of
from .._errors import InvalidArgument
from .ragged import Ragged, layout_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Column:
    """A warpcipher_column. `width` is that of an offset, or of a cell if there are no offsets."""

    __slots__ = ("data", "first", "offsets", "rows", "validity", "width")

    def __init__(
        self,
        rows: int,
        data: View,
        width: int,
        offsets: View | None = None,
        validity: View | None = None,
        first: int = 0,
    ) -> None:
        self.rows = rows
        self.data = data
        self.width = width
        self.offsets = offsets
        self.validity = validity
        self.first = first  # the arrays' row at which the column starts

    def __len__(self) -> int:
        return self.rows

    def slice(self, first: int, rows: int) -> Column:
        return Column(rows, self.data, self.width, self.offsets, self.validity, self.first + first)

    def fields(self) -> tuple[int, int, int, int, int, int]:
        data, skipped = self.data, self.first * self.width
        validity = self.validity.address if self.validity is not None else 0
        if self.offsets is None:
            return data.address + skipped, max(0, data.size - skipped), 0, self.width, validity, self.first
        return data.address, data.size, self.offsets.address + skipped, self.width, validity, self.first


def owning_view(content: bytes) -> View:
    """`view_of` leaves it to the caller to keep a bytes object alive."""
    return View(view_of(content, "bytes").address, len(content), False, content)


def bytes_column(source: Any, name: str, stream: int | None) -> Column:
    """From a list, a Ragged, or an array with a row for each cell."""
    if isinstance(source, list | tuple):
        return _list_column(tuple(source), name)
    if isinstance(source, Ragged):
        (count,), width = layout_of(source.offsets, name)
        offsets = view_of(source.offsets, f"the offsets of {name}", stream)
        if count != source._rows + 1 or offsets.size != count * width:
            raise InvalidArgument(f"the offsets of {name} have changed their size. Make a new Ragged.")
        return Column(count - 1, view_of(source.data, f"the data of {name}", stream), width, offsets)
    shape, _ = layout_of(source, name)
    data = view_of(source, name, stream)
    if len(shape) < 2:
        raise TypeError(
            f"{name} must have rows: give a list of bytes, a 2-D array, an Arrow array or a Ragged."
        )
    return Column(shape[0], data, data.size // max(shape[0], 1))


def _list_column(cells: tuple[object, ...], name: str) -> Column:
    packed = _core.batch.pack(cells)
    if isinstance(packed, int):
        view_of(cells[packed], f"row {packed} of {name}")  # it says what is wrong with most
        raise TypeError(f"row {packed} of {name} must be bytes or None. Give arrays on a GPU as a Ragged.")
    data, offsets, validity = map(owning_view, packed)
    return Column(len(cells), data, 8, offsets, validity)


def index_column(source: Any, stream: int | None) -> Column:
    """From a list or an array of integers."""
    if isinstance(source, list | tuple | range):
        return _list_of_indices(source)
    shape, width = layout_of(source, "key_index")
    data = view_of(source, "key_index", stream)
    if len(shape) != 1 or (width == 0 and shape[0] != 0):
        raise TypeError("key_index must be a list of integers, or a one-dimensional array of them.")
    if width in (4, 8):
        return Column(shape[0], data, width)
    if data.gpu is not None:
        raise TypeError("key_index on a GPU must have 32 or 64 bits. Convert it to int32.")
    if hasattr(source, "astype"):
        return index_column(source.astype("int32"), stream)
    return _list_of_indices(source.tolist() if hasattr(source, "tolist") else list(source))


def _list_of_indices(indices: Any) -> Column:
    from array import array

    validity = None
    try:
        numbers = array("q", indices)
    except (TypeError, OverflowError):
        if stray := next((type(i) for i in indices if i is not None and not hasattr(i, "__index__")), None):
            raise TypeError(f"key_index must hold integers or None, not {stray.__name__}.") from None
        numbers = array("q", [i if i is not None and 0 <= i < 2**63 else -1 for i in indices])
        validity = _list_column(tuple(None if i is None else b"" for i in indices), "key_index").validity
    return Column(len(numbers), view_of(numbers, "key_index"), 8, validity=validity)
