"""Where a batch's arrays lie, which is where its messages do, and the stream that orders its work."""

from __future__ import annotations

from .. import _core
from .._arrays.device_buffer import DeviceBuffer
from .._arrays.ordering import Ordering, follow
from .._arrays.streams import in_flight
from .._arrays.views import View
from .columns import Column, owning_view
from .ragged import DeviceOffsets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._types import Stream

_ALIGNMENT = 256  # as that of an allocation, which JAX needs


class Place(Ordering):
    __slots__ = ("_inputs", "_layout", "_out", "_results", "flags", "output")

    _layout: _core.Allocation
    output: Any  # what `make_output` last made

    def __init__(self, messages: View, stream: Stream | None, out: View | None = None) -> None:
        Ordering.__init__(self, stream)
        self.flags = 0
        self._out = out
        self._inputs: list[View] = []
        self._results = [out] if out is not None and out.gpu == messages.gpu else []
        if messages.gpu is None:
            return
        self.join((messages,), self._results)
        self.flags = _core.IN_ON_GPU | _core.OUT_ON_GPU | _core.WAIT * self.must_wait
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
            follow(self.gpu, self.stream, [view])
        self._inputs.append(view)
        return view

    def _copy(self, view: View) -> View:
        stream_gpu = self.gpu if self.gpu is not None else view.gpu
        assert stream_gpu is not None
        if self.stream:
            _core.wait(stream_gpu, self.stream)  # the array may still be on its way
        if view.gpu is not None:
            follow(view.gpu, view.stream, [view])
        content = view.read(0, view.size, view.stream)
        if self.gpu is None:
            return owning_view(content)
        memory = _core.Allocation(self.gpu, view.size, self.stream, self.owner)
        _core.write_gpu(self.gpu, memory.address, content, self.stream)
        return View(memory.address, view.size, False, memory).on_gpu(self.gpu, self.stream)

    def make_status(self, rows: int, offset_size: int) -> tuple[Any, int]:
        """A result that is yet to be written, and its address. On a GPU its allocation has the offsets."""
        if self.gpu is None:
            return _core.new_bytes(rows)
        start = -(-(rows + 1) * offset_size // _ALIGNMENT) * _ALIGNMENT
        self._layout = _core.Allocation(self.gpu, start + rows, self.stream, self.owner)
        status = DeviceBuffer._part_of(self._layout, self.gpu, start, rows)
        return status, self._add_result(status)

    def make_offsets(self, rows: int, offset_size: int) -> tuple[Any, int]:
        """Likewise, after that. Messages on a GPU have only one chunk."""
        if self.gpu is None:
            return _core.new_bytes((rows + 1) * offset_size)
        offsets: Any = DeviceOffsets._over(self._layout, self.gpu, (rows + 1) * offset_size)
        offsets._item_size = offset_size
        return offsets, self._add_result(offsets)

    def make_output(self, size: int) -> int:
        """The address for the rows. If `out` is here they go straight to it, and `output` is empty."""
        out = self._out
        if out is not None:
            out.require_room(size)
            if out.gpu == self.gpu:
                self.output = b"" if self.gpu is None else None
                return out.address
        if self.gpu is None:
            self.output, address = _core.new_bytes(size)
            return address
        self.output = DeviceBuffer._allocate(self.gpu, size, self.stream, self.owner)
        return self._add_result(self.output)

    def deliver(self) -> None:
        """Copies `output` to an `out` that lies elsewhere, and waits for that."""
        out = self._out
        if out is None or out.gpu == self.gpu:
            return
        content = bytes(self.output)
        if out.gpu is None:
            _core.write_host(out.address, content)
            return
        stream = self.given if self.given and self.gpu is None else out.stream
        follow(out.gpu, stream, written=[out])
        _core.write_gpu(out.gpu, out.address, content, stream)
        _core.wait(out.gpu, stream)

    def _add_result(self, result: DeviceBuffer) -> int:
        """Gives its address."""
        view = View(result._memory.address, result._size, True, result)
        self._results.append(view.on_gpu(result._gpu, self.stream))
        return view.address

    def end(self) -> None:
        """After the core's calls, whether or not they failed."""
        self.hand_over(self._inputs, self._results)
