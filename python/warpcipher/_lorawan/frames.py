"""The layout of LoRaWAN 1.0.x data frames, for whole columns of them.

frame = MHDR(1) DevAddr(4) FCtrl(1) FCnt(2) FOpts(FCtrl & 15) [FPort(1) payload] MIC(4)
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._tables.arrays import (
    Bytes,
    Flags,
    Integers,
    any_of,
    from_records,
    join,
    lengths,
    null_unless,
    offsets_of,
    pack,
    spans,
    unpack,
)
from .._tables.statuses import Statuses

HEADER = np.dtype([("mhdr", "u1"), ("dev_addr", "<u4"), ("fctrl", "u1"), ("fcnt", "<u2")])
LAST_32 = 2**32 - 1  # of addresses and counters
MIC_SIZE = 4
LONGEST_FRAME = 255
LONGEST_FOPTS = 15
UNCONFIRMED_UP, UNCONFIRMED_DOWN, CONFIRMED_UP, CONFIRMED_DOWN = 2, 3, 4, 5  # MHDR's top three bits
ADR, ACK, PENDING = 0x80, 0x20, 0x10  # in a downlink's FCtrl

_BLOCK = np.dtype(
    {
        "names": ["kind", "downlink", "dev_addr", "fcnt", "last"],
        "formats": ["u1", "u1", "<u4", "<u4", "u1"],
        "offsets": [0, 5, 6, 10, 15],
    }
)
_SHORTEST_FRAME = HEADER.itemsize + MIC_SIZE
_IS_NOT_DATA = np.array(
    [not UNCONFIRMED_UP <= mhdr >> 5 <= CONFIRMED_DOWN or mhdr & 3 != 0 for mhdr in range(256)]
)


def counter_blocks(downlink: Flags | bool, dev_addr: Integers, fcnt: Integers) -> Bytes:
    """A1, where the payload's CTR starts."""
    return _blocks(0x01, downlink, dev_addr, fcnt, 1).view(np.uint8).reshape(-1, _BLOCK.itemsize)


def mic_inputs(downlink: Flags | bool, dev_addr: Integers, fcnt: Integers, signed: pa.Array) -> pa.Array:
    """B0, and then the frame without its MIC."""
    return join(from_records(_blocks(0x49, downlink, dev_addr, fcnt, lengths(signed))), signed)


def _blocks(kind: int, downlink: Flags | bool, dev_addr: Integers, fcnt: Integers, last: Any) -> NDArray[Any]:
    blocks = np.empty(len(dev_addr), _BLOCK)
    blocks.view(np.uint8)[:] = 0  # np.zeros would hold the GIL meanwhile
    blocks["kind"], blocks["downlink"], blocks["last"] = kind, downlink, last
    blocks["dev_addr"], blocks["fcnt"] = dev_addr, fcnt
    return blocks


class Frames:
    """Frames taken apart, with nothing yet authenticated. The fields of one that failed mean nothing."""

    def __init__(self, frames: pa.Array) -> None:
        self.statuses = Statuses(len(frames))
        sizes = lengths(frames)
        if any_of(is_unfit := (sizes < _SHORTEST_FRAME) | (sizes > LONGEST_FRAME)):
            self.statuses.fail(sizes < 0, "missing")
            self.statuses.fail(is_unfit, "bad_length")
            frames = pc.if_else(is_unfit, pa.scalar(bytes(_SHORTEST_FRAME), frames.type), frames)
        offsets, data = unpack(frames := frames.cast(pa.binary()))
        starts, mics = offsets[:-1], offsets[1:] - MIC_SIZE

        header = _words_at(data, starts, "u8").view(HEADER)
        self.dev_addr, self.fctrl, self.low_fcnt = header["dev_addr"].copy(), header["fctrl"], header["fcnt"]
        mhdr = header["mhdr"].copy()
        self.statuses.fail(_IS_NOT_DATA.take(mhdr), "not_data")
        self.downlink, self.confirmed = mhdr & 1 << 5 != 0, mhdr >= CONFIRMED_UP << 5
        self.has_address = self.statuses.ok

        fopts_sizes = self.fctrl & LONGEST_FOPTS
        ports = starts + (fopts_sizes + HEADER.itemsize)
        self.has_port, self.fport = ports < mics, data.take(ports, mode="clip")
        if any_of(has_fopts := fopts_sizes > 0):
            self.statuses.fail(ports > mics, "bad_length")
            self.statuses.fail(self.has_port & (self.fport == 0) & has_fopts, "bad_fopts")
            self.fopts = spans(data, starts + HEADER.itemsize, np.minimum(ports, mics))
            self.payload = spans(data, np.minimum(ports + 1, mics), mics)
        else:
            self.fopts = pack(np.zeros_like(offsets), b"")
            self.payload = pc.binary_slice(frames, HEADER.itemsize + 1, -MIC_SIZE)
        self.signed = pc.binary_slice(frames, 0, -MIC_SIZE)
        self.mic = _words_at(data, mics, "u4").view(np.uint8).reshape(-1, MIC_SIZE)


def _words_at(data: Bytes, places: Integers, word: str) -> Any:
    """The words that start at those bytes."""
    return np.ndarray(max(len(data) - np.dtype(word).itemsize + 1, 0), word, data, strides=1)[places]


class Downlinks:
    """Frames to be put together. A port of -1 is none. One that failed has no payload."""

    def __init__(self, payloads: pa.Array, fopts: pa.Array, fport: Integers) -> None:
        self.statuses = Statuses(len(payloads))
        sizes, self._fopts_sizes, has_port = lengths(payloads), np.maximum(lengths(fopts), 0), fport >= 0
        self.statuses.fail((sizes < 0) | (~has_port & (sizes > 0)), "missing")
        self.statuses.fail(self._fopts_sizes > np.where(fport == 0, 0, LONGEST_FOPTS), "bad_fopts")
        room = LONGEST_FRAME - HEADER.itemsize - MIC_SIZE - has_port - self._fopts_sizes
        self.statuses.fail(sizes > room, "bad_length")
        self.payload, self._fopts = (
            null_unless(column, self.statuses.ok).cast(pa.binary()).fill_null(b"")
            for column in (payloads, fopts)
        )
        self._ports = pack(offsets_of(has_port), fport[has_port].astype(np.uint8))

    def signed(
        self,
        dev_addr: Integers,
        fcnt: Integers,
        encrypted: pa.Array,
        *,
        confirmed: Flags,
        ack: Flags,
        adr: Flags,
        pending: Flags,
    ) -> pa.Array:
        """Each frame, without its MIC."""
        header = np.empty(len(dev_addr), HEADER)
        header["mhdr"] = np.where(confirmed, CONFIRMED_DOWN, UNCONFIRMED_DOWN) << 5
        header["fctrl"] = ADR * adr | ACK * ack | PENDING * pending | self._fopts_sizes
        header["dev_addr"], header["fcnt"] = dev_addr, fcnt & 0xFFFF
        return join(from_records(header), self._fopts, self._ports, encrypted)
