"""Parquet, a few MiB at a time, however large its row groups are."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from pyarrow import types

from .._errors import InvalidArgument
from .arrays import Integers, lengths
from .cells import is_json
from .rows import LONGEST_LINE, MIB, PART_SIZE, Layout, Rows, Unreadable
from .source import Source

_MOST_ROWS = 1 << 16
_FIRST_ROWS = 16


def read_parquet(source: Source, layout: Layout) -> Iterator[Rows]:
    if source.size is None:
        raise InvalidArgument(f"{source.name} is Parquet, which cannot be read from a pipe. Name its file.")
    try:
        file = pyarrow.parquet.ParquetFile(
            source.as_file(), buffer_size=MIB, pre_buffer=False, page_checksum_verification=True
        )
        names = layout.names_for(file.schema_arrow.names)
        if lacking := layout.lacking(names):
            raise layout.refuse(source.name, lacking)
        done = 0
        for batch in _batches(file):
            batch.validate(full=True)  # Arrow's reader does not check that text is UTF-8
            columns = [column.storage if is_json(column) else column for column in batch.columns]
            numbers = np.arange(done + 1, done + 1 + len(batch))
            done += len(batch)
            source.consumed = source.size * done // max(1, file.metadata.num_rows)
            yield from _parts(Rows(dict(zip(names, columns, strict=True)), numbers, source.name, "row"))
        if done != file.metadata.num_rows:  # Arrow stops at a column's early end, and says nothing
            raise pa.ArrowInvalid(f"it has {done:,} rows, and should have {file.metadata.num_rows:,}")
    except Unreadable as cause:
        raise InvalidArgument(f"{source.name} {cause}") from None
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        cause_given = str(error).partition("\n")[0].rstrip(".")
        raise InvalidArgument(f"{source.name} is damaged or incomplete Parquet: {cause_given}.") from None


def _batches(file: pyarrow.parquet.ParquetFile) -> Iterator[pa.RecordBatch]:
    """At least one. A file's stated sizes are those after dictionary encoding, so rows are measured too."""
    if file.metadata.num_rows == 0:
        yield pa.RecordBatch.from_pylist([], file.schema_arrow)
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        if group.total_byte_size > 2 * LONGEST_LINE * max(1, group.num_rows):  # before it is decompressed
            raise Unreadable(f"has a row of more than {LONGEST_LINE // MIB} MiB, which is the limit.")
        for sample in file.iter_batches(_FIRST_ROWS, [number], use_threads=False):
            row_size = max(1, group.total_byte_size // max(1, group.num_rows), sample.nbytes // len(sample))
            count = max(1, min(PART_SIZE // row_size, _MOST_ROWS))
            yield from file.iter_batches(count, [number], use_threads=False)
            break


def _parts(rows: Rows) -> Iterator[Rows]:
    """A batch is far larger than was meant if its rows are larger than its group's first."""
    sizes = np.sum([_sizes(column) for column in rows.columns.values()], axis=0, dtype=np.int64)
    if len(too_long := np.flatnonzero(sizes > LONGEST_LINE)):
        raise InvalidArgument(
            f"{rows.place(int(too_long[0]))} holds more than {LONGEST_LINE // MIB} MiB, which is the limit."
        )
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // (2 * PART_SIZE))) + 1
    for start, end in pairwise([0, *cuts, len(rows)]):
        yield rows[start:end]


def _sizes(column: pa.Array) -> Integers:
    """Of each cell of text or bytes. Other cells count for nothing."""
    if types.is_dictionary(column.type):
        sizes: Integers = pa.array(_sizes(column.dictionary)).take(column.indices).fill_null(0).to_numpy()
        return sizes
    if column.type in (pa.binary_view(), pa.string_view()):
        column = column.cast(pa.large_binary())
    try:
        return np.maximum(lengths(column), 0)
    except pa.ArrowNotImplementedError:
        return np.zeros(len(column), np.int64)
