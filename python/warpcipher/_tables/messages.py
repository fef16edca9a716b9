"""The tables of `warpcipher batch`."""

import os
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core, hazmat
from .._errors import InvalidArgument
from .._options import parse_algorithm
from .arrays import Integers, from_matrix, lengths, null_unless
from .cautions import Cautions, repeats
from .fields import Fields
from .keys import IdIndex, gathered, read_keys, refuse_any
from .reader import Table
from .rows import LONGEST_ID, Layout, Rows
from .statuses import CODES

KEY_LAYOUT = Layout(("id", "key"))
_NONCE_SIZE = 12
_RENAMED = {"bad_key_index": "unknown_id", "null": "missing"}
_CODES = np.array(
    [CODES[_RENAMED.get(name, name)] for name in map(str.lower, hazmat.Batch.Status.__members__)]
)


class Scheme:
    """What to do to each row. It is checked before any table is read."""

    def __init__(self, algorithm: str, encrypts: bool, tag_size: int | None, padding: str | None) -> None:
        self.algorithm, self.encrypts = parse_algorithm(algorithm), encrypts
        self.key_size, block_size = _core.key_size(self.algorithm), _core.block_size(self.algorithm)
        mode = self.algorithm.rpartition("-")[2]
        if mode not in ("gcm", "ccm", "ctr", "cbc"):
            raise InvalidArgument(f"tables are encrypted in GCM, CCM, CTR or CBC, not {mode.upper()}.")
        self.authenticates = mode in ("gcm", "ccm")
        if tag_size is not None and not self.authenticates:
            raise InvalidArgument(f"{self.algorithm} has no tag. Leave out --tag-size.")
        if padding is not None and mode != "cbc":
            raise InvalidArgument(f"{self.algorithm} takes any length. Leave out --padding.")
        self.tag_size, self.padding = tag_size, padding
        self.iv_size = _NONCE_SIZE if self.authenticates else block_size
        # Among a few million random 64-bit counters, two messages' ranges could well overlap.
        self.draws_ivs = encrypts and (mode != "ctr" or block_size > 8)


class Messages:
    def __init__(self, scheme: Scheme, table: Table, encoding: str, cautions: Cautions, **where: Any) -> None:
        self._scheme, self._cautions = scheme, cautions
        needed = ("id", "data") if scheme.encrypts else ("id", "iv", "data")
        self.layout = Layout(needed, ("iv", "aad", "status"))

        rows = gathered([_read_ids_and_keys(part, scheme.key_size, encoding) for part in table])
        self._ids, keys = IdIndex(rows.columns["id"]), read_keys(rows, "key", scheme.key_size, encoding)
        lasts = self._ids.find(rows.columns["id"])
        if len(clashes := np.flatnonzero((keys[lasts] != keys).any(1))):
            first = int(clashes[0])
            raise InvalidArgument(
                f"{rows.place(first)} has the id of {rows.unit} {rows.numbers[lasts[first]]:,}, "
                "and another key. Remove one."
            )
        self._batch = hazmat.Batch(scheme.algorithm, keys, tag_size=scheme.tag_size, **where)

    def __call__(self, fields: Fields) -> dict[str, pa.Array]:
        scheme, statuses = self._scheme, fields.statuses
        key_index = self._ids.find(fields.ids())
        statuses.fail(key_index < 0, "unknown_id")
        data, aad = fields.data("data"), fields.data("aad", needed=False)
        ivs = self._ivs_to_encrypt(fields, key_index) if scheme.encrypts else fields.data("iv")
        if not scheme.authenticates:
            self._cautions.give(
                fields.rows, lengths(aad) > 0, f"has an aad, which {scheme.algorithm} ignores."
            )

        run = self._batch.encrypt if scheme.encrypts else self._batch.decrypt
        result = run(
            null_unless(data, statuses.ok),
            ivs,
            key_index=np.maximum(key_index, 0),
            aad=aad if scheme.authenticates else None,
            padding=scheme.padding,
        )
        statuses.merge(_CODES[np.asarray(result.status)])
        return {"iv": null_unless(ivs, lengths(ivs) > 0), "data": result.data}

    def _ivs_to_encrypt(self, fields: Fields, key_index: Integers) -> pa.Array:
        scheme = self._scheme
        if not scheme.draws_ivs and "iv" not in fields.rows.columns:
            raise InvalidArgument(
                f"{fields.rows.source} has no column `iv`, and random IVs would collide in CTR with a "
                "64-bit block. Give each row an IV whose counters no other row uses."
            )
        ivs = fields.data("iv", needed=not scheme.draws_ivs)
        is_given = lengths(ivs) > 0
        if is_given.any():
            is_repeat = repeats(key_index, ivs, is_given & fields.statuses.ok)
            remedy = "Leave out `iv` to get fresh ones." if scheme.draws_ivs else "Give each row its own."
            self._cautions.give(
                fields.rows, is_repeat, f"repeats an IV under its key, which leaks data. {remedy}"
            )
        if not scheme.draws_ivs or is_given.all():
            return ivs
        fresh = np.frombuffer(os.urandom(len(ivs) * scheme.iv_size), np.uint8).reshape(-1, scheme.iv_size)
        return pc.if_else(is_given | ~fields.statuses.ok, ivs, from_matrix(fresh))


def _read_ids_and_keys(rows: Rows, size: int, encoding: str) -> Rows:
    fields = Fields(rows, encoding)
    ids = fields.ids()
    refuse_any(
        rows, ~fields.statuses.ok, f"has no id of 1 to {LONGEST_ID:,} bytes. Give it one, or remove it."
    )
    return rows.with_columns({"id": ids, "key": from_matrix(read_keys(rows, "key", size, encoding))})
