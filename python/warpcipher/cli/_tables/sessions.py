"""The key table of `warpcipher lorawan`, as people write it and as network servers export it."""

import numpy as np
import pyarrow as pa

from ..._errors import InvalidArgument
from ..._lorawan.addresses import AddressIndex
from ..._lorawan.arguments import KEY_SIZE, ambiguous_pair
from ..._lorawan.frames import LAST_32
from ..._tables.arrays import Integers, from_records, lengths, null_unless
from ..._tables.cells import are_filled
from ..._tables.fields import Fields, read_keys, whole_table
from ..._tables.rows import Layout, Rows
from ..._tables.table import Table
from ...lorawan import Sessions

# ChirpStack's name, and then The Things Stack's. Both use the names of LoRaWAN 1.1, which has three network
# keys where 1.0 has one. The Things Stack has the last downlink counter, and not the next.
_EXPORTS = {
    "id": ("deviceActivation.devEui", "ids.device_id"),
    "dev_addr": ("deviceActivation.devAddr", "session.dev_addr"),
    "app_s_key": ("deviceActivation.appSKey", "session.keys.app_s_key.key"),
    "nwk_s_key": ("deviceActivation.fNwkSIntKey", "session.keys.f_nwk_s_int_key.key", "f_nwk_s_int_key"),
    "s_nwk_s_int_key": ("deviceActivation.sNwkSIntKey", "session.keys.s_nwk_s_int_key.key"),
    "nwk_s_enc_key": ("deviceActivation.nwkSEncKey", "session.keys.nwk_s_enc_key.key"),
    "fcnt_up": ("deviceActivation.fCntUp", "session.last_f_cnt_up"),
    "fcnt_down": ("deviceActivation.nFCntDown",),
    "last_fcnt_down": ("session.last_n_f_cnt_down",),
}
SESSION_LAYOUT = Layout(
    ("dev_addr", "nwk_s_key", "app_s_key"),
    ("id", "fcnt_up", "fcnt_down"),
    exports=_EXPORTS,
    stand_ins={"nwk_s_key": "app_s_key"},  # a payload with no frame needs no more
)


class SessionTable:
    def __init__(self, table: Table, encoding: str, device: str) -> None:
        self._keys = keys = whole_table(table, lambda rows: _read_sessions(rows, encoding))
        self._addresses = keys.columns["dev_addr"].to_numpy()
        self._by_address = AddressIndex(self._addresses)
        self._has_ids = keys.columns["id"].null_count < len(keys)
        self._is_1_1 = keys.columns["is_1_1"].to_numpy(zero_copy_only=False)
        self._application = read_keys(keys, "app_s_key", KEY_SIZE, "hex")
        if keys.columns["nwk_s_key"].null_count:
            return
        network = read_keys(keys, "nwk_s_key", KEY_SIZE, "hex")
        if pair := ambiguous_pair(self._addresses, network, self._application):
            raise InvalidArgument(
                f"{keys.place(pair[1])} has the DevAddr and NwkSKey of {keys.unit} {keys.numbers[pair[0]]:,},"
                " so no MIC could tell which AppSKey is right. Remove one."
            )
        counters = {name: keys.columns[name] for name in ("fcnt_up", "fcnt_down")}
        self._sessions = Sessions(
            self._addresses, network, self._application, **counters, device=device, threads=1
        )

    def _require_network_keys(self) -> None:
        if (keys := self._keys.columns["nwk_s_key"]).null_count:
            self._keys.refuse_any(lengths(keys) < 0, "has no column `nwk_s_key`, which whole frames need.")

    def _with_addresses(self, fields: Fields, addresses: Integers) -> Integers:
        """The one session that has each."""
        first, sharing = self._by_address.find(addresses)
        fields.statuses.fail(sharing == 0, "unknown_address")
        fields.statuses.fail(sharing > 1, "shared_address")
        return self._by_address.sessions[first]


def _read_sessions(rows: Rows, encoding: str) -> Rows:
    has_joined = are_filled(rows.column("dev_addr")) | are_filled(rows.column("app_s_key"))
    rows = rows if has_joined.all() else rows.take(np.flatnonzero(has_joined), _EXPORTS)
    fields = Fields(rows, encoding)
    columns = {"dev_addr": pa.array(fields.addresses()), "nwk_s_key": pa.nulls(len(rows), pa.binary())}
    rows.refuse_any(~fields.statuses.ok, "has a dev_addr that is not 8 hex digits. Keep its leading zeros.")
    counters = {}
    for name in "fcnt_up", "fcnt_down", "last_fcnt_down":
        counters[name] = fields.numbers(name, LAST_32 - name.startswith("last"))
        rows.refuse_any(~fields.statuses.ok, f"has a {name} that is not plain digits below 2^32.")
    columns["fcnt_up"] = pa.array(np.maximum(counters["fcnt_up"], 0))
    columns["fcnt_down"] = pa.array(np.maximum(counters["fcnt_down"], counters["last_fcnt_down"] + 1))

    is_1_1 = np.zeros(len(rows), bool)
    if rows.has("nwk_s_key"):
        columns["nwk_s_key"] = from_records(network := read_keys(rows, "nwk_s_key", KEY_SIZE, encoding))
        for name in "s_nwk_s_int_key", "nwk_s_enc_key":
            given = np.flatnonzero(are_filled(rows.column(name)))
            some = rows.take(given, [name])
            is_1_1[given] |= (read_keys(some, name, KEY_SIZE, encoding) != network[given]).any(1)
    columns["app_s_key"] = from_records(read_keys(rows, "app_s_key", KEY_SIZE, encoding))
    ids = fields.ids()
    return rows.with_columns(
        {**columns, "is_1_1": pa.array(is_1_1), "id": null_unless(ids, fields.statuses.ok)}
    )
