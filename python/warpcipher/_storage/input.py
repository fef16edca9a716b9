"""Reading a file or a pipe: in order, or at offsets."""

from __future__ import annotations

import errno
import os
import stat

from .._errors import Error, InvalidArgument

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable
    from typing import Self

    from .._types import Path
    from .remote.url import Url

    # Bytes as the core's transfers take them: in memory, or else a descriptor, an offset in its file, and
    # whether what is written there will be synced.
    Span = memoryview | tuple[int, int, bool]

_PIPE_SIZE = 1 << 20
_PATIENCE_MS = 100


def widen_pipe(descriptor: int) -> None:
    """A pipe holds 64 KiB by default, which costs a context switch for every four chunks."""
    import contextlib
    import fcntl

    with contextlib.suppress(OSError):
        if fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ) < _PIPE_SIZE:
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)


def naming(error: OSError, name: str) -> OSError:
    """The same error, about the file as the user knows it."""
    return OSError(error.errno, error.strerror, name)


class errors_about:
    """Within `with`, any OSError is given this name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, OSError):
            raise naming(error, self._name) from None


class on_failure:
    """Calls `undo` if the `with` block raises anything. An ExitStack would be slow to import."""

    def __init__(self, undo: Callable[[], object]) -> None:
        self._undo = undo

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is not None:
            self._undo()


class Closing:
    """Is closed at the end of a `with` block."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        raise NotImplementedError


def changed(name: str) -> OSError:
    return OSError(errno.EBUSY, "It changed while it was being read. Run this again once it is at rest", name)


def require_unchanged(before: os.stat_result, after: os.stat_result, name: str) -> None:
    """Raises OSError if a regular file was written to between the two.

    A writer can put the modification time back, but not the change time. That counts too, unless a
    new link, mode or owner explains it.
    """
    if not stat.S_ISREG(before.st_mode):
        return
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise changed(name)
    if before.st_ctime_ns != after.st_ctime_ns and _attributes(before) == _attributes(after):
        raise changed(name)


def _attributes(status: os.stat_result) -> tuple[int, ...]:
    return status.st_nlink, status.st_mode, status.st_uid, status.st_gid


