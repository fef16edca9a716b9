"""Creating the files, folders and links of a new tree."""

import errno
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress

from .. import _core
from .._sealed.files import SEALED_MODE
from .._storage.input import errors_about
from .._storage.opening import is_url
from .._storage.output import NO_HARD_LINKS, Output, link_unnamed, open_unnamed
from .._storage.remote.output import new_part
from .._storage.remote.url import Url
from .listing import FOLDER_KINDS, Entry, shown
from .walk import Tree

# A larger write makes the page cache take whole free blocks of memory, which a virtual machine has often
# handed back to its host. Faulting those in again can make a copy three times as slow.
WRITE_SIZE = 128 << 10
_ZEROS = bytes(WRITE_SIZE)


class TreeFile(Output):
    """A file in a new tree. It gets its name once it is whole, if the file system has unnamed files.

    It makes none of the checks of Output.to_path, which double the time for small files.
    """

    def __init__(self, place: bytes) -> None:
        with errors_about(shown(place)):
            unnamed = open_unnamed(place.rpartition(b"/")[0], SEALED_MODE)
        self._place, self._unnamed, self._is_whole = place, unnamed is not None, False
        super().__init__(_open_named(place) if unnamed is None else unnamed, shown(place))

    def write(self, data: bytes | memoryview) -> None:
        for start in range(0, len(data), WRITE_SIZE):
            super().write(memoryview(data)[start : start + WRITE_SIZE])

    def _commit(self) -> None:
        if self._unnamed:
            link_unnamed(self.descriptor, self._place)
        self._is_whole = True

    def _close(self) -> None:
        if not (self._is_whole or self._unnamed):
            with suppress(OSError):
                os.unlink(self._place)
        with errors_about(self.name):  # NFS and FUSE report a failed write only now
            super()._close()


def new_file(place: bytes | Url) -> Output:
    return new_part(place) if is_url(place) else TreeFile(place)


class WithHoles(Output):
    """Writes to a new file, and passes over the listed holes, as far as they do hold zeros."""

    def __init__(self, file: Output, holes: Sequence[tuple[int, int]]) -> None:
        super().__init__(file.descriptor, file.name)
        self._file, self._holes = file, sorted(holes, reverse=True)

    def write(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            while self._holes and self._holes[-1][1] <= self.written:
                self._holes.pop()
            start, end = self._holes[-1] if self._holes else (self.written + len(rest), 0)
            is_hole = start <= self.written
            part = rest[: min(WRITE_SIZE, (end if is_hole else start) - self.written)]
            self.written, rest = self.written + len(part), rest[len(part) :]
            if is_hole and _ZEROS.startswith(part):
                self._file.written = os.lseek(self.descriptor, self.written, os.SEEK_SET)
            else:
                self._file.write(part)

    def finish(self) -> None:
        os.ftruncate(self.descriptor, self.written)


def create_empty_file(place: bytes, size: int) -> None:
    """An empty file, for many threads to open by name and fill."""
    with errors_about(shown(place)), Output(_open_named(place), shown(place)) as output:
        _core.reserve_space(output.descriptor, size)


def _open_named(place: bytes) -> int:
    return os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, SEALED_MODE)


def file_mode(entry: Entry) -> int:
    """Without set-user-ID and set-group-ID, since the new file may have another owner."""
    return entry.mode & 0o777


def folder_modes(entries: dict[bytes, Entry]) -> dict[bytes, int]:
    return {path: entry.mode for path, entry in entries.items() if entry.kind in FOLDER_KINDS}


def make_folders(tree: Tree, entries: Iterable[Entry]) -> None:
    for entry in entries:
        if entry.kind in FOLDER_KINDS:
            with suppress(FileExistsError):  # a root, or from an interrupted run
                os.mkdir(tree[entry.path])


def make_hard_link(first: bytes, place: bytes) -> bool:
    """False if the file system allows no more names for the file, which is then copied."""
    try:
        os.link(first, place)
    except OSError as error:
        if error.errno not in (*NO_HARD_LINKS, errno.EMLINK):
            raise
        shutil.copyfile(first, place)
        return False
    return True


def make_links(tree: Tree, links: Iterable[Entry]) -> None:
    """Call this last, so that nothing is ever created through one."""
    for link in links:
        os.symlink(link.detail, tree[link.path])
