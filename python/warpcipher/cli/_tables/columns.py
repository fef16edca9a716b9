"""warpcipher columns."""

import csv
from argparse import ArgumentParser, Namespace

from .._secrets import add_key_option
from .address_space import loading
from .options import add_file_options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("operation", choices=("encrypt", "decrypt"))
    add_key_option(parser, required=True, kinds="a key file, or env:NAME")
    for flag, columns in (
        ("--names", "the randomized columns, in which equal values get different cells"),
        ("--deterministic", "the columns in which equal values get equal cells, and so can be joined"),
    ):
        parser.add_argument(flag, action="extend", type=_names, default=[], metavar="A,B", help=columns)
    parser.add_argument(
        "--bind", metavar="ID", help="tie each randomized cell to its row's value in this column"
    )
    parser.add_argument(
        "--context", default="", metavar="TEXT", help="what the data is for; decrypt needs the same"
    )
    add_file_options(parser, "CSV, JSON Lines, Parquet, or a folder of Parquet files")


def _names(word: str) -> list[str]:
    """As in a CSV header, so a name that holds a comma is in quotes."""
    return next(csv.reader([word.replace("\n", " ")], skipinitialspace=True)) or [""]


def run(arguments: Namespace) -> None:
    with loading():
        from .column_files import convert

    convert(arguments)
