"""The cells that a command reads. One that is wrong fails its row, or in a key table stops the command."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._core.tables import Index
from .._errors import InvalidArgument
from .arrays import Bytes, Flags, Integers, bytes_among, lengths, matches, null_unless, unpack, valid
from .cells import are_strings, as_bytes, as_text, as_utf8, is_bytes, is_json
from .rows import LONGEST_ID, Rows
from .statuses import Statuses
from .table import Table

_WHOLE_NUMBER = r"^[0-9]+(?:\.00?|(?:\.[0-9]+)?[eE]\+?[0-9]{1,2})?$"  # but not 1.000, which may be 1000
_WHOLE_FLOAT = r"^(-?[0-9]+)\.0+$"


class Fields:
    """The rows of one part of a table, with a status for each."""

    def __init__(self, rows: Rows, encoding: str, output_format: str | None = None) -> None:
        self.rows, self.encoding, self.output_format = rows, encoding, output_format
        self.statuses = Statuses(len(rows))
        self.rewritten: dict[str, pa.Array] = {}  # columns that were read, as the output should have them

    def ids(self) -> pa.Array:
        """As they are compared: in NFC, with plain spaces and none at either end. The number 7.0 is 7."""
        text = as_utf8(column := self.rows.column("id"))
        if bytes_among(text, b".") and not (is_string := are_strings(column)).all():
            whole = pc.replace_substring_regex(text, _WHOLE_FLOAT, r"\1")
            if pa.types.is_floating(column.type):  # whose text may have an exponent
                whole = as_text(integers := column.cast(pa.int64(), safe=False))
                whole = pc.if_else(pc.equal(integers.cast(column.type, safe=False), column), whole, text)
            text = pc.if_else(is_string, text, whole)
            if self.output_format == "csv" or (self.output_format == "parquet" and is_json(column)):
                self._rewrite(column, text)
        self.statuses.fail(is_long := lengths(text) > LONGEST_ID, "bad_length")
        text = null_unless(text, ~is_long)
        if not unpack(text)[1].tobytes().isascii():
            text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\N{NO-BREAK SPACE}", " ")
        text = pc.utf8_trim_whitespace(text)
        self.statuses.fail(lengths(text) <= 0, "missing")
        return text

    def data(self, name: str, *, needed: bool = True, encodings: tuple[str, ...] = ()) -> pa.Array:
        """Empty where it is absent or wrong. Each cell is read in the first of `encodings` that it is in."""
        column = self.rows.column(name)
        first, *others = encodings or [self.encoding]
        # Parquet is written by programs, so a string there with dashes or spaces is not meant as hex.
        data = as_bytes(column, first, plain=self.rows.unit == "row")
        for other in others if data.null_count else ():
            data = pc.coalesce(data, as_bytes(column, other, plain=True))
        data = self._checked(column, data, needed)
        if self.output_format == "parquet" and not is_bytes(column):
            self._rewrite(column, data)
        return data.fill_null(b"") if data.null_count else data

    def text(self, name: str) -> pa.Array:
        """As UTF-8. Empty where it is absent or wrong."""
        column = self.rows.column(name)
        return self._checked(column, as_utf8(column).cast(pa.binary()), needed=True).fill_null(b"")

    def numbers(self, name: str, most: int, *, needed: bool = False) -> Integers:
        """-1 where it is absent or wrong."""
        if not (needed or self.rows.has(name)):
            return np.full(len(self.rows), -1)
        is_given = lengths(text := self._word(name)) > 0
        floats = null_unless(text, matches(text, _WHOLE_NUMBER)).cast(pa.float64()).fill_null(-1).to_numpy()
        is_bad = (floats > most) | (floats != np.floor(floats))
        numbers: Integers = np.where(is_bad, -1, floats).astype(np.int64)
        self.statuses.fail(is_given & (numbers < 0), "bad_value")
        self.statuses.fail(~is_given & needed, "missing")
        return numbers

    def truths(self, name: str) -> Flags:
        self.statuses.fail(~matches(self._word(name), "(?i)^(true|yes|1|false|no|0|)$"), "bad_value")
        return matches(self._word(name), "(?i)^(true|yes|1)$")

    def addresses(self) -> Integers:
        """DevAddr as people write it: 8 hex digits, high first. Parquet may hold it as a number."""
        if pa.types.is_integer((column := self.rows.column("dev_addr")).type):
            return self.numbers("dev_addr", 2**32 - 1, needed=True)
        data = self._checked(as_text(column), as_bytes(column), needed=True)
        self.statuses.fail(is_wrong := lengths(data) != 4, "bad_value")
        return unpack(pc.if_else(is_wrong, bytes(4), data))[1].view(">u4").astype(np.int64)

    def _rewrite(self, old: pa.Array, new: pa.Array) -> None:
        self.rewritten |= {name: new for name, column in self.rows.columns.items() if column is old}

    def _checked(self, column: pa.Array, data: pa.Array, needed: bool) -> pa.Array:
        """A number is never bytes: it may have lost leading zeros, and would not come back as a number."""
        if (data := null_unless(data, are_strings(column))).null_count:
            is_given = valid(as_text(column) if is_json(column) else column)
            self.statuses.fail(is_given & ~valid(data), "bad_encoding")
            self.statuses.fail(~is_given & needed, "missing")
        return data

    def _word(self, name: str) -> pa.Array:
        return pc.utf8_trim_whitespace(as_text(self.rows.column(name))).fill_null("")


class IdIndex:
    """Arrow's `index_in` would hash the whole key table again for each part of the messages."""

    def __init__(self, ids: pa.Array) -> None:
        # A data frame with gaps among its ids writes them as 7.0, which the number 7.0 must find.
        others = [pc.replace_substring_regex(ids, _WHOLE_FLOAT, r"\1")] if bytes_among(ids, b".") else []
        self._index = Index(*unpack(pa.concat_arrays([*others, ids])))
        self._rows = np.append(np.tile(np.where(valid(ids), np.arange(len(ids)), -1), 1 + len(others)), -1)

    def find(self, ids: pa.Array) -> Integers:
        """The last row with each id, or -1."""
        return self._rows.take(np.frombuffer(self._index.find(*unpack(ids)), np.int64))


def read_keys(rows: Rows, name: str, size: int, encoding: str) -> Bytes:
    """No message shows a cell. A key's length tells hex from base64, so hex is always taken."""
    keys = given = as_bytes(column := rows.column(name), encoding)
    if (is_wrong := lengths(given) != size).any():
        keys = pc.if_else(is_wrong, as_bytes(column), given)
        row = int(np.argmax(is_wrong := lengths(keys) != size))
        fault = f"that is absent or is not {encoding}; it must have {2 * size} hex digits"
        fault += ", or be base64 with --encoding base64" * (encoding == "hex")
        if (found := max(lengths(keys)[row], lengths(given)[row])) >= 0:
            fault = f"of {found} bytes; it must have {size}"
        rows.refuse_any(is_wrong, f"has a {name} {fault}.")
    return unpack(keys)[1].reshape(-1, size)


def whole_table(table: Table, convert: Callable[[Rows], Rows]) -> Rows:
    """A key table. `convert` gives each part the same columns and types."""
    parts: list[Rows] = []
    table.each(lambda rows: parts.append(convert(rows)))
    if not any(map(len, parts)):
        raise InvalidArgument(f"{parts[0].table_name} has no rows. Put the keys in it.")
    columns = {name: pa.concat_arrays([part.columns[name] for part in parts]) for name in parts[0].columns}
    return replace(parts[0], columns=columns, numbers=np.concatenate([part.numbers for part in parts]))
