"""Rows of bytes in two arrays, and what is known of an array's shape and type."""

from __future__ import annotations

from .. import _core
from .._arrays.device_buffer import DeviceBuffer
from .._errors import InvalidArgument

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INTEGER_FORMATS = frozenset("bBhHiIlLqQnN")


class Ragged:
    """Rows of bytes, laid out as in Arrow and cuDF: row i is data[offsets[i] : offsets[i + 1]].

    Both arrays may lie in host memory or on a GPU, and neither is copied.

    Args:
        offsets: 32- or 64-bit integers, one more than there are rows. They count bytes, whatever the type of
            `data`.
        data: Any C-contiguous buffer or array.

    Raises:
        TypeError: `offsets` holds another type.
        InvalidArgument: `offsets` is empty, or is not one-dimensional.
    """

    __module__ = "warpcipher.hazmat"
    __slots__ = ("_data", "_offsets", "_rows")

    def __init__(self, offsets: Any, data: Any) -> None:
        if isinstance(offsets, list | tuple | range):
            from array import array

            try:
                offsets = array("q", offsets)
            except OverflowError:
                raise InvalidArgument("offsets must fit in 64 bits. They count bytes of the data.") from None
        shape, integer_size = layout_of(offsets, "offsets")
        if integer_size not in (4, 8):
            raise TypeError("offsets must be integers of 32 or 64 bits. Convert them to int32 or int64.")
        if len(shape) != 1 or shape[0] == 0:
            raise InvalidArgument(
                f"offsets has the shape {shape}. Give one for each row, and one for the end."
            )
        self._offsets, self._data, self._rows = offsets, data, shape[0] - 1

    @classmethod
    def _of_result(cls, offsets: Any, data: Any) -> Ragged:
        """The library's own offsets need no check."""
        self = object.__new__(cls)
        self._offsets, self._data, self._rows = offsets, data, len(offsets) - 1
        return self

    @property
    def offsets(self) -> Any:
        """Where each row starts in `data`, and then where the last one ends."""
        return self._offsets

    @property
    def data(self) -> Any:
        """The rows' bytes."""
        return self._data

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        return f"<warpcipher.hazmat.Ragged of {self._rows} rows>"


class DeviceOffsets(DeviceBuffer):
    """A DeviceBuffer that other libraries see as signed integers."""

    __slots__ = ("_item_size",)

    _item_size: int

    def __len__(self) -> int:
        return self._size // self._item_size

    def __dlpack__(self, *, max_version: tuple[int, int] | None = None, **options: Any) -> Any:
        super().__dlpack__(**options)  # for its checks, and to order the consumer's stream
        array = _core.batch.export_integers(
            self._memory.address, len(self), self._item_size, self._gpu, self._memory
        )
        return array.__dlpack__(max_version=max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return super().__cuda_array_interface__ | {"shape": (len(self),), "typestr": f"<i{self._item_size}"}


def _integer_size(dtype: Any) -> int:
    if hasattr(dtype, "isnative"):  # NumPy's, whose str() takes microseconds
        return int(dtype.itemsize) if dtype.kind in "iu" and dtype.isnative else 0
    bits = str(dtype).removeprefix("torch.").removeprefix("u").removeprefix("int")
    return int(bits) // 8 if bits.isdigit() else 0


def layout_of(array: Any, name: str) -> tuple[tuple[int, ...], int]:
    """An array's shape, and the bytes in each item if those are little-endian integers, or else 0."""
    if isinstance(array, DeviceBuffer):  # after its interface is read, freeing it waits for the GPU
        return (len(array),), array._item_size if isinstance(array, DeviceOffsets) else 1
    if hasattr(array, "shape") and hasattr(array, "dtype"):
        return tuple(array.shape), _integer_size(array.dtype)
    if interface := getattr(array, "__cuda_array_interface__", None) or getattr(
        array, "__array_interface__", None
    ):
        typestr = interface["typestr"]
        return tuple(interface["shape"]), int(typestr[2:]) if typestr[0] != ">" and typestr[1] in "iu" else 0
    if hasattr(array, "__dlpack__"):
        return _core.batch.layout_of(array)
    try:
        buffer = memoryview(array)
    except TypeError:
        raise TypeError(f"{name} must be a list or an array, not {type(array).__name__}.") from None
    with buffer:
        holds_integers = buffer.format.lstrip("<=@") in _INTEGER_FORMATS
        return buffer.shape or (), buffer.itemsize if holds_integers else 0
