"""Writing a sealed file: from another file, or from buffers in host or GPU memory."""

from __future__ import annotations

from .. import _core
from .._arrays.device_buffer import DeviceBuffer
from .._arrays.streams import LEGACY_STREAM
from .._arrays.views import view_of
from .chunks import CHUNK_SIZE, with_tags
from .engine import Engine
from .extents import windows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .._arrays.views import View
    from .._storage.input import Input
    from .._storage.output import Output
    from .._types import Progress
    from .engine import Options
    from .extents import Extent

# Small writes from host memory are gathered up to this size, so that calls to the core are few.
_GATHERED_BYTES = 1 << 18
_JOINED_BYTES = 1 << 16  # below which a copy costs less than a second write


class Sealer(Engine):
    """One pass under a new header: one `copy_from`, or else any `write`s and one `finish`.

    Until then the short last chunk is missing, so that what has been written is refused as cut. After any
    failure it must be dropped, or a chunk could be sealed twice. The output's owner commits or discards it.
    """

    _operation = _core.SEAL_CHUNKS

    def __init__(self, output: Output, options: Options) -> None:
        header = options.key._new_file_header(options.context)
        super().__init__(header, options, output.name, output.is_direct)
        self.output = output
        self.size = 0  # of the plaintext so far
        self._sealed = 0  # how much of that has gone out, in whole chunks
        self._held: list[bytearray | DeviceBuffer] = []  # copies of the rest, each where it came from
        self._unwritten_header = self.header.stored

    def copy_from(self, source: Input, progress: Progress | None = None, *, overlap: bool = True) -> None:
        """Seals the whole of a source. With `overlap`, threads read and encrypt while this one writes."""

        def write(chunks: memoryview) -> None:
            source.refuse_empty_pipe("use --allow-empty, or allow_empty=True in Python")
            # The header goes out only now that the first piece has shown that the device works.
            self._write_header(chunks if (is_short := len(chunks) < _JOINED_BYTES) else b"")
            if not is_short:
                self.output.write(chunks)

        if source.size is not None:
            self.reserve(source.size)
        self._copy(source, write, progress, overlap)

    def write(self, view: View) -> None:
        """The view's bytes must be ready, and are not needed after this returns."""
        self.size += view.size
        if self.size - self._sealed >= (_GATHERED_BYTES if view.gpu is None else CHUNK_SIZE):
            self._seal_whole_chunks([view])
        elif view.size:
            self._hold(view.address, view.size, view.gpu)

    def write_all(self, views: list[View]) -> None:
        """As `write` for each, in one transfer."""
        self.size += sum(view.size for view in views)
        self.reserve(self.size)
        self._seal_whole_chunks(views)

    def flush(self) -> None:
        self._seal_whole_chunks([])

    def finish(self, views: list[View]) -> None:
        """Writes these last, and then the last chunk."""
        self.size += sum(view.size for view in views)
        self.reserve(self.size)
        views = self._held_views() + views
        self._seal([*self._extents(views, self._sealed, self.size), (self.size, 0, 0, None)], self.size)

    def drop_held(self) -> None:
        self._held = []

    def reserve(self, size: int) -> None:
        self.output.reserve(len(self.header.stored) + with_tags(size))

    def _write_header(self, following: bytes | memoryview = b"") -> None:
        self.output.write(self._unwritten_header + following)
        self._unwritten_header = b""

    def _held_views(self) -> list[View]:
        return [view_of(held, "data") for held in self._held]

    def _extents(self, views: list[View], start: int, stop: int) -> Iterator[Extent]:
        """The parts from `start` to `stop` of views that follow what has been sealed."""
        offset = self._sealed
        for view in views:
            low, high = max(start, offset), min(stop, offset + view.size)
            if low < high:
                yield low, view.address + low - offset, high - low, view.gpu
            offset += view.size

    def _seal_whole_chunks(self, new: list[View]) -> None:
        end = self.size - self.size % CHUNK_SIZE
        views = self._held_views() + new
        if end > self._sealed:
            self._seal(list(self._extents(views, self._sealed, end)), end)
        elif not new:
            return
        self._held = []
        for _, address, size, gpu in self._extents(views, end, self.size):
            self._hold(address, size, gpu)
        self._sealed = end

    def _hold(self, address: int, size: int, gpu: int | None) -> None:
        if gpu is not None:
            copy = DeviceBuffer._allocate(gpu, size, LEGACY_STREAM)
            _core.transfer.copy_on_gpu(gpu, copy._memory.address, address, size, LEGACY_STREAM)
            _core.wait(gpu, LEGACY_STREAM)
            self._held.append(copy)
        elif self._held and isinstance(last := self._held[-1], bytearray):
            last += _core.read_host(address, size)
        else:
            self._held.append(bytearray(_core.read_host(address, size)))

    def _seal(self, extents: list[Extent], total: int) -> None:
        self._write_header()
        for window in windows(extents, total, self._window_chunks, self._is_direct):
            sealed = self.output.next_span(window.sealed_size)
            self._run_window(window, self.options.device, sealed)
            self.output.append(sealed, window.sealed_size)
