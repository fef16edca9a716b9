"""What sealing a file and unsealing one share: the options, and the two calls to the core.

A *window* of chunks goes between storage and arrays, on the host or a GPU. A *piece* goes between two
host buffers, on its way from one file to another.
"""

from __future__ import annotations

from .. import _core
from .._arrays.views import host_bytes
from .._keys.interface import require_key
from .._log import explainer
from .._options import parse_device, parse_threads
from .._storage.input import naming
from .._storage.pipeline import Pipeline
from .chunks import CHUNK_SIZE, SEALED_CHUNK_SIZE, with_tags, without_tags

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._keys.header import Header
    from .._keys.interface import AnyKey, SealingKey
    from .._storage.input import Input, Span
    from .._storage.pipeline import Piece
    from .._types import Data, Progress
    from .extents import Window

    Write = Callable[[memoryview], object]

# Python handles Ctrl-C only between calls to the core, so a window starts at 1 GiB at most. One that passes
# through a buffer is at most 32 MiB.
DIRECT_WINDOW_CHUNKS = 1 << 16
BUFFERED_WINDOW_CHUNKS = 1 << 11


class Options:
    """The checked arguments that every call on a sealed file has."""

    def __init__(self, key: AnyKey, context: Data, device: str, threads: int | None) -> None:
        self.key = require_key(key)
        self.context = host_bytes(context, "context")
        self.device = parse_device(device)
        self.threads = parse_threads(threads)

    def under(self, key: SealingKey, context: bytes) -> Options:
        """The same device and threads, with another key and context."""
        other = object.__new__(Options)
        other.key, other.context, other.device, other.threads = key, context, self.device, self.threads
        return other


class Engine:
    """The chunks after one header."""

    _operation: int
    _transfers: _core.transfer.Chunks | None = None

    def __init__(self, header: Header, options: Options, name: str, is_direct: bool) -> None:
        self.header, self.options, self.name, self._is_direct = header, options, name, is_direct
        self._window_chunks = DIRECT_WINDOW_CHUNKS if is_direct else BUFFERED_WINDOW_CHUNKS

    def _run_window(self, window: Window, device: int, sealed: Span) -> None:
        if self._transfers is None:
            header = self.header
            self._transfers = _core.transfer.Chunks(
                header.algorithm, header.file_key, header.nonce, self.options.threads
            )
        try:
            self._transfers.run(
                self._operation,
                device,
                window.first,
                window.size,
                window.has_last,
                sealed,
                window.extents,
                explainer(),
            )
        except OSError as error:
            raise naming(error, self.name) from None

    def _run_piece(self, cipher: _core.Cipher, piece: Piece) -> None:
        flags = 0 if piece.is_last else _core.MORE_CHUNKS
        result = cipher.run_on_buffers(
            self._operation, flags, piece.data, piece.out, self.header.nonce, b"", piece.start, explainer()
        )
        assert result is not None
        size, seals = len(piece.data), self._operation == _core.SEAL_CHUNKS
        piece.result = piece.out[: with_tags(size, piece.is_last) if seals else without_tags(size)]

    def _copy(self, source: Input, write: Write, progress: Progress | None, overlap: bool) -> int:
        """Runs the rest of the source through the cipher, in order. Returns the bytes that this made."""
        units = CHUNK_SIZE, SEALED_CHUNK_SIZE
        in_unit, out_unit = units if self._operation == _core.SEAL_CHUNKS else units[::-1]
        pipeline = Pipeline(source, in_unit, out_unit, self.options.threads)
        cipher = self.header.cipher(self.options.device, pipeline.threads_per_worker)
        done, produced = source.consumed, 0
        run = pipeline.pieces if overlap else pipeline.pieces_on_this_thread
        pieces = run(lambda piece: self._run_piece(cipher, piece))
        try:
            for piece in pieces:
                write(piece.result)
                if piece.failure is not None:
                    raise piece.failure
                done += len(piece.data)
                produced += len(piece.result)
                if progress is not None:
                    progress(done, None if source.size is None else max(done, source.size))
        finally:
            pieces.close()
        return produced
