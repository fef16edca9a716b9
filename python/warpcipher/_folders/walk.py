"""What a folder holds, and how that differs from its list."""

from __future__ import annotations

import os
import re
import stat
from collections import Counter
from operator import attrgetter
from typing import TYPE_CHECKING

from .._errors import AuthenticationError, InvalidArgument
from .._storage.input import changed, require_unchanged
from .._storage.opening import is_url
from .listing import FOLDER_KINDS, LINK_KINDS, LIST_NAME, ROOT, SPARE_NAME, Entry, shown

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from .._storage.remote.url import Url
    from .._types import Path

# The status of each path within a folder, parents first.
Found = dict[bytes, os.stat_result]

_STATE = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
_MOST_NAMED = 20
_MOST_WAYS = 1000  # to one folder. Thirty levels with two links each would make a billion


class Tree:
    """Maps a path within a folder to its place in the file system. `elsewhere` maps subfolders outside it."""

    def __init__(self, root: bytes, elsewhere: Mapping[bytes, bytes] | None = None) -> None:
        self.root = root
        self._elsewhere = list((elsewhere or {}).items())
        self._prefix = os.path.join(root, b"")

    def __getitem__(self, path: bytes) -> bytes:
        for top, place in self._elsewhere:
            if path == top or path.startswith(top + b"/"):
                return place + path[len(top) :]
        return self._prefix + path if path else self.root

    def anchored(self) -> Tree:
        """The same folder, wherever the working directory goes."""
        return Tree(os.path.realpath(self.root) if b".." in self.root else os.path.abspath(self.root))

    def path_of(self, place: bytes) -> bytes | None:
        """The path within the folder of a place, if that lies in it."""
        return place[len(self._prefix) :] if place.startswith(self._prefix) else None

    def names(self) -> list[bytes]:
        return os.listdir(self.root)

    def unlink(self, path: bytes) -> None:
        os.unlink(self[path])

    def exists(self, path: bytes = ROOT) -> bool:
        return os.path.lexists(self[path])

    def walk(
        self,
        follows: Callable[[bytes], bool] = lambda _path: False,
        skips: Callable[[bytes], bool] = lambda _path: False,
    ) -> Found:
        """`follows` chooses the links that stand for what they lead to, and `skips` what to leave out."""
        found = {ROOT: os.stat(self.root)}
        folders = [ROOT]
        ways: Counter[tuple[int, int]] = Counter()
        while folders:
            folder = folders.pop()
            ways[identity := (found[folder].st_dev, found[folder].st_ino)] += 1
            if ways[identity] > 1:
                self._refuse_endless_copies(folder, found, ways[identity])
            for name in sorted(os.listdir(self[folder])):
                path = folder + b"/" + name if folder else name
                if skips(path):
                    continue
                status = os.lstat(self[path])
                if stat.S_ISLNK(status.st_mode) and follows(path):
                    status = os.stat(self[path])
                found[path] = status
                if stat.S_ISDIR(status.st_mode):
                    folders.append(path)
        return found

    def _refuse_endless_copies(self, folder: bytes, found: Found, ways: int) -> None:
        above = folder
        while above != ROOT:
            if os.path.samestat(found[folder], found[above := os.path.dirname(above)]):
                raise InvalidArgument(f"{shown(self[folder])} leads to a folder that holds it. Remove it.")
        if ways > _MOST_WAYS:
            raise InvalidArgument(
                f"links lead to {shown(os.path.realpath(self[folder]))} in more than {_MOST_WAYS:,} "
                "ways, and each would be a copy. Remove some."
            )

    def is_lost_and_found(self, path: bytes) -> bool:
        """Whether it is the folder that mkfs puts at the top of a volume, which only root can read."""
        return os.path.basename(path) == b"lost+found" and stat.S_ISDIR(os.lstat(self[path]).st_mode)

    def remove(self, found: Found) -> None:
        """Removes what `walk` gave, less the root. shutil.rmtree recurses, and so fails on a deep tree."""
        for path, status in reversed(found.items()):
            if path != ROOT:
                (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(self[path])

    def require_same(self, before: Found, after: Found) -> None:
        """Raises OSError if anything appeared, vanished or changed between two walks."""
        for path in sorted(before.keys() ^ after.keys()):
            raise changed(shown(self[path]))
        for path, old in before.items():
            if _STATE(old) == _STATE(new := after[path]):
                continue
            name = shown(self[path])
            is_relinked = stat.S_ISLNK(old.st_mode) and old.st_mtime_ns != new.st_mtime_ns
            if (
                is_relinked
                or old.st_ino != new.st_ino
                or stat.S_IFMT(old.st_mode) != stat.S_IFMT(new.st_mode)
            ):
                raise changed(name)
            require_unchanged(old, new, name)


def tree_at(place: Path | Url) -> Tree:
    """`place` is from `locate`."""
    if is_url(place):
        from .remote import UrlTree

        return UrlTree(place)
    return Tree(os.fsencode(place))


def fingerprint(status: os.stat_result) -> str:
    """Differs once a file has been written to or replaced, even if its modification time was put back."""
    return str(_STATE(status))


def require_sealable(source: Tree, found: Found) -> None:
    """Refuses what a list cannot describe."""
    for name in (LIST_NAME, SPARE_NAME):
        if name in found:
            raise InvalidArgument(
                f"{shown(source.root)} holds a {shown(name)}, so it is sealed already. If not, rename that."
            )
    for path, status in found.items():
        if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            raise InvalidArgument(f"{shown(source[path])} is a pipe, a socket or a device. Exclude it.")


def is_half_written(name: bytes) -> bool:
    """Whether it is the name that a new list has until it replaces the old one."""
    return re.fullmatch(rb"\.warpcipher-(upload-)?[0-9a-f]{16}", name) is not None


def compare(folder: Tree, entries: Mapping[bytes, Entry], *, partly: bool = False) -> tuple[Found, list[str]]:
    """Returns what the folder holds, and a sentence for each name that is missing, added or of another kind.

    `entries` are by the paths under which they are stored. A download cache may have put links in the
    place of files, and an object store may have dropped links and empty folders. Neither loses anything.
    `partly` says that these are only some of the entries, so that other names are passed over.
    """
    files = {path for path, entry in entries.items() if entry.kind not in (*FOLDER_KINDS, *LINK_KINDS)}

    def skips(path: bytes) -> bool:
        if path in entries:
            return False
        if partly or b"/" in path:
            return partly
        return path in (LIST_NAME, SPARE_NAME) or is_half_written(path) or folder.is_lost_and_found(path)

    found = folder.walk(lambda path: path in files and os.path.isfile(folder[path]), skips)
    faults = [
        f"{shown(folder[path])} was added: the list does not have it."
        for path in found
        if path not in entries
    ]
    for path, entry in entries.items():
        if path in found:
            if not _is_of_its_kind(entry, found[path].st_mode, folder[path]):
                faults.append(f"{shown(folder[path])} was replaced by something of another kind.")
        elif path in files:
            faults.append(f"{shown(folder[path])} is missing.")
    return found, faults


def _is_of_its_kind(entry: Entry, mode: int, place: bytes) -> bool:
    if entry.kind in LINK_KINDS:
        return stat.S_ISLNK(mode) and os.readlink(place) == entry.detail
    return stat.S_ISDIR(mode) if entry.kind in FOLDER_KINDS else stat.S_ISREG(mode)


def raise_faults(faults: list[str], folder: Tree, *, writing: bool) -> None:
    if not faults:
        return
    named, ending = sorted(faults)[:_MOST_NAMED], " Nothing was written." if writing else ""
    if len(faults) == 1:
        raise AuthenticationError(named[0] + ending)
    if len(faults) > len(named):
        named.append(f"And {len(faults) - len(named):,} more.")
    opening = f"{shown(folder.root)} differs from its list in {len(faults):,} places.{ending}"
    raise AuthenticationError("\n  ".join([opening, *named]))
