"""One run over a folder: plan it, fill a new tree, add links and metadata, and publish."""

import os
import stat
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from .._errors import InvalidArgument
from .._keys.interface import SealingKey
from .._keys.rewrapping import require_each_opens
from .._options import require_progress
from .._sealed.engine import Options
from .._storage.opening import is_url
from .._storage.remote.url import Url
from .._types import Path, Progress
from .copier import FileCopier
from .creation import make_hard_link, make_links
from .filling import Workforce
from .journal import Journal
from .list_files import LIST_CONTEXT, MemberKey, NewList, OpenList, open_list, spare_faults
from .listing import (
    CLEAR,
    FILE_KINDS,
    FOLDER,
    LINK,
    LINK_KINDS,
    OUTSIDE_LINK,
    ROOT,
    SEALED,
    Entry,
    links_outside,
    shown,
)
from .metadata import Unset, read_metadata, report, restore
from .new_tree import NewTree, publish
from .remote import Upload, UrlTree
from .selection import matcher, selected
from .walk import Found, Tree, compare, fingerprint, raise_faults, require_sealable, tree_at


class FolderRun:
    """The checked options of one run."""

    def __init__(
        self, src: Path | Url, options: Options, progress: Progress | None, client: Any, *, sync: bool = True
    ) -> None:
        self.options = options
        require_progress(progress)
        if client is not None and not (hasattr(client, "submit") and hasattr(client, "loop")):
            raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}.")
        self.source = tree_at(src)
        if self.source.root and client is not None:
            self.source = self.source.anchored()
        self.sync = sync
        self._workforce = Workforce(progress, options.threads, client, sync)

    def seal(
        self,
        dst: Path | Url,
        follow_links: bool = False,
        keep_links: bool = False,
        exclude: Any = (),
        readable: Any = (),
    ) -> None:
        if follow_links and keep_links:
            raise InvalidArgument("links are either followed or kept. Give only one of the two options.")
        walk = partial(
            self.source.walk, lambda _path: follow_links, matcher(exclude, name := shown(self.source.root))
        )
        is_readable, found = matcher(readable, name), walk()
        require_sealable(self.source, found)
        if isinstance(self.source, UrlTree):
            self.source.require_paths(found)
        entries = {path: self._describe(path, status, is_readable) for path, status in found.items()}
        for link in links_outside(entries):
            if not keep_links:
                raise InvalidArgument(
                    f"{shown(self.source[link.path])} is a link that does not stay inside the folder. "
                    "--follow-links seals what links lead to, and --keep-links stores them as links. "
                    "In Python, give follow_links=True or keep_links=True."
                )
            entries[link.path] = link._replace(kind=OUTSIDE_LINK)
        files, others = _split(
            entries, lambda entry: (at := found[entry.path]).st_nlink > 1 and (at.st_dev, at.st_ino)
        )
        with self.new_tree(dst, found) as tree:
            new_list = self.fill_sealed(
                tree,
                self.options.key,
                self.copier(None),
                entries,
                (files, others),
                lambda entry: fingerprint(found[entry.path]),
            )
            # Metadata is read last, so that a change during the run is taken in.
            self.source.require_same(found, now := walk())
            numbers = {path: number for number, path in enumerate(dict.fromkeys(others.values()), 1)}
            for path, status in now.items():
                place, number = self.source[path], numbers.get(others.get(path, path), 0)
                metadata = None if is_url(place) else read_metadata(place, status, number)
                _, kind, _, size, detail, _ = entries[path]
                entries[path] = Entry(path, kind, stat.S_IMODE(status.st_mode), size, detail, metadata)
            publish_sealed(tree, entries, new_list)

    def new_tree(self, dst: Path | Url, found: Found) -> NewTree | Upload:
        """`found` is what the source holds."""
        if is_url(dst):
            return Upload(dst, self.source)
        return NewTree(os.fsencode(dst), found, sync=self.sync, resume=True)

    def fill_sealed(
        self,
        tree: NewTree | Upload,
        key: SealingKey,
        copier: FileCopier,
        entries: dict[bytes, Entry],
        split: tuple[dict[bytes, Entry], dict[bytes, bytes]],
        source_state: Callable[[Entry], str],
    ) -> NewList:
        """Creates all of a sealed folder but its list, and puts the new salts into `entries`."""
        files, others = split
        context = self.options.context
        journal = None if isinstance(tree, Upload) else Journal(tree, key, context, self.sync)
        new_list = NewList(key._folder_keys(None), context) if journal is None else journal.new_list
        if copier.opening:  # the user may give up the old keys
            require_each_opens(key, new_list.key.stored, LIST_CONTEXT + context)
        copier = copier._replace(sealing=self.options.under(*new_list.members))
        if isinstance(tree, Upload):
            tree.fill(self._workforce, copier, entries, files, others)
            return new_list
        assert journal is not None
        self._workforce.fill(tree, journal, copier, entries, files, source_state)
        target = Tree(tree.root)
        for path, first in others.items():
            make_hard_link(target[first], target[path])
            entries[path] = entries[path]._replace(detail=entries[first].detail)
        make_links(target, (entry for entry in entries.values() if entry.kind == LINK))
        return new_list

    def open(self) -> OpenList:
        opened = open_list(self.source, self.options.key, self.options.context)
        if opened.listing.profile:
            raise InvalidArgument(
                f"{shown(self.source.root)} is an encrypted PostgreSQL cluster. "
                "Use `warpcipher pg decrypt` or `warpcipher pg verify`."
            )
        return opened

    def verify(self) -> list[Entry]:
        """Returns the files' entries."""
        entries = (opened := self.open()).listing.entries
        raise_faults(compare(self.source, entries)[1], self.source, writing=False)
        files = [entry for entry in entries.values() if entry.kind in FILE_KINDS]
        self._workforce.copy(self.copier(opened.members), files, 0, lambda _copied: None)
        raise_faults(spare_faults(self.source, opened), self.source, writing=False)
        return files

    def unseal(self, dst: Path | Url, only: Any = None, privileged: bool = False) -> None:
        listed = (opened := self.open()).listing.entries
        entries = dict(listed) if only is None else selected(listed, only, shown(self.source.root))
        found, faults = compare(self.source, entries, partly=only is not None)
        raise_faults(faults, self.source, writing=True)
        files, others = split_listed(entries)
        copier = self.copier(opened.members)._replace(privileged=privileged)
        with self.new_tree(dst, found) as tree:
            if isinstance(tree, Upload):
                tree.fill(self._workforce, copier, entries, files, others)
                tree.finish(entries)
                report([("a link", path) for path in entries if entries[path].kind in LINK_KINDS], tree.name)
                return
            journal = Journal(tree, opened.members.key, self.options.context, self.sync)
            unset = self._workforce.fill(
                tree, journal, copier, entries, files, lambda entry: f"{listed_state(entry)} {privileged}"
            )
            publish({tree: _complete(Tree(tree.root), entries, others, privileged, unset)})
            if tree.target_existed and entries[ROOT].metadata is not None:
                _restore_existing(tree.target, entries[ROOT], privileged, unset)
        report(unset, tree.name)

    def _describe(self, path: bytes, status: os.stat_result, is_readable: Callable[[bytes], bool]) -> Entry:
        if stat.S_ISLNK(status.st_mode):
            return Entry(path, LINK, 0, 0, os.readlink(self.source[path]))
        if stat.S_ISDIR(status.st_mode):
            return Entry(path, FOLDER, 0)
        return Entry(path, CLEAR if is_readable(path) else SEALED, 0, status.st_size)

    def copier(self, opening: MemberKey | None) -> FileCopier:
        return FileCopier(self.source, None, opening and self.options.under(*opening), None)


