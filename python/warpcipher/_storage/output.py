"""Output that appears whole or not at all.

A file is written with no name and linked in at the end, so that even a kill leaves nothing. Where the
file system cannot do that, it has a hidden name until then. Pipes and devices are written through.
"""

from __future__ import annotations

import errno
import os
import stat

from .. import _core
from .._errors import InvalidArgument
from .input import errors_about, naming, widen_pipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .._types import Path
    from .input import Input, Span

LIST_NAME = b"warpcipher.list"  # which makes the folder that holds it a sealed one
SPARE_NAME = LIST_NAME + b".spare"
PARTIAL_NAME = b".warpcipher-partial"  # what holds an unfinished folder, or marks one

_NO_UNNAMED_FILES = (errno.EOPNOTSUPP, errno.EISDIR, errno.EINVAL)
NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)
_MOST_LINKS = 40

# Files that must survive, each with what to call it.
Protected = tuple[str, os.stat_result]


class Output:
    """Bytes to write, in order. A clean exit from `with` commits them, and any other discards them.

    This class writes through to a descriptor, so it cannot take anything back. Other kinds of storage are
    subclasses, with their own `write`, `_commit` and `_close`.
    """

    all_or_nothing = False  # whether nothing shows until it is committed
    is_direct = False  # whether the core writes it by a descriptor, on many threads

    def __init__(self, descriptor: int, name: str) -> None:
        self.descriptor = descriptor
        self.name = name
        self.written = 0

    @staticmethod
    def to_descriptor(descriptor: int, name: str, protected: Iterable[Protected] = ()) -> Output:
        """Writes to a copy of the descriptor."""
        status = os.fstat(descriptor)
        _refuse_same_file(name, status, protected)
        if stat.S_ISFIFO(status.st_mode):
            widen_pipe(descriptor)
        elif stat.S_ISREG(status.st_mode):
            refuse_sealed_folder(f"/proc/self/fd/{descriptor}", name)
        return Output(os.dup(descriptor), name)

    @staticmethod
    def to_path(
        path: Path,
        *,
        mode: int,
        if_exists: str | None = None,
        sync: bool = True,
        protected: Iterable[Protected] = (),
        source: Input | None = None,
        is_list: bool = False,
    ) -> Output:
        """An existing file is replaced, unless `if_exists` gives the remedy with which to refuse.

        A read-only file is never replaced, nor is any if `source` proves to be an empty pipe. In a sealed
        folder only the list may be written.
        """
        name = os.fsdecode(path)

        def checked_place() -> str:
            return os.path.realpath(name) if is_list else refuse_sealed_folder(name, name)

        if (descriptor := _descriptor_behind(name)) is not None:
            return Output.to_descriptor(descriptor, name, protected)
        try:
            status = os.stat(name)
        except FileNotFoundError:
            folder, last = os.path.split(_links_from(name)[-1])
            # Or realpath would turn "missing/../x" into an x that has not been checked.
            if not last or not os.path.isdir(folder or "."):
                raise
            return NewFile(checked_place(), name, mode, if_exists, sync)
        _refuse_same_file(name, status, protected)
        if if_exists is not None and _stores_data(status):
            raise already_exists(name, if_exists)
        if stat.S_ISREG(status.st_mode):
            place = checked_place()
            if not (status.st_mode & 0o222 and os.access(name, os.W_OK, effective_ids=True)):  # root too
                raise PermissionError(errno.EACCES, "It is read-only. To replace it, make it writable", name)
            output = NewFile(place, name, mode & safe_permissions(name, status), if_exists, sync)
            output.take_over(status, source)
            return output
        descriptor = os.open(name, os.O_WRONLY | os.O_NOCTTY)
        try:
            return Output.to_descriptor(descriptor, name)
        finally:
            os.close(descriptor)

    def __enter__(self) -> Output:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                with errors_about(self.name):
                    self._commit()
        finally:
            self._close()

    def discard(self) -> None:
        """In the place of `with`."""
        self._close()

    def next_span(self, size: int) -> Span:
        """Where the core is to put the next `size` bytes. Then `append` that."""
        return memoryview(bytearray(size))

    def append(self, span: Span, size: int) -> None:
        if isinstance(span, memoryview):
            self.write(span)
        else:
            self.written = os.lseek(self.descriptor, size, os.SEEK_CUR)

    def reserve(self, size: int) -> None:
        """Says that about this many bytes will be written."""

    def write(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            try:
                count = os.write(self.descriptor, rest)
            except BlockingIOError:
                import select

                poller = select.poll()
                poller.register(self.descriptor, select.POLLOUT)
                poller.poll()
                continue
            except OSError as error:
                raise naming(error, self.name) from None
            self.written += count
            rest = rest[count:]

    def _commit(self) -> None:
        if stat.S_ISBLK(os.fstat(self.descriptor).st_mode):
            os.fsync(self.descriptor)

    def _close(self) -> None:
        """Comes last, and removes whatever has not been committed."""
        os.close(self.descriptor)


class NewFile(Output):
    """Appears at `place`, a path with no symbolic links. `Output.to_path` checks that it may."""

    all_or_nothing = is_direct = True

    def __init__(self, place: str, name: str, mode: int, if_exists: str | None, sync: bool) -> None:
        self._if_exists = if_exists
        self._sync = sync
        self._reserved = 0
        self._source: Input | None = None
        self._path = place
        self._folder = os.path.dirname(self._path)
        self._hidden = os.path.join(self._folder, f".warpcipher-{os.urandom(8).hex()}")
        with errors_about(name):
            unnamed = open_unnamed(self._folder, mode)
            self._unnamed = unnamed is not None
            if unnamed is None:
                unnamed = os.open(self._hidden, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        super().__init__(unnamed, name)

    def take_over(self, replaced: os.stat_result, source: Input | None) -> None:
        """Keeps the old file's owner and group. Failing that, our own group gets no access."""
        self._source = source if replaced.st_size else None
        for owner in (replaced.st_uid, -1):
            try:
                return os.fchown(self.descriptor, owner, replaced.st_gid)
            except OSError:
                continue
        try:  # noqa: SIM105 (contextlib is slow to import)
            os.fchmod(self.descriptor, stat.S_IMODE(os.fstat(self.descriptor).st_mode) & ~stat.S_IRWXG)
        except OSError:
            pass  # a file system with no owners or modes
        return None

    def next_span(self, size: int) -> Span:
        return self.descriptor, self.written, self._sync

    def reserve(self, size: int) -> None:
        if _core.reserve_space(self.descriptor, size):
            self._reserved = size

    def _commit(self) -> None:
        if self._source is not None:
            self._source.refuse_empty_pipe(f"remove {self.name} first")
        if self.written < self._reserved:
            os.ftruncate(self.descriptor, self.written)
        if self._sync:
            os.fsync(self.descriptor)
        # NFS and FUSE report a failed write when a descriptor is closed. Linking still needs one.
        written, self.descriptor = self.descriptor, os.dup(self.descriptor)
        os.close(written)
        try:
            self._link(self._path)
        except OSError as error:
            if error.errno != errno.EEXIST and (self._unnamed or error.errno not in NO_HARD_LINKS):
                raise
            if self._if_exists is not None and os.path.lexists(self._path):
                raise already_exists(self.name, self._if_exists) from None
            if self._unnamed:
                self._link(self._hidden)
            os.replace(self._hidden, self._path)
        if self._sync and not sync_folder(self._folder):
            os.fsync(self.descriptor)  # a journal then commits the new name with the file

    def _link(self, path: str) -> None:
        if self._unnamed:
            link_unnamed(self.descriptor, path)
        else:
            os.link(self._hidden, path)

    def _close(self) -> None:
        try:
            if os.path.lexists(self._hidden):
                os.unlink(self._hidden)
        finally:
            try:  # noqa: SIM105 (contextlib is slow to import)
                super()._close()
            except OSError:
                pass  # the file is discarded, or `_commit` has closed it once without an error


def open_unnamed(folder: str | bytes, mode: int) -> int | None:
    if not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.open(folder, os.O_WRONLY | os.O_TMPFILE, mode)
    except OSError as error:
        if error.errno in _NO_UNNAMED_FILES:
            return None
        raise


def link_unnamed(descriptor: int, path: str | bytes) -> None:
    # The source is absolute, so src_dir_fd only makes Python use the call that follows /proc's link.
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def sync_folder(folder: str) -> bool:
    """False if this folder cannot be synced."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except PermissionError:  # a drop box, which can be written but not read
        return False
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # a file system that does not sync folders
            raise
        return False
    finally:
        os.close(descriptor)
    return True


def sealed_folders_above(path: bytes) -> Iterator[bytes]:
    """The folders that have a list, or its spare, and hold this absolute path. The nearest comes first."""
    while path.strip(b"/"):
        path = path.rpartition(b"/")[0]
        for name in (LIST_NAME, SPARE_NAME):
            if os.access(path + b"/" + name, os.F_OK, follow_symlinks=False):
                yield path or b"/"
                break


def refuse_sealed_folder(path: Path, name: str) -> str:
    """Gives where the path leads. Neither that nor the path as it is spelled may lie in a sealed folder."""
    place = os.path.realpath(os.fsdecode(path))
    for spelling in {place, os.path.abspath(os.fsdecode(path))}:
        for folder in sealed_folders_above(os.fsencode(spelling)):
            raise in_sealed_folder(name, os.fsdecode(folder))
    return place


def in_sealed_folder(name: str, folder: str) -> InvalidArgument:
    return InvalidArgument(
        f"{name} is in the sealed folder {folder}, which does not open once a file is added or changed. "
        "Write elsewhere, or seal a new folder."
    )


def safe_permissions(name: str | bytes, status: os.stat_result) -> int:
    """With an access control list, the mode's group bits are its mask, and not what the group may do."""
    try:
        os.getxattr(name, "system.posix_acl_access")
    except OSError:
        return stat.S_IMODE(status.st_mode)
    return status.st_mode & stat.S_IRWXU


def _links_from(path: str) -> list[str]:
    """The path, and each that it leads to by symbolic links."""
    paths = [path]
    while len(paths) <= _MOST_LINKS and os.path.islink(paths[-1]):
        paths.append(os.path.join(os.path.dirname(paths[-1]), os.readlink(paths[-1])))
    return paths


def _descriptor_behind(path: str) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for link in _links_from(path)[:-1]:
        folder, last = os.path.split(link)
        if os.path.realpath(folder) == os.path.realpath("/proc/self/fd"):
            return int(last)
    return None


def _stores_data(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) or stat.S_ISBLK(status.st_mode)


def _refuse_same_file(name: str, status: os.stat_result, protected: Iterable[Protected]) -> None:
    for role, other in protected:
        if _stores_data(status) and os.path.samestat(status, other):
            raise InvalidArgument(
                f"{name} is the same file as {role}, which would be lost. Choose another output."
            )


def already_exists(name: str, remedy: str) -> OSError:
    return FileExistsError(errno.EEXIST, f"File exists. {remedy}", name)
