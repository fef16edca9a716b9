"""A new tree that takes the place of a folder in one step, so that its path always holds one of the two."""

import errno
import os
from contextlib import suppress

from .._errors import InvalidArgument
from .._libc import call_libc
from .._storage.input import errors_about, naming
from .._storage.opening import is_url
from .listing import shown
from .new_tree import JOURNAL_NAME, NewTree, partial_beside, remove_tree
from .walk import Tree

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_CANNOT_EXCHANGE = (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP)


class ReplacingTree(NewTree):
    """The old folder ends in the partial one, and is removed with that."""

    _fills_existing = False

    def __init__(self, target: bytes, *, sync: bool, resume: bool = True) -> None:
        if is_url(target):
            raise _cannot(target, "is at a URL")
        if os.path.ismount(os.path.realpath(target)) or os.path.isdir(Tree(target)[b"lost+found"]):
            raise _cannot(target, "is the top of a volume")
        super().__init__(target, {}, sync=sync, resume=resume)

    @classmethod
    def remove_what_is_left(cls, target: bytes) -> None:
        """After a kill that can be the old folder, which the old keys still open."""
        if os.path.lexists(partial_beside(os.path.realpath(target))):
            with cls(target, sync=False, resume=False):
                pass

    def require_exchange(self) -> None:
        """Finds out before the work whether the file system can."""
        first, second = (os.path.join(self.partial, name) for name in (b"probe-1", b"probe-2"))
        for folder in (first, second):
            os.makedirs(folder, exist_ok=True)
        try:
            _exchange(first, second)
        except OSError as error:
            if error.errno in _CANNOT_EXCHANGE:
                raise _cannot(self.target, "is on a file system that cannot exchange two folders") from None
            raise naming(error, self.name) from None

    def exchange(self, modes: dict[bytes, int]) -> None:
        """As `publish`."""
        self._prepare(modes)
        with suppress(FileNotFoundError):  # or a later run could take up the data key that is then in use
            os.unlink(os.path.join(self.partial, JOURNAL_NAME))
        self.keep = True
        with errors_about(self.name):
            _exchange(self.root, self.target)
        try:
            self.sync((), [os.path.dirname(self.target), self.partial])
        finally:
            self.keep = True  # the old folder must outlive an exchange that may not be on the disk
        remove_tree(self.root)
        self._finish(modes)


def _exchange(first: bytes, second: bytes) -> None:
    call_libc("renameat2", _AT_FDCWD, first, _AT_FDCWD, second, _RENAME_EXCHANGE)


def _cannot(target: bytes, reason: str) -> InvalidArgument:
    return InvalidArgument(
        f"{shown(target)} {reason}, so it cannot be re-encrypted in place. Name a new one with -o or out=."
    )
