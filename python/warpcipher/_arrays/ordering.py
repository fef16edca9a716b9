"""The stream of one call, and its order with the work on the call's arrays."""

from __future__ import annotations

from .. import _core
from .device_buffer import DeviceBuffer
from .streams import LEGACY_STREAM, in_flight, stream_handle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .._types import Stream
    from .views import View


def follow(gpu: int, stream: int, read: Sequence[View] = (), written: Sequence[View] = ()) -> None:
    """Makes a stream wait for whatever is being done to those of the arrays that are on a GPU."""
    followed = [(gpu, stream)]
    for views in (read, written):
        for view in views:
            if view.gpu is None:
                continue
            if (place := (view.gpu, view.stream)) not in followed:
                followed.append(place)
                _core.Event(*place).order(gpu, stream)
            if isinstance(view.owner, DeviceBuffer):
                view.owner._order(gpu, stream, to_write=views is written)


class Ordering:
    """`stream` is 0 until one is given or joined. It belongs to `gpu`, if any array is on one."""

    __slots__ = ("given", "gpu", "must_wait", "owner", "stream")

    def __init__(self, stream: Stream | None) -> None:
        self.given = None if stream is None else stream_handle(stream)
        self.stream = self.given or 0
        self.owner = stream
        self.gpu: int | None = None
        self.must_wait = False  # since the caller's next work on an array may be on any stream

    def join(self, read: Sequence[View], written: Sequence[View]) -> None:
        """Chooses the stream, and makes it wait for whatever is being done to the arrays."""
        for leader in (*read, *written):
            if (gpu := leader.gpu) is not None:
                break
        else:
            return
        self.gpu = gpu
        if self.given is None:
            if not leader.stream_is_callers:
                leader = next((view for view in written if view.gpu == leader.gpu), leader)
            self.stream, self.owner = leader.stream, leader.stream_owner
            self.must_wait = not leader.stream_is_callers
            for view in written:
                self.must_wait |= not view.stream_is_callers
        follow(gpu, self.stream, read, written)

    def stream_on(self, gpu: int) -> int:
        return self.stream if gpu == self.gpu else LEGACY_STREAM

    def hand_over(self, read: Sequence[View], written: Sequence[View]) -> None:
        """Leaves queued work so that the caller's next steps follow it, and its arrays outlive it."""
        if self.gpu is None or self.must_wait:
            return
        event = _core.Event(self.gpu, self.stream)
        in_flight.hold(event, (read, written, self.owner))
        for view in read:
            if isinstance(view.owner, DeviceBuffer):
                view.owner._add_reader(event)
        led = [(self.gpu, self.stream)]
        for view in written:
            if isinstance(buffer := view.owner, DeviceBuffer) and view.gpu == self.gpu:
                buffer._event, buffer._stream, buffer._stream_owner = event, self.stream, self.owner
            elif (
                view.gpu is not None and self.given is None and (place := (view.gpu, view.stream)) not in led
            ):
                led.append(place)
                event.order(*place)
