"""Copying a file's bytes as they are, which a file system may do by sharing extents, and its attributes."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from .._errors import InvalidArgument
from .input import Input, naming, on_failure
from .opening import is_url, open_for_writing
from .output import NewFile, Output

if TYPE_CHECKING:
    from .._types import Progress
    from .remote.url import Url

ACCESS_ACL = b"system.posix_acl_access"
_KERNEL_PIECE = 8 << 20
_PIECE = 1 << 20
_NO_KERNEL_COPY = (errno.EXDEV, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EPERM)


def open_replacement(source: Input, sync: bool, list_path: bytes | Url | None = None) -> Output:
    """It has the source's owner, mode and attributes, but a new time, so that backups see the change.

    It replaces the source, or else `list_path`, a copy of a sealed folder's list.
    """
    if is_url(list_path):
        from .remote.output import UrlOutput

        return UrlOutput(list_path)
    if source.url is not None:
        return open_for_writing(source.url, mode=0o666)
    if source.path is None or not source.is_direct:
        raise InvalidArgument(f"{source.name} is not a file that can be replaced. Name an output.")
    mode = stat.S_IMODE(source.status.st_mode)
    output = Output.to_path(list_path or source.path, mode=mode & 0o700, sync=sync, is_list=bool(list_path))
    with on_failure(output.discard):
        if not isinstance(output, NewFile):
            raise OSError(errno.EINVAL, "It cannot be replaced by this name. Give its own", output.name)
        output.take_over(source.status, None)
        with suppress(OSError):  # it then has less access than before, and never more
            if os.fstat(output.descriptor).st_gid != source.status.st_gid:
                mode &= ~stat.S_IRWXG
            if ACCESS_ACL in attribute_names(output.descriptor):  # from the folder's default
                os.removexattr(output.descriptor, ACCESS_ACL)
            for name in attribute_names(source.path):
                os.setxattr(output.descriptor, name, os.getxattr(source.path, name))
            os.fchmod(output.descriptor, mode)
    return output


def attribute_names(file: str | bytes | int, follow: bool = True) -> list[bytes]:
    try:
        return sorted(map(os.fsencode, os.listxattr(file, follow_symlinks=follow)))
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


def copy_rest(source: Input, output: Output, progress: Progress | None) -> None:
    """Extents are shared only if both stand at a multiple of the file system's block."""
    done, total = source.consumed, source.size
    while count := _copy_in_kernel(source, done, output):
        done += count
        if progress is not None:
            progress(done, total)
    if done > source.consumed:
        source.skip(done - source.consumed)
    buffer = memoryview(bytearray(_PIECE))
    while count := source.fill(buffer, 1):
        output.write(buffer[:count])
        done += count
        if progress is not None:
            progress(done, total)


def _copy_in_kernel(source: Input, offset: int, output: Output) -> int:
    """Copies a piece, and returns its size. That is 0 at the end, and where the kernel cannot."""
    # A Python that was built for a glibc before 2.27, as conda's is, lacks the call.
    if not (source.is_direct and output.is_direct and hasattr(os, "copy_file_range")):
        return 0
    size = _KERNEL_PIECE - output.written % _KERNEL_PIECE  # so that the page cache takes large pages
    from_span, to_span = source.span(offset, size), output.next_span(size)
    assert isinstance(from_span, tuple) and isinstance(to_span, tuple)
    descriptor, start, will_sync = to_span
    try:
        count = os.copy_file_range(from_span[0], descriptor, size, from_span[1], start)
        if will_sync:  # Linux then starts to write it out, and reuses the pages that are on the disk
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    except OSError as error:
        if error.errno in _NO_KERNEL_COPY:
            return 0
        raise naming(error, output.name) from None
    output.append(to_span, count)
    return count
