"""Extents and windows: how ranges of a sealed file's plaintext are split into calls to the core.

An extent is a range of the plaintext, with the memory that holds it. A window is a run of consecutive
chunks that one call seals or unseals.
"""

from __future__ import annotations

import time

from .. import _core
from .._arrays.device_buffer import DeviceBuffer
from .._devices import devices
from .chunks import CHUNK_SIZE, with_tags

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .._arrays.views import View

    # An offset in the plaintext, an address, a size, and the GPU that holds it or None.
    Extent = tuple[int, int, int, int | None]

# PCIe idles at the end of a window, so after one that was quick the next may be longer.
_QUICK_BYTES_PER_SECOND, _GROWTH = 10e9, 4


class Window:
    """Consecutive chunks, from `first` up to `end`, and the extents in them."""

    __slots__ = ("end", "extents", "first", "has_last", "sealed_size", "size")

    def __init__(self, first: int) -> None:
        self.first = self.end = first
        self.extents: list[Extent] = []  # with offsets from the first chunk

    def measured(self, total: int) -> Window:
        self.has_last = self.end * CHUNK_SIZE > total
        self.size = min(self.end * CHUNK_SIZE, total) - self.first * CHUNK_SIZE
        self.sealed_size = with_tags(self.size, self.has_last)
        return self


def windows(extents: Iterable[Extent], total: int, max_chunks: int, may_grow: bool) -> Iterator[Window]:
    """Groups sorted extents into windows of just the chunks that they touch. An empty extent touches one.

    `total` is the size of the whole plaintext, or of all the whole chunks that are known so far.
    With `may_grow`, a window may pass `max_chunks` if the caller was quick with the one before.
    """
    window, most = None, max_chunks
    for start, address, size, gpu in extents:
        done = 0
        while True:
            offset = start + done
            chunk = offset // CHUNK_SIZE
            if window is not None and (chunk > window.end or chunk >= window.first + most):
                began = time.perf_counter()
                yield window.measured(total)
                is_quick = window.size > _QUICK_BYTES_PER_SECOND * (time.perf_counter() - began)
                window, most = None, max_chunks * (_GROWTH if may_grow and is_quick else 1)
            window = window or Window(chunk)
            within = offset - window.first * CHUNK_SIZE
            part = min(size - done, most * CHUNK_SIZE - within)
            window.extents.append((within, address + done, part, gpu))
            window.end = (offset + max(part, 1) - 1) // CHUNK_SIZE + 1
            done += part
            if done == size:
                break
    if window is not None:
        yield window.measured(total)


def wait_for(views: Iterable[View], stream: int | None = None) -> None:
    """Waits for the work that is queued on these buffers, and on the caller's stream if one is named."""
    streams = set()
    for view in views:
        if view.gpu is None:
            continue
        streams.add((view.gpu, view.stream))
        if stream is not None:
            streams.add((view.gpu, stream))
        if isinstance(view.owner, DeviceBuffer):
            view.owner._order(view.gpu, view.stream, to_write=True)
    if stream is not None and not streams and any(device.kind == "cuda" for device in devices()):
        streams.add((_core.locate(0), stream))  # a queued copy may be using pinned memory
    for gpu, handle in streams:
        _core.wait(gpu, handle)
