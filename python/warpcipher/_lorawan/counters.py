"""Frame counters: following them as frames arrive, and keeping downlinks from sharing one."""

import threading

import numpy as np

from .._tables.arrays import Bytes, Flags, Integers, first_equal, from_records, join
from .frames import LAST_32

_REMEMBERED = 1 << 18  # downlinks, so that memory stays flat


class UsedCounters:
    """Recent downlinks are remembered one by one. An older one rules out every counter up to its own."""

    def __init__(self, addresses: Integers, application: Bytes, lowest: Integers) -> None:
        # Sessions with one address and AppSKey have one keystream, so the first stands for them all.
        self._owners = first_equal(join(from_records(addresses), from_records(application)))
        self._lowest, self._highest = np.zeros(len(addresses), np.int64), np.full(len(addresses), -1)
        self._recent = bytearray()  # of owner << 32 | counter, oldest first
        self._lock = threading.Lock()
        self.rule_out_below(np.arange(len(addresses)), lowest)

    def rule_out_below(self, sessions: Integers, counters: Integers) -> None:
        with self._lock:
            np.maximum.at(self._lowest, self._owners[sessions], counters)

    def claim(self, sessions: Integers, counters: Integers) -> Flags:
        """Which of these are not free. Among equal ones the first gets the counter."""
        owners = self._owners[sessions]
        pairs = owners << 32 | counters
        is_used = np.zeros(len(pairs), bool)
        if (np.diff(np.sort(pairs)) == 0).any():
            is_used = first_equal(from_records(pairs)) != np.arange(len(pairs))
        with self._lock:
            is_used |= counters < self._lowest[owners]
            if len(late := np.flatnonzero(~is_used & (counters <= self._highest[owners]))):
                recent = np.sort(np.frombuffer(self._recent, np.int64))
                is_used[late] = recent.take(np.searchsorted(recent, pairs[late]), mode="clip") == pairs[late]
            np.maximum.at(self._highest, owners, counters)
            self._recent += pairs[~is_used].data
            forgotten = np.frombuffer(self._recent[: -8 * _REMEMBERED], np.int64)
            del self._recent[: forgotten.nbytes]
            np.maximum.at(self._lowest, forgotten >> 32, (forgotten & LAST_32) + 1)
        return is_used


class KnownCounters:
    """Each session's last known counters. The one for a direction is in slot 2 * session + is_downlink."""

    def __init__(self, up: Integers, down: Integers) -> None:
        self.values = np.stack([up, down], axis=1).reshape(-1)
        self._lock = threading.Lock()

    def advance(self, slots: Integers, counters: Integers) -> None:
        with self._lock:
            np.maximum.at(self.values, slots, counters)
