"""Making, checking and restoring an encrypted copy of a cluster."""

import errno
import os
from collections.abc import Container, Mapping
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain

from .._errors import AuthenticationError, InvalidArgument
from .._folders.copier import FileCopier
from .._folders.creation import create_empty_file, file_mode, folder_modes, make_folders
from .._folders.list_files import MemberKey, NewList, open_list, spare_faults
from .._folders.listing import CLEAR, FOLDER_KINDS, RELATION, ROOT, TABLESPACE, Entry, shown
from .._folders.new_tree import NewTree, publish
from .._folders.spread import ProgressMeter, on_threads, share_threads
from .._folders.walk import Tree, compare, raise_faults, require_sealable
from .._keys.interface import SealingKey
from .._keys.key import Key
from .._sealed.engine import Options
from .._storage.input import changed
from .._types import Progress
from .control import CONTROL, read_control
from .manifest import Profile, check_entries, describe, relation_file, stored_path
from .relations import PageCopier, Stripe, stripe_groups
from .tablespaces import linked_tablespaces, mapped, require_apart, written_since_shutdown

# A file takes one write at a time, so more threads only wait for each other.
_MOST_THREADS = 8


class ClusterCopy:
    """The options of one run. A mapping takes a tablespace's old location to a new one."""

    def __init__(
        self, key: SealingKey, progress: Progress | None, device: str, threads: int | None, sync: bool
    ) -> None:
        self._key, self._progress = key, progress
        self._device, self._threads, self._sync = device, threads, sync

    def encrypt(self, src: bytes, dst: bytes, mapping: dict[bytes, bytes]) -> None:
        control = read_control(Tree(src))
        locations = linked_tablespaces(Tree(src))
        source = Tree(src, mapped(locations, mapping))
        with open(source[b"PG_VERSION"], "rb") as file:
            version_folder = b"PG_%b_%d" % (file.read(32).strip(), control.catalog_version)
        for path in locations:
            if not os.path.isdir(place := source[path + b"/" + version_folder]):
                raise FileNotFoundError(
                    errno.ENOENT, "The tablespace is not there. Is it mounted?", shown(place)
                )
        walk = partial(
            source.walk, lambda _path: True, partial(_is_foreign, source, locations, version_folder)
        )
        found = walk()
        require_sealable(source, found)
        entries = {
            path: describe(path, source[path], status, locations, version_folder)
            for path, status in found.items()
        }
        profile = Profile(control.has_checksums, os.urandom(32), version_folder)
        with NewTree(dst, found, sync=self._sync) as tree:
            new_list = NewList(self._key._folder_keys(None), b"")
            unmapped = {path for path, place in locations.items() if place not in mapping}
            last_lsns = dict.fromkeys(written_since_shutdown(found, unmapped), control.last_lsn)
            self._copy(
                source,
                Tree(tree.root),
                entries,
                profile,
                new_list.members,
                encrypting=True,
                last_lsns=last_lsns,
            )
            if read_control(source) != control:  # a server has started meanwhile
                raise changed(shown(src))
            source.require_same(found, walk())
            for place in new_list.write(Tree(tree.root), entries.values(), profile.pack()):
                os.chmod(place, file_mode(entries[CONTROL]))
            publish({tree: folder_modes(entries)})

    def decrypt(self, src: bytes, dst: bytes | None, mapping: dict[bytes, bytes]) -> list[Entry]:
        """Returns the manifest's entries. With no `dst`, this only verifies."""
        source = Tree(src)
        opened = open_list(source, self._key, b"")
        entries, profile = dict(opened.listing.entries), Profile.unpack(opened.listing.profile, shown(src))
        check_entries(entries.values(), profile)
        moved = mapped(
            {path: entry.detail for path, entry in entries.items() if entry.kind == TABLESPACE}, mapping
        )
        found, faults = compare(source, {stored_path(entry): entry for entry in entries.values()})
        faults = faults or [
            f"{shown(source[path])} has {found[path].st_size:,} bytes, not the listed {entry.size:,}."
            for path, entry in entries.items()
            if entry.kind in (RELATION, CLEAR) and found[path].st_size != entry.size
        ]
        raise_faults(faults, source, writing=dst is not None)
        if dst is None:
            self._copy(source, None, entries, profile, opened.members, encrypting=False)
            raise_faults(spare_faults(source, opened), source, writing=False)
            return list(entries.values())
        require_apart([dst, *moved.values()])
        with ExitStack() as stack:
            tree, *others = (
                stack.enter_context(NewTree(place, found, sync=self._sync))
                for place in (dst, *moved.values())
            )
            outside = dict(zip(moved, others, strict=True))
            target = Tree(tree.root, {path: other.root for path, other in outside.items()})
            self._copy(source, target, entries, profile, opened.members, encrypting=False)
            modes, trees = folder_modes(entries), {}
            for top, other in outside.items():
                below = [path for path in modes if (path + b"/").startswith(top + b"/")]
                os.symlink(moved[top], os.path.join(tree.root, top))
                trees[other] = {path[len(top) + 1 :] or ROOT: modes.pop(path) for path in below}
            publish({**trees, tree: modes}, last=b"PG_VERSION")  # no server starts without it
        return list(entries.values())

    def _copy(
        self,
        source: Tree,
        target: Tree | None,
        entries: dict[bytes, Entry],
        profile: Profile,
        members: MemberKey,
        *,
        encrypting: bool,
        last_lsns: Mapping[bytes, int | None] = {},
    ) -> None:
        """Encrypting puts each file's salt, tags or hash into `entries`."""
        files = [entry for entry in entries.values() if entry.kind not in FOLDER_KINDS]
        relations = [relation_file(entry, profile) for entry in files if entry.kind == RELATION]
        for relation in relations:
            relation.last_lsn = last_lsns.get(relation.entry.path)
        meter = ProgressMeter(self._progress, sum(entry.size for entry in files))
        if not isinstance(members.key, Key):
            raise InvalidArgument("a cluster's pages need a key, and not a passphrase alone.")
        options = Options(*members, self._device, 1)
        copier = FileCopier(source, target, *((None, options) if encrypting else (options, None)))
        pages = PageCopier(source, target, members.key, profile.salt, profile.checksums, self._device)

        def copy_file(entry: Entry) -> list[str]:
            try:
                entries[entry.path] = copier.copy(entry, stored_path(entry), meter.advance, [])
            except AuthenticationError as error:
                return [str(error)]
            return []

        def copy_pages(group: list[Stripe]) -> list[str]:
            meter.advance(sum(stripe.size for stripe in group))
            return pages.encrypt(group) if encrypting else pages.decrypt(group)

        if target is not None:
            make_folders(target, entries.values())
            for relation in relations:
                create_empty_file(target[relation.entry.path], relation.entry.size)
        tasks = chain(
            (partial(copy_file, entry) for entry in files if entry.kind != RELATION),
            (partial(copy_pages, group) for group in stripe_groups(relations)),
        )
        in_flight, _ = share_threads(self._threads, _MOST_THREADS)
        with closing(on_threads(lambda task: task(), tasks, in_flight, meter)) as outcomes:
            raise_faults(list(chain.from_iterable(outcomes)), source, writing=target is not None)
        entries.update({file.entry.path: file.entry._replace(detail=bytes(file.tags)) for file in relations})
        if target is not None:
            for entry in files:
                os.chmod(target[stored_path(entry) if encrypting else entry.path], file_mode(entry))


def _is_foreign(cluster: Tree, tablespaces: Container[bytes], version_folder: bytes, path: bytes) -> bool:
    """Whether it only shares a volume with the cluster, as another server version's tablespace may."""
    parent, _, name = path.rpartition(b"/")
    return name != version_folder if parent in tablespaces else cluster.is_lost_and_found(path)
