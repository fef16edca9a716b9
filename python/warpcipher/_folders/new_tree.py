"""A folder that appears whole or not at all.

It is built within a partial folder, where nobody else can plant a link or read a file, and is then renamed.
The partial folder lies beside the target. If the target exists, it may be a mount point, so the partial
folder lies inside it. The entries are then moved up one by one. After a kill, the next run moves them back.
"""

import errno
import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from typing import Self

from .._errors import InvalidArgument
from .._storage.input import errors_about, naming
from .._storage.output import PARTIAL_NAME, refuse_sealed_folder
from .listing import LIST_NAME, ROOT, shown
from .syncing import Syncer
from .walk import Found, Tree

JOURNAL_NAME = b"journal"
_TREE = b"tree-"
_LONGEST_NAME = 255


class NewTree:
    """As a context manager, it removes what is not published, unless `keep` is set."""

    _fills_existing = True

    def __init__(self, target: bytes, source: Found, *, sync: bool, resume: bool = False) -> None:
        """With `resume`, `root` holds what an interrupted run left."""
        self.name = shown(target)
        self.target = os.path.realpath(target)
        self.keep = False
        self._sync = sync
        self.target_existed = self._fills_existing and os.path.lexists(self.target)
        self.partial = partial_beside(self.target)
        if not target or not os.path.isdir(os.path.dirname(target.rstrip(b"/")) or b"."):
            raise FileNotFoundError(errno.ENOENT, "The folder above it does not exist", os.fsdecode(target))
        if self.target_existed:
            if not os.path.lexists(os.path.join(self.target, PARTIAL_NAME)):
                self._require_empty(starting=True)
            self.partial = os.path.join(self.target, PARTIAL_NAME)
        home = os.stat(os.path.dirname(self.partial))
        if any(os.path.samestat(home, status) for status in source.values()):
            raise InvalidArgument(f"{self.name} lies inside the folder that is being read. Choose another.")
        refuse_sealed_folder(target, self.name)
        self._make_partial()
        with ExitStack() as undo:
            undo.callback(self._remove_if_unused)
            lock = undo.enter_context(open(os.path.join(self.partial, b"lock"), "ab"))
            take_lock(lock.fileno(), self.name)
            self._lock = lock
            self._syncer = undo.enter_context(closing(Syncer(self.partial)))
            if self.target_existed:
                self._undo_half_move()
                self._require_empty(starting=True)
            self._choose_root(resume)
            undo.pop_all()

    def _require_empty(self, *, starting: bool) -> None:
        if not os.path.isdir(self.target):
            raise FileExistsError(errno.EEXIST, "It exists, and is not a folder", self.name)
        if self._names_in_target():
            is_unfinished = starting and os.path.lexists(os.path.join(self.target, PARTIAL_NAME))
            state = ", and may be incomplete, since a run did not finish" if is_unfinished else ""
            remedy = f"The folder is not empty{state}. Name a new or an empty one"
            raise FileExistsError(errno.EEXIST, remedy, self.name)

    def _names_in_target(self) -> list[bytes]:
        return [name for name in os.listdir(self.target) if not self._is_ignored(name)]

    def _is_ignored(self, path: bytes) -> bool:
        """Whether a target that holds this path is still empty."""
        return path == PARTIAL_NAME or (b"/" not in path and Tree(self.target).is_lost_and_found(path))

    def _make_partial(self) -> None:
        try:
            os.mkdir(self.partial, 0o700)
        except FileExistsError:
            status = os.lstat(self.partial)
            if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
                remedy = "It is in the way, and is not a private folder of this user. Remove it"
                raise FileExistsError(errno.EEXIST, remedy, os.fsdecode(self.partial)) from None
        except OSError as error:
            raise naming(error, self.name) from None

    def _unlock(self) -> None:
        with suppress(OSError):  # the file holds no data, and is closed even then
            self._lock.close()

    def _remove_if_unused(self) -> None:
        with suppress(OSError):
            if hasattr(self, "_lock") and os.listdir(self.partial) == [b"lock"]:
                os.unlink(self._lock.name)
            os.rmdir(self.partial)

    def _move_marker(self, root: bytes) -> bytes:
        """A path named by a hash of the tree and the target together, which moving up does not change."""
        found = Tree(root).walk() | Tree(self.target).walk(skips=self._is_ignored)
        state = sorted(
            (
                path,
                status.st_ino,
                () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns),
            )
            for path, status in found.items()
        )
        return os.path.join(
            self.partial, b"moving-" + hashlib.sha256(repr(state).encode()).hexdigest().encode()
        )

    def _undo_half_move(self) -> None:
        """Empties a target that a kill left half filled, unless anything in it has been touched since."""
        moved = self._names_in_target()
        for name in os.listdir(self.partial) if moved else ():
            root = os.path.join(self.partial, name)
            if name.startswith(_TREE) and os.listdir(root) and os.path.isdir(self._move_marker(root)):
                for entry in moved:
                    os.rename(os.path.join(self.target, entry), os.path.join(root, entry))

    def _choose_root(self, resume: bool) -> None:
        for name in os.listdir(self.partial):
            if name.startswith(_TREE) and resume:
                self.root = os.path.join(self.partial, name)
                self.shut_out_workers()
                return
            if name.startswith(_TREE):
                remove_tree(os.path.join(self.partial, name))
        self.root = self._new_root()
        os.mkdir(self.root)

    def _new_root(self) -> bytes:
        return os.path.join(self.partial, _TREE + os.urandom(8).hex().encode())

    def shut_out_workers(self) -> None:
        """Gives `root` a new name, so that tasks which are still running somewhere can write nothing more."""
        os.rename(self.root, root := self._new_root())
        self.root = root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._syncer.close()
        if self.keep:
            self._unlock()
            if error is not None:
                error.add_note(f"the finished files are in {shown(self.partial)}. Run this again to resume.")
        elif not self._lock.closed:  # or it is published, and the partial folder's name is free for others
            with suppress(OSError):
                self.shut_out_workers()
            with suppress(OSError):
                remove_tree(self.root)
            self._remove_partial()
            if error is not None and os.path.lexists(self.root):
                error.add_note(
                    f"the unfinished files in {shown(self.partial)} could not be removed. Delete it."
                )

    def _remove_partial(self) -> None:
        self._unlock()  # first, since NFS cannot remove an open file
        with suppress(RecursionError):  # a deep tree that could not be removed
            shutil.rmtree(self.partial, ignore_errors=True)

    def sync(self, files: Iterable[bytes], folders: Iterable[bytes] = ()) -> None:
        try:
            if self._sync:
                self._syncer.sync(files, folders)
        except OSError as error:
            self.keep = False  # what the disk lost can still be read for a while, and a second sync succeeds
            raise naming(error, self.name) from None

    def _prepare(self, modes: dict[bytes, int]) -> None:
        if self.target_existed and ROOT in modes:
            modes[ROOT] &= os.stat(self.target).st_mode  # an existing folder gains no permission
            with suppress(PermissionError):  # it may be another user's
                os.chmod(self.target, modes[ROOT] | stat.S_IRWXU)  # before any file can be seen in it
        for path, mode in modes.items():
            os.chmod(os.path.join(self.root, path), _movable(path, mode))
        if self.target_existed:
            os.makedirs(self._move_marker(self.root), exist_ok=True)
        if self._sync:
            files, folders = [], [self.root]
            for folder in folders:
                with os.scandir(folder) as listed:  # which needs no status of each file
                    for each in listed:
                        if each.is_dir(follow_symlinks=False):
                            folders.append(each.path)
                        elif each.is_file(follow_symlinks=False):
                            files.append(each.path)
            self.sync(files, folders)

    def _renames(self, last: bytes) -> list[tuple[bytes, bytes]]:
        if not self.target_existed:
            return [(self.root, self.target)]
        self._require_empty(starting=False)
        names = sorted(os.listdir(self.root), key=lambda name: (name.startswith(last), name))
        return [(os.path.join(self.root, name), os.path.join(self.target, name)) for name in names]

    def _finish(self, modes: dict[bytes, int]) -> None:
        self.keep = False
        self._remove_partial()  # while the target can still be written, and before that is synced
        changed = [self.target if self.target_existed else os.path.dirname(self.target)]
        for path, mode in reversed(modes.items()):
            if path == ROOT or mode != _movable(path, mode):
                changed.append(os.path.join(self.target, path))
                with suppress(PermissionError):
                    os.chmod(changed[-1], mode)
        self.sync((), changed)


