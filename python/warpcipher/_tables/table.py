"""A table of any format, which is told by its content, read and written a part at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from .._storage.output import Output
from .arrays import unpack, valid
from .cells import json_objects
from .csv_format import csv_lines
from .parallel import in_order, in_parallel, keep_turn
from .paths import with_roles
from .rows import PART_SIZE, Layout, Notation, Rows, Unnamed
from .table_input import TableInput
from .text_reader import Skip, TextReader


class Table:
    """A line that cannot be read is an error, unless `skip` is given."""

    def __init__(self, source: TableInput, layout: Layout, notation: Notation, skip: Skip = None) -> None:
        self._source, self._layout, self._notation, self._skip = source, layout, notation, skip
        self.guarded = 0  # cells of CSV output that gained an apostrophe
        self.names: list[str] | None = None  # of the first part's columns, once that is read
        if source.peek(4) == b"PAR1":
            from .parquet import ParquetReader

            self.reader: Any = ParquetReader(source, layout)
        else:
            self.reader = TextReader(source, layout, notation, skip)
        self.format: str = self.reader.format
        self.title = list(self.reader.title)  # the numbers of the lines above the header

    def each(self, work: Callable[[Rows], object], threads: int = 1) -> None:
        """Gives `work` the rows, once, in parts. There is always a part, which may be empty.

        The first part is done before any other starts. Later ones are done on several threads at once, so
        `work` keeps what they share under `in_order`.
        """

        def take(block: Any) -> None:
            for rows in self.reader.parts(block):
                if self.names is None:
                    self.names = list(rows.columns)
                    if self._skip is None or self.format != "jsonl" or self._layout.needed:
                        self._layout.require_in(rows)
                work(rows)

        source, blocks = self._source, self.reader.blocks(threads)
        while self.names is None and (block := next(blocks, None)) is not None:
            take(block)
        in_parallel(take, blocks, 1 if source.consumed == source.size else threads, source.cancel)
        if self.names is None:
            empty = dict.fromkeys(self.reader.names, pa.array([], pa.string()))
            work(with_roles(Rows(empty, np.arange(0), source.name), self._layout))

    def write(
        self,
        output: Output,
        output_format: str,
        change: Callable[[Rows], Rows] = lambda rows: rows,
        threads: int = 1,
        progress: Callable[[], object] = lambda: None,
        amend: Callable[[pa.Schema], pa.Schema] = lambda schema: schema,
    ) -> None:
        """Takes each part through `change` to the output. `amend` has the last word on Parquet's schema."""
        names: list[str] = []  # CSV and Parquet have the first part's columns

        def write(data: Any, guarded: int = 0) -> None:
            with in_order(self):
                output.write(data)
                self.guarded += guarded
                progress()

        def write_csv(rows: Rows) -> None:
            if not names:
                header = [pa.array(["" if isinstance(name, Unnamed) else name]) for name in rows.columns]
                write(*csv_lines(header, self._notation))
            write(*csv_lines(list(_with_columns(rows, names).columns.values()), self._notation))

        def write_json(rows: Rows) -> None:
            """JSON repeats the names on every line, and they can be far longer than the cells."""
            room = 4 * (PART_SIZE + sum(column.get_total_buffer_size() for column in rows.columns.values()))
            if (step := 1 + room // (1 + sum(len(name) + len(',"":') for name in rows.columns))) < len(rows):
                keep_turn()
            for start in range(0, len(rows), step):
                members = {name: column[start : start + step] for name, column in rows.columns.items()}
                lines = json_objects(members, min(step, len(rows) - start), self._notation.encoding, "\n")
                write(unpack(lines)[1])

        if output_format == "parquet":
            from .parquet import ParquetWriter

            parquet = ParquetWriter(self.reader if self.format == "parquet" else None, amend, write)
            self.each(lambda rows: parquet.add(_with_columns(change(rows), names), rows), threads)
            parquet.finish()
        else:
            write_text = write_csv if output_format == "csv" else write_json
            self.each(lambda rows: write_text(change(rows)), threads)


def _with_columns(rows: Rows, names: list[str]) -> Rows:
    names.extend(() if names else rows.columns)
    for name in (name for name in rows.columns if name not in names):
        fault = f"has the key {name[:40]!r}, which the first lines lack, so the output has no column for it."
        rows.refuse_any(valid(rows.columns[name]), f"{fault} Write JSON Lines.")
    return rows.with_columns({name: rows.column(name) for name in names})
