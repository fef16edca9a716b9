"""Getting many files onto the disk."""

import errno
import os
import stat
from collections.abc import Callable, Iterable
from typing import AnyStr

from .._libc import call_libc
from .._storage.input import errors_about
from .._storage.output import sync_folder
from .listing import shown
from .spread import ProgressMeter, on_threads

_GROUP_SIZE, _MOST_THREADS = 64, 16
_NO_SYNCFS = (errno.ENOSYS, errno.EPERM, errno.EINVAL, errno.EOPNOTSUPP)  # as in a sandbox; fsync is enough


class Syncer:
    """Open it before writing: syncfs reports the writes that failed since its descriptor was opened."""

    def __init__(self, folder: bytes) -> None:
        self._name = shown(folder)
        self._descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self._descriptor)

    def sync(self, files: Iterable[bytes] = (), folders: Iterable[bytes] = ()) -> None:
        """Syncs each of these, which lie on the folder's file system.

        Only fsync promises that: FUSE ignores syncfs, and Linux before 5.8 reports no failed write from
        it. But syncfs comes first, to write them all in one go, or each fsync would wait for the disk.
        """
        with errors_about(self._name):
            _syncfs(self._descriptor)
            _in_parallel(_fsync, list(files))
            _in_parallel(sync_folder, list(map(os.fsdecode, folders)))


def _in_parallel(sync: Callable[[AnyStr], object], paths: list[AnyStr]) -> None:
    """Each call waits for the device to flush its cache, and calls at the same time share one flush."""
    groups = [paths[start : start + _GROUP_SIZE] for start in range(0, len(paths), _GROUP_SIZE)]
    threads = min(len(groups), _MOST_THREADS)
    list(on_threads(lambda group: list(map(sync, group)), groups, threads, ProgressMeter(None, 0)))


def _syncfs(descriptor: int) -> None:
    try:
        call_libc("syncfs", descriptor)
    except OSError as error:
        if error.errno not in _NO_SYNCFS:
            raise


def _fsync(file: bytes) -> None:
    try:
        descriptor = os.open(file, os.O_RDONLY)
    except PermissionError:  # it was restored with a mode that shuts out its owner
        mode = stat.S_IMODE(os.stat(file).st_mode)
        os.chmod(file, mode | stat.S_IRUSR)
        descriptor = os.open(file, os.O_RDONLY)
        os.chmod(file, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
