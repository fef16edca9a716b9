"""Folders that lie at a URL."""

from __future__ import annotations

import errno
import os
import stat
import zlib
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from .._errors import InvalidArgument
from .._storage.opening import open_for_reading
from .._storage.output import PARTIAL_NAME
from .._storage.remote.input import version
from .._storage.remote.output import new_part
from .._storage.remote.prefix import NewPrefix
from .listing import FILE_KINDS, FOLDER, ROOT, Entry, is_plain_name, shown
from .members import read_clear
from .walk import Found, Tree

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from .._storage.remote.url import Details, Url
    from .copier import CopiedGroup, FileCopier
    from .filling import Workforce
    from .list_files import NewList

_FOLDER = os.stat_result([stat.S_IFDIR | 0o700, *[0] * 9])


class UrlTree(Tree):
    """Its places are `Url`s, which no call of `os` takes. It has no links."""

    root: Any

    def __init__(self, root: Url) -> None:
        self.root = root

    def __getitem__(self, path: bytes) -> Any:
        return self.root / path

    def anchored(self) -> Tree:
        return self

    def path_of(self, place: Any) -> bytes | None:
        root: Url = self.root
        return root.path_of(place)

    def names(self) -> list[bytes]:
        return list(map(os.fsencode, self.root.names()))

    def unlink(self, path: bytes) -> None:
        self[path].remove()

    def exists(self, path: bytes = ROOT) -> bool:
        return self[path].kind() is not None

    def walk(
        self,
        follows: Callable[[bytes], bool] = lambda _path: False,
        skips: Callable[[bytes], bool] = lambda _path: False,
    ) -> Found:
        if not (objects := self.root.objects()):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.root.name)
        if objects.keys() == {ROOT}:
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), self.root.name)
        found = {ROOT: _FOLDER}
        for path, details in sorted(objects.items()):  # so a file comes before a folder of its name
            folders = _folders_above(path)
            if path != ROOT and not any(map(skips, [*folders, path])):
                found |= {folder: _FOLDER for folder in folders if folder not in found}
                found[path] = _status(details)
        return found

    def is_lost_and_found(self, path: bytes) -> bool:
        """Here it is what a run leaves if it is killed just after it has written the list."""
        return path == PARTIAL_NAME

    def require_paths(self, found: Found) -> None:
        """A store takes names that a file system, and so a list, does not."""
        for path in found.keys() - {ROOT}:
            is_in_folder = found[path.rpartition(b"/")[0]] is _FOLDER
            if not (is_in_folder and all(map(is_plain_name, path.split(b"/")))):
                raise InvalidArgument(f"{shown(self[path])} is a name that no file can have. Exclude it.")


def with_folders(files: list[Entry]) -> dict[bytes, Entry]:
    """These entries, and one for each folder that they lie in."""
    folders = {ROOT, *(folder for entry in files for folder in _folders_above(entry.path))}
    for entry in files:
        if entry.path in folders:
            raise InvalidArgument(f"{shown(entry.path)} names both a file and a folder. Rename one.")
    return {entry.path: entry for entry in (*(Entry(path, FOLDER, 0o700) for path in folders), *files)}


def _folders_above(path: bytes) -> list[bytes]:
    return [path[:at] for at, byte in enumerate(path) if byte == ord("/")]


def _status(details: Details) -> os.stat_result:
    """Its change time stands for the object's version."""
    times = (details.get(name) for name in ("LastModified", "last_modified", "mtime"))
    seconds = next((time.timestamp() for time in times if isinstance(time, datetime)), 0)
    stamps = {"st_mtime_ns": int(seconds) * 10**9, "st_ctime_ns": zlib.crc32(repr(version(details)).encode())}
    return os.stat_result([stat.S_IFREG | 0o600, 0, 0, 1, 0, 0, details["size"], 0, 0, 0], stamps)


class Upload(NewPrefix):
    """What a `NewTree` is to a path. It keeps nothing of an interrupted run."""

    def __init__(self, root: Url, source: Tree | None = None) -> None:
        if isinstance(source, UrlTree) and source.path_of(root) is not None:
            raise InvalidArgument(f"{root} lies inside the folder that is being read. Choose another.")
        super().__init__(root)
        self.tree = UrlTree(root)

    def fill(
        self,
        workforce: Workforce,
        copier: FileCopier,
        entries: dict[bytes, Entry],
        files: dict[bytes, Entry],
        others: dict[bytes, bytes],
    ) -> None:
        """As `Workforce.fill`. `others` are further names of the files, which get copies."""

        def record(copied: CopiedGroup) -> None:
            entries.update({entry.path: entry for entry in copied.done})

        self.claim([*files, *others])
        workforce.copy(copier._replace(target=self.tree), list(files.values()), 0, record)
        for path, first in others.items():
            with open_for_reading(self.tree[first]) as source, new_part(self.tree[path]) as output:
                read_clear(source, output.write)
            entries[path] = entries[path]._replace(detail=entries[first].detail)

    def finish(self, entries: Mapping[bytes, Entry], new_list: NewList | None = None) -> None:
        files = [path for path, entry in entries.items() if entry.kind in FILE_KINDS]
        self.publish(
            files, None if new_list is None else partial(new_list.write, self.tree, entries.values())
        )
