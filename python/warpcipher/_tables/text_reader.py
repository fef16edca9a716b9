"""A table in text: its lines, the title above its header, and the lines that make each row."""

import codecs
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import InvalidArgument
from .._storage.foreign import foreign_format
from .arrays import Integers, any_of, lengths, pack, places_of, starts_with_any, unpack
from .csv_format import LONGEST_HEADER, SEPARATORS, CsvParser, row_ends, split_header
from .json_reader import JsonParser
from .parallel import in_order, keep_turn
from .paths import with_roles
from .rows import LONGEST_LINE, MIB, MOST_ROWS, Layout, Notation, Rows, Unreadable
from .table_input import TableInput

Skip = Callable[[str, str], None] | None  # gets the place and the fault of a line that is left out

_LF, _CR = b"\n\r"
_MOST_TITLE_LINES = 100
_LARGEST_SCALE = 8
_WHOLE_LINES = re.compile(rb"(?s).*(?:\n|\r(?=.))")  # a CR at the very end waits, since an LF may follow
_JSON_OBJECT = re.compile(rb'\s*\{\s*("|\}|$)')
_JSON_ARRAY = re.compile(rb"\s*\[\s*(\{|$)")
_HEADER = re.compile(rb"[A-Z][^\0-\b]*$")  # one that starts with PARENT is not encrypted Parquet


