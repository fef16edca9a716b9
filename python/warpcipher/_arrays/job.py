"""One call on any kind of data: its buffers, its stream and its result."""

from __future__ import annotations

from .. import _core
from .._devices import devices
from .._errors import DeviceError, InvalidArgument
from .._log import explainer
from .device_buffer import DeviceBuffer
from .ordering import Ordering, follow
from .streams import LEGACY_STREAM, in_flight
from .views import View, view_of, view_to_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._types import Data, Result, Stream


class Job(Ordering):
    __slots__ = ("_header", "_is_exact", "_places", "_size", "_written", "result", "source", "target")

    def __init__(self, data: Data, out: Data | None, stream: Stream | None) -> None:
        Ordering.__init__(self, stream)
        self.source = source = data if isinstance(data, View) else view_of(data, "data", self.given)
        self.target = target = None if out is None else view_to_write(out, self.given)
        self.result = out
        self._written = [] if target is None else [target]
        self._header = b""
        self._is_exact = False
        self._places = (source.gpu is not None) * _core.IN_ON_GPU
        self._places |= ((target or source).gpu is not None) * _core.OUT_ON_GPU
        if self._places:
            self.join((source,), self._written)

    @property
    def flags(self) -> int:
        return self._places | _core.WAIT if self.must_wait else self._places

    def add_arrays(self, arrays: list[View]) -> None:
        """Others in GPU memory, which the job reads or writes."""
        self._written += arrays
        for view in arrays:
            assert view.gpu is not None
            is_ours = self.gpu in (None, view.gpu) and self.stream
            follow(view.gpu, self.stream if is_ours else LEGACY_STREAM, written=[view])
            self.must_wait |= not view.stream_is_callers and self.given is None

    def read(self, size: int) -> bytes:
        """A copy of the input's first bytes."""
        return self._read(self.source, size)

    def argument(self, source: Data, name: str) -> bytes:
        """A copy of a small argument, such as a nonce. Like the data, it may still be on its way."""
        if type(source) is bytes:
            return source
        view = view_of(source, name, self.given)
        if view.gpu is not None and self.stream:
            self._wait_for_stream(view.gpu)
        return self._read(view, view.size)

    def _read(self, view: View, size: int) -> bytes:
        if view.gpu is None and self.stream and view.size:
            try:
                gpu = _core.locate(view.address)
            except InvalidArgument:
                pass  # it is not pinned, so no queued copy can be filling it
            except DeviceError:
                if any(device.kind == "cuda" for device in devices()):
                    raise
            else:
                self._wait_for_stream(gpu)
        return view.read(0, size, self.stream if view is self.source else view.stream)

    def _wait_for_stream(self, likely_gpu: int) -> None:
        _core.wait(likely_gpu if self.gpu is None else self.gpu, self.stream)

    def run(
        self,
        cipher: _core.Cipher,
        operation: int,
        iv: bytes,
        aad: bytes = b"",
        position: int = 0,
        *,
        flags: int = 0,
        skip: int = 0,
        header: bytes = b"",
        pages: _core.Pages | None = None,
        on_gpu: tuple[int, int, int] | None = None,
    ) -> Result:
        """Runs the job on the input after its first `skip` bytes, and puts `header` before the output."""
        source, target = self.source, self.target
        self._header = header
        if (skip or header) and target is not None:
            _refuse_overlap(source, target)
        try:
            cipher.run_on_addresses(
                operation,
                self.flags | flags,
                source.address + skip,
                source.size - skip,
                target.address if target is not None and target.size else 0,
                self._place_after_header,
                iv,
                aad,
                position,
                self.stream,
                explainer(),
                pages,
                on_gpu,
            )
            self._write_header()
        finally:
            self.end()
        return self.exact_result() if self._is_exact else self.result

    def discarded_result(self) -> Result:
        """After a `run` that failed to authenticate. Data that is too short for a tag has an empty one."""
        if self.result is None:
            self.make_output(0)
        return self.result

    def return_exact_result(self) -> None:
        """Makes `run` wait, and give `exact_result`."""
        self._is_exact = True
        self.must_wait = self.gpu is not None

    def run_piece(self, message: _core.Message) -> Result:
        """Runs the input as the message's next piece, and waits for it."""
        address, size = self._place_after_header(message.output_size(self.source.size))
        message.update_addresses(
            self._places, self.source.address, self.source.size, address, size, self.stream, explainer()
        )
        return self.exact_result()

    def exact_result(self) -> Result:
        """After a `run` that waited: the result, less the part of `out` that was not written."""
        assert self.target is not None
        return self.result if self._size == self.target.size else self.target.first_bytes(self._size)

    def _place_after_header(self, size: int) -> tuple[int, int]:
        return self.make_output(size + len(self._header)).address + len(self._header), size

    def make_output(self, size: int) -> View:
        """Gives `out`, if it has room, or else makes the result."""
        self._size = size
        if self.target is None and self.source.gpu is None:
            self.result, address = _core.new_bytes(size)
            self.target = View(address, size, True, self.result)
        elif self.target is None:
            assert self.source.gpu is not None
            in_flight.sweep()  # so that finished results go back to the pool first
            self.result = DeviceBuffer._allocate(self.source.gpu, size, self.stream, self.owner)
            self.target = view_of(self.result, "out")
            self._written.append(self.target)
        self.target.require_room(size)
        return self.target

    def _write_header(self) -> None:
        target = self.target
        if not self._header or target is None:
            return
        if target.gpu is None:
            _core.write_host(target.address, self._header)
            return
        stream = self.stream_on(target.gpu)
        _core.write_gpu(target.gpu, target.address, self._header, stream)
        if self.must_wait or stream != self.stream:
            _core.wait(target.gpu, stream)

    def end(self) -> None:
        """After the core's call, whether or not it failed."""
        if self.target is not None:
            self.hand_over((self.source,), self._written)


def _refuse_overlap(source: View, target: View) -> None:
    """The core checks this too, but it never sees the header."""
    if max(source.address, target.address) < min(source.address + source.size, target.address + target.size):
        raise InvalidArgument("data and out overlap, and sealing cannot work in place. Give a separate out.")
