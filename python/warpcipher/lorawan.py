"""LoRaWAN 1.0.x data frames in bulk: checking and decrypting them, and building downlinks.

    sessions = lorawan.Sessions([0x49BE7DF1], [nwk_s_key], [app_s_key])
    table = sessions.decrypt(frames)

docs/batches.md has the details. This needs the `tables` extra.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from . import _tables  # noqa: F401 (it names the extra if a package is missing)

# isort: split
import numpy as np
import pyarrow as pa

from . import hazmat
from ._core import usable_threads
from ._errors import InvalidArgument
from ._lorawan.addresses import AddressIndex
from ._lorawan.arguments import ambiguous_pair, byte_column, key_matrix, truths, whole_numbers
from ._lorawan.counters import KnownCounters, UsedCounters
from ._lorawan.frames import LAST_32, MIC_SIZE, Downlinks, Frames, counter_blocks, mic_inputs
from ._lorawan.senders import Senders
from ._options import parse_threads
from ._tables.arrays import Bytes, Flags, Integers, all_of, any_of, in_one_piece, join, null_unless
from ._tables.parallel import in_order, in_parallel, keep_turn
from ._tables.statuses import Statuses

__all__ = ["Sessions"]

Result = TypeVar("Result")

_FRAMES_AT_ONCE = 1 << 19  # at most. Threads hand over the GIL hundreds of times in a part of any size


class Sessions:
    """The sessions of activated devices, numbered from 0. Several may share an address.

    A column is a list, or an Arrow or NumPy array, in host memory. In NumPy, bytes are 2-D `uint8`.

    Args:
        dev_addr: A column with each session's DevAddr, as an integer.
        nwk_s_key: A column with each session's NwkSKey, of 16 bytes.
        app_s_key: A column with each session's AppSKey, of 16 bytes.
        fcnt_up: The last known 32-bit uplink counter: a column, or one number for all.
        fcnt_down: The next downlink counter, likewise. No downlink is built below it.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.

    Raises:
        InvalidArgument: There are no sessions, the columns differ in length, a key or a number is out of
            range, or two sessions differ only in their AppSKey.
        TypeError: A column holds values of the wrong type.
        DeviceError: The device is not usable.
    """

    def __init__(
        self,
        dev_addr: Any,
        nwk_s_key: Any,
        app_s_key: Any,
        *,
        fcnt_up: Any = 0,
        fcnt_down: Any = 0,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        network, application = key_matrix(nwk_s_key, "nwk_s_key"), key_matrix(app_s_key, "app_s_key")
        count = len(network)
        if count == 0:
            raise InvalidArgument("there are no sessions. Give at least one.")
        if len(application) != count:
            raise InvalidArgument(f"app_s_key has {len(application)} rows, and nwk_s_key has {count}.")
        self._addresses = whole_numbers(dev_addr, "dev_addr", count, LAST_32).astype(np.uint32)
        if pair := ambiguous_pair(self._addresses, network, application):
            raise InvalidArgument(
                f"sessions {pair[0]} and {pair[1]} have the same address and NwkSKey, so no MIC could tell "
                "which AppSKey is right. Remove one."
            )
        up = whole_numbers(fcnt_up, "fcnt_up", count, LAST_32)
        down = whole_numbers(fcnt_down, "fcnt_down", count, LAST_32)
        self._counters = KnownCounters(up, down)
        self._used = UsedCounters(self._addresses, application, down)
        self._by_address = AddressIndex(self._addresses)
        self._threads = parse_threads(threads) or usable_threads()
        where: dict[str, Any] = {"device": device, "threads": 1}  # each thread does all the work on a part
        self._mics = hazmat.Batch("aes-128-cmac", network, tag_size=MIC_SIZE, **where)
        self._payloads = hazmat.Batch("aes-128-ctr", np.concatenate([application, network]), **where)

    def __len__(self) -> int:
        return len(self._addresses)

    def __repr__(self) -> str:
        return f"<Sessions of {len(self):,} devices>"

    def decrypt(self, frames: Any, *, fcnt: Any = None, follow: bool = False) -> pa.Table:
        """Checks each frame's MIC, and decrypts its payload. A replayed frame is not noticed.

        A frame carries the low 16 bits of its counter, which must be within 65,535 of a known counter.

        Args:
            frames: A column of bytes, each a whole uplink or downlink (a PHYPayload).
            fcnt: The known counter: a column, or one number for all. Where it is None, the session's is used.
            follow: Whether each authentic frame moves its session's counter forward, for the frames after it
                in this call and in later ones.

        Returns:
            A table with a row for each frame, and the columns `status`, `session`, `dev_addr`, `downlink`,
            `confirmed`, `fctrl`, `fcnt`, `fopts`, `fport` and `payload`. The status is "ok", "bad_mic",
            "unknown_address", "not_data", "bad_length", "bad_fopts" or "missing". Unless it is "ok", all
            other cells but `dev_addr` are null.

        Raises:
            InvalidArgument: `fcnt` has another length than `frames`, or a number outside 0 to 2**32 - 1.
            TypeError: A column holds values of the wrong type.
            DeviceError: The device failed.
        """
        frames = byte_column(frames, "frames")
        known = None if fcnt is None else whole_numbers(fcnt, "fcnt", len(frames), LAST_32, optional=True)

        def decrypt(part: slice) -> pa.Table:
            return self._decrypt(
                Frames(in_one_piece(frames[part])), None if known is None else known[part], follow
            )

        return pa.concat_tables(self._each_part(decrypt, len(frames)))

    def build_downlinks(
        self,
        session: Any,
        payloads: Any,
        *,
        fcnt: Any,
        fport: Any,
        fopts: Any = None,
        confirmed: Any = False,
        ack: Any = False,
        adr: Any = False,
        pending: Any = False,
    ) -> pa.Table:
        """Encrypts each payload, and puts it in a frame with its MIC.

        Each number and flag is a column, or one value for all.

        Args:
            session: The number of the session to send to.
            payloads: A column of bytes.
            fcnt: The frame's 32-bit counter. A row fails if that is below its session's `fcnt_down`, or this
                object has used it before, since two frames with one counter leak both payloads.
            fport: From 0 to 255, or None for a frame with no port, whose payload must be empty.
            fopts: A column of up to 15 bytes of MAC commands for each frame, which are not encrypted.
            confirmed: Whether the device must acknowledge the frame.
            ack: The ACK bit of FCtrl.
            adr: The ADR bit of FCtrl.
            pending: The FPending bit of FCtrl.

        Returns:
            A table with a row for each payload, and the columns `status` and `frame`. The status is "ok",
            "used_fcnt", "bad_length", "bad_fopts" or "missing". Unless it is "ok", the frame is null.

        Raises:
            InvalidArgument: A column has another length than `payloads`, or a number is out of range.
            TypeError: A column holds values of the wrong type.
            DeviceError: The device failed.
        """
        payloads = byte_column(payloads, "payloads")
        count = len(payloads)
        options = byte_column(pa.nulls(count) if fopts is None else fopts, "fopts", count)
        sessions = whole_numbers(session, "session", count, len(self) - 1)
        counters = whole_numbers(fcnt, "fcnt", count, LAST_32)
        ports = whole_numbers(fport, "fport", count, 255, optional=True)
        given = {"confirmed": confirmed, "ack": ack, "adr": adr, "pending": pending}
        bits = {name: truths(value, name, count) for name, value in given.items()}

        def build(part: slice) -> tuple[Statuses, pa.Array]:
            links = Downlinks(in_one_piece(payloads[part]), in_one_piece(options[part]), ports[part])
            chosen, counter = sessions[part], counters[part]
            address = self._addresses[chosen]
            encrypted = self._crypt(
                links.payload, chosen, ports[part], counter_blocks(True, address, counter)
            )
            signed = links.signed(address, counter, encrypted, **{name: bits[name][part] for name in bits})
            mics = self._mics.tag(mic_inputs(True, address, counter, signed), key_index=chosen)
            return links.statuses, join(signed, mics.data.cast(pa.binary()))

        built = self._each_part(build, count)
        # Counters are claimed for the whole call at once, so that they may come in any order.
        ok = np.concatenate([statuses.ok for statuses, _ in built])
        is_used = np.zeros(count, bool)
        with in_order(self._used):
            is_used[ok] = self._used.claim(sessions[ok], counters[ok])
        tables = []
        for part, (statuses, frames) in zip(self._parts(count), built, strict=True):
            statuses.fail(is_used[part], "used_fcnt")
            tables.append(pa.table({"status": statuses.column(), "frame": null_unless(frames, statuses.ok)}))
        return pa.concat_tables(tables)

    def _parts(self, count: int) -> list[slice]:
        """At least one, so that no frames give a table with no rows."""
        size = min(max(-(-count // self._threads), _FRAMES_AT_ONCE // 8), _FRAMES_AT_ONCE)
        return [slice(start, start + size) for start in range(0, max(count, 1), size)]

    def _each_part(self, work: Callable[[slice], Result], count: int) -> list[Result]:
        parts = self._parts(count)
        if len(parts) > 1:
            keep_turn()
        results: dict[int, Result] = {}
        threads = min(self._threads, len(parts))
        in_parallel(lambda part: results.setdefault(part.start, work(part)), iter(parts), threads)
        return [results[part.start] for part in parts]

    def _decrypt(self, frames: Frames, known: Integers | None, follow: bool) -> pa.Table:
        senders = Senders(frames, known, self._by_address, self._counters, self._mics)
        senders.find(follow)
        sessions, counters = senders.sessions, senders.counters
        ok = frames.statuses.ok
        has_port = ok & frames.has_port
        failed = None if all_of(ok) else ~ok
        if follow and any_of(sent := ok & frames.downlink):
            self._used.rule_out_below(sessions[sent], counters[sent] + 1)
        blocks = counter_blocks(frames.downlink, frames.dev_addr, counters)
        payloads = self._crypt(null_unless(frames.payload, ok), sessions, frames.fport, blocks)

        def column(values: Any, kind: Any, mask: Flags | None = failed) -> pa.Array:
            return pa.array(values.astype(kind, copy=False), mask=mask)

        return pa.table(
            {
                "status": frames.statuses.column(),
                "session": column(sessions, np.uint32),
                "dev_addr": column(
                    frames.dev_addr, np.uint32, None if failed is None else ~frames.has_address
                ),
                "downlink": column(frames.downlink, bool),
                "confirmed": column(frames.confirmed, bool),
                "fctrl": column(frames.fctrl, np.uint8),
                "fcnt": column(counters, np.uint32),
                "fopts": null_unless(frames.fopts, ok),
                "fport": column(frames.fport, np.uint8, None if all_of(has_port) else ~has_port),
                "payload": payloads,
            }
        )

    def _crypt(self, payloads: pa.Array, sessions: Integers, ports: Integers, blocks: Bytes) -> pa.Array:
        """Port 0 carries MAC commands, under the network's key."""
        keys = sessions + len(self) * is_command if any_of(is_command := ports == 0) else sessions
        return self._payloads.encrypt(payloads, blocks, key_index=keys).data
