"""Writing an object, which appears or is replaced only once it is whole."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from ..._errors import InvalidArgument
from ..input import Input, errors_about
from ..output import LIST_NAME, SPARE_NAME, Output, already_exists, in_sealed_folder
from .url import Url

HIDDEN = ".warpcipher-upload-"  # how a file's name starts until it is whole, outside a bucket
_WRITE_SIZE = 1 << 20  # the client copies all that it is given, and makes one part of it
_EVEN_PARTS = 2000  # S3 takes 10,000 parts. Letting them grow after this many reaches its 5 TB


class UrlOutput(Output):
    all_or_nothing = True

    def __init__(self, url: Url, if_exists: str | None = None) -> None:
        """`to_url` checks that it may be written."""
        super().__init__(-1, url.name)
        self._url, self._if_exists = url, if_exists
        self._hidden = None if url.is_in_bucket else url.with_last(HIDDEN + os.urandom(8).hex()).path
        with url.client() as fs:
            mode = "wb" if self._hidden or if_exists is None else "xb"
            self._file = fs.open(self._hidden or url.path, mode)
        # fsspec completes a file that is collected, at exit or in a forked child too.
        self._file._unclosable = True

    @classmethod
    def to_url(cls, url: Url, if_exists: str | None, source: Input | None) -> UrlOutput:
        refuse_to_write(url)
        if source is not None and url.path_of(source.url) == b"":
            raise InvalidArgument(
                f"{url.name} is the same file as the input, which would be lost. Choose another output."
            )
        if url.name.endswith("/") or (kind := url.kind()) == "directory":
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), url.name)
        if kind is not None and if_exists is not None:
            raise already_exists(url.name, if_exists)
        return cls(url, if_exists)

    def write(self, data: bytes | memoryview) -> None:
        with self._url.client() as fs:
            parts_grow = "s3" in self._url.protocols and not getattr(fs, "fixed_upload_size", False)
            for start in range(0, len(data), _WRITE_SIZE):
                if parts_grow:
                    self._file.blocksize = max(self._file.blocksize, (self.written + start) // _EVEN_PARTS)
                self._file.write(memoryview(data)[start : start + _WRITE_SIZE])
        self.written += len(data)

    def _commit(self) -> None:
        try:
            with self._url.client() as fs:
                self._file._unclosable = False
                self._file.close()
                if self._hidden is not None:
                    if self._if_exists is not None and fs.exists(self._url.path):
                        raise FileExistsError
                    fs.mv(self._hidden, self._url.path)
        except OSError:
            if self._if_exists is not None and self._url.kind() is not None:
                raise already_exists(self.name, self._if_exists) from None
            raise
        self._file = None

    def _close(self) -> None:
        file, self._file = self._file, None
        if (
            file is None or sys.is_finalizing()
        ):  # the client's thread has then stopped, and would never answer
            return
        with suppress(OSError), self._url.client() as fs:  # the error that led here says more
            if self._hidden is None:
                file.closed = True
                file.discard()
            else:
                file._unclosable = False
                with suppress(Exception):
                    file.close()
                fs.rm_file(self._hidden)


def new_part(url: Url) -> UrlOutput:
    """A file of a new folder, which was checked as a whole."""
    if url.parent is not None and not url.is_in_bucket:
        with url.client() as fs:
            fs.makedirs(url.parent.path, exist_ok=True)
    return UrlOutput(url, "A folder's file is written once.")


def sealed_folders_above(url: Url) -> Iterator[Url]:
    """The folders that have a list, or its spare, and hold this URL. The nearest comes first."""
    folders, above = [], url.parent
    while above is not None:
        folders.append(above)
        above = above.parent
    lists = [folder / name for folder in folders for name in (LIST_NAME, SPARE_NAME)]
    with errors_about(url.name):
        found = list(url.in_parallel(Url.is_readable, lists))
    return (folder for number, folder in enumerate(folders) if any(found[2 * number : 2 * number + 2]))


def refuse_to_write(url: Url) -> None:
    if url.is_web:
        raise InvalidArgument(f"{url.name} is on a web server, which can only be read. Write elsewhere.")
    for folder in sealed_folders_above(url):
        raise in_sealed_folder(url.name, folder.name)
