"""The tables of `warpcipher lorawan`."""

from functools import cache

from ... import _tables  # noqa: F401 (it names the extra if a package is missing)

# isort: split
import numpy as np
import pyarrow as pa

from ... import hazmat
from ..._lorawan.frames import LAST_32, LONGEST_FRAME, counter_blocks
from ..._tables.arrays import Flags, Integers, flags, from_records, in_one_piece, lengths, null_unless, valid
from ..._tables.cells import as_text, is_json
from ..._tables.fields import Fields, IdIndex
from ..._tables.outcomes import Traces
from ..._tables.rows import Layout
from ..._tables.statuses import CODES, NO_MIC
from ..._tables.table import Table
from .sessions import SessionTable

_GATEWAY = "data.message.raw_payload"
_BITS = ("confirmed", "ack", "adr", "pending")
# What The Things Stack tells an application. Its storage and its live data wrap that.
_UPLINK = {
    "uplink_message": "uplink_message",
    "frm_payload": "uplink_message.frm_payload",
    "dev_addr": "end_device_ids.dev_addr",
    "fcnt": "uplink_message.f_cnt",
    "fport": "uplink_message.f_port",
}


class DecryptFrames(SessionTable):
    layout = Layout(
        ("frame",),
        ("fcnt", "status"),
        {"phy_payload": "frame"},
        exports={
            "frame": (_GATEWAY, f"result.{_GATEWAY}", "data.raw_payload", "raw_payload", "rxpk.data"),
            **{role: (path, f"result.{path}", f"data.{path}") for role, path in _UPLINK.items()},
        },
        stand_ins={"frame": "frm_payload"},
        listed="rxpk",
    )
    traces = Traces(added="payload", emptied=("frame", "frm_payload"))

    def __init__(self, table: Table, encoding: str, device: str) -> None:
        super().__init__(table, encoding, device)
        self._began_bare: bool | None = None
        self._payloads = cache(
            lambda: hazmat.Batch("aes-128-ctr", self._application, device=device, threads=1)
        )

    def __call__(self, fields: Fields) -> dict[str, pa.Array]:
        rows = fields.rows
        is_bare = not rows.has("frame") and (rows.has("frm_payload") or bool(self._began_bare))
        if self._began_bare is None:  # a later part may have neither, such as one with only joins
            self._began_bare = is_bare
        results = self._decrypt_payloads(fields) if is_bare else self._decrypt_frames(fields)
        sessions, addresses = results.pop("session"), results["dev_addr"]
        written = from_records(addresses.fill_null(0).to_numpy().astype(">u4"))
        results["dev_addr"] = as_text(null_unless(written, valid(addresses)))
        return {"id": self._keys.columns["id"].take(sessions), **results} if self._has_ids else results

    def _decrypt_frames(self, fields: Fields) -> dict[str, pa.Array]:
        self._require_network_keys()
        # Servers write base64, in which a data frame starts with Q, Y, g or o, and so is never hex.
        is_exported = is_json(fields.rows.column("frame")) or "frame" not in fields.rows.columns
        frames = fields.data("frame", encodings=(fields.encoding, "base64") * is_exported)
        known = fields.numbers("fcnt", LAST_32)
        frames = null_unless(frames, fields.statuses.ok)
        table = self._sessions.decrypt(
            frames, fcnt=pa.array(known, mask=known < 0) if fields.rows.has("fcnt") else None, follow=True
        )
        results = {name: in_one_piece(table[name]) for name in table.column_names}
        codes = results.pop("status").indices.to_numpy()
        if self._is_1_1.any():
            is_1_1 = self._are_1_1(results, codes)
            fields.statuses.fail(is_1_1, "lorawan_1_1")
            results |= {name: null_unless(results[name], ~is_1_1) for name in results.keys() - {"dev_addr"}}
        fields.statuses.merge(codes)
        return results

    def _are_1_1(self, results: dict[str, pa.Array], codes: Integers) -> Flags:
        """Frames that a 1.1 session has the address of, and no 1.0 session has sent."""
        sessions, addresses = (results[name].fill_null(0).to_numpy() for name in ("session", "dev_addr"))
        is_unsent = (codes == CODES["bad_mic"]) & np.isin(addresses, self._addresses[self._is_1_1])
        are_1_1: Flags = is_unsent | ((codes == 0) & self._is_1_1[sessions])
        return are_1_1

    def _decrypt_payloads(self, fields: Fields) -> dict[str, pa.Array]:
        """Uplinks with no frame. The Things Stack writes base64, and leaves out a counter of 0."""
        rows, statuses = fields.rows, fields.statuses
        is_exported = rows.has("uplink_message")
        payloads = fields.data("frm_payload", encodings=("base64",) * is_exported)
        addresses, ports = fields.addresses(), fields.numbers("fport", 255)
        has_address, sessions = statuses.ok, self._with_addresses(fields, addresses)
        counters = np.maximum(fields.numbers("fcnt", LAST_32, needed=not is_exported), 0)
        statuses.fail(ports == 0, "bad_value")  # MAC commands, which are not under the AppSKey
        statuses.fail(lengths(payloads) > LONGEST_FRAME, "bad_length")
        ok, blocks = statuses.ok, counter_blocks(False, addresses, counters)
        statuses.fail(ok, NO_MIC)
        return {
            "session": pa.array(sessions, mask=~ok),
            "dev_addr": pa.array(addresses, mask=~has_address),
            "fcnt": pa.array(counters.astype(np.uint32), mask=~ok),
            "fport": pa.array(ports.astype(np.uint8), mask=~ok | (ports < 0)),
            "payload": self._payloads().decrypt(null_unless(payloads, ok), blocks, key_index=sessions).data,
        }


class BuildDownlinks(SessionTable):
    traces = Traces(added="frame", emptied=("payload", "frame"))

    def __init__(self, table: Table, encoding: str, device: str) -> None:
        super().__init__(table, encoding, device)
        self._require_network_keys()
        ids = self._keys.columns["id"]
        self._ids = IdIndex(ids)
        optional = "id", "dev_addr", "fport", "fopts", *_BITS, "status"
        self.layout = Layout(("fcnt", "payload"), optional)
        is_repeated = flags(ids.is_valid()) & (self._ids.find(ids) != np.arange(len(ids)))
        self._keys.refuse_any(is_repeated, "has the same id as a later row. Remove or rename one.")

    def __call__(self, fields: Fields) -> dict[str, pa.Array]:
        sessions, counters = self._choose(fields), fields.numbers("fcnt", LAST_32, needed=True)
        fields.statuses.fail(self._is_1_1[sessions], "lorawan_1_1")
        ports, fopts = fields.numbers("fport", 255), fields.data("fopts", needed=False)
        payloads, bits = fields.data("payload"), {name: fields.truths(name) for name in _BITS}
        table = self._sessions.build_downlinks(
            np.maximum(sessions, 0),
            null_unless(payloads, fields.statuses.ok),
            fcnt=np.maximum(counters, 0),
            fport=pa.array(ports, mask=ports < 0),
            fopts=fopts,
            **bits,
        )
        fields.statuses.merge(table["status"].combine_chunks().indices.to_numpy())
        return {"payload": pa.nulls(len(table), pa.binary()), "frame": table["frame"].combine_chunks()}

    def _choose(self, fields: Fields) -> Integers:
        if fields.rows.has("id") and (self._has_ids or not fields.rows.has("dev_addr")):
            sessions = self._ids.find(fields.ids())
            fields.statuses.fail(sessions < 0, "unknown_id")
            return sessions
        return self._with_addresses(fields, fields.addresses())
