"""A value as a cell's plaintext: a byte for its type, and an encoding that is the same from every library."""

from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from .._batch.arrow import without_dictionary
from .._tables.arrays import Bytes, Flags, flags, lengths, null_unless, valid
from .._tables.cells import JSON_TEXT, as_json, as_utf8, is_json

BYTES = pa.large_binary()
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DAY = 86_400_000  # in date64's milliseconds
_JSON_STEP = 32


class Kind(IntEnum):
    TEXT = 1
    BINARY = 2
    INTEGER = 3
    DATE = 4
    BOOLEAN = 5
    FLOAT = 6
    DECIMAL = 7
    TIME = 8
    DURATION = 9
    TIMESTAMP = 10
    INSTANT = 11  # a timestamp with a time zone
    INTERVAL = 12
    JSON = 13


JOINABLE = (Kind.TEXT, Kind.BINARY, Kind.INTEGER, Kind.DATE)
_CLOCK = np.dtype([("seconds", "<i8"), ("nanoseconds", "<u4")])
_LAYOUTS: dict[Kind, np.dtype[Any]] = {
    Kind.INTEGER: np.dtype([("low", "<i8"), ("high", "i1")]),
    Kind.DATE: np.dtype([("days", "<i8")]),
    Kind.BOOLEAN: np.dtype([("value", "?")]),
    Kind.FLOAT: np.dtype([("value", "<f8")]),
    Kind.DECIMAL: np.dtype([("scale", "<i4"), ("digits", "V32")]),
    **dict.fromkeys((Kind.TIME, Kind.DURATION, Kind.TIMESTAMP, Kind.INSTANT), _CLOCK),
    Kind.INTERVAL: np.dtype([("value", "V16")]),
}
_KINDS = {
    Kind.INTEGER: types.is_integer,
    Kind.DATE: types.is_date,
    Kind.BOOLEAN: types.is_boolean,
    Kind.FLOAT: types.is_floating,
    Kind.DECIMAL: types.is_decimal,
    Kind.TIME: types.is_time,
    Kind.DURATION: types.is_duration,
    Kind.INSTANT: lambda kind: types.is_timestamp(kind) and kind.tz is not None,
    Kind.TIMESTAMP: types.is_timestamp,
    Kind.INTERVAL: lambda kind: kind == pa.month_day_nano_interval(),
    Kind.TEXT: lambda kind: kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null()),
    Kind.BINARY: lambda kind: (
        kind in (pa.binary(), BYTES, pa.binary_view()) or types.is_fixed_size_binary(kind)
    ),
}


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Without its extension and dictionary."""
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(kind.storage_type)
    return plain_type(kind.value_type) if types.is_dictionary(kind) else kind


def plain(array: pa.Array) -> pa.Array:
    while array.type != plain_type(array.type):
        array = without_dictionary(array) if types.is_dictionary(array.type) else array.storage
    return array


def kind_of(arrow_type: pa.DataType) -> Kind | None:
    """None for a type that is not flat."""
    arrow_type = plain_type(arrow_type)
    return next((kind for kind, holds in _KINDS.items() if holds(arrow_type)), None)


def encode(array: pa.Array) -> pa.Array:
    """Null stays null. Raises pa.ArrowInvalid for a value that its type does not allow."""
    if is_json(array):
        return _encode_json(array)
    array, kind = plain(array), kind_of(array.type)
    assert kind is not None
    if kind not in _LAYOUTS:
        cells = prefixed(bytes([kind]), array)
        if kind == Kind.TEXT and not _is_ascii(cells):
            array.validate(full=True)  # or text that is not UTF-8 would fail only when it is decrypted
        return cells
    records = np.empty(len(array), [("kind", "u1"), *_LAYOUTS[kind].descr])
    for name, field in zip(records.dtype.names or (), [kind, *_fields(kind, array)], strict=True):
        records[name] = field
    return _from_items(pa.binary(records.itemsize), records, array).cast(BYTES)


def decode(cells: pa.Array, wanted: pa.DataType | None) -> pa.Array:
    """Undoes `encode`. With no type wanted, each kind has a usual one, and a mixture is JSON.

    Raises pa.ArrowInvalid if a value does not fit the type.
    """
    present = cells.drop_null() if cells.null_count else cells
    if not len(present):
        return pa.nulls(len(cells), pa.string() if wanted is None else wanted)
    offsets, data = _contents(present)
    if not np.diff(offsets).all():
        raise pa.ArrowInvalid("a cell has no type")
    marks = data[offsets[:-1]]
    if marks.min() < min(Kind) or marks.max() > max(Kind):
        raise pa.ArrowInvalid("a cell's type is newer than this version")
    if wanted is not None and (marks != kind_of(wanted)).any():
        raise pa.ArrowInvalid("a cell has another type")
    if (marks == marks[0]).all():
        values = _decode_kind(Kind(marks[0]), present, wanted)
    else:
        values = pa.nulls(len(present), pa.string())
        for mark in np.unique(marks):
            part = _decode_kind(Kind(mark), present.filter(marks == mark), None)
            values = pc.replace_with_mask(values, marks == mark, as_json(part, "base64"))
        values = JSON_TEXT.wrap_array(values)
    if cells.null_count:
        is_valid = valid(cells)
        values = values.take(pa.array(np.cumsum(is_valid) - 1, mask=~is_valid))
    return values if wanted is None else values.cast(wanted)


def are_joinable(cells: pa.Array) -> Flags:
    """Which plaintexts are null, or may be deterministic or bound to."""
    marks = pa.array([*(bytes([kind]) for kind in JOINABLE), None], BYTES)
    return flags(pc.is_in(pc.binary_slice(cells, 0, 1), marks))


def prefixed(prefix: bytes, array: pa.Array) -> pa.Array:
    return pc.binary_replace_slice(array.cast(BYTES), 0, 0, prefix)


def _encode_json(array: pa.Array) -> pa.Array:
    """What would not come back as it was written, such as 1.50, stays JSON. Spaces hide a number's length."""
    text = null_unless(array.storage, flags(pc.not_equal(array.storage, "null")))
    if pc.all(pc.ascii_is_decimal(text)).as_py() and lengths(text).max() <= 18:  # as ids are
        return encode(text.cast(pa.int64()))
    is_string = flags(pc.starts_with(text, '"'))
    cells = encode(null_unless(as_utf8(array), is_string))
    if cells.null_count == text.null_count:
        return cells
    is_integer = flags(pc.match_substring_regex(text, r"^(?:0|-?[1-9][0-9]{0,19})$"))
    numbers = null_unless(text, is_integer).cast(pa.decimal128(20, 0))
    signed, unsigned = (
        null_unless(numbers, flags(pc.and_(pc.greater_equal(numbers, least), pc.less_equal(numbers, most))))
        for least, most in pa.array([[-(2**63), -1], [0, 2**64 - 1]], pa.list_(numbers.type))
    )
    is_boolean = flags(pc.is_in(text, pa.array(["true", "false"])))
    spaces = pc.binary_repeat(" ", pc.bit_wise_and(pc.negate(pc.binary_length(text)), _JSON_STEP - 1))
    return pc.coalesce(
        cells,
        encode(signed.cast(pa.int64())),
        encode(unsigned.cast(pa.uint64())),
        encode(null_unless(pc.equal(text, "true"), is_boolean)),
        prefixed(bytes([Kind.JSON]), pc.binary_join_element_wise(text, spaces, "")),
    )


