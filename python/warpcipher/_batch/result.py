"""What a batch gives back."""

from __future__ import annotations

import sys

from .. import _core
from .arrow import arrow_result, is_arrow, is_large
from .ragged import Ragged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .columns import Column

_MOST_GROWTH = 40  # of a row, by its tag or padding, and an IV in front


class BatchResult:
    """`data` has the rows, in the kind of container that the messages came in; `verify` gives None. A failed
    row is None in a list, null in an Arrow array, and zeroed in a Ragged.

    `status` has a uint8 for each row, one of `Batch.Status`: a memoryview, or a DeviceBuffer on a GPU.
    """

    __slots__ = ("data", "status")

    def __init__(self, data: Any, status: Any) -> None:
        self.data = data
        self.status = status

    def __repr__(self) -> str:
        return f"<result of a batch of {len(self.status)} rows>"


def offset_size_for(messages: Any, chunks: list[Column]) -> int:
    """That of the input, unless the output might outgrow it."""
    first = chunks[0]
    if is_large(messages) if is_arrow(messages) else first.offsets is None or first.width == 8:
        return 8
    return 8 if max(chunk.data.size + _MOST_GROWTH * chunk.rows for chunk in chunks) >= 2**31 else 4


def in_kind_of(messages: Any, outputs: list[tuple[Any, Any]], status: Any, offset_size: int) -> Any:
    """The output, in the same kind of container as the messages."""
    if is_arrow(messages):
        return arrow_result(messages, outputs, status, offset_size)
    ((offsets, data),) = outputs
    if isinstance(messages, list | tuple):
        return _core.batch.unpack(data, offsets, status)
    if not isinstance(data, bytes):
        return Ragged._of_result(offsets, data)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(messages.data if isinstance(messages, Ragged) else messages, numpy.ndarray):
        return Ragged._of_result(
            numpy.frombuffer(offsets, f"int{8 * offset_size}"), numpy.frombuffer(data, "uint8")
        )
    return Ragged._of_result(
        memoryview(offsets).cast("i") if offset_size == 4 else memoryview(offsets).cast("q"), data
    )
