"""The columns of a table in a file, a part at a time."""

import threading
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from .._errors import InvalidArgument
from .._tables.arrays import lengths, null_unless, valid
from .._tables.cells import as_json, is_bytes, is_json, json_column
from .._tables.rows import LONGEST_LINE, MIB, Layout, Rows, fold
from .._tables.table import Table
from .plans import UNTYPED, Plan, Step
from .request import Request, require_columns


@dataclass(frozen=True)
class ExactLayout(Layout):
    """Names stay as they are written, and only an exact one counts."""

    def name_for(self, written: str) -> str:
        return written

    def require_in(self, rows: Rows) -> None:
        is_sample = any(map(is_json, rows.columns.values()))  # later lines may have other keys
        require_columns(self.required, list(rows.columns), "the start of " * is_sample + rows.table_name)

    def refuse(self, place: str, lacking: list[str]) -> InvalidArgument:
        return InvalidArgument(
            f"{place} has no column {' or '.join(map(repr, lacking))}. Give names exactly."
        )


class Conversion:
    """Changes each part of a table, for `Table.write`. The first part settles the plan."""

    def __init__(self, request: Request, table: Table, output_format: str, *, encrypts: bool) -> None:
        self._request, self._table, self._format, self._encrypts = request, table, output_format, encrypts
        self._plan: Plan | None = None
        self._types: dict[str, pa.DataType] = {}  # of the first part's results
        self._lock = threading.Lock()
        self.rows = 0

    @property
    def names(self) -> list[str]:
        return list(self._plan.steps) if self._plan else []

    def __call__(self, rows: Rows) -> Rows:
        plan = self._plan = self._plan or self._make_plan(rows)
        if self._table.format == "jsonl":
            _refuse_other_spellings(rows, plan)
        columns = dict(rows.columns)
        for name, step in plan.steps.items():
            bound = None if step.cipher.bind is None else self._input(rows, step.cipher.bind)
            result = step.run(self._input(rows, name), bound, rows.place)
            columns[name] = self._for_output(rows, name, step, result)
        if self._encrypts and sum(map(_most_bytes, columns.values())) > LONGEST_LINE // 2:
            _refuse_long_rows(rows, columns, self._format)
        with self._lock:
            self.rows += len(rows)
        return rows.with_columns(columns)

    def amend(self, schema: pa.Schema) -> pa.Schema:
        """That of Parquet output, once there has been a part."""
        return self._plan.schema_for(schema) if self._plan else schema

    def _make_plan(self, rows: Rows) -> Plan:
        reader = self._table.reader
        stored, metadata = (reader.fields, reader.metadata) if reader.format == "parquet" else ({}, None)
        fields = [stored.get(name, pa.field(name, column.type)) for name, column in rows.columns.items()]
        first = pa.Table.from_arrays(list(rows.columns.values()), schema=pa.schema(fields, metadata))
        plan = Plan(self._request, first, encrypts=self._encrypts, name=rows.table_name)
        bind = self._request.bind
        if self._encrypts and self._format != "parquet" and bind is not None and is_bytes(rows.columns[bind]):
            raise InvalidArgument(
                f"column {bind!r} is binary, and as text would no longer be what the cells are bound to. "
                "Write Parquet."
            )
        return plan

    def _input(self, rows: Rows, name: str) -> pa.Array:
        """An empty CSV cell is a null."""
        column = rows.column(name)
        is_csv_plaintext = self._encrypts and self._table.format == "csv"
        return null_unless(column, lengths(column) > 0) if is_csv_plaintext else column

    def _for_output(self, rows: Rows, name: str, step: Step, result: pa.Array) -> pa.Array:
        if self._format == self._table.format == "jsonl":  # a line that lacks the key goes on lacking it
            return json_column(as_json(result, "base64"), rows.column(name))
        if self._format != "parquet" or step.field.type != UNTYPED:
            return result
        first = self._types.setdefault(name, result.type)
        if first == UNTYPED:
            return json_column(as_json(result, "base64"), result)
        if result.null_count == len(result):
            return pa.nulls(len(result), first)
        if result.type != first and not (is_json(result) and pa.types.is_integer(first)):
            raise InvalidArgument(
                f"from {rows.place(0)} on, column {name!r} is not {first}, as it was before. "
                "Write JSON Lines or CSV."
            )
        return result


def _most_bytes(column: pa.Array) -> int:
    """That one of its cells may hold."""
    if isinstance(column := getattr(column, "storage", column), pa.BinaryArray | pa.StringArray):
        return int(lengths(column).max(initial=0))
    return 0 if pa.types.is_primitive(column.type) else int(column.nbytes)


def _refuse_long_rows(rows: Rows, columns: dict[str, pa.Array], output_format: str) -> None:
    """Cells grow, and a row that then passed the limit could not be read again. JSON bounds its size."""
    sizes = np.zeros(len(rows), np.int64)
    for name, column in columns.items():
        is_raw = output_format == "parquet" and column.type == pa.binary()
        sizes += lengths(column if is_raw else as_json(column, "base64")) + len(name.encode()) + len(',"":{}')
    if len(too_long := np.flatnonzero(sizes > LONGEST_LINE)):
        raise InvalidArgument(
            f"{rows.place(int(too_long[0]))} would hold more than {LONGEST_LINE // MIB} MiB once encrypted, "
            "which is the limit. Use warpcipher.columns in Python."
        )


def _refuse_other_spellings(rows: Rows, plan: Plan) -> None:
    """Each line of JSON spells its own keys, and one that spelt a name otherwise would stay in the clear."""
    wanted = {fold(name): name for name in plan.steps}
    for key, column in rows.columns.items():
        if key not in plan.steps and fold(key) in wanted:
            raise InvalidArgument(
                f"{rows.place(int(np.argmax(valid(column))))} has the key {key!r}, which looks like "
                f"{wanted[fold(key)]!r}. Spell them alike, or name both."
            )
