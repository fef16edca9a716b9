"""Columns that a command finds by a name of the user's choice, or by a dotted path into JSON or a struct."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import InvalidArgument
from .arrays import any_of, matches, starts_with_any, valid
from .cells import is_json, json_column, json_objects
from .json_reader import items, members
from .rows import Columns, Layout, Rows, fold


def with_roles(rows: Rows, layout: Layout) -> Rows:
    """Finds each role's column. Of several paths, a row takes the first that it has."""
    parsed: dict[int, Columns] = {}  # so that no object is parsed twice
    if layout.listed and is_json(rows.column(name := _spelling(rows.columns, layout.listed))):
        rows = _one_item_a_row(rows, name)
        parsed[id(rows.columns[name])] = _members(pc.ascii_trim(rows.columns[name].storage, "[] \t"))

    def find(columns: Columns, path: str, in_text: bool) -> pa.Array | None:
        name, rest = _first_step(columns, path)
        if rest and id(parent := columns[name]) not in parsed:
            parsed[id(parent)] = _members(parent) if in_text or parent.type != pa.string() else {}
        return find(parsed[id(parent)], rest, False) if rest else columns.get(name)

    roles = {}
    for role in {*layout.chosen, *layout.exports}:
        places = (find(rows.columns, path, role in layout.chosen) for path in layout.paths_of(role))
        if (found := [column for column in places if column is not None])[1:] and all(map(is_json, found)):
            found = [json_column(pc.coalesce(*(column.storage for column in found)))]
        roles[role] = next(iter(found), None)
    return replace(rows, roles=roles)


def put(columns: Columns, path: str, value: pa.Array, encoding: str) -> None:
    """Replaces or adds what lies at the path."""
    name, rest = _first_step(columns, path)
    if rest and pa.types.is_struct((parent := columns[name]).type):
        put(inner := dict(given := _members(parent)), rest, value, encoding)
        kept = {field.name: field for field in parent.type if inner[field.name] is given[field.name]}
        fields = [kept.get(key, pa.field(key, column.type)) for key, column in inner.items()]
        arrays = [parent.field(key) if key in kept else column for key, column in inner.items()]
        value = pa.StructArray.from_arrays(
            arrays, fields=fields, mask=pa.array(~(valid(parent) | valid(value)))
        )
    elif rest:
        text = getattr(parent := columns[name], "storage", parent)
        is_other = valid(text) & (text.type != pa.string() or ~matches(text, r"^(\{|null$|$)"))
        if text.type != pa.string() or any_of(is_other & valid(value)):
            raise InvalidArgument(f"`{path}` has no place in a row whose `{name}` is not an object in JSON.")
        put(inner := _members(parent), rest, value, encoding)
        value = pc.if_else(is_other, text, json_objects(inner, len(text), encoding))
    columns[name] = json_column(value) if rest and is_json(parent) else value


def _first_step(columns: Columns, path: str) -> tuple[str, str]:
    """A column's name, and the path within it."""
    first, _, rest = path.partition(".")
    whole, first = _spelling(columns, path), _spelling(columns, first)
    return (whole, "") if whole in columns or first not in columns else (first, rest)


def _spelling(columns: Columns, name: str) -> str:
    return name if name in columns else next((key for key in columns if fold(key) == fold(name)), name)


def _members(column: pa.Array) -> Columns:
    """Of a struct, or of objects in JSON, which CSV and Parquet hold as their text."""
    if pa.types.is_struct(column.type):
        return dict(zip(column.type.names, column.flatten(), strict=True))
    if not isinstance(text := getattr(column, "storage", column), pa.StringArray):
        return {}
    return members(pc.if_else(starts_with_any(text, b"{"), text, "{}"), Layout(()))


def _one_item_a_row(rows: Rows, name: str) -> Rows:
    """A row whose cell is a JSON array is repeated for each item, which stays in an array of its own."""
    if not any_of(are_several := matches(text := rows.columns[name].storage, r"^\[.*\}\s*,")):
        return rows
    pairs = zip(text.to_pylist(), are_several, strict=True)
    cells = [[f"[{item}]" for item in items(cell)] if is_split else [cell] for cell, is_split in pairs]
    rows = rows.take(np.repeat(np.arange(len(rows)), list(map(len, cells))), rows.columns)
    return rows.with_columns(rows.columns | {name: json_column(pa.array(cells).flatten())})
