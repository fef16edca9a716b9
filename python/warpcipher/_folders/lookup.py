"""Opening a sealed file by its path. If a sealed folder holds it, that folder's list has the last word."""

from __future__ import annotations

import os

from .._errors import Error
from .._keys.interface import MEMBER_CONTEXT, is_member
from .._sealed.unsealer import Unsealer
from .._storage.input import Input, on_failure
from .._storage.opening import is_url, open_for_reading
from .._storage.output import sealed_folders_above

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .._sealed.engine import Options
    from .reading import Folder


class Lookup:
    """Opens files under one key. It keeps the first folder that it meets, so a KMS is asked once."""

    def __init__(self, options: Options, folder: Folder | None = None, *, alone: bool = False) -> None:
        """With `alone`, no list is read, and a member opens as any other file does."""
        self._options, self.folder, self._alone = options, folder, alone

    def open(self, file: Any) -> Unsealer:
        """Takes what `open_for_reading` does. Close the result."""
        source = open_for_reading(file)
        with on_failure(source.close):
            return self.unsealer(source)

    def unsealer(self, source: Input) -> Unsealer:
        options = self._options
        if self._alone:
            if is_member(options.key, source.peek, options.context):
                options = options.under(options.key, MEMBER_CONTEXT + options.context)
        elif (found := self.find(source)) is not None:
            return found[0]._check(source, found[1], options)
        return Unsealer(source, options)

    def find(self, source: Input) -> tuple[Folder, bytes] | None:
        """The nearest folder above the file whose list opens, and the file's path within that."""
        return self.find_at(_places_of(source))

    def find_at(self, places: list[Any]) -> tuple[Folder, bytes] | None:
        """As `find`, for the absolute paths or the URL of one file, which need not exist."""
        if (folder := self.folder) is not None:  # even if its list has been removed since
            for place in places:
                if (path := folder._tree.path_of(place)) is not None:
                    return folder, path
        failure = None
        for place in places:
            for root in _folders_above(place):
                from .reading import Folder  # here, for a quick start
                from .walk import tree_at

                try:
                    self.folder = folder = Folder(root, self._options)
                except Error as error:  # that list may itself be a member of a folder further up
                    failure = failure or error
                else:
                    return folder, tree_at(root).path_of(place) or b""
        if failure is not None:
            raise failure
        return None


def _folders_above(place: Any) -> Iterator[Any]:
    if is_url(place):
        from .._storage.remote import output

        return output.sealed_folders_above(place)
    return sealed_folders_above(place)


def _places_of(source: Input) -> list[Any]:
    """First as the path is spelled, so that a folder of links into a download cache is checked too."""
    if source.url is not None:
        return [source.url]
    path = source.path
    if path is None and source.is_direct and os.path.isfile(source.name):  # a file object from open()
        path = source.name
    if path is None or source.size is None:
        return []
    return list(dict.fromkeys(os.fsencode(place(path)) for place in (os.path.abspath, os.path.realpath)))
