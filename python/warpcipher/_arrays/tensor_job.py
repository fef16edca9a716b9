"""A call on PyTorch's tensors on one GPU, in less time than a Job takes.

They share a stream, so they need no ordering, and PyTorch itself can keep their memory for the work.
"""

from __future__ import annotations

import sys

from .streams import LEGACY_STREAM
from .views import stored_bytes, torch_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_streams: dict[
    tuple[int, int], object
] = {}  # PyTorch's object for each GPU and handle, which is slow to make


def tensor_job(
    data: Any, out: Any, status: Any, is_queued: bool
) -> tuple[int, int, int, int, int, int, object] | None:
    """The address and size of `data` and of `out`, the address of `status` or 0, the stream, and what to hold
    during the call. None for any other arrays.
    """
    torch = sys.modules.get("torch")
    if torch is None or not (isinstance(out, torch.Tensor) and out.is_cuda):
        return None
    gpu = out.get_device()
    for other in (data,) if status is None else (data, status):
        if not (isinstance(other, torch.Tensor) and other.is_cuda and other.get_device() == gpu):
            return None
    source, size, _, read = stored_bytes(torch, data, "data", False)
    target, room, _, written = stored_bytes(torch, out, "out", True)
    verdict, count, _, filled = (
        (0, 1, True, None) if status is None else stored_bytes(torch, status, "status", True)
    )
    if count != 1:
        return None
    handle = torch_stream(torch, gpu)
    if is_queued:
        # Memory that another library allocated is not resizable, and PyTorch cannot keep it.
        if not (read.resizable() and written.resizable() and (filled is None or filled.resizable())):
            return None
        if (stream := _streams.get((gpu, handle))) is None:
            stream = _streams[gpu, handle] = torch.cuda.current_stream(gpu)
        data.record_stream(stream)
        out.record_stream(stream)
        if status is not None:
            status.record_stream(stream)
    return source, size, target, room, verdict, handle or LEGACY_STREAM, (read, written, filled)
