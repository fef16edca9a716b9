"""The commands' memory. Under `ulimit -v` or `-d`, Arrow and OpenBLAS end the process if it runs out."""

import ctypes
import gc
import mmap
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

_MIB = 1 << 20
_TO_WORK = 96 * _MIB  # on one part of a table
# By default Arrow reserves over a GiB, and starts a thread that nothing here uses.
_FRUGAL_SETTINGS = {"ARROW_DEFAULT_MEMORY_POOL": "system", "JE_ARROW_MALLOC_CONF": "background_thread:false"}
# glibc would give each part's memory back, and faulting it in again takes a tenth of the time.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_MALLOC_SETTINGS = {_M_TRIM_THRESHOLD: 1024 * _MIB, _M_TOP_PAD: 64 * _MIB, _M_MMAP_THRESHOLD: 32 * _MIB}


class _Limit(NamedTuple):
    option: str  # of ulimit
    protection: int  # of the mappings that it counts
    to_load: int  # what NumPy's and Arrow's libraries take of it


_LIMITS = {
    resource.RLIMIT_AS: _Limit("-v", 0, 240 * _MIB),
    resource.RLIMIT_DATA: _Limit("-d", mmap.PROT_READ | mmap.PROT_WRITE, 80 * _MIB),
}


@contextmanager
def loading() -> Iterator[None]:
    """NumPy and Arrow are imported within this. Collecting garbage meanwhile would only delay the start."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # it raises SIGINT if a thread cannot start, and is not used
    for limit in _in_force():
        os.environ.update(_FRUGAL_SETTINGS)
        _require(limit, limit.to_load + _TO_WORK)
    for setting in () if _in_force() else _MALLOC_SETTINGS.items():
        ctypes.CDLL(None).mallopt(*setting)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def require_room() -> None:
    for limit in _in_force():
        _require(limit, _TO_WORK)


def threads_with_room(threads: int) -> int:
    """Each has a stack, a heap and a part of its own."""
    while threads > 1 and not all(_has(limit, 3 * threads * _TO_WORK) for limit in _in_force()):
        threads //= 2
    return threads


def _has(limit: _Limit, size: int) -> bool:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE, prot=limit.protection).close()
    except OSError:
        return False
    return True


def _require(limit: _Limit, size: int) -> None:
    if not _has(limit, size):
        raise MemoryError(
            f"out of memory: less than {size // _MIB} MiB is left. Raise `ulimit {limit.option}`."
        )


def _in_force() -> list[_Limit]:
    return [limit for kind, limit in _LIMITS.items() if resource.getrlimit(kind)[0] != resource.RLIM_INFINITY]
