"""Noticing an IV, or a CTR counter block, that an earlier row used under the same key.

Each use is a span of 64-bit numbers. An IV is one number: a hash of it and its key. A CTR message is a
number for each block, counted from its IV's low half plus a hash of the high half and the key.
"""

from bisect import bisect

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .arrays import Flags, Integers, from_records, join, unpack
from .parallel import in_order

_REMEMBERED = 1 << 17  # spans, so that memory stays flat
_Numbers = NDArray[np.uint64]


class UsedIvs:
    def __init__(self, is_ctr: bool) -> None:
        self._is_ctr = is_ctr
        self._spans = np.zeros((2, 0), np.uint64)  # starts and ends, oldest first; none overlap

    def claim(self, keys: Integers, ivs: pa.Array, sizes: Integers) -> Flags:
        """Which rows come too late. `keys` are equal where the keys are, and `sizes` are the messages'."""
        if self._is_ctr:
            rows, starts, counts = _counter_spans(keys, ivs, sizes)
        else:
            rows, starts, counts = np.arange(len(keys)), _hashes(keys, ivs), np.ones(len(keys), np.uint64)
        is_late = np.zeros(len(keys), bool)
        with in_order(self):
            spans = np.hstack([self._spans, [starts, starts + counts]])
            order, is_taken = np.argsort(spans[0]), np.zeros(spans.shape[1], bool)
            meet = spans[0, order[1:]] < np.maximum.accumulate(spans[1, order[:-1]])
            contested = np.union1d(order[:-1][meet], order[1:][meet])
            is_taken[contested] = _first_come(spans[:, contested])
            self._spans = spans[:, ~is_taken][:, -_REMEMBERED:]
        is_late[rows[is_taken[len(order) - len(rows) :]]] = True
        return is_late


def _hashes(keys: Integers, values: pa.Array) -> _Numbers:
    joined = join(from_records(keys), values).to_numpy(zero_copy_only=False)
    return np.fromiter(map(hash, joined), np.int64, len(keys)).view(np.uint64)


def _counter_spans(keys: Integers, ivs: pa.Array, sizes: Integers) -> tuple[Integers, _Numbers, _Numbers]:
    """Each span's row, start and size. A message has none if it is empty, and two if the low half wraps."""
    counters = unpack(ivs)[1].view(">u8").reshape(len(keys), -1).astype(np.uint64)
    blocks = (-(-sizes // (8 * counters.shape[1]))).astype(np.uint64)
    before_wrap = np.minimum(blocks - 1, ~counters[:, -1]) + 1
    rows = np.repeat(np.arange(len(keys)), (blocks > 0) * (1 + (before_wrap < blocks)))
    is_second = np.diff(rows, prepend=-1) == 0
    high = from_records((counters[rows, :-1] + is_second[:, None]).view(np.uint8))
    starts = _hashes(keys[rows], high) + counters[rows, -1] * ~is_second
    return rows, starts, np.where(is_second, (blocks - before_wrap)[rows], before_wrap[rows])


def _first_come(spans: _Numbers) -> list[bool]:
    """Whether each meets an earlier one that was let through. Only a faulty table gets here."""
    edges: list[int] = []  # start, end, start, end, in order
    is_taken = []
    for start, end in spans.T.tolist():
        place = bisect(edges, start)
        is_taken.append(place % 2 == 1 or (place < len(edges) and edges[place] < end))
        if not is_taken[-1]:
            edges[place:place] = start, end
    return is_taken
