"""The tables of `warpcipher batch`."""

import os
from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core, hazmat
from .._errors import InvalidArgument
from .._options import parse_algorithm
from .arrays import Integers, all_of, first_equal, from_records, lengths, null_unless, valid
from .cells import are_filled, as_bytes, as_utf8
from .fields import Fields, IdIndex, read_keys, whole_table
from .outcomes import Traces
from .rows import LONGEST_ID, Layout, Rows
from .statuses import CODES
from .table import Table
from .used_ivs import UsedIvs

KEY_LAYOUT = Layout(("id", "key"))
_NONCE_SIZE = 12
_RENAMED = {"BAD_KEY_INDEX": "unknown_id", "NULL": "missing"}
_CODES = np.array([CODES[_RENAMED.get(status.name, status.name.lower())] for status in hazmat.Batch.Status])


class Messages:
    def __init__(self, options: Namespace, table: Table) -> None:
        """`options` are the command's, and `table` has the keys."""
        self._options, self._encrypts = options, options.operation == "encrypt"
        self._info = info = _core.Algorithm(name := parse_algorithm(options.algorithm))
        if info.is_mac or not info.has_batches:
            raise InvalidArgument(f"tables are in GCM, CCM, SIV, XAES, CTR or CBC, not {info.mode.upper()}.")
        if options.tag_size is not None and not info.is_aead:
            raise InvalidArgument(f"{name} has no tag. Leave out --tag-size.")
        if options.padding and not info.takes_whole_blocks:
            raise InvalidArgument(f"{name} takes any length. Leave out --padding.")
        if options.ivs and not self._encrypts:
            raise InvalidArgument(f"decrypting takes the table's IVs. Leave out --{options.ivs}-ivs.")
        # Among a few million random 64-bit counters, two messages' ranges could well overlap.
        self._draws_ivs = self._encrypts and (info.mode != "ctr" or info.block_size > 8)
        if self._encrypts and not self._draws_ivs and options.ivs != "use":
            raise InvalidArgument(
                "random IVs would collide in CTR with a 64-bit block. Give each row an `iv` whose counters "
                "no other row uses, and pass --use-ivs."
            )

        rows = whole_table(table, self._ids_and_keys)
        self._ids, keys = IdIndex(rows.columns["id"]), rows.columns["key"]
        lasts = self._ids.find(rows.columns["id"])
        if (row := pc.index(pc.equal(keys.take(lasts), keys), False).as_py()) >= 0:
            twin = f"{rows.unit} {rows.numbers[lasts[row]]:,}"
            raise InvalidArgument(f"{rows.place(row)} has the id of {twin}, and another key. Remove one.")
        self._batch = hazmat.Batch(name, keys, tag_size=options.tag_size, device=options.device, threads=1)
        if options.ivs == "use":
            self._used_ivs, self._first_with_key = UsedIvs(info.mode == "ctr"), first_equal(keys)
        needed = ("id", "data") if self._draws_ivs else ("id", "iv", "data")
        holds_text = self._encrypts and options.data == "text"
        self.layout = Layout(needed, ("iv", "aad", "status"), holds_text=holds_text)
        self.traces = Traces(added="iv", emptied=("data",), saved=None if self._encrypts else "data")

    def __call__(self, fields: Fields) -> dict[str, pa.Array]:
        key_index = self._ids.find(fields.ids())
        fields.statuses.fail(key_index < 0, "unknown_id")
        if self._encrypts:
            return self._encrypt(fields, key_index)
        data = self._run(self._batch.decrypt, fields, fields.data("data"), fields.data("iv"), key_index)
        if self._options.data == "text":
            fields.statuses.fail(~valid(data := as_utf8(data)), "bad_encoding")
        return {"data": data}

    def _encrypt(self, fields: Fields, key_index: Integers) -> dict[str, pa.Array]:
        options, statuses, rows = self._options, fields.statuses, fields.rows
        if not self._info.is_aead:
            fault = f"has an aad, which {options.algorithm} cannot authenticate."
            rows.refuse_any(are_filled(rows.column("aad")), f"{fault} Use GCM or CCM, or rename the column.")
        if options.ivs is None:
            rows.refuse_any(
                are_filled(rows.column("iv")),
                "has an IV, and one that is used twice gives the data away. If the table is not encrypted "
                "already, pass --new-ivs to replace its IVs, or --use-ivs if they have never been used.",
            )
        data = fields.text("data") if options.data == "text" else fields.data("data")
        size = max(self._info.least_iv_size, _NONCE_SIZE * self._info.is_aead) * self._draws_ivs
        ivs = from_records(np.frombuffer(os.urandom(len(rows) * size), np.uint8).reshape(len(rows), size))
        if options.ivs == "use":
            is_given = lengths(own := fields.data("iv", needed=not self._draws_ivs)) > 0
            ivs = pc.if_else(is_given, own, ivs)
        encrypted = self._run(self._batch.encrypt, fields, data, ivs, key_index)
        if options.ivs == "use" and len(given := np.flatnonzero(is_given & statuses.ok)):
            is_late, keys = np.zeros(len(rows), bool), self._first_with_key[key_index[given]]
            is_late[given] = self._used_ivs.claim(keys, ivs.take(given), lengths(data)[given])
            statuses.fail(is_late, "used_iv")
        if not all_of(ok := statuses.ok):  # a row that failed to decrypt needs its old IV for another try
            ivs = pc.if_else(ok, ivs, as_bytes(rows.column("iv"), fields.encoding))
        return {"iv": ivs, "data": null_unless(encrypted, ok)}

    def _run(self, call: Any, fields: Fields, data: pa.Array, ivs: pa.Array, key_index: Integers) -> pa.Array:
        aad = fields.data("aad", needed=False) if self._info.is_aead and fields.rows.has("aad") else None
        data = null_unless(data, fields.statuses.ok)
        result = call(data, ivs, key_index=key_index, aad=aad, padding=self._options.padding)
        if result.data.null_count:
            fields.statuses.merge(_CODES[np.asarray(result.status)])
        return result.data

    def _ids_and_keys(self, rows: Rows) -> Rows:
        ids = (fields := Fields(rows, self._options.encoding)).ids()
        rows.refuse_any(~fields.statuses.ok, f"has no id of 1 to {LONGEST_ID:,} bytes. Give it one.")
        keys = read_keys(rows, "key", self._info.key_size, fields.encoding)
        return rows.with_columns({"id": ids, "key": from_records(keys)})
