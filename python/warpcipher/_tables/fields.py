"""The cells that a command reads. One that is wrong fails its row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import InvalidArgument
from .arrays import Flags, Integers, flags, lengths, null_unless, unpack
from .cells import as_bytes, as_text, is_bytes
from .rows import LONGEST_ID, Rows
from .statuses import Statuses

_WHOLE_NUMBER = r"^[0-9]+(?:\.00?|(?:\.[0-9]+)?[eE]\+?[0-9]{1,2})?$"  # but not 1.000, which may be 1000
_TRUE, _FALSE = pa.array(["true", "yes", "1"]), pa.array(["false", "no", "0", ""])


class Fields:
    def __init__(self, rows: Rows, encoding: str) -> None:
        self.rows = rows
        self.statuses = Statuses(len(rows))
        self.decoded: dict[str, pa.Array] = {}  # the table's columns that proved to hold bytes
        self._encoding = encoding

    def ids(self) -> pa.Array:
        """As they are compared: in NFC, with plain spaces and none at either end."""
        column = self.rows.column("id")
        try:
            text = as_bytes(column, "").cast(pa.string()) if is_bytes(column) else as_text(column)
        except pa.ArrowInvalid:
            raise InvalidArgument(f"the ids of {self.rows.source} are not text. Store them as hex.") from None
        is_short = lengths(text) <= LONGEST_ID
        self.statuses.fail(~is_short, "bad_length")
        text = null_unless(text, is_short)
        if unpack(text)[1].max(initial=0) >= 0x80:
            text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\N{NO-BREAK SPACE}", " ")
        text = pc.utf8_trim_whitespace(text)
        self.statuses.fail(lengths(text) <= 0, "missing")
        return text

    def data(self, name: str, encoding: str | None = None, *, needed: bool = True) -> pa.Array:
        """Empty where it is absent or wrong."""
        column = self.rows.column(name)
        column = column if is_bytes(column) else as_text(column)
        is_given = flags(column.is_valid())
        data = as_bytes(column, encoding or self._encoding)
        self.statuses.fail(is_given & flags(data.is_null()), "bad_encoding")
        if needed:
            self.statuses.fail(~is_given, "missing")
        if name in self.rows.columns and encoding is None:
            self.decoded[name] = data
        return data.fill_null(b"")

    def numbers(self, name: str, most: int, *, needed: bool = False) -> Integers:
        """-1 where it is absent or wrong."""
        text = self._word(name)
        is_given = lengths(text) > 0
        whole = null_unless(text, flags(pc.match_substring_regex(text, _WHOLE_NUMBER)))
        floats = whole.cast(pa.float64()).fill_null(-1).to_numpy()
        is_bad = (floats > most) | (floats != np.floor(floats))
        numbers: Integers = np.where(is_bad, -1, floats).astype(np.int64)
        self.statuses.fail(is_given & (numbers < 0), "bad_value")
        if needed:
            self.statuses.fail(~is_given, "missing")
        return numbers

    def truths(self, name: str) -> Flags:
        text = pc.ascii_lower(self._word(name))
        is_true = flags(pc.is_in(text, _TRUE))
        self.statuses.fail(~is_true & ~flags(pc.is_in(text, _FALSE)), "bad_value")
        return is_true

    def addresses(self) -> Integers:
        """DevAddr as people write it: 8 hex digits, high first. Parquet may hold it as a number."""
        if pa.types.is_integer(self.rows.column("dev_addr").type):
            return self.numbers("dev_addr", 2**32 - 1, needed=True)
        data = self.data("dev_addr", "hex")
        is_right = lengths(data) == 4
        self.statuses.fail(~is_right, "bad_value")
        return unpack(pc.if_else(is_right, data, bytes(4)))[1].view(">u4").astype(np.int64)

    def _word(self, name: str) -> pa.Array:
        return pc.utf8_trim_whitespace(as_text(self.rows.column(name))).fill_null("")
