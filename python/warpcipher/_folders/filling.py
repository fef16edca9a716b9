"""Copying a folder's files into a new tree: keep an interrupted run's, and spread the rest over workers."""

import errno
import os
import stat
from collections.abc import Callable, Container
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from .._core import CPU
from .._errors import AuthenticationError
from .._storage.opening import is_url
from .._types import Progress
from .copier import CopiedGroup, FileCopier, grouped
from .creation import make_folders
from .journal import Finished, Journal
from .listing import FOLDER, Entry
from .metadata import Unset
from .new_tree import NewTree
from .spread import ProgressMeter, on_threads, on_workers, share_threads
from .syncing import Syncer
from .walk import Found, Tree, fingerprint, raise_faults

_OBJECTS_IN_FLIGHT = 8  # which wait for the network, so the number of cores says nothing


class Workforce(NamedTuple):
    """Who copies the files: this process's threads, or a Dask client's workers."""

    progress: Progress | None
    threads: int  # 0 for all
    client: Any
    sync: bool

    def fill(
        self,
        tree: NewTree,
        journal: Journal,
        copier: FileCopier,
        entries: dict[bytes, Entry],
        files: dict[bytes, Entry],
        source_state: Callable[[Entry], str],
    ) -> list[Unset]:
        """Creates the folders among `entries`, and `files`, whose new salts and hashes go into `entries`.

        A file from an interrupted run is kept if it has not changed, and neither has its `source_state`.
        """
        target = Tree(tree.root)
        copier = copier._replace(target=target)

        def state(path: bytes, written: str) -> str:
            return f"{source_state(files[path])} {written}"

        left_over = target.walk()
        kept = {
            path: then
            for path, then in journal.done.items()
            if path in files
            and path in left_over
            and then.state == state(path, fingerprint(left_over[path]))
            and copier.is_written(files[path]._replace(detail=then.detail))
        }
        entries.update({path: files[path]._replace(detail=then.detail) for path, then in kept.items()})
        unset = [(what, path) for path, then in kept.items() for what in then.unset]
        journal.restart(kept)
        tree.keep = bool(kept)
        _prune(target, left_over, entries, kept)
        make_folders(target, entries.values())

        def record(copied: CopiedGroup) -> None:
            entries.update({entry.path: entry for entry in copied.done})
            finished = {
                path: Finished(state(path, written), entries[path].detail, [])
                for path, written in copied.written.items()
            }
            for what, path in copied.unset:
                finished[path].unset.append(what)
            unset.extend(copied.unset)
            journal.add(finished)
            tree.keep = True

        try:
            left = [entry for path, entry in files.items() if path not in kept]
            self.copy(copier, left, sum(files[path].size for path in kept), record)
        except AuthenticationError:
            tree.keep = False
            raise
        except OSError as error:
            tree.keep &= error.errno != errno.ENAMETOOLONG  # which no second run would get past
            raise
        if self.client is not None:  # a task that ran twice may have replaced a file since it was reported
            tree.shut_out_workers()
            copier = copier._replace(target=(target := Tree(tree.root)))
            if lost := {path for path in files if not copier.is_written(entries[path])}:
                _prune(target, target.walk(), entries, files.keys() - lost)
                intact = sum(entry.size for path, entry in files.items() if path not in lost)
                self._replace(client=None).copy(
                    copier.with_options(device=CPU), [files[path] for path in lost], intact, record
                )
        return unset

    def copy(
        self, copier: FileCopier, files: list[Entry], skipped: int, record: Callable[[CopiedGroup], None]
    ) -> None:
        meter = ProgressMeter(self.progress, skipped + sum(entry.size for entry in files))
        meter.advance(skipped)
        at_url = any(is_url(tree.root) for tree in filter(None, (copier.source, copier.target)))
        groups = list(grouped(files, at_url))
        if self.client is not None:
            work = partial(_run_remotely, copier._replace(remote=True), self.sync)
            copied_groups = on_workers(work, groups, self.client)
        else:
            in_flight, threads = share_threads(self.threads, len(groups))
            if at_url:
                in_flight = min(len(groups), self.threads or _OBJECTS_IN_FLIGHT, _OBJECTS_IN_FLIGHT)
            work = partial(copier.with_options(threads=threads).copy_group, advance=meter.advance)
            copied_groups = on_threads(work, groups, in_flight, meter)
        faults = []
        with closing(copied_groups):
            for copied in copied_groups:
                record(copied)
                faults += copied.faults
                if self.client is not None:
                    meter.advance(sum(entry.size for entry in copied.done))
                    meter.report()
        raise_faults(faults, copier.source, writing=copier.target is not None)
        meter.report()


def _run_remotely(copier: FileCopier, sync: bool, group: list[Entry]) -> CopiedGroup:
    for tree in filter(None, (copier.source, copier.target)):
        if not (is_url(tree.root) or os.path.isdir(tree.root)):
            cause = "A Dask worker cannot see it. Workers need the same paths, and must run as the same user"
            raise FileNotFoundError(errno.ENOENT, cause, os.fsdecode(tree.root))
    if copier.target is None or is_url(copier.target.root) or not sync:
        return copier.copy_group(group, lambda _size: None)
    with closing(Syncer(copier.target.root)) as syncer:  # the caller cannot sync another machine's cache
        copied = copier.copy_group(group, lambda _size: None)
        syncer.sync(copier.target[entry.path] for entry in copied.done)
    return copied


def _prune(tree: Tree, found: Found, entries: dict[bytes, Entry], files: Container[bytes]) -> None:
    """Leaves only the listed folders, and these files."""

    def is_wanted(path: bytes) -> bool:
        if stat.S_ISDIR(found[path].st_mode):
            return path in entries and entries[path].kind == FOLDER
        return path in files

    tree.remove({path: status for path, status in found.items() if not is_wanted(path)})
