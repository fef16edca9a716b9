"""Giving a sealed folder to other keys. No plaintext leaves memory, and at every moment some key opens it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from .._errors import AuthenticationError, InvalidArgument
from .._keys.header import SALT_SIZE
from .._keys.interface import SealingKey
from .._keys.key import Key
from .._keys.keyring import Keyring
from .._keys.rewrapping import open_for_rekey, require_each_opens
from .._storage.copying import open_replacement
from .._storage.opening import is_url, open_for_reading
from .._storage.remote.url import Url
from .._types import Path
from .list_files import LIST_CONTEXT, NewList, OpenList, copies_differ, open_list, spare_faults
from .listing import FOLDER, LIST_NAME, SEALED, SPARE_NAME, VERSION, Entry, shown
from .metadata import Unset, read_metadata, report, restore
from .new_tree import NewTree, busy, take_lock
from .remote import Upload
from .replacing import ReplacingTree
from .run import FolderRun, listed_state, publish_sealed, split_listed
from .walk import Found, Tree, compare, is_half_written, raise_faults


def rekey_folder(run: FolderRun, new: SealingKey, out: Path | Url | None, reencrypt: bool) -> None:
    """`run` has the old keys."""
    is_in_place_here = out is None and not is_url(run.source.root)
    with _locked(run.source.root) if is_in_place_here else nullcontext():
        opened, is_rekeyed = _open(run, new, reencrypt)
        if opened is None:
            if out is not None:
                raise InvalidArgument(
                    f"{shown(run.source.root)} is for the new public keys already. Copy it."
                )
        elif not (is_rekeyed and _is_complete(run.source, opened)) or reencrypt or out is not None:
            _Rekey(run, opened, new, reencrypt).write(out)
        if is_in_place_here:
            ReplacingTree.remove_what_is_left(run.source.root)


@contextmanager
def _locked(folder: bytes) -> Iterator[None]:
    """Otherwise one run could write the old data key's list into the folder that another has re-encrypted."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        take_lock(descriptor, shown(folder))
        if not os.path.samestat(os.fstat(descriptor), os.stat(folder)):
            raise busy(shown(folder))
        yield
    finally:
        os.close(descriptor)


def _open(run: FolderRun, new: SealingKey, reencrypt: bool) -> tuple[OpenList | None, bool]:
    """The list, and whether an earlier run has left it for the new keys. If those are public, it is None."""
    old = run.options
    try:
        return open_list(run.source, old.key, old.context), False
    except AuthenticationError:
        if not run.source.exists(name := _list_name(run.source)):
            raise
    with open_for_reading(run.source[name], regular=True) as source:
        header = open_for_rekey(old.key, new, source.peek, LIST_CONTEXT + old.context, source.name, reencrypt)
    return None if header is None else open_list(run.source, Keyring([old.key, new]), old.context), True


def _is_complete(folder: Tree, opened: OpenList) -> bool:
    return opened.listing.version == VERSION and not spare_faults(folder, opened)


def _list_name(folder: Tree) -> bytes:
    return LIST_NAME if folder.exists(LIST_NAME) else SPARE_NAME


