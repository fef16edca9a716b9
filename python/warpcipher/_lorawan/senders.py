"""Finding the session and the full counter under which each frame's MIC holds."""

from typing import Any

import numpy as np

from .. import hazmat
from .._tables.arrays import Flags, Integers, any_of
from .._tables.parallel import in_order
from .addresses import AddressIndex
from .counters import KnownCounters
from .frames import LAST_32, Frames, mic_inputs

_ALL = slice(None)  # of the rows, with which NumPy copies nothing
_WINDOW = 1 << 16  # a frame carries its counter modulo this
_MOST_PASSES = 4  # over the same frames; each follows a counter by up to a window


class _Timeline:
    """How far some authentic frames had moved each slot's counter by the time of each row."""

    def __init__(self, slots: Integers, rows: Integers, counters: Integers) -> None:
        order = np.argsort(slots << 32 | rows)
        self._places = (slots << 32 | rows)[order]
        self._reached = np.maximum.accumulate(np.insert((slots << 32 | counters)[order], 0, 0))

    def before(self, slots: Integers, rows: Integers) -> Integers:
        """Negative or 0 where no earlier frame moved the counter."""
        reached: Integers = self._reached[np.searchsorted(self._places, slots << 32 | rows)] - (slots << 32)
        return reached


class Senders:
    def __init__(
        self,
        frames: Frames,
        given: Integers | None,
        index: AddressIndex,
        known: KnownCounters,
        mics: hazmat.Batch,
    ) -> None:
        """`given` is a counter near each frame's, or -1 to go by the known one of its session."""
        self._frames, self._given, self._index, self._known, self._mics = frames, given, index, known, mics
        self._first, self._sharing = index.find(frames.dev_addr)
        self.sessions = index.sessions.take(self._first)
        if any_of(is_unknown := self._sharing == 0):
            frames.statuses.fail(is_unknown, "unknown_address")
            self.sessions[is_unknown] = -1  # which a batch passes over
        # Nearly every frame is of the first session with its address, and has the near counter.
        self._slots, self.counters, has_failed = self._check(_ALL, self.sessions, False, None)
        self._waiting = has_failed & frames.statuses.ok

    def find(self, follow: bool) -> None:
        """Settles `sessions` and `counters`, and fails the frames that have no sender."""
        if any_of(self._waiting):
            self._try(np.flatnonzero(self._waiting), None)
        if follow:  # other threads may yet move the counters that those tries went by
            rows = np.flatnonzero(self._frames.statuses.ok)
            with in_order(self._known):
                self._follow(rows)
        self._frames.statuses.fail(self._waiting, "bad_mic")

    def _follow(self, rows: Integers) -> None:
        """Gives what a call for each frame would: only the frames before it move its known counter."""
        found = rows[~self._waiting[rows]] if any_of(self._waiting) else rows
        for _ in range(_MOST_PASSES):
            if len(found) == len(rows):
                break
            self._try(rows[self._waiting[rows]], self._timeline(found))
            found, before = rows[~self._waiting[rows]], found
            if len(found) == len(before):
                break
        else:  # a counter races ahead; halving keeps the time from growing with the square of the rows
            for half in np.array_split(rows, 2):
                self._follow(half)
            return

        at = _ALL if len(found) == len(self._waiting) else found
        slots, counters = self._slots[at], self.counters[at]
        earlier = self._known.values.take(slots)
        self._known.advance(slots, counters)
        # A frame that was found by an early guess may lie too far behind the frames before it.
        if any_of(may_lag := self._known.values.take(slots) - counters >= _WINDOW):
            behind = found[may_lag]
            bases = self._bases(behind, slots[may_lag], earlier[may_lag], self._timeline(found))
            self._waiting[behind] = bases - counters[may_lag] >= _WINDOW

    def _try(self, tried: Integers, timeline: _Timeline | None) -> None:
        """Without a timeline, it skips the guess that was made for all the frames."""
        for is_far in False, True:
            rows, rank = tried, int(timeline is None and not is_far)
            while len(rows := rows[self._waiting[rows] & (self._sharing[rows] > rank)]):
                sessions = self.sessions[rows] = self._index.sessions[self._first[rows] + rank]
                checked = self._check(rows, sessions, is_far, timeline)
                self._slots[rows], self.counters[rows], self._waiting[rows] = checked
                rank += 1

    def _check(
        self, rows: Integers | slice, sessions: Integers, is_far: bool, timeline: _Timeline | None
    ) -> tuple[Integers, Integers, Flags]:
        """The slots and counters that the frames would have in those sessions, and whose MICs then fail.

        Two counters within a window of the known one have a frame's low bits: a near one, and a far one.
        """
        frames = self._frames
        slots = 2 * sessions + frames.downlink[rows]
        bases = self._bases(rows, slots, self._known.values.take(slots), timeline)
        steps = (frames.low_fcnt[rows] - bases.astype(np.uint16)).view(np.int16)
        counters = bases + steps
        if any_of(is_negative := counters < 0):
            counters += _WINDOW * is_negative
        if is_far:
            counters = np.where(steps == 0, -1, counters - _WINDOW * np.sign(counters - bases))
        if any_of(is_impossible := counters.view(np.uint64) > LAST_32):
            sessions = np.where(is_impossible, -1, sessions)
        signed = frames.signed if rows is _ALL else frames.signed.take(rows)
        inputs = mic_inputs(frames.downlink[rows], frames.dev_addr[rows], counters, signed)
        checked = self._mics.verify(inputs, frames.mic[rows], key_index=sessions)
        return slots, counters, np.asarray(checked.status) != 0

    def _bases(self, rows: Any, slots: Integers, known: Integers, timeline: _Timeline | None) -> Integers:
        """The counters that these frames' must be near."""
        if timeline is not None:
            known = np.maximum(known, timeline.before(slots, rows))
        return known if self._given is None else np.where(self._given[rows] < 0, known, self._given[rows])

    def _timeline(self, found: Integers) -> _Timeline:
        return _Timeline(self._slots[found], found, self.counters[found])
