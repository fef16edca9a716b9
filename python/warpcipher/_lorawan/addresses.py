"""Finding the sessions that have a DevAddr."""

import numpy as np

from .._core.tables import Index
from .._tables.arrays import Integers, from_records, unpack


class AddressIndex:
    def __init__(self, addresses: Integers) -> None:
        self.sessions = np.argsort(addresses, kind="stable")  # those that share an address lie together
        self._index = Index(*unpack(from_records(addresses[self.sessions].astype(np.uint32))))
        _, firsts, counts = np.unique(addresses[self.sessions], return_index=True, return_counts=True)
        self._first, self._sharing = (np.append(np.repeat(values, counts), 0) for values in (firsts, counts))

    def find(self, addresses: Integers) -> tuple[Integers, Integers]:
        """For each, where its sessions start in `sessions`, and how many they are."""
        cells = from_records(np.ascontiguousarray(addresses, np.uint32))
        rows = np.frombuffer(self._index.find(*unpack(cells)), np.int64)
        return self._first.take(rows), self._sharing.take(rows)
