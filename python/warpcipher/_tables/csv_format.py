"""CSV as people save it. Arrow reads the cells, all as text, and the csv module finds where long rows end.

A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Text that already has
apostrophes there gains one more, so reading gives back exactly what was written.
"""

import csv
import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .arrays import (
    Flags,
    any_of,
    bytes_among,
    in_one_piece,
    join,
    lengths,
    matches,
    offsets_of,
    pack,
    spans,
    starts_with_any,
    unpack,
)
from .cells import as_bytes, as_text, is_bytes
from .rows import LONGEST_LINE, Columns, Layout, Notation, Unreadable

SEPARATORS = ",;\t|"
LONGEST_HEADER = 100_000
_QUOTED = '"(?:[^"]|"")*"'
_NEEDS_QUOTES = SEPARATORS + '"\r\n'  # a spreadsheet may split at any of them, and find a formula in a cell
_BYTES = re.compile(r"(?:0x)?(?:[0-9a-fA-F]{2}){4,}|(?=.*[0-9=])[A-Za-z0-9+/]{16,}=*")
_ID = re.compile(r"(?![A-Z][a-z]+$)[\w.:@/-]+")  # one word, unless it is written as a title is
_SIGNS = "=+@\uff1d\uff0b\uff20\uff0d-"  # East Asian spreadsheets take the full-width ones too
_FORMULA = rf"^'*(?:[\t\r]|\s*[{_SIGNS}])"
_FIRST_BYTES = b"'\t\r\n\f " + bytes(sign.encode()[0] for sign in _SIGNS)
_NUMBER = r"^'* *[+-][0-9.,]*(?:[eE][+-]?[0-9]+)?$"
_PHONE_NUMBER = r"^ *\+(?:[ ()./-]{0,3}[0-9]){7,}\)? *$"

csv.field_size_limit(max(csv.field_size_limit(), 4 * LONGEST_LINE))


def split_header(line: str, layout: Layout) -> tuple[list[str], str]:
    """The wanted columns that it lacks, and the separator with which they are fewest, or its cells most."""
    cells = {separator: _split(line, separator) for separator in SEPARATORS}
    lacking = {separator: layout.lacking(map(layout.name_for, set(cells[separator]))) for separator in cells}
    best = min(SEPARATORS, key=lambda separator: (len(lacking[separator]), -len(cells[separator])))
    return lacking[best], best


def row_ends(lines: list[bytes], separator: str) -> list[int]:
    """For each whole row, the lines up to its end. One more line is a row unless a quote is open."""
    text = [*(line.decode("latin-1") for line in lines), "\n"]
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    return [reader.line_num for _ in reader][:-1]


