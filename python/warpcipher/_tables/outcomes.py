"""Adding results and their status to a table's rows, and counting the failures."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import all_of, any_of, null_unless
from .cells import are_filled, as_bytes, as_json, as_text, is_bytes, json_column
from .fields import Fields
from .parallel import in_order
from .paths import put
from .rows import Layout, Rows
from .statuses import MEANINGS, NAMES, NO_MIC, OK
from .table import Table


@dataclass(frozen=True)
class Traces:
    """What a command leaves in a table, by which the next run tells its `status` from a user's own."""

    added: str  # a column that every output has
    emptied: tuple[str, ...]  # a failed row has nothing in one of these
    saved: str | None = None  # a failed row keeps this cell, as `input_NAME`


class Outcomes:
    """A result replaces a column that the command reads, or that an earlier run added.

    Any other column of its name becomes `input_NAME`.
    """

    def __init__(self, layout: Layout, traces: Traces) -> None:
        self._layout, self._traces = layout, traces
        self._own: set[str] | None = None  # the user's columns of the first part that have a result's name
        self._counts = Counter[str]()
        self._firsts: dict[str, str] = {}  # the place of the first row with each status

    def add(self, fields: Fields, convert: Callable[[Fields], dict[str, pa.Array]]) -> Rows:
        """The rows with their results. Parts may come on several threads, from `Table.each`."""
        own = self._carry_over(fields)
        results, rows, codes = convert(fields), fields.rows, fields.statuses.codes
        counts = np.bincount(codes) if codes.any() else np.array([len(rows)])
        results["status"] = NAMES.take(codes) if len(counts) > 1 else pa.repeat(OK, len(rows))
        with in_order(self.count):
            for code in np.flatnonzero(counts):
                self.count(NAMES[code].as_py(), rows.place(int(np.argmax(codes == code))), int(counts[code]))
        replaced = {*self._layout.required, *self._layout.optional}
        if saved := self._traces.saved:
            results[f"input_{saved}"] = _saved(fields, [saved, *{f"input_{saved}"} - own])
            replaced.add(f"input_{saved}")

        given, columns = rows.columns | fields.rewritten, {}
        for role in results.keys() & self._layout.chosen.keys() & replaced:
            put(given, self._layout.chosen[role], results.pop(role), fields.encoding)
        for name, column in given.items():
            free = name
            while name in results.keys() - (replaced - own) and (free in given or free in results):
                free = f"input_{free}"
            columns[free] = column
        return rows.with_columns(columns | results)

    def _carry_over(self, fields: Fields) -> set[str]:
        """A row that an earlier run failed stays failed: its empty cell is not an empty message.

        Gives the columns that have the names of an earlier run's, and are the user's own.
        """
        rows, traces, statuses, foreign = fields.rows, self._traces, fields.statuses, {}
        text = as_text(rows.column("status"))
        if rows.has("status") and not text.equals(pa.repeat(OK, len(rows))):
            codes = pc.index_in(pc.utf8_trim_whitespace(text), NAMES).fill_null(-1).to_numpy()
            filled = [are_filled(rows.column(name)) for name in traces.emptied if rows.has(name)]
            statuses.merge(np.where(np.all(filled or False, axis=0), 0, codes.clip(0)))
            foreign["status"] = statuses.ok & (codes != 0) & are_filled(text)
        if traces.saved and rows.has(name := f"input_{traces.saved}"):
            foreign[name] = statuses.ok & are_filled(rows.column(name))
        own = {name for name, is_foreign in foreign.items() if any_of(is_foreign)}
        if self._own is None:
            is_new = rows.has("status") and not rows.has(traces.added) and all_of(statuses.ok)
            self._own = own | {"status"} if is_new else own
        for name in own - self._own if fields.output_format != "jsonl" else ():  # which can gain a column
            rows.refuse_any(foreign[name], f"has a `{name}` that would be overwritten. Rename the column.")
        return own | self._own

    def count(self, status: str, place: str, count: int = 1) -> None:
        self._counts[status] += count
        self._firsts.setdefault(status, place)

    def report(self, table: Table) -> tuple[dict[str, Any], str]:
        """For programs, and for people."""
        counts, firsts, rows = self._counts, self._firsts, _counted(self._counts.total(), "row")
        others = [name for name in MEANINGS if counts[name] and name != OK]
        failures = {name: {"rows": counts[name], "first": firsts[name]} for name in others if name != NO_MIC}
        failed = sum(counts[name] for name in failures)
        report = {"rows": counts.total(), OK: counts[OK], "failed": failed, "failures": failures}
        lines = [f"{failed:,} of {rows} failed." if failed else f"{rows}, and none failed."]
        lines += [f"{counts[name]:,} {name}, first at {firsts[name]}: {MEANINGS[name]}." for name in others]
        if table.title:
            lines.append(f"Skipped {_counted(len(table.title), 'line')} above the header, as a title.")
        if table.guarded:
            cells = _counted(table.guarded, "cell")
            lines.append(f"{cells} that a spreadsheet would run gained a leading '. --exact-csv adds none.")
        notes = {"guarded": table.guarded, NO_MIC: counts[NO_MIC], "title_lines": table.title}
        return report | notes, "\n  ".join(lines)


def _saved(fields: Fields, names: list[str]) -> pa.Array:
    """The failed rows' cells as they were given, or as an earlier run saved them."""
    given, ok = [fields.rows.column(name) for name in names if fields.rows.has(name)], fields.statuses.ok
    are_bytes = all(map(is_bytes, given))
    saved = pa.nulls(len(ok), pa.binary() if are_bytes else pa.string())
    for column in [] if all_of(ok) else given:
        cells = null_unless((as_bytes if are_bytes else as_text)(column, fields.encoding), ~ok)
        saved = cells if column is given[0] else pc.if_else(are_filled(cells), cells, saved)
    return json_column(as_json(saved, fields.encoding), saved) if fields.output_format == "jsonl" else saved


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
