"""A part of a table, the columns that a command looks for, and the limits on input."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import pyarrow as pa

from .._errors import InvalidArgument
from .arrays import Flags, Integers

MIB = 1 << 20
LONGEST_LINE = 16 * MIB
DEEPEST_NESTING = 64
MOST_COLUMNS = 1000
# Normalising Unicode takes time in the square of a run of accents, so ids and wanted names are short.
LONGEST_ID = 1024
_LONGEST_NAME = 100
PART_SIZE = 2 * MIB  # read at a time
MOST_ROWS = 1 << 17  # that a part is made larger for

Columns = dict[str, pa.Array]


class Unreadable(Exception):
    """Some line among several cannot be read. The text goes on from "line 7 of x.csv"."""


class Unnamed(str):
    """What a column with no name, such as pandas' index, is called in a format that needs one."""


@dataclass(frozen=True)
class Notation:
    """How tables are written as text."""

    charset: str = "utf-8"  # of input
    encoding: str = "hex"  # of bytes
    exact_csv: bool = False  # no apostrophe is put before a formula, or taken off


@dataclass(frozen=True)
class Rows:
    """Columns from CSV are strings, and those from JSON Lines hold each value's JSON text."""

    columns: Columns
    numbers: Integers  # of each row's line, or in Parquet of the row, from 1
    table_name: str
    unit: str = "line"  # or "row"
    roles: Mapping[str, pa.Array | None] = field(default_factory=dict)  # those that are looked for by a path

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]:,} of {self.table_name}"

    def refuse_any(self, is_wrong: Flags, fault: str) -> None:
        if is_wrong.any():
            raise InvalidArgument(f"{self.place(int(is_wrong.argmax()))} {fault}")

    def has(self, role: str) -> bool:
        return self.roles.get(role, self.columns.get(role)) is not None

    def column(self, role: str) -> pa.Array:
        """All null if there is none."""
        column = self.roles.get(role, self.columns.get(role))
        return pa.nulls(len(self), pa.string()) if column is None else column

    def with_columns(self, columns: Columns) -> "Rows":
        return replace(self, columns=columns, roles={})

    def take(self, rows: Integers, names: Iterable[str]) -> "Rows":
        """Some rows of some columns or roles."""
        columns = {name: self.column(name).take(rows) for name in names if self.has(name)}
        return Rows(columns, self.numbers[rows], self.table_name, self.unit)


@dataclass(frozen=True)
class Layout:
    """The columns that mean something to a command. `Dev Addr` and `DEVADDR` both stand for `dev_addr`."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    chosen: Mapping[str, str] = field(default_factory=dict)  # the user's name or dotted path for a role
    shown: Mapping[str, str] = field(default_factory=dict)  # what messages call a role
    needed: tuple[str, ...] = ()  # roles that are required because they were chosen
    exports: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # where else to look for one
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # a role that will do for a required one
    listed: str = ""  # a key whose value is a list, of which each item becomes a row
    keeps_empty_rows: bool = False  # a CSV line of empty cells is a row of nulls. A blank line never is
    holds_text: bool = False  # so that any text above the header may be a row

    def name_for(self, written: str) -> str:
        return self._by_folded.get(fold(written), written)

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        known = {name: name for name in self.required + self.optional} | dict(self.aliases)
        return {fold(spelling): name for spelling, name in known.items()}

    def names_for(self, header: Iterable[str]) -> list[str]:
        names: dict[str, int] = {}
        for number, written in enumerate(header, 1):
            if number > MOST_COLUMNS:
                raise Unreadable(f"has more than {MOST_COLUMNS:,} columns, which is the limit.")
            name = self.name_for(written) or Unnamed(f"column {number}")
            if names.setdefault(name, number) != number:
                raise Unreadable(f"names columns {names[name]} and {number} alike. Rename one of them.")
        return list(names)

    def paths_of(self, role: str) -> tuple[str, ...]:
        return (self.chosen[role],) if role in self.chosen else (*self.exports.get(role, ()), role)

    def lacking(self, names: Iterable[str]) -> list[str]:
        """The roles that columns of these names cannot hold."""
        present = set(map(fold, names))

        def has(role: str) -> bool:
            return any({fold(path), fold(path.partition(".")[0])} & present for path in self.paths_of(role))

        return self._lacking(has)

    def require_in(self, rows: Rows) -> None:
        if lacking := self._lacking(rows.has):
            raise self.refuse(rows.table_name if rows.unit == "row" else rows.place(0), lacking)

    def _lacking(self, has: Callable[[str], bool]) -> list[str]:
        roles = dict.fromkeys(self.required + self.needed)
        return [role for role in roles if not (has(role) or has(self.stand_ins.get(role, role)))]

    def refuse(self, place: str, lacking: list[str]) -> InvalidArgument:
        """The names that were found are not shown: in a table with no header, one could be a key."""
        absent = " or ".join(f"`{self.shown.get(role, role)}`" for role in lacking)
        needed = ", ".join(f"`{self.shown.get(role, role)}`" for role in self.required)
        return InvalidArgument(f"{place} has no column {absent}. The table needs {needed}; see --column.")


@lru_cache(2 * MOST_COLUMNS)
def fold(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        return name
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()
