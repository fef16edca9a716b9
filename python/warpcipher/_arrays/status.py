"""A caller's `status`: a byte for each item, which is filled instead of raising."""

from __future__ import annotations

from .. import _core
from .._errors import InvalidArgument
from .ordering import Ordering
from .views import View, view_to_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._types import Stream
    from .job import Job


def status_view(status: object, count: int, stream: int | None) -> View:
    view = view_to_write(status, stream, "status")
    if view.size != count:
        raise InvalidArgument(f"status has {view.size} bytes, and must have {count}: one for each item.")
    return view


def status_of_job(status: object, job: Job) -> View:
    """For one item. The core checks for overlap too, but never sees a status that the host fills."""
    view = status_view(status, 1, job.given)
    if any(other and 0 <= view.address - other.address < other.size for other in (job.source, job.target)):
        raise InvalidArgument("the status overlaps the input or the output. Give it a byte of its own.")
    return view


def set_status(view: View, value: int, stream: Stream | None) -> None:
    """For one item, whose outcome the host knows."""
    if view.gpu is None:
        _core.write_host(view.address, bytes([value]))
        return
    ordering = Ordering(stream)
    ordering.join([], [view])
    _core.write_gpu(view.gpu, view.address, bytes([value]), ordering.stream)
    _core.wait(view.gpu, ordering.stream)
