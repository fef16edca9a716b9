"""CUDA streams, and keeping arrays alive while work on them is queued."""

from __future__ import annotations

import _thread
import os
import sys
import time

from .. import _core
from .._errors import InvalidArgument
from .._options import whole_number
from .._threads import start_thread

# As in DLPack and the CUDA array interface. CUDA itself takes it for 0.
LEGACY_STREAM = 1

_SWEEP_SECONDS = 0.005


def stream_handle(stream: object) -> int:
    """The handle of a stream that is given as an integer, or as a framework's object."""
    if hasattr(stream, "cuda_stream"):
        stream = stream.cuda_stream
    elif hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    elif hasattr(stream, "ptr"):
        stream = stream.ptr
    elif (torch := sys.modules.get("torch")) and isinstance(stream, torch.Stream):
        if stream.device.type != "cuda":
            raise InvalidArgument(f"stream is on {stream.device}. Give a CUDA stream, or leave stream= off.")
        stream = torch.cuda.Stream(
            stream_id=stream.stream_id, device_index=stream.device_index, device_type=stream.device_type
        ).cuda_stream
    return whole_number(stream, "stream") or LEGACY_STREAM


class _InFlight:
    """A framework reuses an array's memory as soon as it is dropped, so we hold it until our work ends."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.lock = _thread.RLock()  # a finalizer may call us while it is held
        self.held: list[tuple[_core.Event, object]] = []
        self.sweeping = False

    def hold(self, event: _core.Event, arrays: object) -> None:
        with self.lock:
            self.held.append((event, arrays))
            idle, self.sweeping = not self.sweeping, True
        if idle and not start_thread(self.sweep_until_empty):
            self.sweeping = False  # later calls still sweep

    def sweep(self) -> None:
        """Lets go of the arrays whose work has ended. They are freed outside the lock."""
        with self.lock:
            before = self.held
            self.held = [entry for entry in before if not entry[0].done()]

    def sweep_until_empty(self) -> None:
        while True:
            time.sleep(_SWEEP_SECONDS)
            self.sweep()
            with self.lock:
                if not self.held:
                    self.sweeping = False
                    return


in_flight = _InFlight()
