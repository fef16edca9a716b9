"""warpcipher unseal."""

import os
from argparse import ArgumentParser, Namespace

from .._folders.lookup import Lookup
from .._sealed.files import UNSEALED_MODE
from ._files import (
    add_alone_option,
    add_input_options,
    add_output_options,
    locate_files,
    open_input,
    open_output,
    read_options,
    refuse_folder_options,
)
from ._terminal import ProgressBar, TextOnly


def configure(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_output_options(parser)
    add_alone_option(parser)
    parser.add_argument(
        "--only", action="extend", nargs="+", metavar="PATH", help="with -r, restore just these, within IN"
    )
    parser.add_argument(
        "--privileged", action="store_true", help="with -r, restore set-ID bits and attributes of every kind"
    )


def run(arguments: Namespace) -> None:
    if arguments.input == "-" and len(arguments.only or ()) > 1:  # --only has taken the folder's name too
        arguments.input = arguments.only.pop()
    locate_files(arguments)
    if arguments.recursive:
        from ._folders import folder_run

        with folder_run(arguments) as folder:
            folder.unseal(arguments.output, arguments.only, arguments.privileged)
        return
    refuse_folder_options(arguments, "only", "privileged", "scheduler")
    with (
        open_input(arguments, sealed=True) as source,
        open_output(arguments, source, UNSEALED_MODE) as output,
    ):
        to_terminal = os.isatty(output.descriptor)
        with ProgressBar(source.name, arguments.quiet or to_terminal) as progress:
            sealed = Lookup(read_options(arguments), alone=arguments.alone).unsealer(source)
            sealed.copy_to(TextOnly(output) if to_terminal else output, progress)
