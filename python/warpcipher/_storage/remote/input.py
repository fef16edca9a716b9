"""Reading an object by ranged requests, several at a time."""

import errno
import os
from collections.abc import Generator, Iterable

from ..input import Input, changed
from .url import Details, Url

_REQUEST_SIZE = 8 << 20
_FIRST_SIZE = 33 << 10  # a short header and two chunks, or the whole of a small file
_READS_BEFORE_AHEAD = 3  # in a row, each going on from the last

# What each store calls the details that change with an object's bytes.
_VERSION_DETAILS = (
    *("size", "ETag", "etag", "VersionId", "generation", "blob_id"),
    *("LastModified", "Last-Modified", "last_modified", "mtime", "modify", "created"),
)


def version(details: Details) -> list[object]:
    return [details.get(name) for name in _VERSION_DETAILS]


class UrlInput(Input):
    """Reading in order fails at the end if the object has changed since it was opened."""

    url: Url
    size: int
    span_size = _REQUEST_SIZE

    def __init__(self, url: Url) -> None:
        self.url, self.name = url, url.name
        self._kept = 0, b""  # bytes that later reads may want, and where they start
        self._run = 0, 0, 0  # the latest reads in a row: their start, their end and their number
        self._blocks: Generator[memoryview, None, None] | None = None  # what `fill` has still to give
        self._block = memoryview(b"")
        details = url.details()
        if details["type"] == "directory":
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), self.name)
        if details["size"] is None:
            raise OSError(errno.ESPIPE, "The server does not give its size. Pipe it in instead", self.name)
        self.size, self._version = details["size"], version(details)

    def close(self) -> None:
        if self._blocks is not None:
            self._blocks.close()
        self._kept, self._block = (0, b""), memoryview(b"")

    def peek(self, size: int) -> bytes:
        return bytes(self.read_at(self.consumed, size))

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self._advance(len(data), size)
        return data

    def fill(self, buffer: memoryview, unit: int) -> int:
        """Once this has been called, only it may read on."""
        if self._blocks is None:
            self.peek(1)  # which shows whether the server takes ranges
            self._block = self._from_kept(self.consumed, self.size)
            starts = range(self.consumed + len(self._block), self.size, _REQUEST_SIZE)
            self._blocks = self._fetch_all((at, min(_REQUEST_SIZE, self.size - at)) for at in starts)
        filled = 0
        while filled < len(buffer) and self.consumed + filled < self.size:
            if self.cancelled:
                raise InterruptedError
            block = self._block or next(self._blocks)
            count = min(len(block), len(buffer) - filled)
            buffer[filled : filled + count], self._block = block[:count], block[count:]
            filled += count
        self._advance(filled, len(buffer))
        return filled

    def read_at(self, offset: int, size: int) -> memoryview:
        """Reads that go on from each other fetch ahead, by at most as much as they have taken so far."""
        if (end := min(offset + size, self.size)) <= offset:
            return memoryview(b"")
        if len(kept := self._from_kept(offset, end)) == end - offset:
            return kept
        start, last_end, count = self._run
        start, count = (start, count + 1) if start <= offset <= last_end else (offset, 1)
        ahead = min(end - start, _REQUEST_SIZE) if count > _READS_BEFORE_AHEAD else 0
        stop = min(max(end, offset + ahead, _FIRST_SIZE), self.size)
        data = bytes(kept) + self._fetch(offset + len(kept), stop - offset - len(kept))
        self._run = start, stop, count
        if (stop > end or len(data) <= _FIRST_SIZE) and len(self._kept[1]) < self.size:
            self._kept = offset, data
        return memoryview(data)[: end - offset]

    def spans(self, ranges: Iterable[tuple[int, int]]) -> Generator[memoryview, None, None]:
        if len(ranges := list(ranges)) == 1:
            yield self.read_at(*ranges[0])
        else:
            yield from self._fetch_all((at, min(size, self.size - at)) for at, size in ranges)

    def require_unchanged(self) -> None:
        try:
            if version(self.url.details()) == self._version:
                return
        except FileNotFoundError:
            pass
        raise changed(self.name) from None

    def _advance(self, count: int, wanted: int) -> None:
        self.consumed += count
        self.ended = count < wanted
        if self.ended:
            self.require_unchanged()

    def _from_kept(self, offset: int, end: int) -> memoryview:
        start, data = self._kept
        return memoryview(data)[offset - start : end - start] if start <= offset else memoryview(b"")

    def _fetch_all(self, ranges: Iterable[tuple[int, int]]) -> Generator[memoryview, None, None]:
        return self.url.in_parallel(lambda each: memoryview(self._fetch(*each)), ranges)

    def _fetch(self, offset: int, size: int) -> bytes:
        if size <= 0:
            return b""
        if len(kept := self._from_kept(offset, offset + size)) == size:
            return bytes(kept)
        try:
            data = self.url.fetch(offset, offset + size)
        except OSError as error:
            if error.errno != errno.EACCES:
                self.require_unchanged()  # a range fails if the object has shrunk or gone
            raise
        if len(data) == size:
            return data
        self.require_unchanged()
        if len(data) != self.size:
            raise OSError(errno.EIO, f"The server sent {len(data):,} of {size:,} bytes. Try again", self.name)
        self._kept = 0, data  # a web server that ignores ranges
        return data[offset : offset + size]
