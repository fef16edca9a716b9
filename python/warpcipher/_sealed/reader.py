"""The file object that reads sealed data."""

from __future__ import annotations

import _thread
import io
import itertools
import os

from .. import _core
from .._arrays.streams import stream_handle
from .._arrays.views import view_to_write
from .._errors import AuthenticationError, InvalidArgument
from .._options import whole_number
from .chunks import CHUNK_SIZE
from .engine import BUFFERED_WINDOW_CHUNKS
from .extents import wait_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

    from .._types import Data, Stream
    from .unsealer import Unsealer

_MAX_OFFSET = 2**63 - 1

# A loop over lines doubles its read-ahead between these sizes. Another call's read or seek resets it.
_MIN_READ_AHEAD, _MAX_READ_AHEAD = 1 << 6, 1 << 18


class Reader(io.BufferedIOBase):
    """A binary file object over sealed data, from `warpcipher.open(file, "rb", key)`.

    It gives only authentic bytes. A read that meets damage raises `AuthenticationError`, and leaves the
    position where it was. Threads may share it. Once it is closed, its methods raise `ValueError`.

    Attributes:
        name: The path, or the name of the file object, as errors give it.
        mode: Always "rb".
    """

    mode = "rb"

    def __init__(self, sealed: Unsealer) -> None:
        self.name = sealed.name
        self._sealed = sealed
        self._lock = _thread.RLock()
        self._position = 0
        self._cache_start, self._cache = 0, b""  # the latest chunks that a small read needed
        # Whole lines from `_position` on, which iterators take without the lock.
        self._lines, self._lines_size = io.BytesIO(), 0
        self._ahead = _MIN_READ_AHEAD

    def __repr__(self) -> str:
        return f"<warpcipher reader of {self.name!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an open file cannot be pickled or copied. Open it again where it is needed.")

    def __iter__(self) -> Iterator[bytes]:
        """Returns an iterator over the lines, which reads up to 256 KiB ahead in a file that can seek.

        Other calls may be mixed with it. Every line that lies before damage is given before the error.
        """
        self._require_open()
        # In Python 3.11.2, iter(call, None) fails if one thread ends it while another is in the call.
        runs: Any = itertools.takewhile(bool, itertools.starmap(self._next_lines, itertools.repeat(())))
        lines: Any = _Lines.from_iterable(runs)
        lines.runs = runs
        return lines  # type: ignore[no-any-return]

    def close(self) -> None:
        """Closes the reader, and the file if that was given as a path."""
        with self._lock:
            self._drop_lines()
            self._cache = b""
            try:
                self._sealed.close()
            finally:
                super().close()

    def readable(self) -> bool:
        """Returns True."""
        self._require_open()
        return True

    def seekable(self) -> bool:
        """Returns whether the underlying file can seek, which a pipe cannot."""
        self._require_open()
        return self._sealed.seekable

    def tell(self) -> int:
        """Returns the position in the plaintext, in bytes."""
        with self._lock:
            self._require_open()
            return self._position + self._lines.tell()

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """Moves to a position in the plaintext, which may lie past its end. Nothing is read.

        Args:
            offset: A number of bytes.
            whence: Where they count from: `os.SEEK_SET`, `os.SEEK_CUR` or `os.SEEK_END`.

        Returns:
            The new position.

        Raises:
            io.UnsupportedOperation: The underlying file cannot seek.
            InvalidArgument: `whence` is unknown, or `offset` is negative and counts from the start.
        """
        with self._lock:
            self._sync_position()
            if not self._sealed.seekable:
                raise io.UnsupportedOperation(f"{self.name} cannot seek. Read it in order, or from a file.")
            origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._sealed.size}
            if whence not in origins:
                raise InvalidArgument(f"whence must be 0, 1 or 2, and is {whence!r}.")
            offset = whole_number(offset, "offset", 0 if whence == os.SEEK_SET else -_MAX_OFFSET, _MAX_OFFSET)
            self._position = max(0, origins[whence] + offset)
            return self._position

    def read(self, size: int | None = -1, /) -> bytes:
        """Reads plaintext into host memory.

        Args:
            size: How many bytes to read. None or a negative number means all the rest.

        Returns:
            That many bytes, or fewer at the end.

        Raises:
            AuthenticationError: A chunk that is needed is damaged or cut short.
        """
        size = _limit(size)
        with self._lock:
            self._sync_position()
            start, parts = self._position, []
            if 0 <= (within := start - self._cache_start) <= len(self._cache) - size:
                self._position += size
                return self._cache[within : within + size]
            while size and (part := self._next_part(start, size)):
                parts.append(part)
                start, size = start + len(part), size - len(part)
            self._position = start
            return b"".join(parts)

    def read1(self, size: int | None = -1, /) -> bytes:
        """Like `read`, but returns at most 16 KiB, and decrypts at most one chunk.

        Args:
            size: The most bytes to return. None or -1 sets no limit of its own.
        """
        with self._lock:
            return self.read(min(_limit(size), len(self.peek())))

    def peek(self, size: int = 0, /) -> bytes:
        """Looks at the next bytes, without moving the position.

        Args:
            size: Ignored.

        Returns:
            Up to 16 KiB, and at least one byte unless the data has ended.

        Raises:
            AuthenticationError: A chunk that is needed is damaged or cut short.
        """
        with self._lock:
            self._sync_position()
            return self._from_cache(self._position, CHUNK_SIZE)

    def readline(self, size: int | None = -1, /) -> bytes:
        """Reads up to and including the next line feed.

        Args:
            size: The most bytes to read. None or a negative number means no limit.

        Returns:
            The line, which is empty only at the end or if `size` is 0.

        Raises:
            AuthenticationError: A chunk that is needed is damaged or cut short.
        """
        size = _limit(size)
        with self._lock:
            if line := self._lines.readline(size):
                return line
            self._sync_position()
            line = self._line_at(self._position, size)
            self._position += len(line)
            return line

    def readinto(self, buffer: Data, /, *, stream: Stream | None = None) -> int:
        """Decrypts into a buffer or an array. The bytes are there on return.

        Args:
            buffer: Any writable, contiguous buffer or array. A GPU array is decrypted on its GPU, after
                the work that is queued on it.
            stream: A CUDA stream whose queued work must also finish first.

        Returns:
            The number of bytes read: the buffer's size, or fewer at the end.

        Raises:
            AuthenticationError: A chunk that is needed is damaged or cut short.
                The buffer then holds no byte that is not authentic.
            InvalidArgument: The buffer is read-only or not contiguous.
            TypeError: It is not a buffer or an array.
        """
        handle = None if stream is None else stream_handle(stream)
        view = view_to_write(buffer, handle)
        with self._lock:
            self._sync_position()
            wait_for([view], handle)
            if view.gpu is None and view.size <= CHUNK_SIZE:
                data = self.read(view.size)
                if data:
                    _core.write_host(view.address, data)
                return len(data)
            count = self._sealed.read_into(self._position, view)
            self._position += count
            return count

    def readinto1(self, buffer: Data, /) -> int:
        """The same as `readinto`.

        Args:
            buffer: A writable buffer or array.
        """
        return self.readinto(buffer)

    def _require_open(self) -> None:
        if self.closed:
            raise ValueError(f"{self.name} is closed.")

    def _sync_position(self) -> None:
        """Checks that the reader is open, and moves `_position` past the lines that iterators have taken."""
        if self._lines_size:
            self._drop_lines()
        if self.closed:
            self._require_open()

    def _drop_lines(self) -> None:
        # In one step, truncate() says how far the iterators have come, and keeps them from going further.
        self._position += self._lines.truncate()
        self._lines, self._lines_size, self._ahead = io.BytesIO(), 0, _MIN_READ_AHEAD

    def _next_part(self, start: int, size: int) -> bytes:
        if size <= CHUNK_SIZE:
            return self._from_cache(start, size)
        return self._sealed.read(
            start, size if self._sealed.seekable else min(size, BUFFERED_WINDOW_CHUNKS * CHUNK_SIZE)
        )

    def _from_cache(self, start: int, size: int) -> bytes:
        """Up to `size` bytes, and no further than the end of the cache."""
        within = self._cache_at(start)
        return self._cache[within : within + size]

    def _cache_at(self, start: int, ahead: int = 0) -> int:
        """Caches the chunk that holds `start`, and up to `ahead` bytes in all. Returns the offset there."""
        if not (self._cache and 0 <= start - self._cache_start < max(len(self._cache), CHUNK_SIZE)):
            first = start - start % CHUNK_SIZE
            # Reading ahead in a pipe could wait for data that nobody has asked for.
            size = max(ahead, CHUNK_SIZE) if self._sealed.seekable else CHUNK_SIZE
            try:
                self._cache = self._sealed.read(first, size)
            except AuthenticationError:
                if size == CHUNK_SIZE:
                    raise
                return self._cache_at(start)  # the damage may lie further on
            self._cache_start = first
        return start - self._cache_start

    def _line_at(self, start: int, size: int, ahead: int = 0) -> bytes:
        parts = []
        while size and (within := self._cache_at(start, ahead)) < len(self._cache):
            end = self._cache.find(b"\n", within, min(within + size, len(self._cache))) + 1
            parts.append(self._cache[within : end or within + size])
            if end:
                break
            start, size = start + len(parts[-1]), size - len(parts[-1])
        return b"".join(parts)

    def _next_lines(self) -> Iterator[bytes] | None:
        """The next line, with whole lines that follow it in the cache. None at the end."""
        try:
            with self._lock:
                if self._lines.tell() < self._lines_size:  # another iterator has left some
                    return self._lines
                ahead = min(2 * self._ahead, _MAX_READ_AHEAD)
                self._sync_position()
                if not (first := self._line_at(self._position, _MAX_OFFSET, ahead)):
                    return None
                within = self._position + len(first) - self._cache_start
                end = self._cache.rfind(b"\n", within, within + ahead) + 1
                lines = first + memoryview(self._cache)[within:end]
                self._lines, self._lines_size, self._ahead = io.BytesIO(lines), len(lines), ahead
                return self._lines
        except BaseException as error:
            # If this function raised it, the chain would end, and then look like a file read to its end.
            return map(_raise, [error])


class _Lines(itertools.chain):  # type: ignore[type-arg]
    """Runs no Python code for each line, which would take many times as long as reading it."""

    runs: object  # keeps the chain's source alive while another thread is inside it


def _raise(error: BaseException) -> NoReturn:
    raise error


def _limit(size: int | None) -> int:
    """None and negative sizes mean all that there is."""
    size = -1 if size is None else whole_number(size, "size", -_MAX_OFFSET, _MAX_OFFSET)
    return _MAX_OFFSET if size < 0 else size