class Input(Closing):
    """Bytes to read, which count from where a descriptor stood. Other kinds of storage are subclasses.

    `read`, `peek`, `skip` and `fill` go in order, for one thread at a time. Each fails if a regular file has
    changed since it was opened. `read_at` and `span` are for data that is authenticated, and do not check.
    """

    name: str  # for errors
    path: str | None = None  # if it was opened by one
    url: Url | None = None  # likewise
    size: int | None = None  # None if it cannot seek. Files in /proc and /sys misstate theirs
    status = os.stat_result([0] * 10)  # of the file when it was opened; zeros, if there is none
    is_direct = False  # whether the core reads it by a descriptor, on many threads
    span_size: int | None = None  # the most that a span should hold, if this storage has a wish
    consumed = 0
    ended = False
    cancelled = False
    allow_empty = False

    _descriptor = -1
    _start = 0
    _held_back = b""  # peeked at, or the start of a unit that was read before a pause
    _recent = b""  # what `read_at` last took from a pipe, up to `consumed`

    def __init__(self, descriptor: int, name: str) -> None:
        """Takes over the descriptor."""
        self.name = name
        self._descriptor = descriptor
        self.status = os.fstat(descriptor)
        self.is_direct = stat.S_ISREG(self.status.st_mode)
        if self.is_direct or stat.S_ISBLK(self.status.st_mode):
            self._start, end = os.lseek(descriptor, 0, os.SEEK_CUR), self.status.st_size
            if not self.is_direct:  # a disk's status has no size
                end = os.lseek(descriptor, 0, os.SEEK_END)
                os.lseek(descriptor, self._start, os.SEEK_SET)
            self.size = max(0, end - self._start)
        elif stat.S_ISFIFO(self.status.st_mode):
            widen_pipe(descriptor)

    @classmethod
    def from_path(cls, path: Path, *, name: str | None = None, regular: bool = False) -> Self:
        """`regular` is for a file that the user did not name: a pipe or a device must not make us wait."""
        path = os.fsdecode(path)
        self = cls(os.open(path, os.O_RDONLY | os.O_NOCTTY | regular * os.O_NONBLOCK), name or path)
        self.path = path
        if regular and not self.is_direct:
            self.close()
            raise OSError(errno.EINVAL, "Not a regular file", self.name)
        if stat.S_ISDIR(self.status.st_mode):
            self.close()
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), self.name)
        return self

    @classmethod
    def from_argument(cls, word: str) -> Self:
        """On a command line, `-` is standard input."""
        return cls(os.dup(0), "standard input") if word == "-" else cls.from_path(word)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def read_at(self, offset: int, size: int) -> memoryview:
        """`size` bytes, or fewer at the end. If it can seek, threads may call this at the same time.

        A pipe has only what follows the start of the last call that read from it.
        """
        if self.size is not None:
            return memoryview(self._read_at(offset, size))
        within = offset - self.consumed + len(self._recent)
        if not 0 <= within <= len(self._recent):
            raise Error(f"a read of {self.name} failed, and a pipe cannot go back. Start again.")
        if offset + size > self.consumed and not self.ended:
            self._recent, within = self._recent[within:] + self.read(offset + size - self.consumed), 0
        return memoryview(self._recent)[within : within + size]

    def span(self, offset: int, size: int) -> Span:
        """As `read_at`, but the core does the reading if it can."""
        if self.is_direct:
            return self._descriptor, self._start + offset, False
        return self.read_at(offset, size)

    def spans(self, ranges: Iterable[tuple[int, int]]) -> Generator[Span, None, None]:
        """A `span` for each offset and size. Close the generator: it may be fetching those to come."""
        return (self.span(offset, size) for offset, size in ranges)

    def read(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end."""
        data, self._held_back = self._held_back[:size], self._held_back[size:]
        self.consumed += len(data)
        return data + self._read_more(size - len(data)) if len(data) < size else data

    def peek(self, size: int) -> bytes:
        """As `read`, but the bytes stay to be read again."""
        data = self.read(size)
        self._held_back = data + self._held_back
        self.consumed -= len(data)
        self.ended = self.ended and not data
        return data

    def skip(self, count: int) -> int:
        """Passes over `count` bytes, or fewer at the end. `size` is then what is left."""
        if not (stat.S_ISREG(self.status.st_mode) or stat.S_ISBLK(self.status.st_mode)):
            left = count
            while left and not self.ended:
                left -= len(self.read(min(left, _PIPE_SIZE)))
            return count - left
        here = os.lseek(self._descriptor, 0, os.SEEK_CUR) - len(self._held_back)
        size = max(0, os.lseek(self._descriptor, 0, os.SEEK_END) - here)
        count = min(count, size)
        os.lseek(self._descriptor, here + count, os.SEEK_SET)
        self.size, self._held_back = size - count, b""
        return count

    def cancel(self) -> None:
        """Called from another thread, to end a wait on a pipe."""
        self.cancelled = True

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def fill(self, buffer: memoryview, unit: int) -> int:
        """Fills the buffer, unless the input ends. A pipe that pauses gives fewer whole units."""
        filled = min(len(self._held_back), len(buffer))
        buffer[:filled], self._held_back = self._held_back[:filled], self._held_back[filled:]
        while filled < len(buffer) and not self.ended:
            if self.cancelled:
                raise InterruptedError
            if self.size is None and not self._is_ready():
                if filled < unit:
                    continue
                self._held_back = bytes(buffer[filled - filled % unit : filled])
                filled -= len(self._held_back)
                break
            try:
                count = os.readv(self._descriptor, [buffer[filled:]])
            except BlockingIOError:
                continue
            except OSError as error:
                raise naming(error, self.name) from None
            filled += count
            self.ended = count == 0
        self.consumed += filled
        self.require_unchanged()
        return filled

    def require_unchanged(self) -> None:
        """Whoever reads the descriptor without `fill` calls this before trusting what was read."""
        if stat.S_ISREG(self.status.st_mode):
            require_unchanged(self.status, os.fstat(self._descriptor), self.name)

    def refuse_empty_pipe(self, remedy: str) -> None:
        """A pipe that ends with no data is all that can be seen of a program that failed at once."""
        is_pipe = stat.S_ISFIFO(self.status.st_mode) or stat.S_ISSOCK(self.status.st_mode)
        if is_pipe and self.ended and not self.consumed and not self.allow_empty:
            raise InvalidArgument(
                f"{self.name} was empty. Did the program that writes it fail? "
                f"Nothing was written. If no data is right, {remedy}."
            )

    def _read_more(self, size: int) -> bytes:
        parts = []
        while size and not self.ended:
            buffer = memoryview(bytearray(min(size, _PIPE_SIZE)))
            parts.append(buffer[: self.fill(buffer, len(buffer))])
            size -= len(parts[-1])
        return b"".join(parts)

    def _read_at(self, offset: int, size: int) -> bytes:
        data = b""
        with errors_about(self.name):
            while part := os.pread(self._descriptor, size - len(data), self._start + offset + len(data)):
                data += part
        return data

    def _is_ready(self) -> bool:
        import select

        poller = select.poll()
        poller.register(self._descriptor, select.POLLIN)
        return bool(poller.poll(_PATIENCE_MS))
