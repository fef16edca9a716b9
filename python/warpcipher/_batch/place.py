"""Where a batch's arrays lie, which is where its messages do, and the stream that orders its work."""

from __future__ import annotations

from .. import _core
from .._arrays.device_buffer import DeviceBuffer
from .._arrays.streams import in_flight, order
from .._arrays.views import View
from .columns import Column, owning_view
from .ragged import DeviceOffsets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ALIGNMENT = 256  # as that of an allocation, which JAX needs


class Place:
    __slots__ = (
        "_inputs",
        "_layout",
        "_out",
        "_results",
        "_stream_given",
        "_stream_owner",
        "flags",
        "gpu",
        "output",
        "stream",
    )

    _layout: _core.Allocation
    output: Any  # what `make_output` last made

    def __init__(
        self, messages: View, stream: int | None, stream_owner: object, out: View | None = None
    ) -> None:
        self.gpu = messages.gpu
        self.stream = stream or 0
        self.flags = 0
        self._stream_owner = stream_owner
        self._stream_given = stream is not None
        self._out = out
        self._inputs: list[View] = []
        self._results: list[DeviceBuffer] = []
        if self.gpu is None:
            return
        self.flags = _core.IN_ON_GPU | _core.OUT_ON_GPU
        if stream is None:
            self.stream, self._stream_owner = messages.stream, messages.stream_owner
            self.flags |= 0 if messages.stream_is_callers else _core.WAIT
        if out is not None and out.gpu == self.gpu:
            self._follow(out, self.gpu, self.stream, to_write=True)
            self.flags |= 0 if self._stream_given or out.stream_is_callers else _core.WAIT
        in_flight.sweep()  # so that finished results go back to the pool first

    def take(self, column: Column) -> Column:
        """Brings all the column's arrays here, ready for work on the stream, and holds them."""
        column.data = self._bring(column.data)
        if column.offsets is not None:
            column.offsets = self._bring(column.offsets)
        if column.validity is not None:
            column.validity = self._bring(column.validity)
        return column

    def _bring(self, view: View) -> View:
        if view.gpu != self.gpu:
            view = self._copy(view)
        elif self.gpu is not None:
            self._follow(view, self.gpu, self.stream)
        self._inputs.append(view)
        return view

    @staticmethod
    def _follow(view: View, gpu: int, stream: int, *, to_write: bool = False) -> None:
        assert view.gpu is not None
        order(gpu, stream, view.gpu, view.stream)
        if isinstance(view.owner, DeviceBuffer):
            view.owner._order(gpu, stream, to_write=to_write)

    def _copy(self, view: View) -> View:
        stream_gpu = self.gpu if self.gpu is not None else view.gpu
        assert stream_gpu is not None
        if self.stream:
            _core.wait(stream_gpu, self.stream)  # the array may still be on its way
        if view.gpu is not None:
            self._follow(view, view.gpu, view.stream)
        content = view.read(0, view.size, view.stream)
        if self.gpu is None:
            return owning_view(content)
        memory = _core.Allocation(self.gpu, view.size, self.stream, self._stream_owner)
        _core.write_gpu(self.gpu, memory.address, content, self.stream)
        return View(memory.address, view.size, False, memory).on_gpu(self.gpu, self.stream)

    def make_status(self, rows: int, offset_size: int) -> tuple[Any, int]:
        """A result that is yet to be written, and its address. On a GPU its allocation has the offsets."""
        if self.gpu is None:
            return _core.new_bytes(rows)
        start = -(-(rows + 1) * offset_size // _ALIGNMENT) * _ALIGNMENT
        self._layout = _core.Allocation(self.gpu, start + rows, self.stream, self._stream_owner)
        self._results.append(status := DeviceBuffer._part_of(self._layout, self.gpu, start, rows))
        return status, status._memory.address

    def make_offsets(self, rows: int, offset_size: int) -> tuple[Any, int]:
        """Likewise, after that. Messages on a GPU have only one chunk."""
        if self.gpu is None:
            return _core.new_bytes((rows + 1) * offset_size)
        offsets: Any = DeviceOffsets._over(self._layout, self.gpu, (rows + 1) * offset_size)
        offsets._item_size = offset_size
        self._results.append(offsets)
        return offsets, self._layout.address

    def make_output(self, size: int) -> int:
        """The address for the rows. If `out` is here they go straight to it, and `output` is empty."""
        out = self._out
        if out is not None:
            out.require_room(size)
            if out.gpu == self.gpu:
                if isinstance(out.owner, DeviceBuffer):
                    self._results.append(out.owner)
                self.output = b"" if self.gpu is None else None
                return out.address
        if self.gpu is None:
            self.output, address = _core.new_bytes(size)
            return address
        self.output = result = DeviceBuffer._allocate(self.gpu, size, self.stream, self._stream_owner)
        self._results.append(result)
        return result._memory.address

    def deliver(self) -> None:
        """Copies `output` to an `out` that lies elsewhere, and waits for that."""
        out = self._out
        if out is None or out.gpu == self.gpu:
            return
        content = bytes(self.output)
        if out.gpu is None:
            _core.write_host(out.address, content)
            return
        stream = self.stream if self._stream_given and self.gpu is None else out.stream
        self._follow(out, out.gpu, stream, to_write=True)
        _core.write_gpu(out.gpu, out.address, content, stream)
        _core.wait(out.gpu, stream)

    def hand_over(self) -> None:
        """Leaves queued work so that the caller's next steps follow it, and its arrays outlive it."""
        if self.gpu is None or self.flags & _core.WAIT:
            return
        event = _core.Event(self.gpu, self.stream)
        in_flight.hold(event, (self._inputs, self._results, self._out, self._stream_owner))
        if self._out is not None and self._out.gpu == self.gpu and not self._stream_given:
            event.order(self.gpu, self._out.stream)
        for view in self._inputs:
            if isinstance(view.owner, DeviceBuffer):
                view.owner._add_reader(event)
        for result in self._results:
            result._event, result._stream, result._stream_owner = event, self.stream, self._stream_owner