def _movable(path: bytes, mode: int) -> int:
    """A folder's mode until it is published. Root sets the last one at once: in a published tree, another
    owner could put a link in the folder's place.
    """
    return mode | stat.S_IRWXU if path == ROOT or os.geteuid() else mode


def partial_beside(target: bytes) -> bytes:
    parent, last = os.path.split(target)
    return os.path.join(parent, last[: _LONGEST_NAME - len(PARTIAL_NAME)] + PARTIAL_NAME)


def take_lock(descriptor: int, name: str) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise busy(name) from None
    except OSError:
        pass  # a file system with no locks


def busy(name: str) -> OSError:
    return OSError(errno.EBUSY, "Another run is writing it. Wait for that", name)


def remove_tree(root: bytes) -> None:
    found = (tree := Tree(root)).walk()
    for path, status in found.items():
        if stat.S_ISDIR(status.st_mode) and not status.st_mode & stat.S_IWUSR:
            os.chmod(tree[path], stat.S_IRWXU)
    tree.remove(found)
    os.rmdir(root)


def publish(trees: dict[NewTree, dict[bytes, int]], last: bytes = LIST_NAME) -> None:
    """Gives all the trees their names, in order, or none.

    Each comes with its folders' modes by path, parents first. A kill can leave an existing target half
    filled until the next run, so `last`, which is moved last, is an entry that every reader needs.
    """
    for tree, modes in trees.items():
        tree._prepare(modes)
    renames = [rename for tree in trees for rename in tree._renames(last)]
    try:
        for old, new in renames:
            with errors_about(shown(new)):
                os.rename(old, new)
    except BaseException:
        for old, new in reversed(renames):
            if not os.path.lexists(old):
                with suppress(OSError):
                    os.rename(new, old)
        raise
    for tree, modes in trees.items():
        tree._finish(modes)
