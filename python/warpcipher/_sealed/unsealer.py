"""Reading a sealed file: whole, into another file, or any ranges of it, into host or GPU memory."""

from __future__ import annotations

from itertools import tee

from .. import _core
from .._arrays.views import View
from .._errors import AuthenticationError
from .._keys.interface import open_header
from .._storage.input import Closing, Input, on_failure
from .._storage.opening import open_for_reading
from .chunks import CHUNK_SIZE, SEALED_CHUNK_SIZE, damage, without_tags
from .engine import Engine
from .extents import windows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Self

    from .._keys.header import Header
    from .._storage.output import Output
    from .._storage.pipeline import Piece
    from .._types import Progress
    from .engine import Options, Write
    from .extents import Extent, Window

_UNKNOWN_SIZE = 1 << 60  # larger than any data


class Unsealer(Engine, Closing):
    """Sealed data whose header has opened. Threads may share one that is `seekable`.

    `size`, that of the plaintext, is not authentic until `check_end` has passed. A pipe's is unknown until a
    read has met its end.
    """

    _operation = _core.UNSEAL_CHUNKS

    def __init__(self, source: Input, options: Options, header: Header | None = None) -> None:
        """`header` is the source's own, if the caller has opened it already."""
        header = header or open_header(options.key, source.peek, options.context, source.name)
        super().__init__(header, options, source.name, source.is_direct)
        self.source, self.seekable = source, source.size is not None
        if source.span_size is not None:
            self._window_chunks = source.span_size // CHUNK_SIZE
        self._origin = len(source.read(len(header.stored)))
        self._set_size(source.size)

    @classmethod
    def open(cls, file: Any, options: Options, *, name: str | None = None, regular: bool = False) -> Self:
        """Takes what `open_for_reading` does. Close it, or use it in `with`."""
        source = open_for_reading(file, name=name, regular=regular)
        with on_failure(source.close):
            return cls(source, options)

    def close(self) -> None:
        self.source.close()

    def feed(self, write: Write | None, progress: Progress | None = None, overlap: bool = True) -> int:
        """Unseals it all, as `Sealer.copy_from` seals, and returns the size. With no `write`, it verifies."""
        return self._copy(self.source, write or (lambda _plaintext: None), progress, overlap)

    def copy_to(self, output: Output, progress: Progress | None = None) -> int:
        """As `feed`. An error says what it has left in the output."""
        if self.seekable:
            output.reserve(self.size)
        try:
            return self.feed(output.write, progress)
        except AuthenticationError as error:
            if output.all_or_nothing or not output.written:
                raise AuthenticationError(f"{error} Nothing was written.") from None
            raise AuthenticationError(
                f"{error} Only the {output.written:,} authentic bytes before it were written."
            ) from None

    def check_end(self) -> None:
        """Only the last chunk shows that the data has not been cut. In a pipe, a read checks it later."""
        if self._stored_size is not None:
            self.unseal([(self.size, 0, 0, None)])

    def whole(self) -> Self:
        """Itself, once `check_end` has passed. Otherwise it is closed."""
        with on_failure(self.close):
            self.check_end()
        return self

    def read(self, offset: int, size: int) -> bytes:
        """`size` bytes, or fewer at the end."""
        size = max(0, min(size, self.size - offset))
        data, address = _core.new_bytes(size)
        return data[: self.read_into(offset, View(address, size, True, data))]

    def read_into(self, offset: int, view: View) -> int:
        """Fills the view from that offset, unless the plaintext ends first. Returns the bytes read."""
        start, end = offset, offset + view.size
        while start < end and start < self.size:
            stop = min(end if self.seekable else self._look_ahead(start, end), self.size)
            if start < stop:
                self.unseal([(start, view.address + start - offset, stop - start, view.gpu)])
                start = stop
        return start - offset

    def unseal(self, extents: Iterable[Extent], device: int | None = None) -> None:
        """Fills extents, sorted by offset. After a failure they hold no byte that is not authentic."""
        planned, ahead = tee(windows(extents, self.size, self._window_chunks, self._is_direct))
        spans = self.source.spans((self._offset_of(each), each.sealed_size) for each in ahead)
        try:
            for window, sealed in zip(planned, spans, strict=True):
                if isinstance(sealed, memoryview) and len(sealed) < window.sealed_size:
                    end = self._offset_of(window) + len(sealed)
                    raise self._damage(window.first + len(sealed) // SEALED_CHUNK_SIZE, end)
                try:
                    self._run_window(window, self.options.device if device is None else device, sealed)
                except AuthenticationError as error:
                    raise self._damage(error._chunk, self._stored_size) from None
        finally:
            spans.close()

    def _offset_of(self, window: Window) -> int:
        return self._origin + window.first * SEALED_CHUNK_SIZE

    def _run_piece(self, cipher: _core.Cipher, piece: Piece) -> None:
        try:
            super()._run_piece(cipher, piece)
        except AuthenticationError as error:
            assert error._chunk is not None
            piece.failure = self._damage(error._chunk, self.source.consumed if piece.is_last else None)
            # The chunks before the bad one are authentic, and a pipe is owed them.
            piece.data, piece.is_last = piece.data[: (error._chunk - piece.start) * SEALED_CHUNK_SIZE], False
            self._run_piece(cipher, piece)

    def _look_ahead(self, start: int, end: int) -> int:
        """Reads a pipe's next window, to learn whether the last chunk is in it. Returns where that stops."""
        first = start // CHUNK_SIZE
        count = min(-(-end // CHUNK_SIZE) - first, self._window_chunks)
        offset, wanted = self._origin + first * SEALED_CHUNK_SIZE, count * SEALED_CHUNK_SIZE
        if (found := len(self.source.read_at(offset, wanted))) < wanted:
            self._set_size(offset + found)
            try:
                self.check_end()
            except BaseException:
                self._set_size(None)  # or the next read would report a clean end
                raise
        return min(end, (first + count) * CHUNK_SIZE)

    def _set_size(self, stored: int | None) -> None:
        self._stored_size = stored
        self.size = _UNKNOWN_SIZE if stored is None else without_tags(max(0, stored - self._origin))

    def _damage(self, chunk: int | None, stored_size: int | None) -> AuthenticationError:
        if self.source.url is not None:
            self.source.require_unchanged()  # an open file outlives its replacement, but an object does not
        return damage(chunk, len(self.header.stored), self.name, stored_size)