class TextReader:
    """Reads single lines up to the header, and then gives blocks, which threads may take at the same time."""

    def __init__(self, source: TableInput, layout: Layout, notation: Notation, skip: Skip) -> None:
        self._source, self._name, self._layout, self._skip = source, source.name, layout, skip
        self._number = 1  # of the next line that is not part of an earlier row
        self._blocks, self._ahead = self._whole_lines(source, notation.charset), deque[bytes]()
        self._open = pa.array([], pa.binary())  # the lines of a row that has not ended
        self.title: dict[int, str] = {}
        if (kind := foreign_format(self._peek())) and not _HEADER.match(self._peek()):
            raise InvalidArgument(
                f"{source.name} is {kind}. Give CSV, JSON Lines or Parquet: save a workbook's sheet as CSV, "
                "and pipe a compressed file in through `zcat`."
            )
        self._parser = self._find_start(notation)
        self.format, self.names = self._parser.format, self._parser.names

    def blocks(self, threads: int) -> Iterator[bytes | memoryview]:
        """The last is empty. Threads hand over the GIL many times in a block, so more need larger ones."""
        self._source.scale = max(1, min(2 * threads, _LARGEST_SCALE, MOST_ROWS // (1 + len(self._ahead))))
        return chain([b"".join(self._ahead)] if self._ahead else [], self._blocks, [b""])

    def parts(self, block: bytes | memoryview) -> Iterator[Rows]:
        data = np.frombuffer(block, np.uint8)
        ends, returns = places_of(data, _LF), places_of(data, _CR)
        if len(alone := returns[data.take(returns + 1, mode="clip") != _LF]):
            ends = np.union1d(ends, alone)
        lines = pack(np.insert(ends + 1, 0, 0), data)
        are_regular, starts = self._parser.are_regular(lines), np.arange(len(lines) + 1)
        with in_order(self):
            first, are_regular, opener = self._number, are_regular and not self._open, self._parser.opener
            if self._open and not block:
                raise self._error(first, f"opens a {opener} that is never closed. Close or remove it.")
            if not are_regular:
                lines = pa.concat_arrays([self._open, lines])
                offsets, data = unpack(lines)
                starts = np.array([0, *self._parser.row_ends(lines.to_pylist())])
                lines, self._open = pack(offsets[starts], data), lines[int(starts[-1]) :]
            if len(data) > LONGEST_LINE:
                sizes = np.diff(unpack(lines)[0], append=len(data))
                for start in starts[sizes > LONGEST_LINE]:
                    raise self._too_long(first + start, f" Is a {opener} left open?" * bool(self._open))
            self._number += int(starts[-1])
        return self._parse(lines, first + starts[:-1], are_regular)

    def _parse(self, lines: pa.Array, numbers: Integers, are_regular: bool) -> Iterator[Rows]:
        """Lines are parsed together, and a bad one is found by halving."""
        try:
            if any_of(starts_with_any(lines, self._parser.padding.encode())):
                filled = lengths(pc.ascii_ltrim(lines.view(pa.string()), self._parser.padding)) > 0
                lines, numbers = lines.filter(filled), numbers[filled]
            if len(lines):
                columns = self._parser.parse(_as_strings(lines), are_regular)
                yield with_roles(Rows(columns, numbers, self._name), self._layout)
        except Unreadable as cause:
            keep_turn()
            if half := len(lines) // 2:
                yield from self._parse(lines[:half], numbers[:half], are_regular)
                yield from self._parse(lines[half:], numbers[half:], are_regular)
            else:
                self._refuse(numbers[0], str(cause))

    def _whole_lines(self, source: TableInput, charset: str) -> Iterator[memoryview]:
        """As UTF-8. A byte that is no character is passed on, so that only its line is unreadable."""
        shown, rest = json.detect_encoding(source.peek(4)), b""
        charset = codecs.lookup(charset if shown == "utf-8" else shown).name
        source.read(len(codecs.BOM_UTF8) * (shown == "utf-8-sig"))
        decode = codecs.getincrementaldecoder(charset)("surrogateescape").decode
        try:
            while not source.ended and len(rest) <= LONGEST_LINE:
                if charset.startswith("utf-8"):
                    block = source.gather(rest)
                else:
                    block = memoryview(rest + decode(bytes(source.gather())).encode(errors="surrogateescape"))
                if whole := _WHOLE_LINES.match(block, len(rest) - 1):
                    yield block[: whole.end()]
                rest = bytes(block[whole.end() if whole else 0 :])
            rest += decode(b"", source.ended).encode(errors="surrogateescape")
        except UnicodeError:
            fault = "or a later one cannot be read as text. Save it as UTF-8, or see --charset."
            raise self._error(self._number, fault) from None
        if rest:
            yield memoryview(rest + b"\n")

    def _find_start(self, notation: Notation) -> CsvParser | JsonParser:
        near_misses: list[tuple[int, int, list[str]]] = []
        while (start := self._peek()) and (number := self._number) <= _MOST_TITLE_LINES + 1:
            if _JSON_OBJECT.match(start):
                self._refuse_title(bool, "is not one JSON object. Complete the line, or remove it.")
                return JsonParser(self._layout, is_indented=start.strip() == b"{")
            if _JSON_ARRAY.match(start):
                raise InvalidArgument(f"{self._name} is a JSON array. Make lines of it with `jq -c '.[]'`.")
            line = (row := self._take_row()).decode(errors="replace")
            if not line.strip(SEPARATORS + ' \t"'):
                continue
            if not (lacking := split_header(line, self._layout)[0]):
                try:
                    parser = CsvParser(_as_strings(pa.array([row]))[0].as_py(), self._layout, notation)
                except Unreadable as cause:
                    raise self._error(number, str(cause)) from None
                self._refuse_title(parser.is_row, "looks like a row, and is above the header. Move it.")
                return parser
            near_misses.append((len(lacking), number, lacking))
            self.title[number] = line[:LONGEST_HEADER]
        if not (near_misses or start):
            raise InvalidArgument(f"{self._name} is empty. Check what made it.")
        _, number, lacking = min(near_misses, default=(0, 1, self._layout.lacking([])))
        raise self._layout.refuse(f"line {number} of {self._name}, if that is the header,", lacking)

    def _peek(self) -> bytes:
        """The next line, or nothing at the end."""
        if not self._ahead:
            self._ahead.extend(bytes(next(self._blocks, b"")).splitlines(keepends=True))
        return self._ahead[0] if self._ahead else b""

    def _take_row(self) -> bytes:
        """It goes on while a quote is open, but a stray one must not swallow a JSON object."""
        if len((row := [self._ahead.popleft()])[0]) > LONGEST_LINE:
            raise self._too_long(self._number)
        separator = split_header(row[0].decode(errors="replace"), self._layout)[1]
        while len(row) <= _MOST_TITLE_LINES and sum(map(len, row)) <= LONGEST_HEADER:
            if row_ends(row, separator) or not self._peek() or _JSON_OBJECT.match(self._peek()):
                break
            row.append(self._ahead.popleft())
        self._number += len(row)
        return b"".join(row).rstrip(b"\r\n")

    def _refuse_title(self, is_row: Callable[[str], bool], fault: str) -> None:
        for number in [number for number, line in self.title.items() if is_row(line)]:
            self._refuse(number, fault)
            del self.title[number]

    def _refuse(self, number: int, fault: str) -> None:
        if self._skip is None:
            raise self._error(number, fault) from None
        with in_order(self._skip):
            self._skip(f"line {number:,} of {self._name}", fault)

    def _too_long(self, number: int, hint: str = "") -> InvalidArgument:
        return self._error(number, f"is longer than {LONGEST_LINE // MIB} MiB, which is the limit.{hint}")

    def _error(self, number: int, fault: str) -> InvalidArgument:
        return InvalidArgument(f"line {number:,} of {self._name} {fault}")


def _as_strings(lines: pa.Array) -> pa.Array:
    """They are checked as one, which is quicker."""
    try:
        pack([0, len(data := unpack(lines)[1])], data).cast(pa.string())
        return lines.view(pa.string())
    except pa.ArrowInvalid:
        raise Unreadable("is not UTF-8. Save it as UTF-8, or name its --charset, such as cp1252.") from None
