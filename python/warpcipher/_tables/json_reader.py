"""JSON Lines, as columns of each value's own text.

No engine keeps that text: each rounds or respells numbers, and most refuse a key whose type varies. So Arrow
reads the lines, and a line counts as read only if writing its values gives it back, byte for byte. The json
module reads the others, some ten times more slowly.
"""

import json
import re
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from .arrays import Flags, flags, in_one_piece, join, matches, pack, starts_with_any, unpack, valid
from .cells import as_json, json_column, json_objects
from .rows import DEEPEST_NESTING, MOST_COLUMNS, Columns, Layout, Unreadable

_SAMPLE = 16  # lines, from which Arrow is told the types
_MOST_CELLS = 1 << 22
_SPACE = " \t\r\n"
_NOT_BRACKETS = re.compile(r'"(?:[^"\\]|\\.)*+"?|[^][{}"]+')
_DATE = re.compile(r'"\d{4}-[^"\\]*"(?!\s*:)')  # a string that Arrow would take for a timestamp
_ONE_A_LINE = "Write one JSON object on each line, as `jq -c` does."
_TWICE = "has the same key twice. Remove one of them."
_BEFORE_VALUE: Any = re.compile(r'[\s,]*+(?:"(?:[^"\\]++|\\.)*+"\s*+:\s*+)?')  # a comma, and any key
# It makes no numbers, since Python refuses the longest.
_decode = json.JSONDecoder(object_pairs_hook=list, parse_int=len, parse_float=len).raw_decode


class JsonParser:
    format, padding, opener = "jsonl", _SPACE, "brace"

    def __init__(self, layout: Layout, is_indented: bool) -> None:
        """An indented object, as a server's tools print it, ends with a brace at the start of a line."""
        self._layout, self._is_indented, self.names = layout, is_indented, layout.required

    def are_regular(self, lines: pa.Array) -> bool:
        return not self._is_indented

    def row_ends(self, lines: list[bytes]) -> list[int]:
        ends = [0]
        for count, line in enumerate(lines, 1):
            if line.startswith(b"}") or (count == ends[-1] + 1 and line.strip() != b"{"):
                ends.append(count)
        return ends[1:]

    def parse(self, lines: pa.Array, are_regular: bool) -> Columns:
        joined = lines if are_regular else pc.replace_substring_regex(lines, r"[\r\n]\s*", " ")
        return members(joined, self._layout)


def members(objects: pa.Array, layout: Layout) -> Columns:
    """An object that lacks a key has a null there."""
    found: Columns = {}
    is_read, absent = np.zeros(len(objects), bool), pa.nulls(len(objects), pa.string())
    with suppress(ValueError, IndexError, pa.ArrowNotImplementedError):
        found, is_read = _read_quickly(objects)
    if not is_read.all():
        rest = _read_exactly(objects.filter(~is_read), found, len(objects))
        found = {key: pc.replace_with_mask(found.get(key, absent), ~is_read, rest[key]) for key in rest}
    columns: Columns = {}
    for key, values in found.items():
        other = columns.get(name := layout.name_for(key.encode(errors="replace").decode()))
        if other is not None and (valid(values) & valid(other)).any():
            raise Unreadable(_TWICE)
        columns[name] = json_column(values if other is None else pc.coalesce(values, other.storage))
    return columns


def items(text: str) -> list[str]:
    """The text of each value in an array or an object, which is valid JSON."""
    found, end = [], 1
    while (start := _BEFORE_VALUE.match(text, end).end()) < len(text) - 1:
        found.append(text[start : (end := _decode(text, start)[1])])
    return found


def _read_quickly(objects: pa.Array) -> tuple[Columns, Flags]:
    """The columns, and the rows in which they are right."""
    _read_exactly(sample := objects[:_SAMPLE], {}, len(objects))  # so that it is within the limits
    found, first, start, text = {}, sample[0].as_py(), "".join(sample.to_pylist()), unpack(objects)[1]
    schema = _read_with_arrow(_DATE.sub('""', start).encode()).schema
    if sum(str(kind).count(":") for kind in schema.types) >= DEEPEST_NESTING:  # each has a cell in every row
        raise ValueError
    # Some versions of Arrow crash on a null that is outside any object.
    if not starts_with_any(objects, b"{").all() or matches(pack([0, len(text)], text), r"\}\s*null")[0]:
        raise ValueError
    (table := _read_with_arrow(text, explicit_schema=schema, unexpected_field_behavior="ignore")).validate()
    for key, column in zip(schema.names, map(in_one_piece, table.columns), strict=True):
        values = as_json(column, "")
        if pa.types.is_floating(column.type) and re.search(r"\.0\b", start):
            values = pc.if_else(flags(pc.equal(pc.floor(column), column)), join(values, ".0"), values)
        found[key] = json_column(values, None if "null" in start else column)
    written = json_objects(found, len(table), "", first[first.rindex("}") + 1 :], " " * ('": ' in first))
    return {key: column.storage for key, column in found.items()}, flags(pc.equal(written, objects))


def _read_with_arrow(text: Any, **parsing: Any) -> pa.Table:
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
    return pyarrow.json.read_json(pa.py_buffer(text), reading, pyarrow.json.ParseOptions(**parsing))


def _read_exactly(objects: pa.Array, keys: Columns, count: int) -> Columns:
    """`keys` and `count` are those that the columns will have in any case."""
    found: dict[str, list[str | None]] = {key: [None] * len(objects) for key in keys}
    for row, line in enumerate(objects.to_pylist()):
        for key, value in _pairs(line.strip(_SPACE).rstrip("," + _SPACE)):
            if (cells := found.get(key)) is None:
                if len(found) >= min(MOST_COLUMNS, _MOST_CELLS // count):  # then fewer lines are tried
                    raise Unreadable(f"has more than {MOST_COLUMNS:,} keys, which is the limit.")
                cells = found[key] = [None] * len(objects)
            if cells[row] is not None:
                raise Unreadable(_TWICE)
            cells[row] = value
    return {key: pa.array(cells, pa.string()) for key, cells in found.items()}


def _pairs(line: str) -> list[tuple[str, str]]:
    if line.count("{") + line.count("[") > DEEPEST_NESTING:
        steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", line))
        if any(depth > DEEPEST_NESTING for depth in accumulate(steps)):
            raise Unreadable(f"nests more than {DEEPEST_NESTING} deep, which is the limit. Flatten it.")
    try:
        pairs, end = _decode(line) if line.startswith("{") else ([], -1)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise Unreadable(f"is not JSON: {cause} at column {error.colno:,}. {_ONE_A_LINE}") from None
    if end != len(line):
        raise Unreadable(f"is not one JSON object. {_ONE_A_LINE}")
    return [(key, text) for (key, _), text in zip(pairs, items(line), strict=True)]
