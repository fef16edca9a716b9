"""A sealed folder whose list has opened, and the members that it gives."""

from __future__ import annotations

import errno
import os
from typing import Self

from .._errors import AuthenticationError, InvalidArgument
from .._sealed.engine import Options
from .._sealed.reader import Reader
from .._sealed.unsealer import Unsealer
from .._storage.input import Input, on_failure
from .._storage.opening import open_for_reading
from .._storage.remote.url import Url
from .._types import Path
from .list_files import open_list
from .listing import FILE_KINDS, FOLDER, LINK, LIST_NAME, Entry, not_as_listed, resolve, shown
from .members import open_member
from .walk import tree_at


class Folder:
    """A sealed folder, from `warpcipher.open_folder`. Its list is read once, and checks each file.

    It holds no file open. Threads may share it, and it can be pickled for a data loader's workers. The
    pickle holds the folder's data key.
    """

    def __init__(self, root: Path | Url, options: Options) -> None:
        self._tree = (as_given := tree_at(root)).anchored()
        self._listing, members, _ = open_list(as_given, options.key, options.context)
        self._options = options.under(*members)

    def __repr__(self) -> str:
        return f"<warpcipher folder {shown(self._tree.root)!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def names(self) -> list[str]:
        """Returns the names that `open` takes, sorted: those of the files, and of the links to them."""
        entries = self._listing.entries
        return sorted(
            os.fsdecode(path)
            for path, entry in entries.items()
            if (found := self._entry(path) if entry.kind == LINK else entry) and found.kind in FILE_KINDS
        )

    def open(self, name: Path) -> Member:
        """Opens a file for reading. One that was left readable is checked whole, and is held in memory.

        Args:
            name: Its path within the folder, such as "shards/0.bin".

        Returns:
            A binary file object, as from `warpcipher.open`. The loaders of `warpcipher.safetensors` take it.

        Raises:
            FileNotFoundError: The list has no such file.
            IsADirectoryError: It is a folder.
            AuthenticationError: The file is missing, cut short, or not the one that the list names.
        """
        path = os.fsencode(name)
        return Member(self._open(path).whole(), self, path)

    def _entry(self, path: bytes) -> Entry | None:
        place = None if path.startswith(b"/") else resolve(path, self._listing.entries)
        return None if place is None else self._listing.entries.get(place)

    def _open(self, path: bytes, options: Options | None = None) -> Unsealer:
        """`options` may give another device and count of threads."""
        name = shown(self._tree[path])
        if (entry := self._entry(path)) is None:
            raise FileNotFoundError(errno.ENOENT, "The folder's list has no such file. See names()", name)
        if entry.kind == FOLDER:
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
        try:
            source = open_for_reading(self._tree[entry.path], name=name, regular=True)
        except FileNotFoundError:
            raise AuthenticationError(f"{name} is missing, though the folder's list has it.") from None
        with on_failure(source.close):
            return self._check(source, path, options or self._options)

    def _check(self, source: Input, path: bytes, options: Options) -> Unsealer:
        """Opens `source` as the member at `path`."""
        if (entry := self._entry(path)) is None:
            raise AuthenticationError(
                f"{source.name} is not in {shown(self._tree[LIST_NAME])}. "
                "It was added after the folder was sealed."
            )
        if entry.kind not in FILE_KINDS:
            if self._listing.profile:
                raise InvalidArgument(f"{source.name} holds a cluster's pages. Use `warpcipher pg decrypt`.")
            raise not_as_listed(source.name)
        return open_member(source, entry, options.under(self._options.key, self._options.context))


class Member(Reader):
    """A reader that knows its folder, so that a loader can read the same file by its descriptor."""

    def __init__(self, sealed: Unsealer, folder: Folder, path: bytes) -> None:
        super().__init__(sealed)
        self._folder, self._path = folder, path
