"""A column of any type as text, as JSON, or as the bytes that it stands for in hex or base64."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from .._errors import InvalidArgument
from .arrays import (
    Flags,
    bytes_among,
    join,
    lengths,
    matches,
    null_unless,
    offsets_of,
    recode,
    starts_with_any,
    valid,
)
from .rows import Columns

JSON_TEXT = pa.opaque(pa.string(), "json", "warpcipher")
_ESCAPED = b'\\"' + bytes(range(0x20))  # the backslash first, since the others add some
_WHOLE_CHARACTERS = r"(?i)^(?:[^\\]|\\[^u]|\\u(?:[^d]|d[0-7]|d[89ab]..\\ud[c-f]))*$"  # in JSON
_HEX_DECORATION = r"\b0[xX]|^\s*\\x|[\s\pZ:-]"  # PostgreSQL's bytea starts with \x
_ODD_GROUP = r"(?:^|[^0-9a-fA-F])[0-9a-fA-F](?:[0-9a-fA-F]{2})*(?:$|[^0-9a-fA-FxX])"  # as in 0x1 0x2
_DATE_OR_NEGATIVE = r"^\s*(?:-|(?:\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4})(?:$|\s))"


def is_json(column: pa.Array) -> bool:
    return bool(column.type == JSON_TEXT)


def is_bytes(column: pa.Array) -> bool:
    kind = getattr(column.type, "storage_type", column.type)
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or types.is_fixed_size_binary(kind)


def are_strings(column: pa.Array) -> Flags:
    """Which cells are text or bytes, and not null, a number, a date or the like."""
    if is_json(column):
        return starts_with_any(column.storage, b'"')
    is_text = _plain(column).type in (pa.string(), pa.large_string(), pa.string_view())
    return valid(column) if is_text or is_bytes(column) else np.zeros(len(column), bool)


def are_filled(column: pa.Array) -> Flags:
    """Which cells are neither null nor empty."""
    return lengths(as_bytes(column) if is_bytes(column) else pc.utf8_trim_whitespace(as_text(column))) > 0


def as_bytes(column: pa.Array, encoding: str = "hex", *, plain: bool = False) -> pa.Array:
    """Null where a cell is null or is not in the encoding. `plain` allows no spaces or separators."""
    if is_bytes(column):
        return column if column.type == pa.binary() else _plain(column).cast(pa.binary())
    data = recode(text := as_text(column), f"from_{encoding}")
    if plain or data.null_count == text.null_count:
        return data
    odd = text.filter(data.is_null())
    if encoding == "hex":
        odd = null_unless(odd, ~matches(odd, f"{_ODD_GROUP}|{_DATE_OR_NEGATIVE}"))
    bare = pc.replace_substring_regex(odd, _HEX_DECORATION if encoding == "hex" else r"[\s\pZ]", "")
    return pc.replace_with_mask(data, data.is_null(), as_bytes(bare, encoding, plain=True))


def as_utf8(column: pa.Array) -> pa.Array:
    """Strings, from text or bytes. Null where a cell is not Unicode."""
    if not is_bytes(column):
        text = as_text(column)
        has_halves = is_json(column) and bytes_among(text, b"?")  # which half a surrogate pair becomes
        return null_unless(text, matches(column.storage, _WHOLE_CHARACTERS)) if has_halves else text
    try:
        return (data := as_bytes(column)).cast(pa.string())
    except pa.ArrowInvalid:
        is_text = [cell.decode(errors="ignore").encode() == cell for cell in data.fill_null(b"").to_pylist()]
        return null_unless(data, np.array(is_text)).cast(pa.string())


def as_text(column: pa.Array, encoding: str = "hex") -> pa.Array:
    if is_json(column):
        return _json_as_text(column.storage)
    if is_bytes(column := _plain(column)):
        return recode(as_bytes(column), f"to_{encoding}").view(pa.string())
    if types.is_nested(column.type):
        return null_unless(as_json(column, encoding), valid(column))
    if types.is_duration(column.type):
        return null_unless(join(column.cast(pa.string()), f" {column.type.unit}"), valid(column))
    try:
        return column if column.type == pa.string() else column.cast(pa.string())
    except pa.ArrowException:
        raise InvalidArgument(f"a column of {column.type} cannot be text. Write Parquet.") from None


def as_json(column: pa.Array, encoding: str) -> pa.Array:
    """Never null."""
    if is_json(column):
        return column.storage.fill_null("null")
    kind = (column := _plain(column)).type
    if types.is_map(kind):
        return as_json(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))), encoding)
    if types.is_struct(kind):
        text = json_objects(dict(zip(kind.names, column.flatten(), strict=True)), len(column), encoding)
    elif types.is_nested(kind):
        offsets = offsets_of(pc.list_value_length(column).fill_null(0).to_numpy())
        lists = pa.ListArray.from_arrays(offsets, as_json(column.flatten(), encoding))
        text = join("[", pc.binary_join(lists, ","), "]")
    elif types.is_floating(kind):
        text = pc.if_else(pc.is_finite(column.cast(pa.float64())), as_text(column), None)
    elif types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        text = as_text(column)
    else:
        text = as_text(column, encoding)
        for byte in [] if is_bytes(column) else bytes_among(text, _ESCAPED):
            text = pc.replace_substring(text, chr(byte), json.dumps(chr(byte))[1:-1])
        text = join('"', text, '"')
    text = null_unless(text, valid(column)) if column.null_count else text
    return text.fill_null("null") if text.null_count else text


def json_column(text: pa.Array, like: pa.Array | None = None) -> pa.Array:
    """A column of that JSON text. Where it or `like` is null, a line has no such key."""
    return JSON_TEXT.wrap_array(text if like is None else null_unless(text, valid(like)))


def json_objects(members: Columns, count: int, encoding: str, end: str = "", space: str = "") -> pa.Array:
    """A key that a line lacked stays out. `space` follows each comma and colon."""
    parts: list[Any] = []
    for name, column in members.items():
        label = f",{space}{json.dumps(name, ensure_ascii=False)}:{space}"
        if (text := column.storage if is_json(column) else as_json(column, encoding)).null_count < count:
            parts += [null_unless(join(label, text), valid(text))] if text.null_count else [label, text]
    if parts and isinstance(parts[0], str):  # every object starts with this member
        parts[0] = parts[0].lstrip(", ")
    else:
        parts = [pc.ascii_ltrim(join(pa.nulls(count, pa.string()), *parts), ", ")]
    return join("{", *parts, "}" + end)


def _json_as_text(values: pa.Array) -> pa.Array:
    """A string loses its quotes, and any other value stays as it was written."""
    is_string = starts_with_any(values, b'"')
    strings = values if is_string.all() else values.filter(is_string)
    if bytes_among(strings, b"\\"):
        texts = json.loads(f"[{','.join(strings.to_pylist())}]")
        strings = pa.array([text.encode(errors="replace") for text in texts], pa.string())
    else:
        strings = pc.ascii_trim(strings, '"')
    if len(strings) == len(values):
        return strings
    return pc.replace_with_mask(null_unless(values, ~starts_with_any(values, b"n")), is_string, strings)


def _plain(column: pa.Array) -> pa.Array:
    column = getattr(column, "storage", column)
    return column.dictionary_decode() if types.is_dictionary(column.type) else column