class CsvParser:
    format, opener = "csv", "quote"

    def __init__(self, header: str, layout: Layout, notation: Notation) -> None:
        if len(header) > LONGEST_HEADER:
            raise Unreadable(f"is a header of more than {LONGEST_HEADER:,} characters, which is the limit.")
        self._layout, self._notation = layout, notation
        self._separator = separator = split_header(header, layout)[1]
        cells = _split(header, separator)
        while cells and not cells[-1]:
            cells.pop()
        self.names = layout.names_for(self._unguarded(pa.array(cells, pa.string())).to_pylist())
        self.padding = " \t\r\n".replace(separator, "") if layout.keeps_empty_rows else f'{separator}" \t\r\n'
        self._is_spaced = re.search(f"{re.escape(separator)} +\\S", header) is not None
        self.row_ends = partial(row_ends, separator=separator)
        self._gap = f"\\x{ord(separator):02x}"
        self._cell = f'(?: *{_QUOTED} *| *(?:[^" {self._gap}][^{self._gap}]*)?)'

    def is_row(self, line: str) -> bool:
        """Of a line above the header, where sorting a file moves rows."""
        layout = self._layout
        for cells in (_split(line, separator) for separator in SEPARATORS):
            named = dict(zip(self.names, cells, strict=False))
            needed = [named.get(layout.chosen.get(role, role)) for role in layout.required if role != "id"]
            if (
                (lengths(as_bytes(pa.array(needed, pa.string()), self._notation.encoding)) > 0).any()
                or (layout.holds_text and all(needed))
                or (set(needed) == {""} and _ID.fullmatch(named.get(layout.chosen.get("id", "id"), "")))
                or (len(cells) == len(self.names) and any(map(_BYTES.fullmatch, cells)))
            ):
                return True
        return False

    def are_regular(self, lines: pa.Array) -> bool:
        """Whether each is a whole row as RFC 4180 has them, if the first starts one."""
        cell = f'(?:{_QUOTED}|[^"{self._gap}]*)'
        return not bytes_among(lines, b'"') or self._all_consist_of(lines, cell)

    def parse(self, lines: pa.Array, are_regular: bool) -> Columns:
        # Arrow takes a quote after a space for text, and would let a stray one swallow a row.
        if not (are_regular or self.are_regular(lines)):
            if not self._all_consist_of(lines, self._cell):
                raise Unreadable('has text after a closing quote. Inside a quoted cell, write a quote as "".')
            lines = pc.replace_substring_regex(lines, f"(^|{self._gap}) *({_QUOTED}) *", r"\1\2")
        if (table := self._read(lines)) is None:  # perhaps for empty cells at the ends
            named = f"{self._cell}(?:{self._gap}{self._cell}){{{len(self.names) - 1}}}"
            ends = f'^({named})(?:{self._gap}(?: *|""))+\r?\n?$'
            table = self._read(pc.replace_substring_regex(lines, ends, "\\1\n"))
        if table is None:
            count = len(next(csv.reader([lines[0].as_py()], delimiter=self._separator)))
            raise Unreadable(
                f"has {count} cell{'s' * (count > 1)}, and the header has {len(self.names)}. "
                f"Put quotes around a cell that holds {self._separator!r}, or mend or remove the line."
            )
        columns = (pc.ascii_ltrim(one, " ") if self._is_spaced else one for one in table.columns)
        return dict(zip(self.names, map(self._unguarded, map(in_one_piece, columns)), strict=True))

    def _all_consist_of(self, lines: pa.Array, cell: str) -> bool:
        return bool(matches(lines, f"^{cell}(?:{self._gap}{cell})*\r?\n?$").all())

    def _read(self, lines: pa.Array) -> pa.Table | None:
        text = unpack(join("\n", lines) if lines[0].as_py()[0] == "\ufeff" else lines)[1]  # Arrow drops a BOM
        kinds = dict.fromkeys(self.names, pa.string())
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(text),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=self.names),
                pyarrow.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=kinds),
            )
        except pa.ArrowInvalid:  # whose text shows the line, and so perhaps a key
            return None

    def _unguarded(self, text: pa.Array) -> pa.Array:
        if self._notation.exact_csv or not any_of(is_guarded := _formulas(text, b"'", _NUMBER)):
            return text
        offsets, data = unpack(text)
        guards = offsets[:-1][is_guarded]
        between = spans(data, np.insert(guards + 1, 0, 0), np.append(guards, offsets[-1]))
        return pack(offsets - offsets_of(is_guarded), unpack(between)[1]).view(pa.string())


def csv_lines(columns: list[pa.Array], notation: Notation) -> tuple[memoryview, int]:
    """The lines, and the number of cells that gained an apostrophe."""
    cells: list[pa.Array | str] = []
    guarded = 0
    for column in columns:
        text, has_bytes = as_text(column, notation.encoding), is_bytes(column)
        is_word = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        guards = []
        if not (notation.exact_csv or is_word or (has_bytes and notation.encoding == "hex")):
            is_formula = _formulas(text, _FIRST_BYTES, f"{_NUMBER}|{_PHONE_NUMBER}")
            if any_of(is_formula):
                count = int((offsets := offsets_of(is_formula))[-1])
                guards, guarded = [pack(offsets, b"'" * count).view(pa.string())], guarded + count
        if not (has_bytes or is_word) and bytes_among(text, _NEEDS_QUOTES.encode()):
            quotes = pc.if_else(matches(text, f"[{_NEEDS_QUOTES}]"), '"', "")
            cells += [quotes, *guards, pc.replace_substring(text, '"', '""'), quotes, ","]
        else:
            cells += [*guards, text, ","]
    if len(columns) == 1:  # a blank line would not be a row
        quotes = pc.if_else(lengths(pc.ascii_ltrim(text, " ")) > 0, "", '"')
        cells = [quotes, *cells[:-1], quotes, ","]
    return unpack(join(*cells[:-1], "\n"))[1].data, guarded


def _split(line: str, separator: str) -> list[str]:
    lines = line[:LONGEST_HEADER].encode().splitlines(keepends=True)
    cells = next(csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _formulas(text: pa.Array, first_bytes: bytes, harmless: str) -> Flags:
    """The patterns are slow, so they see only cells that start with one of `first_bytes`."""
    if any_of(found := starts_with_any(text, first_bytes)):
        cells = text.take(rows := np.flatnonzero(found))
        found[rows] = matches(cells, _FORMULA) & ~matches(cells, harmless)
    return found