class _Rekey:
    def __init__(self, run: FolderRun, opened: OpenList, new: SealingKey, reencrypt: bool) -> None:
        self._run, self._folder, self._opened = run, run.source, opened
        self._entries = dict(opened.listing.entries)
        self._keeps_data_key = opened.is_wrapped and opened.listing.version == VERSION and not reencrypt
        if self._keeps_data_key:
            assert isinstance(opened.members.key, Key)
            new = Keyring(new, opened.members.key)
        self._new = new

    def write(self, out: Path | Url | None) -> None:
        if self._keeps_data_key and copies_differ(self._folder):
            self._require_listed_salts()
        if self._keeps_data_key and out is None:
            self._replace_lists()
        elif self._opened.listing.profile:
            raise InvalidArgument(
                f"{shown(self._folder.root)} is an encrypted PostgreSQL cluster, which is rekeyed only if it "
                "is wrapped, and in place. Otherwise use `warpcipher pg decrypt`, and then `pg encrypt`."
            )
        elif SPARE_NAME in self._entries:
            raise InvalidArgument(
                f"{shown(self._folder[SPARE_NAME])} has a name that a list of version {VERSION} needs. "
                "Unseal the folder, rename that file, and seal it again."
            )
        elif out is None:
            self._replace_folder()
        else:
            with self._run.new_tree(out, self._compared()) as tree:
                publish_sealed(tree, self._entries, self._fill(tree))

    def _require_listed_salts(self) -> None:
        """The copy that opened may be an older folder's, and the other may alone hold the files' data key."""
        folder = self._folder
        unseen = {entry.detail: path for path, entry in self._entries.items() if entry.kind == SEALED}
        found = folder.walk(
            lambda path: os.path.isfile(folder[path]),
            lambda path: path not in self._entries and folder.is_lost_and_found(path),
        )
        for path, status in found.items():  # since a cluster's files are stored under other names
            if stat.S_ISREG(status.st_mode):
                with open_for_reading(folder[path], regular=True) as source:
                    unseen.pop(source.peek(SALT_SIZE), None)
        if unseen:
            raise AuthenticationError(
                f"{shown(folder[LIST_NAME])} and its spare differ, and {shown(min(unseen.values()))} is not "
                "the file that the one that opens names. Nothing was changed. Move the wrong copy out of the "
                "folder, and keep it until `warpcipher verify -r` passes."
            )

    def _replace_lists(self) -> None:
        """Both are written before either replaces anything. The spare goes first, and the list last."""
        folder, context = self._folder, self._run.options.context
        new_list = NewList(self._new._folder_keys(None), context)
        require_each_opens(self._new, new_list.key.stored, LIST_CONTEXT + context)
        sealed = new_list.seal(self._entries.values(), self._opened.listing.profile)
        for name in filter(is_half_written, folder.names()):
            if name not in self._entries:
                folder.unlink(name)
        with (
            open_for_reading(self._old_list(), regular=True) as old,
            open_replacement(old, self._run.sync, folder[LIST_NAME]) as last,
            open_replacement(old, self._run.sync, folder[SPARE_NAME]) as first,
        ):
            first.write(sealed)
            last.write(sealed)

    def _replace_folder(self) -> None:
        found = self._compared()
        with ReplacingTree(self._folder.root, sync=self._run.sync) as tree:
            tree.require_exchange()
            lists = self._fill(tree).write(target := Tree(tree.root), self._entries.values())
            self._folder.require_same(found, self._compared())  # since all that it holds is to be removed
            olds = {path: self._folder[path] for path in found if not stat.S_ISLNK(found[path].st_mode)}
            olds |= dict.fromkeys(map(os.path.basename, lists), self._old_list())
            modes: dict[bytes, int] = {}
            unset: list[Unset] = []
            for path, old in olds.items():
                mode = _give_access(old, target[path], path, unset)
                if stat.S_ISDIR((status := os.stat(target[path])).st_mode):
                    modes[path] = mode
                elif mode != stat.S_IMODE(status.st_mode):
                    os.chmod(target[path], mode)
            tree.exchange(modes)
        report(unset, tree.name)

    def _fill(self, tree: NewTree | Upload) -> NewList:
        copier = self._run.copier(self._opened.members)._replace(as_they_are=self._keeps_data_key)
        split = split_listed(self._entries)
        return self._run.fill_sealed(tree, self._new, copier, self._entries, split, listed_state)

    def _compared(self) -> Found:
        found, faults = compare(self._folder, self._entries)
        raise_faults(faults, self._folder, writing=True)
        return found

    def _old_list(self) -> bytes:
        return self._folder[_list_name(self._folder)]


def _give_access(old: bytes, new: bytes, path: bytes, unset: list[Unset]) -> int:
    """Gives a new file or folder the old one's owner and attributes, and returns the mode to give it.

    One that has them is left alone, so that a second run can keep it. Its time stays new, for backups to see.
    """
    before, now = read_metadata(old, status := os.stat(old), 0), read_metadata(new, os.stat(new), 0)
    if (before.uid, before.gid, before.attributes) == (now.uid, now.gid, now.attributes):
        return stat.S_IMODE(status.st_mode)
    kind = FOLDER if stat.S_ISDIR(status.st_mode) else SEALED
    entry = Entry(path, kind, status.st_mode, metadata=before._replace(mtime_ns=now.mtime_ns))
    return restore(new, entry, True, unset)
