"""Reading and restoring what a file has besides its bytes: time, owner, attributes, hard links and holes."""

import errno
import os
import stat
import warnings
from collections.abc import Callable, Iterable, Iterator

from .._storage.copying import ACCESS_ACL, attribute_names
from .._storage.input import naming
from .listing import FOLDER_KINDS, LINK_KINDS, Entry, Metadata, shown

# What was not restored, and the entry's path.
Unset = tuple[str, bytes]

_ACLS = (ACCESS_ACL, b"system.posix_acl_default")
_UNPRIVILEGED = (b"user.", b"system.")  # the second has the ACLs
_SET_ID = stat.S_ISUID | stat.S_ISGID
# How a user, a user namespace or a file system refuses an owner, an attribute or a time.
_REFUSALS = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.E2BIG, errno.ERANGE, errno.ENOSPC)

_REASONS = {
    "the owner": "Only root can give a file away",
    "the group": "Where it could do more than others, this user's own group cannot",
    "an ACL": "Only the owner has access there",
    "an extended attribute": "This user or file system cannot set it",
    "the modification time": "This user or file system cannot set it",
    "a link": "An object store has none",
    "a hard link": "Each name is a copy",
    "a set-ID bit": "That needs --privileged, or privileged=True in Python, and the listed owner",
    "a privileged attribute": "That needs --privileged, or privileged=True in Python",
}


def read_metadata(place: bytes, status: os.stat_result, hard_link: int) -> Metadata:
    """`status` says whether a link at `place` stands for itself."""
    follow = not stat.S_ISLNK(status.st_mode)
    attributes = tuple(
        [(name, os.getxattr(place, name, follow_symlinks=follow)) for name in attribute_names(place, follow)]
    )
    is_sparse = stat.S_ISREG(status.st_mode) and status.st_blocks * 512 < status.st_size
    holes = tuple(_holes(place, status.st_size)) if is_sparse else ()
    return Metadata(status.st_mtime_ns, status.st_uid, status.st_gid, hard_link, attributes, holes)


def _holes(place: bytes, size: int) -> Iterator[tuple[int, int]]:
    descriptor, end = os.open(place, os.O_RDONLY | os.O_NONBLOCK), 0
    try:
        while (start := _seek(descriptor, end, os.SEEK_HOLE, size)) < size:
            yield start, (end := _seek(descriptor, start, os.SEEK_DATA, size))
    finally:
        os.close(descriptor)


def _seek(descriptor: int, offset: int, whence: int, size: int) -> int:
    try:
        return os.lseek(descriptor, offset, whence)
    except OSError as error:
        if error.errno not in (errno.ENXIO, errno.EINVAL):  # there is none, or the file system cannot tell
            raise
        return size


def restore(file: bytes | int, entry: Entry, privileged: bool, unset: list[Unset]) -> int:
    """Gives a new file, folder or link its metadata, and returns the mode that it may then be given.

    Whatever cannot be set is added to `unset`, and nobody gains access by its absence.
    """
    is_file = entry.kind not in (*FOLDER_KINDS, *LINK_KINDS)
    mode = stat.S_IMODE(entry.mode)
    if (metadata := entry.metadata) is None:
        return mode & 0o777 if is_file else mode
    follow = entry.kind not in LINK_KINDS

    def attempt(what: str, call: Callable[..., None], *arguments: object, **options: object) -> bool:
        try:
            call(file, *arguments, follow_symlinks=follow, **options)
        except OSError as error:
            if error.errno not in _REFUSALS:
                raise naming(error, shown(entry.path)) from None
            unset.append((what, entry.path))
            return False
        return True

    status = os.stat(file, follow_symlinks=follow)
    has_group = status.st_gid == metadata.gid or attempt("the group", os.chown, -1, metadata.gid)
    has_owner = status.st_uid == metadata.uid or attempt("the owner", os.chown, metadata.uid, -1)
    if not has_group:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    if is_file and mode & _SET_ID and not (privileged and has_owner and has_group):
        mode &= ~_SET_ID
        unset.append(("a set-ID bit", entry.path))
    for name in attribute_names(file, follow):
        if name in _ACLS:  # which it took from the folder above the target
            attempt("an ACL", os.removexattr, name)
    for name, value in sorted(metadata.attributes, reverse=True):  # user.* while the file can be written
        if not (privileged or name.startswith(_UNPRIVILEGED)):
            unset.append(("a privileged attribute", entry.path))
        elif not name.startswith(b"system."):
            attempt("an extended attribute", os.setxattr, name, value)
        elif not attempt("an ACL", os.setxattr, name, value) and name == ACCESS_ACL:
            mode &= ~(stat.S_IRWXG | stat.S_IRWXO)  # the group's bits were the ACL's mask
    attempt("the modification time", os.utime, ns=(status.st_atime_ns, metadata.mtime_ns))
    return mode


def report(unset: Iterable[Unset], name: str) -> None:
    """Warns once of each kind of thing that was not restored."""
    paths: dict[str, set[bytes]] = {}
    for what, path in unset:
        paths.setdefault(what, set()).add(path)
    for what, found in sorted(paths.items()):
        first = os.path.join(name, shown(min(found))).rstrip("/")
        more = f" and {len(found) - 1:,} more" if len(found) > 1 else ""
        message = f"{what} of {first}{more} was not restored. {_REASONS[what]}."
        warnings.warn(message, RuntimeWarning, stacklevel=4)