def publish_sealed(tree: NewTree | Upload, entries: dict[bytes, Entry], new_list: NewList) -> None:
    """Adds the list, and so completes the folder."""
    if isinstance(tree, Upload):
        tree.finish(entries, new_list)
    else:
        new_list.write(Tree(tree.root), entries.values())
        publish({tree: {}})


def _restore_existing(target: bytes, entry: Entry, privileged: bool, unset: list[Unset]) -> None:
    """A target that was there before has its mode by now, and an ACL must not widen that."""
    mode = restore(target, entry._replace(mode=os.stat(target).st_mode), privileged, unset)
    with suppress(PermissionError):  # it may be another user's
        os.chmod(target, mode)


def listed_state(entry: Entry) -> str:
    return f"{entry.detail.hex()} {entry.mode} {tuple(entry.metadata or ())}"


def split_listed(entries: dict[bytes, Entry]) -> tuple[dict[bytes, Entry], dict[bytes, bytes]]:
    return _split(
        entries,
        lambda entry: (
            entry.metadata and entry.metadata.hard_link and (entry.metadata.hard_link, entry.detail)
        ),
    )


def _split(
    entries: dict[bytes, Entry], identity: Callable[[Entry], Hashable]
) -> tuple[dict[bytes, Entry], dict[bytes, bytes]]:
    """The files to copy, and for each further name of one, its first. A false identity is not shared."""
    files, others = {}, {}
    firsts: dict[Hashable, bytes] = {}
    for path, entry in entries.items():
        if entry.kind in FILE_KINDS:
            shared = identity(entry)
            if shared and (first := firsts.setdefault((shared, entry.kind, entry.size), path)) != path:
                others[path] = first
            else:
                files[path] = entry
    return files, others


def _complete(
    target: Tree,
    entries: dict[bytes, Entry],
    others: dict[bytes, bytes],
    privileged: bool,
    unset: list[Unset],
) -> dict[bytes, int]:
    """Makes the links, and then restores the folders. Returns the folders' modes, parents first."""
    for path, first in others.items():
        if not make_hard_link(target[first], target[path]):
            os.chmod(target[path], restore(target[path], entries[path], privileged, unset))
            unset.append(("a hard link", path))
    make_links(target, links := [entry for entry in entries.values() if entry.kind in LINK_KINDS])
    for link in links:
        restore(target[link.path], link, privileged, unset)
    modes = {}
    for path, entry in entries.items():
        if entry.kind == FOLDER:
            modes[path] = restore(target[path], entry, privileged, unset)
            if entry.metadata is not None and entry.metadata.attributes:  # an ACL may have shut us out
                os.chmod(target[path], modes[path] | stat.S_IRWXU)
    return modes
