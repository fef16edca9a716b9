"""A call on PyTorch's tensors on one GPU, in less time than a Job takes.

They share a stream, so they need no ordering, and PyTorch itself can keep their memory for the work.
"""

from __future__ import annotations

import sys

from .. import _core
from .streams import LEGACY_STREAM
from .views import stored_bytes, torch_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._core.sealed import _Places

_ON_GPU = _core.IN_ON_GPU | _core.OUT_ON_GPU

# PyTorch's object for each GPU and handle, which is slow to make.
_streams: dict[tuple[int, int], object] = {}


def tensor_job(data: Any, out: Any, status: Any, is_queued: bool) -> _Places | None:
    """None for any other arrays."""
    if (torch := sys.modules.get("torch")) is None:
        return None
    tensor = torch.Tensor
    if not (isinstance(out, tensor) and isinstance(data, tensor) and out.is_cuda and data.is_cuda):
        return None
    if (gpu := out.get_device()) != data.get_device():
        return None
    verdict, filled = 0, None
    if status is not None:
        if not (isinstance(status, tensor) and status.is_cuda and status.get_device() == gpu):
            return None
        verdict, count, _, filled = stored_bytes(torch, status, "status", True)
        if count != 1:
            return None
    source, size, _, read = stored_bytes(torch, data, "data", False)
    target, room, _, written = stored_bytes(torch, out, "out", True)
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
    return _ON_GPU, source, size, target, room, verdict, handle or LEGACY_STREAM, (read, written, filled)
