"""Sealing and unsealing a folder's files, a whole file at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import NamedTuple

from .._errors import AuthenticationError
from .._sealed.engine import Options
from .._sealed.files import SEALED_MODE, UNSEALED_MODE
from .._sealed.reader import Reader
from .._sealed.sealer import Sealer
from .._storage.copying import copy_rest
from .._storage.file_objects import ObjectInput
from .._storage.groups import in_groups
from .._storage.input import Input, changed
from .._storage.opening import is_url, open_for_reading
from .._storage.output import NewFile, Output
from .._types import Progress
from .creation import WithHoles, new_file
from .listing import CLEAR, Entry, not_as_listed, shown
from .members import open_member, read_clear
from .metadata import Unset, restore
from .walk import Tree, fingerprint

# Files go to a thread or a worker in groups of up to this many files and bytes.
_GROUP_FILES, _GROUP_BYTES = 128, 16 << 20
_GROUP_OBJECTS = 4  # at a URL, where each takes several round trips
_OVERLAP_FROM = 128 << 20  # a file this large has threads of its own to overlap reading and writing


class CopiedGroup(NamedTuple):
    """What became of a group of files."""

    done: list[Entry]  # with their salts or hashes
    written: dict[bytes, str]  # the fingerprint of each new file, by path
    faults: list[str]  # a sentence for each file that is not authentic
    unset: list[Unset]


def grouped(entries: Iterable[Entry], at_url: bool) -> Iterator[list[Entry]]:
    """The largest first, so that none of those is left to run alone at the end."""
    ordered = sorted(entries, key=lambda entry: -entry.size // _GROUP_BYTES)
    return in_groups(
        ordered, lambda entry: entry.size, _GROUP_BYTES, _GROUP_OBJECTS if at_url else _GROUP_FILES
    )


class FileCopier(NamedTuple):
    """Seals, unseals or re-encrypts the files of a folder into another. It is pickled for Dask's workers."""

    source: Tree
    target: Tree | None  # none, to verify
    opening: Options | None  # the members' key and context in the source, if that is sealed
    sealing: Options | None  # likewise, in the target
    as_they_are: bool = False  # whether the two have one data key, so that sealed files are only copied
    privileged: bool = False
    remote: bool = False  # on Dask, where a task can run twice, even at the same time

    def with_options(self, **changes: int) -> FileCopier:
        """With another `device`, or another count of `threads` for each file."""
        opening, sealing = copy(self.opening), copy(self.sealing)
        for options in filter(None, (opening, sealing)):
            vars(options).update(changes)
        return self._replace(opening=opening, sealing=sealing)

    def copy_group(self, group: list[Entry], advance: Callable[[int], None]) -> CopiedGroup:
        copied = CopiedGroup([], {}, [], [])
        for entry in group:
            try:
                copied.done.append(self.copy(entry, entry.path, advance, copied.unset))
            except AuthenticationError as error:
                copied.faults.append(str(error))
            else:
                if self.target is not None and not is_url(self.target.root):
                    copied.written[entry.path] = fingerprint(os.stat(self.target[entry.path]))
        return copied

    def copy(self, entry: Entry, stored: bytes, advance: Callable[[int], None], unset: list[Unset]) -> Entry:
        """`stored` is the sealed file's path. `advance` is told of bytes of plaintext."""
        reported = 0

        def progress(done: int, _total: int | None) -> None:
            nonlocal reported
            advance(min(done, entry.size) - reported)
            reported = min(done, entry.size)

        place = self.source[stored if self.opening else entry.path]
        with open_for_reading(place, name=shown(place), regular=True) as source:
            if self.target is None:
                return self._copy(entry, source, None, progress)
            if self.sealing or is_url(self.target.root):  # an object has no metadata to restore
                with self._create(stored, SEALED_MODE) as output:
                    return self._copy(entry, source, output, progress)
            with self._create(entry.path, UNSEALED_MODE) as output:
                if entry.metadata is not None and entry.metadata.holes:
                    self._copy(entry, source, sparse := WithHoles(output, entry.metadata.holes), progress)
                    sparse.finish()
                else:
                    self._copy(entry, source, output, progress)
                os.fchmod(output.descriptor, restore(output.descriptor, entry, self.privileged, unset))
        return entry

    def _copy(self, entry: Entry, source: Input, output: Output | None, progress: Progress) -> Entry:
        overlap = entry.size >= _OVERLAP_FROM
        write = len if output is None else output.write  # to verify, the bytes are dropped
        if self.as_they_are:
            assert output is not None
            copy_rest(source, output, progress)
            return entry
        if entry.kind == CLEAR:
            if self.opening and source.size != entry.size:
                raise not_as_listed(source.name)
            detail = read_clear(source, write, progress)
            if self.opening and detail != entry.detail:
                raise not_as_listed(source.name)
        else:
            if self.opening:
                sealed = open_member(source, entry, self.opening)
                if not self.sealing:
                    if output is not None:
                        output.reserve(entry.size)
                    sealed.feed(write, progress, overlap)
                    return entry
                source = ObjectInput(Reader(sealed.whole()), source.name)
            assert output is not None
            assert self.sealing is not None
            (sealer := Sealer(output, self.sealing)).copy_from(source, progress, overlap=overlap)
            detail = sealer.header.salt
        if source.consumed != entry.size:
            raise changed(source.name)
        return Entry(*entry[:4], detail, entry.metadata)

    def is_written(self, entry: Entry) -> bool:
        """Whether the target has the file that an earlier `copy` made."""
        assert self.target is not None
        try:
            if not self.sealing or entry.kind == CLEAR:
                return os.stat(self.target[entry.path]).st_size == entry.size
            with open_for_reading(self.target[entry.path], regular=True) as source:
                open_member(source, entry, self.sealing)
        except (FileNotFoundError, AuthenticationError):
            return False
        return True

    def _create(self, path: bytes, mode: int) -> Output:
        assert self.target is not None
        place = self.target[path]
        if (self.remote or self.as_they_are) and isinstance(place, bytes):
            return NewFile(os.fsdecode(os.path.abspath(place)), shown(place), mode, None, False)
        return new_file(place)
