"""Parquet, a few MiB at a time, however large its row groups are. Arrow's module for it is slow to load."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .._errors import InvalidArgument
from .arrays import Integers, lengths, matches
from .cells import as_json, as_text, is_bytes, is_json
from .footers import Concatenation
from .parallel import in_order
from .paths import with_roles
from .rows import LONGEST_LINE, MIB, MOST_ROWS, PART_SIZE, Layout, Rows, Unreadable
from .table_input import TableInput

_FIRST_ROWS = 16
_TOO_LONG = f"more than {LONGEST_LINE // MIB} MiB, which is the limit."
# Copies of the schema that their readers trust over the file's own, and so would hide added columns.
_SCHEMA_COPIES = (b"ARROW:schema", b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")
_UTC_TIMES = b"warpcipher.utc_times"  # in metadata, while they are encrypted; Arrow's type does not say it
_ROW_GROUP_SIZE = 16 * MIB
_MOST_PARTS = 1000
_DICTIONARY = 1 << 16  # bytes; a column of many values leaves it early, since it is slow to build
_CODECS = {"UNCOMPRESSED": "NONE", "UNKNOWN": "LZ4"}  # pyarrow has no name for Hadoop's LZ4
_UP_TO_17_DIGITS = "|".join(
    [r"0\.0*[0-9]{1,17}0*", *(rf"[0-9]{{{whole}}}(?:\.[0-9]{{1,{17 - whole}}}0*)?" for whole in range(1, 16))]
)
# The JSON values that each type holds with no loss. A column that fits none of them is text.
_FITS = {
    pa.bool_(): "^(?:null|true|false)$",
    pa.int64(): "^(?:null|-?[0-9]{1,18})$",
    pa.float64(): f"^(?:null|-?(?:{_UP_TO_17_DIGITS})(?:[eE][+-]?(?:[0-9]{{1,2}}|[012][0-9]{{2}}))?)$",
}


class ParquetReader:
    format, title = "parquet", ()

    def __init__(self, source: TableInput, layout: Layout) -> None:
        self._source, self._layout, self.name = source, layout, source.name
        if source.size is None:
            raise InvalidArgument(f"{self.name} is Parquet, which cannot be read from a pipe. Name its file.")
        with self._explaining_errors():
            self.file = _open(source)
            self.names = layout.names_for(self.file.schema_arrow.names)
        self.fields = dict(zip(self.names, self.file.schema_arrow, strict=True))
        given = self.file.metadata.metadata or {}
        self.metadata = {key: value for key, value in given.items() if key not in _SCHEMA_COPIES}
        self.has_utc_times = bool(self.metadata.pop(_UTC_TIMES, None)) or _has_utc_times(self.file.schema)

    def blocks(self, threads: int) -> Iterator[tuple[pa.RecordBatch, int]]:
        """At least one, each with the number of rows before it."""
        source, total, done = self._source, self.file.metadata.num_rows, 0
        if total == 0:
            yield pa.RecordBatch.from_pylist([], self.file.schema_arrow), 0
        with self._explaining_errors():
            for number in range(self.file.num_row_groups):
                count = self._rows_at_once(number, min(2 * threads, 4) * PART_SIZE)
                for record_batch in self.file.iter_batches(count, [number], use_threads=threads > 2):
                    source.require_unchanged()
                    before, done = done, done + len(record_batch)
                    source.consumed = (source.size or 0) * done // total
                    yield record_batch, before
            if done != total:  # Arrow stops at a column's early end, and says nothing
                raise pa.ArrowInvalid(f"it has {done:,} rows, and should have {total:,}")

    def parts(self, block: tuple[pa.RecordBatch, int]) -> list[Rows]:
        record_batch, before = block
        columns = [column.storage if is_json(column) else column for column in record_batch.columns]
        numbers = np.arange(before + 1, before + 1 + len(record_batch))
        rows = Rows(dict(zip(self.names, columns, strict=True)), numbers, self.name, "row")
        with self._explaining_errors(f"a cell in row {before + 1:,} of {self.name} or soon after it"):
            record_batch.validate(full=True)  # Arrow's reader does not check that text is UTF-8
            if record_batch.get_total_buffer_size() > LONGEST_LINE:
                rows.refuse_any(np.sum([*map(_sizes, columns)], 0) > LONGEST_LINE, f"holds {_TOO_LONG}")
            return [with_roles(rows, self._layout)]

    def _rows_at_once(self, number: int, size: int) -> int:
        """A row group's stated size is that after dictionary encoding, so its first rows are measured too."""
        group = self.file.metadata.row_group(number)
        if (row_size := group.total_byte_size // max(1, group.num_rows)) > 2 * LONGEST_LINE:
            raise Unreadable(f"has a row of {_TOO_LONG}")  # before it is decompressed
        if sample := next(self.file.iter_batches(_FIRST_ROWS, [number], use_threads=False), None):
            row_size = max(row_size, int(np.mean(sum(map(_sizes, sample.columns)))))
        return int(np.clip(size // max(1, row_size), 1, MOST_ROWS))

    @contextmanager
    def _explaining_errors(self, place: str = "") -> Iterator[None]:
        try:
            yield
        except Unreadable as cause:
            raise InvalidArgument(f"{place or self.name} {cause}") from None
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            self._source.require_unchanged()
            fault = "damaged or incomplete Parquet: " + str(error).partition("\n")[0].rstrip(".")
            if "crypt" in fault.lower():
                fault = "Parquet with encrypted columns. Decrypt them first"
            raise InvalidArgument(f"{self.name} is {fault}.") from None


class ParquetWriter:
    """The first part decides each column's type, and Parquet input all else that it can."""

    def __init__(self, like: ParquetReader | None, amend: Callable[..., pa.Schema], write: Any) -> None:
        self._like, self._amend, self._write, self._file, self._size = like, amend, write, Concatenation(), 0
        self._options: dict[str, Any] = {}
        self._group: list[pa.RecordBatch] = []

    def add(self, rows: Rows, given: Rows) -> None:
        """`given` are the rows as they were read."""
        schema = (self._options or self._settle(rows, given))["schema"]
        kinds = zip(rows.columns, schema.types, strict=True)
        batch = pa.record_batch([_converted(rows, name, kind) for name, kind in kinds], schema)
        with in_order(self):
            (group := self._group).append(batch)
            self._size += batch.get_total_buffer_size()
            if self._size < _ROW_GROUP_SIZE and len(group) < _MOST_PARTS:
                return
            self._group, self._size = [], 0
        self._write_group(group)

    def finish(self) -> None:
        if self._group:
            self._write_group(self._group)
        self._write(self._file.finish())

    def _write_group(self, group: list[pa.RecordBatch]) -> None:
        with pyarrow.parquet.ParquetWriter(file := pa.BufferOutputStream(), **self._options) as writer:
            writer.write_table(pa.Table.from_batches(group))
        with in_order(self._file):
            self._write(self._file.add(memoryview(file.getvalue()).cast("B")))

    def _settle(self, rows: Rows, given: Rows) -> dict[str, Any]:
        schema = pa.schema({name: _type_for(column) for name, column in rows.columns.items()})
        schema = self._amend(_schema_like(self._like, rows, given) if self._like else schema)
        options = self._options = _options_like(self._like, schema) if self._like else {}
        random = {field.name for field in schema if is_bytes(field)}  # by which nobody filters
        leaves = _leaves(schema, options)
        if self._like and self._like.has_utc_times and not _has_utc_times(leaves):
            schema = schema.with_metadata((schema.metadata or {}) | {_UTC_TIMES: b"true"})
        others = [leaf.path for leaf in leaves if leaf.path not in random]
        options.update(use_dictionary=others, write_statistics=others, dictionary_pagesize_limit=_DICTIONARY)
        options.update(schema=schema, write_page_index=False)
        return options


def _open(source: TableInput) -> pyarrow.parquet.ParquetFile:
    """So that no INT96 time changes. Arrow's nanoseconds silently wrap outside the years 1677 to 2262."""
    open_file = partial(pyarrow.parquet.ParquetFile, source.as_file(), buffer_size=MIB, pre_buffer=False)
    micros = open_file(page_checksum_verification=True, coerce_int96_timestamp_unit="us")
    if not (paths := [leaf.path for leaf in micros.schema if leaf.physical_type == "INT96"]):
        return micros
    nanos, wraps, has_nanos = open_file(page_checksum_verification=True), False, False
    readers = (file.iter_batches(MOST_ROWS, columns=paths, use_threads=False) for file in (nanos, micros))
    for fine, coarse in zip(*readers, strict=True):
        widened = coarse.cast(fine.schema, safe=False)  # which wraps as the reader does
        wraps |= not widened.cast(coarse.schema, safe=False).equals(coarse)
        has_nanos |= not widened.equals(fine)
    if wraps and has_nanos:
        raise Unreadable(
            "has INT96 times with nanoseconds, and also beyond the years 1677 to 2262. "
            "Arrow cannot hold both. Round them to microseconds."
        )
    return micros if wraps else nanos


def _sizes(column: pa.Array) -> Integers:
    """Of each cell of text or bytes. Any other cell counts as the average."""
    if pa.types.is_dictionary(column.type):
        return np.asarray(pa.array(_sizes(column.dictionary)).take(column.indices).fill_null(0))
    if is_bytes(column) or column.type in (pa.string(), pa.large_string(), pa.string_view()):
        return lengths(column.cast(pa.large_binary())).clip(0)
    return np.full(len(column), column.nbytes // max(1, len(column)))


def _schema_like(reader: ParquetReader, rows: Rows, given: Rows) -> pa.Schema:
    """With the input's spelling of names, and its fields' and file's metadata. A result may be null."""
    fields = {name: pa.field(name, column.type) for name, column in rows.columns.items()}
    names = {id(column): name for name, column in rows.columns.items()}  # one that passes may be renamed
    metadata, changes = dict(reader.metadata), dict[str, dict[str, Any]]()
    for name, old in reader.fields.items():
        kind = fields[now := names.get(id(given.columns[name]), name)].type
        is_nullable = old.nullable or id(given.columns[name]) not in names
        fields[now] = pa.field(old.name if now == name else now, kind, is_nullable, old.metadata)
        changes[old.name] = {"name": now, "field_name": now} if now != name else {}
        if kind != old.type:
            changes[old.name] |= {"pandas_type": "object", "numpy_type": "object", "metadata": None}
    with suppress(ValueError, KeyError, TypeError):  # pandas converts columns as its description says
        index = (described := json.loads(metadata[b"pandas"]))["index_columns"]
        for column in described["columns"]:
            column.update(changes[name := column["field_name"]])
            index[:] = [column["field_name"] if key == name else key for key in index]
        metadata[b"pandas"] = json.dumps(described) if any(changes.values()) else metadata[b"pandas"]
    return pa.schema(fields.values(), metadata)


def _options_like(reader: ParquetReader, schema: pa.Schema) -> dict[str, Any]:
    """Those that keep the input's Parquet types and codecs."""
    leaves = list(reader.file.schema)
    kinds = [_logical_type(leaf) for leaf in leaves]
    options: dict[str, Any] = {
        "use_deprecated_int96_timestamps": any(leaf.physical_type == "INT96" for leaf in leaves)
        and all(kind["Type"] != "Timestamp" for kind in kinds),
        "write_time_adjusted_to_utc": reader.has_utc_times,
    }
    rewritten = _leaves(reader.file.schema_arrow, options)
    for old, kind, new in zip(leaves, kinds, rewritten, strict=True):
        if old.physical_type != "INT96" and kind != _logical_type(new):
            raise InvalidArgument(
                f"column {old.path[:40]!r} of {reader.name} has the Parquet type {kind['Type']}, which "
                "Arrow would write as another. Cast it to a string or a number, or leave it out."
            )
    if reader.file.num_row_groups:
        chunks = map(reader.file.metadata.row_group(0).column, range(len(leaves)))
        codecs = [_CODECS.get(chunk.compression, chunk.compression) for chunk in chunks]
        options["compression"] = {leaf.path: codecs[0] for leaf in _leaves(schema, options)}
        options["compression"].update(zip((leaf.path for leaf in rewritten), codecs, strict=True))
    return options


def _leaves(schema: pa.Schema, options: dict[str, Any]) -> list[pyarrow.parquet.ColumnSchema]:
    """The Parquet columns that Arrow makes of a schema."""
    pyarrow.parquet.ParquetWriter(empty := pa.BufferOutputStream(), schema, **options).close()
    return list(pyarrow.parquet.read_metadata(empty.getvalue()).schema)


def _logical_type(leaf: pyarrow.parquet.ColumnSchema) -> dict[str, Any]:
    """Without the details that have no bearing on the values."""
    kind = json.loads(leaf.logical_type.to_json())
    if kind["Type"] == "Int" and kind["isSigned"] and kind["bitWidth"] >= 32:
        return {"Type": "None"}
    return {key: value for key, value in kind.items() if "converted_type" not in key}


def _has_utc_times(leaves: Iterable[pyarrow.parquet.ColumnSchema]) -> bool:
    return any(kind["Type"] == "Time" and kind["isAdjustedToUTC"] for kind in map(_logical_type, leaves))


def _type_for(column: pa.Array) -> pa.DataType:
    if not is_json(column):
        return column.type
    fitting = (kind for kind in _FITS if matches(as_json(column, ""), _FITS[kind]).all())
    return next(fitting, pa.string()) if as_text(column).null_count < len(column) else pa.string()


def _converted(rows: Rows, name: str, kind: pa.DataType) -> pa.Array:
    if is_json(column := rows.columns[name]) and kind in _FITS:
        fault = f"has a {name[:40]!r} that is not {kind}, as those of the first lines are."
        rows.refuse_any(~matches(as_json(column, ""), _FITS[kind]), f"{fault} Write JSON Lines or CSV.")
    return (as_text(column) if is_json(column) else column).cast(kind)
