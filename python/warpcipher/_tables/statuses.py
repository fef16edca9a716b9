"""Why rows failed."""

import numpy as np
import pyarrow as pa

from .arrays import Flags, Integers, any_of

OK, NO_MIC = "ok", "no_mic"  # all others are failures
# These are in users' tables, so none can be renamed.
MEANINGS = {
    OK: "done",
    "unreadable": "the line could not be read, and is left out",
    "missing": "a needed cell is absent or null",
    "bad_encoding": "a cell is not in the encoding; see --encoding and --data",
    "bad_value": "a cell is out of range, or is not a whole number or a truth value",
    "bad_length": "a cell is too long, too short, or not whole blocks",
    "bad_iv": "the IV has a length that the mode does not take",
    "bad_padding": "the data was changed or not padded, or the key is wrong",
    "bad_tag": "the data, IV or AAD was changed, or the key is wrong",
    "unknown_id": "the key table has no such id",
    "unknown_address": "no session has that DevAddr",
    "shared_address": "several sessions have that DevAddr; choose one by its id",
    "not_data": "it is a join or another frame that is not LoRaWAN 1.0 data",
    "bad_fopts": "it has FOpts together with FPort 0, or more than 15 bytes of them",
    "bad_mic": "the frame was changed, or the key or the counter is wrong, or it is of LoRaWAN 1.1",
    "used_iv": "an earlier row used the IV, or one of the CTR counters, under the same key",
    "used_fcnt": "the session has used that counter, or is past it",
    "lorawan_1_1": "the session is of LoRaWAN 1.1, whose MIC is not checked or made here",
    NO_MIC: "the payload is decrypted, but has no MIC to show that it or the key is right",
}
NAMES = pa.array(list(MEANINGS))
CODES = {name: code for code, name in enumerate(MEANINGS)}


class Statuses:
    """Each row keeps its first failure."""

    def __init__(self, count: int) -> None:
        self.codes = np.zeros(count, np.int8)  # into NAMES

    @property
    def ok(self) -> Flags:
        return np.logical_not(self.codes)

    def fail(self, rows: Flags, name: str) -> None:
        if any_of(rows):
            self.codes[rows & self.ok] = CODES[name]

    def merge(self, codes: Integers) -> None:
        np.copyto(self.codes, codes, where=self.ok, casting="same_kind")

    def column(self) -> pa.Array:
        return pa.DictionaryArray.from_arrays(self.codes, NAMES)
