"""Adding results and their status to a table's rows, and counting the failures."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import InvalidArgument
from .arrays import flags, lengths
from .cells import as_text
from .fields import Fields
from .rows import Rows
from .statuses import MEANINGS, NAMES, OK


class Outcomes:
    def __init__(self, read: tuple[str, ...]) -> None:
        """A result replaces a column that the command reads. Any other of its name becomes `input_NAME`."""
        self._replaced = set(read) - {"status"}
        self._is_first = True
        self.rows = 0
        self.failures: dict[str, tuple[int, str]] = {}  # the count, and the first one's place

    def carry_over(self, fields: Fields, can_add_columns: bool) -> None:
        """A row that an earlier run failed stays failed: its empty cell is not an empty message."""
        rows = fields.rows
        if "status" not in rows.columns:
            return
        text = pc.utf8_trim_whitespace(as_text(rows.columns["status"]))
        codes = pc.index_in(text, NAMES)
        is_foreign = flags(codes.is_null()) & (lengths(text) > 0)
        if self._is_first and not is_foreign.any():
            self._replaced.add("status")
        elif can_add_columns and is_foreign.any():
            self._replaced.discard("status")
        self._is_first = False
        if "status" in self._replaced:
            if is_foreign.any():
                place = rows.place(int(np.argmax(is_foreign)))
                raise InvalidArgument(f"{place} has a `status` that would be overwritten. Rename the column.")
            fields.statuses.merge(codes.fill_null(0).to_numpy())

    def finish(self, fields: Fields, results: dict[str, pa.Array]) -> Rows:
        rows, codes = fields.rows, fields.statuses.codes
        self.rows += len(rows)
        failed = np.flatnonzero(codes)
        for code, first, count in zip(*np.unique(codes[failed], True, return_counts=True), strict=True):
            self.count(NAMES[code].as_py(), rows.place(int(failed[first])), int(count))

        results = {**results, "status": NAMES.take(codes)}
        columns = {}
        for name, column in (rows.columns | fields.decoded).items():
            free = name
            if name in results and name not in self._replaced:
                while free in rows.columns:
                    free = f"input_{free}"
            columns[free] = column
        return rows.with_columns(columns | results)

    def count(self, status: str, place: str, count: int = 1) -> None:
        before, first = self.failures.get(status, (0, place))
        self.failures[status] = before + count, first

    def report(self) -> dict[str, object]:
        failures = {name: {"rows": count, "first": first} for name, (count, first) in self.failures.items()}
        return {"rows": self.rows, OK: self.rows - self._failed, "failed": self._failed, "failures": failures}

    def summary(self) -> str:
        if not self.failures:
            return f"{self.rows:,} row{'s' * (self.rows != 1)}, and none failed."
        return f"{self._failed:,} of {self.rows:,} row{'s' * (self.rows != 1)} failed." + "".join(
            f"\n  {count:,} {name}, first at {first}: {MEANINGS[name]}."
            for name, (count, first) in self.failures.items()
        )

    def skip(self, place: str) -> None:
        self.rows += 1
        self.count("unreadable", place)

    @property
    def _failed(self) -> int:
        return sum(count for count, _ in self.failures.values())
