"""What the commands on tables share: reading a table of keys, and taking a table to the output."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any, Protocol

from ..._core import usable_threads
from ..._errors import AuthenticationError, InvalidArgument
from ..._keys.key_file import key_file_status
from ..._options import parse_threads
from ..._sealed.files import UNSEALED_MODE
from ..._storage.output import Output
from ..._tables.fields import Fields
from ..._tables.outcomes import Outcomes, Traces
from ..._tables.rows import Layout, Notation, Rows
from ..._tables.table import Table
from ..._tables.table_input import TableInput
from .._files import open_output
from .._terminal import ProgressBar, TextOnly, say
from .address_space import require_room, threads_with_room
from .roles import for_keys, for_table, parse_columns

_FORMAT_OF_ENDING = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_MISLEADING_ENDINGS = (".xlsx", ".xls", ".ods", ".tsv", ".gz", ".zip")


class Conversion(Protocol):
    layout: Layout
    traces: Traces

    def __call__(self, fields: Fields) -> dict[str, Any]:
        """Fails some rows, and gives the columns of results."""


def run_conversion(arguments: Namespace, key_layout: Layout, prepare: Callable[[Table], Conversion]) -> None:
    check_options(arguments)
    if arguments.keys == arguments.input == "-":
        raise InvalidArgument("the keys and the table cannot both come from standard input. Name a file.")
    if arguments.keys != "-":
        key_file_status(arguments.keys)  # which refuses a key in the place of a name
    notation = Notation(arguments.charset, arguments.encoding, arguments.exact_csv)
    chosen = parse_columns(arguments.column)
    with open_table(arguments.keys) as keys:
        conversion = prepare(key_table := Table(keys, for_keys(key_layout, chosen), notation))
    layout = for_table(conversion.layout, chosen, conversion.traces.added, key_layout, key_table.names or [])
    outcomes = Outcomes(layout, conversion.traces)

    def skip(place: str, fault: str) -> None:
        outcomes.count("unreadable", place)
        if not arguments.quiet:
            say(f"{place} {fault}")

    def change(rows: Rows) -> Rows:
        return outcomes.add(Fields(rows, arguments.encoding, output_format), conversion)

    with (
        open_table(arguments.input) as source,
        open_output(arguments, source, UNSEALED_MODE, ("the key table", keys.status)) as output,
    ):
        require_room()
        table = Table(source, layout, notation, skip if arguments.keep_going else None)
        output_format = format_for(arguments, table)
        report_file = sys.stderr if os.path.sameopenfile(output.descriptor, 1) else sys.stdout
        write_with_progress(arguments, source, table, output, output_format, change)

    report, summary = outcomes.report(table)
    if arguments.json:
        print(json.dumps(report), file=report_file)
    if report["failed"]:
        raise AuthenticationError(summary)
    if not arguments.quiet and not arguments.json:
        say(summary)


def check_options(arguments: Namespace) -> None:
    try:
        "".encode(arguments.charset)
    except LookupError:
        raise InvalidArgument(f"there is no character set {arguments.charset!r}. Try cp1252.") from None
    ending = _ending(arguments)
    if ending in _MISLEADING_ENDINGS and arguments.format is None:
        raise InvalidArgument(f"a {ending} file cannot be written. End its name in .csv, .jsonl or .parquet.")


def format_for(arguments: Namespace, table: Table) -> str:
    return str(arguments.format or _FORMAT_OF_ENDING.get(_ending(arguments), table.format))


def _ending(arguments: Namespace) -> str:
    return str(os.path.splitext(arguments.output)[1].lower())


def write_with_progress(
    arguments: Namespace,
    source: TableInput,
    table: Table,
    output: Output,
    output_format: str,
    change: Callable[[Rows], Rows],
    **options: Any,
) -> None:
    """As `Table.write`."""
    to_terminal = os.isatty(output.descriptor)
    if to_terminal and output_format == "parquet":
        raise InvalidArgument("Parquet is not written to a terminal. Use -o, or --format csv.")

    def change_with_room(rows: Rows) -> Rows:
        require_room()
        return change(rows)

    with ProgressBar(source.name, arguments.quiet or to_terminal) as progress:
        sink = TextOnly(output) if to_terminal else output
        threads = threads_with_room(parse_threads(arguments.threads) or usable_threads())
        table.write(
            sink,
            output_format,
            change_with_room,
            threads,
            lambda: progress(source.consumed, source.size),
            **options,
        )


def open_table(name: str) -> TableInput:
    if name == "-" and os.isatty(0):
        raise InvalidArgument("standard input is a terminal. Name a table, or pipe one in.")
    return TableInput.from_argument(name)