def _fields(kind: Kind, array: pa.Array) -> list[Any]:
    """The values, as the fields of the kind's layout."""
    arrow_type = array.type
    if kind == Kind.BOOLEAN:
        return [flags(array)]
    if kind == Kind.INTERVAL:
        return [_items(array, "V16")]
    if kind == Kind.DECIMAL:
        return [arrow_type.scale, _items(array.cast(pa.decimal256(76, arrow_type.scale)), "V32")]
    if kind == Kind.FLOAT:
        with np.errstate(invalid="ignore"):  # of a signalling NaN
            return [_items(array, f"<f{arrow_type.byte_width}").astype("<f8")]
    numbers = _items(
        array, f"<{'u' if types.is_unsigned_integer(arrow_type) else 'i'}{arrow_type.byte_width}"
    )
    if kind == Kind.INTEGER:
        return [numbers, -(numbers < 0).astype("i1")]
    if kind == Kind.DATE:
        days, rest = np.divmod(numbers, _DAY if types.is_date64(arrow_type) else 1)
        if rest[valid(array)].any():
            raise pa.ArrowInvalid("a date has a time of day. Cast it to a timestamp")
        return [days]
    unit = _NANOSECONDS[arrow_type.unit]
    seconds, rest = np.divmod(numbers.astype("<i8"), 10**9 // unit)
    return [seconds, rest * unit]


def _decode_kind(kind: Kind, cells: pa.Array, wanted: pa.DataType | None) -> pa.Array:
    """From cells that are all of that kind. The result is of the wanted type, or can be cast to it."""
    offsets, data = _contents(cells)
    if kind not in _LAYOUTS:
        values = pc.binary_replace_slice(cells, 0, 1, b"")
        values = values.cast(pa.binary()) if offsets[-1] < 2**31 else values
        if kind == Kind.BINARY:
            return values
        text = pa.large_string() if values.type == BYTES else pa.string()
        values = values.view(text) if _is_ascii(cells) else values.cast(text)
        return values if kind == Kind.TEXT else JSON_TEXT.wrap_array(pc.ascii_rtrim(values, " "))
    layout = np.dtype([("kind", "u1"), *_LAYOUTS[kind].descr])
    if (np.diff(offsets) != layout.itemsize).any():
        raise pa.ArrowInvalid("a cell has the wrong size for its type")
    records = data[offsets[0] : offsets[-1]].view(layout)
    if kind == Kind.INTEGER:
        return _integers(records["low"], records["high"] < 0)
    if kind == Kind.DATE:
        if wanted == pa.date64() or abs(records["days"]).max() >= 2**31:
            return pa.array(records["days"] * _DAY).view(pa.date64())
        return pa.array(records["days"]).cast(pa.int32()).view(pa.date32())
    if kind == Kind.DECIMAL:
        return _decimals(records, wanted)
    if kind == Kind.INTERVAL:
        return _from_items(pa.month_day_nano_interval(), records["value"])
    if kind == Kind.BOOLEAN:
        return pa.array(records["value"])
    if kind == Kind.FLOAT:
        numbers = records["value"].astype(layout["value"] if wanted is None else f"<f{wanted.byte_width}")
        if not np.array_equal(numbers, records["value"], equal_nan=True):
            raise pa.ArrowInvalid("a number would be rounded")
        return pa.array(numbers)
    return _times(kind, records["seconds"], records["nanoseconds"], wanted)


def _integers(low: Any, is_negative: Any) -> pa.Array:
    if ((low < 0) == is_negative).all():
        return pa.array(low)
    unsigned = pa.array(low.astype("<u8"))
    if not is_negative.any():
        return unsigned
    return pc.if_else(is_negative, *(half.cast(pa.decimal128(20, 0)) for half in (pa.array(low), unsigned)))


def _decimals(records: Any, wanted: pa.DataType | None) -> pa.Array:
    scale = int(records["scale"][0])
    if (records["scale"] != scale).any():
        raise pa.ArrowInvalid("the decimals differ in scale")
    values = _from_items(pa.decimal256(76, scale), records["digits"])
    try:
        return values.cast(pa.decimal128(38, scale) if wanted is None else values.type)
    except pa.ArrowInvalid:
        return values


def _times(kind: Kind, seconds: Any, nanoseconds: Any, wanted: pa.DataType | None) -> pa.Array:
    if wanted is None:
        name = "ns" if (nanoseconds % 1000).any() else "us"
        wanted = {
            Kind.TIME: pa.time64(name),
            Kind.DURATION: pa.duration(name),
            Kind.TIMESTAMP: pa.timestamp(name),
            Kind.INSTANT: pa.timestamp(name, "UTC"),
        }[kind]
    unit = _NANOSECONDS[wanted.unit]
    counts = seconds * (10**9 // unit) + nanoseconds // unit
    if (nanoseconds % unit).any() or (counts // (10**9 // unit) != seconds).any():
        raise pa.ArrowInvalid(f"a time cannot be counted in {wanted.unit}")
    return pa.array(counts).cast(pa.int32() if wanted.bit_width == 32 else pa.int64()).view(wanted)


def _items(array: pa.Array, item: str) -> Any:
    """Those of an array of a fixed width, without a copy. A null's means nothing."""
    return np.frombuffer(array.buffers()[1] or b"", item, len(array), array.offset * array.type.byte_width)


def _from_items(arrow_type: pa.DataType, items: Any, like: pa.Array | None = None) -> pa.Array:
    """It has the nulls of `like`."""
    bitmap, data = None, pa.py_buffer(np.ascontiguousarray(items).view(np.uint8))
    if like is not None and like.null_count:
        bitmap = pa.py_buffer(np.packbits(valid(like), bitorder="little"))
    return pa.Array.from_buffers(arrow_type, len(items), [bitmap, data])


def _contents(cells: pa.Array) -> tuple[Any, Bytes]:
    _, offsets, data = cells.buffers()
    return np.frombuffer(offsets, "<i8", len(cells) + 1, 8 * cells.offset), np.frombuffer(
        data or b"", np.uint8
    )


def _is_ascii(cells: pa.Array) -> bool:
    """Arrow checks text a cell at a time, which takes ten times as long."""
    offsets, data = _contents(cells)
    return bool(data[offsets[0] : offsets[-1]].max(initial=0) < 128)
