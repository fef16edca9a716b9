"""Each library's table, to Arrow's and back. Only the columns that are named make that trip."""

import contextlib
import json
import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from .._errors import InvalidArgument
from .._tables.cells import is_json
from .metadata import FIELD_KEY, Metadata, Record
from .plans import Plan
from .request import Request, require_columns

# pandas and polars have no metadata for a column. So a frame carries it under this name, by column.
_CARRIED = "warpcipher"
_DTYPE = b"dtype"  # in the metadata of a field from pandas
Carried = dict[str, str]


def convert(table: Any, request: Request, *, encrypts: bool) -> Any:
    """Gives the same kind of table."""

    def run(source: pa.Table) -> tuple[pa.Table, list[str]]:
        plan = Plan(request, source, encrypts=encrypts)
        result = plan.convert(source)
        for name in plan.steps:
            if is_json(result[name]):
                index, text = result.schema.get_field_index(name), result[name].cast(pa.string())
                result = result.set_column(index, name, text.cast(pa.json_()))
        return result, list(plan.steps)

    for library, adapter in (("pandas", _pandas), ("polars", _polars)):
        if library in sys.modules and isinstance(table, sys.modules[library].DataFrame):
            return adapter(sys.modules[library], table, request, run)
    result = run(_arrow_table(table))[0]
    if isinstance(table, pa.RecordBatch):
        return pa.record_batch([column.combine_chunks() for column in result.columns], schema=result.schema)
    return result


Run = Callable[[pa.Table], tuple[pa.Table, list[str]]]


def _arrow_table(table: Any) -> pa.Table:
    if isinstance(table, pa.Table):
        return table
    if hasattr(table, "__arrow_c_stream__") or hasattr(table, "__arrow_c_array__"):
        try:
            return pa.table(table)
        except pa.ArrowInvalid as error:
            if "non-struct" not in str(error):
                raise
            raise TypeError(f"a {type(table).__name__} is one column. Put it in a table.") from None
    raise TypeError(
        "the table must be pyarrow's, pandas' or polars', or have Arrow's PyCapsule interface, and "
        f"{type(table).__name__} does not. Collect a lazy one first."
    )


def _pandas(pandas: Any, frame: Any, request: Request, run: Run) -> Any:
    from .series import describe, from_arrow, to_arrow

    carried = frame.attrs.get(_CARRIED, {})
    for name in set(request.kinds or carried) & set(frame.index.names):
        raise InvalidArgument(f"{name!r} is in the index, which would stay as it is. Use reset_index().")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns, fields = [], []
    for name in _needed(request, [*frame.columns, *levels], carried):
        series = pandas.Series(frame.index.get_level_values(name)) if name in levels else frame[name]
        columns.append(to_arrow(series, name))
        fields.append(pa.field(name, columns[-1].type, metadata={_DTYPE: describe(series.dtype)}))
    attrs = {key: value for key, value in frame.attrs.items() if key != _CARRIED}
    items = _as_metadata(attrs)
    result, changed = run(_with_records(pa.table(columns, schema=pa.schema(fields, items)), carried))

    frame = frame.copy(deep=False)
    for name in changed:
        stored = result.field(name).metadata or {}
        described = "arrow" if FIELD_KEY in stored else stored.get(_DTYPE, b"").decode()
        frame[name] = from_arrow(result[name], described).set_axis(frame.index)
    left = result.schema.metadata or {}
    for key in items.keys() - left.keys():
        del attrs[json.loads(key)]
    attrs |= {json.loads(key): json.loads(value) for key, value in left.items() if key not in items}
    records = _records(result, changed, carried)
    frame.attrs = attrs | ({_CARRIED: records} if records else {})
    return frame


def _as_metadata(attrs: dict[Any, Any]) -> Metadata:
    """Those that `to_parquet` can write."""
    items = {}
    for key, value in attrs.items():
        with contextlib.suppress(TypeError, ValueError):
            if isinstance(key, str | int):
                items[json.dumps(key).encode()] = json.dumps(value).encode()
    return items


def _polars(polars: Any, frame: Any, request: Request, run: Run) -> Any:
    carried = vars(frame).get(_CARRIED, {})
    part = polars.DataFrame(
        {name: frame.get_column(name) for name in _needed(request, frame.columns, carried)}
    )
    for column in part:
        if column.dtype in (polars.Object, polars.Int128, polars.UInt128):
            raise InvalidArgument(f"column {column.name!r} is {column.dtype}, which Arrow lacks. Cast it.")
    result, changed = run(_with_records(pa.table(part), carried))
    frame = frame.with_columns(
        polars.DataFrame(result.select([name])).to_series().alias(name) for name in changed
    )
    vars(frame)[_CARRIED] = _records(result, changed, carried)
    return frame


def _needed(request: Request, present: list[Any], carried: Carried) -> list[str]:
    require_columns(request.named, present)
    records = [Record.of(_marked(pa.field(name, pa.null()), carried)) for name in carried if name in present]
    names = [*request.named, *carried, *(record.bind for record in records if record and record.bind)]
    needed = [name for name in dict.fromkeys(names) if name in present]
    require_columns(needed, present)
    return needed


def _marked(field: pa.Field, carried: Carried) -> pa.Field:
    if field.name not in carried:
        return field
    return field.with_metadata((field.metadata or {}) | {FIELD_KEY: carried[field.name]})


def _with_records(table: pa.Table, carried: Carried) -> pa.Table:
    schema = pa.schema([_marked(field, carried) for field in table.schema], table.schema.metadata)
    return pa.Table.from_arrays(table.columns, schema=schema)


def _records(result: pa.Table, changed: list[str], carried: Carried) -> Carried:
    stored = {name: (result.field(name).metadata or {}).get(FIELD_KEY) for name in changed}
    kept = {name: record for name, record in carried.items() if name not in changed}
    return kept | {name: record.decode() for name, record in stored.items() if record}
