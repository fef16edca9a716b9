"""The work of `warpcipher columns`, which needs the optional packages."""

import json
import os
import sys
from argparse import Namespace
from dataclasses import dataclass, field

from ..._columns.data_sets import convert_data_set, refuse_partitions
from ..._columns.request import Request
from ..._columns.streaming import Conversion, ExactLayout
from ..._errors import InvalidArgument
from ..._keys.key import Key
from ..._sealed.files import UNSEALED_MODE
from ..._storage.output import Output
from ..._tables.rows import Notation
from ..._tables.table import Table
from ..._tables.table_input import TableInput
from .._files import open_output
from .._secrets import read_secret
from .._terminal import say
from .run import check_options, format_for, open_table, write_with_progress


@dataclass
class _Report:
    rows: int = 0
    files: int = 0
    columns: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # lines of a title, or files
    guarded: int = 0


def convert(arguments: Namespace) -> None:
    check_options(arguments)
    if not isinstance(key := read_secret(arguments, False), Key):
        raise InvalidArgument(
            "columns take one secret key, and no other kind. Make one with `warpcipher keygen`."
        )
    context, report = os.fsencode(arguments.context), _Report()
    request = Request(
        key, arguments.names, arguments.deterministic, context, arguments.bind, arguments.device, 1
    )
    notation = Notation(arguments.charset, "base64", arguments.exact_csv)

    def convert_table(source: TableInput, output: Output, *, is_part: bool = False) -> None:
        layout = ExactLayout(tuple(request.named), keeps_empty_rows=arguments.bind is None)
        table = Table(source, layout, notation)
        if is_part and table.format != "parquet":
            raise InvalidArgument(
                f"{source.name} is not Parquet, as each file of a data set must be. Move it away."
            )
        output_format = "parquet" if is_part else format_for(arguments, table)
        conversion = Conversion(request, table, output_format, encrypts=arguments.operation == "encrypt")
        write_with_progress(
            arguments, source, table, output, output_format, conversion, amend=conversion.amend
        )
        report.guarded += table.guarded
        report.rows, report.files = report.rows + conversion.rows, report.files + 1
        report.columns = list(dict.fromkeys(report.columns + conversion.names))
        report.left_out += [f"line {number}" for number in table.title]

    def convert_part(path: str, target: str) -> None:
        with (
            TableInput.from_path(path, regular=True) as source,
            Output.to_path(target, mode=UNSEALED_MODE, sync=False) as output,
        ):
            convert_table(source, output, is_part=True)

    to_standard_output = False
    if os.path.isdir(arguments.input) and arguments.input != "-":
        if arguments.output == "-" or arguments.format not in (None, "parquet"):
            raise InvalidArgument("a data set is written as Parquet, to a new folder. Name that with -o.")
        report.left_out = convert_data_set(
            arguments.input, arguments.output, request.named, convert_part, sync=not arguments.no_sync
        )
    else:
        if arguments.input != "-":
            refuse_partitions(os.path.dirname(arguments.input), request.named)
        with open_table(arguments.input) as source, open_output(arguments, source, UNSEALED_MODE) as output:
            to_standard_output = os.path.sameopenfile(output.descriptor, 1)
            convert_table(source, output)

    if arguments.json:
        print(json.dumps(vars(report)), file=sys.stderr if to_standard_output else sys.stdout)
    elif not arguments.quiet:
        say(_summary(arguments.operation, report))


def _summary(operation: str, report: _Report) -> str:
    rows = f"{report.rows:,} row{'s' * (report.rows != 1)}"
    summary = f"{operation}ed {', '.join(map(repr, report.columns))} in {rows}."
    if report.left_out:
        summary += f" Left out: {', '.join(report.left_out[:3])}{' and more' * (len(report.left_out) > 3)}."
    if report.guarded:
        summary += f" A ' was put before {report.guarded:,} of the cells, for spreadsheets; see --exact-csv."
    return summary
