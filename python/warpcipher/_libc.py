"""The C library's calls that `os` lacks."""

import ctypes
import errno
import os


def call_libc(name: str, *arguments: int | bytes) -> int:
    """Raises OSError if the call fails, with ENOSYS if this C library has no such call."""
    function = getattr(ctypes.CDLL(None, use_errno=True), name, None)
    if function is None:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    result: int = function(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
