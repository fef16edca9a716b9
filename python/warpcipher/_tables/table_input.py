"""A table's bytes, as soon as they arrive."""

import math
import select
import time
from typing import BinaryIO

import numpy as np

from .._storage.input import Input
from .rows import PART_SIZE

_GATHER_SECONDS = 0.02
_PATIENCE_SECONDS = 0.1


class TableInput(Input):
    """A file or a pipe, whose rows must not wait for a full buffer."""

    scale = 1  # of its parts
    _deadline = math.inf

    def gather(self, start: bytes = b"") -> memoryview:
        """`start`, and the next part. The wait counts from its first byte, so a trickle cannot prolong it."""
        buffer = np.empty(len(start) + self.scale * PART_SIZE, np.uint8).data
        buffer[: len(start)] = start
        self._deadline = math.inf
        self.peek(1)
        self._deadline = time.monotonic() + _GATHER_SECONDS
        return buffer[: len(start) + self.fill(buffer[len(start) :], 1)]

    def _is_ready(self) -> bool:
        left = min(self._deadline - time.monotonic(), _PATIENCE_SECONDS)
        return left > 0 and bool(select.select([self._descriptor], [], [], left)[0])

    def as_file(self) -> BinaryIO:
        return open(self._descriptor, "rb", buffering=0, closefd=False)
