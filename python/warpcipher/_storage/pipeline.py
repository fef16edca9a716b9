"""Moves a file through a cipher in pieces, with reading, encrypting and writing overlapped.

A few threads take turns to read, and encrypt what they read. The caller's thread writes, so a signal
interrupts a blocked write, and progress is reported on the caller's thread.
"""

from __future__ import annotations

import _thread

from .._arrays.wiped import WipedBuffer
from .._core import usable_threads
from .._threads import start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from threading import Thread
    from typing import Protocol

    class Fillable(Protocol):
        """An `Input`, or a decoder that behaves as one."""

        size: int | None
        ended: bool

        def cancel(self) -> None: ...

        def fill(self, buffer: memoryview, unit: int) -> int: ...


# 2 MiB a piece stays in cache from the read to the write. Memory is (workers + 2) * 2 pieces.
_PIECE_SIZE = 2 << 20
_KEPT_PIECE_UNITS = 32
_MOST_WORKERS = 4

_per_thread = _thread._local()


class Piece:
    """Whole units of the input, apart from a short last one, and what they become."""

    def __init__(self, in_size: int, out_size: int) -> None:
        self._buffer = memoryview(WipedBuffer(in_size))
        self.out = memoryview(WipedBuffer(out_size))
        self.data = self._buffer[:0]
        self.start = 0  # the units before it
        self.is_last = False  # only the last may end inside a unit
        self.result = self.out[:0]  # what to write
        self.failure: Exception | None = None  # what to raise after writing that
        self.busy = _thread.allocate_lock()  # held from its being queued until it is transformed


class Pipeline:
    """Takes `in_unit` bytes to `out_unit` bytes, up to a short last unit.

    With one thread, pieces are transformed in order. The last piece never fills its buffer.
    """

    def __init__(self, source: Fillable, in_unit: int, out_unit: int, threads: int) -> None:
        self._source = source
        self._in_unit, self._out_unit = in_unit, out_unit
        self._piece_units = -(-_PIECE_SIZE // in_unit)
        self._units_read = 0
        self._finished = False
        threads = threads or usable_threads()
        self._workers = min(threads, _MOST_WORKERS)
        self.threads_per_worker = threads // self._workers

    def pieces(self, transform: Callable[[Piece], None]) -> Generator[Piece, None, None]:
        """Gives the transformed pieces in order. Stop at a failure, and close the generator."""
        # A small file needs neither threads nor large buffers.
        hint = self._source.size
        first = self._new_piece(
            self._piece_units if hint is None else min(self._piece_units, hint // self._in_unit + 1)
        )
        self._read(first)
        transform(first)
        yield first
        if not first.is_last:
            yield from self._overlapped(transform)

    def pieces_on_this_thread(self, transform: Callable[[Piece], None]) -> Generator[Piece, None, None]:
        """As `pieces`, in a buffer that the thread keeps for its next file, while other threads do others.

        Below some tens of MiB, new buffers and threads cost several times as much as the cipher.
        """
        kept, name = vars(_per_thread), f"{self._in_unit} to {self._out_unit}"
        if name not in kept:
            kept[name] = self._new_piece(_KEPT_PIECE_UNITS)
        piece = kept[name]
        piece.failure = None
        while self._read(piece):
            transform(piece)
            yield piece

    def _new_piece(self, units: int) -> Piece:
        return Piece(units * self._in_unit, units * self._out_unit)

    def _read(self, piece: Piece) -> bool:
        """False if the last piece has been read already."""
        if self._finished:
            return False
        piece.data = piece._buffer[: self._source.fill(piece._buffer, self._in_unit)]
        piece.start, piece.is_last = self._units_read, self._source.ended
        self._units_read += len(piece.data) // self._in_unit
        self._finished = piece.is_last
        return True

    def _overlapped(self, transform: Callable[[Piece], None]) -> Generator[Piece, None, None]:
        from collections import deque
        from queue import SimpleQueue

        waiting: SimpleQueue[Piece | None] = SimpleQueue()
        reading = _thread.allocate_lock()

        def work_on_next() -> bool:
            """Nothing that can fail, not even an allocation, lies between taking a piece and the `try`."""
            reading.acquire()
            if (piece := waiting.get()) is None:
                reading.release()
                return False
            try:
                try:
                    was_read = self._read(piece)
                finally:
                    reading.release()
                if was_read:
                    transform(piece)
            except Exception as error:
                piece.failure = error
            finally:
                piece.busy.release()
            return True

        def serve() -> None:
            while work_on_next():
                pass

        def begin(piece: Piece) -> Piece:
            piece.result = piece.out[:0]
            piece.busy.acquire()
            waiting.put(piece)
            return piece

        workers: list[Thread] = []
        try:
            while len(workers) < self._workers and (worker := start_thread(serve)):
                workers.append(worker)
            count = len(workers) + 2 if workers else 1
            in_order = deque(begin(self._new_piece(self._piece_units)) for _ in range(count))
            while True:
                if not workers:
                    work_on_next()
                with (piece := in_order.popleft()).busy:
                    pass
                yield piece
                if piece.is_last:
                    return
                in_order.append(begin(piece))
        finally:
            self._source.cancel()
            for _ in range(self._workers):
                waiting.put(None)
            for worker in workers:
                worker.join()
