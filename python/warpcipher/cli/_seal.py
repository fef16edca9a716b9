"""warpcipher seal."""

from argparse import ArgumentParser, Namespace

from .._errors import InvalidArgument
from .._sealed.files import SEALED_MODE
from .._sealed.sealer import Sealer
from .._storage.input import Input
from ._files import (
    add_input_options,
    add_output_options,
    locate_files,
    open_input,
    open_output,
    read_options,
    refuse_folder_options,
)
from ._secrets import add_recipient_option
from ._terminal import ProgressBar, refuse_terminal


def configure(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_recipient_option(parser)
    add_output_options(parser)
    parser.add_argument("-L", "--follow-links", action="store_true", help="with -r, seal what links lead to")
    parser.add_argument("--keep-links", action="store_true", help="with -r, keep links that lead outside too")
    for flag, summary in (("--exclude", "leave these out"), ("--readable", "leave these files in the clear")):
        parser.add_argument(flag, action="append", default=[], metavar="GLOB", help=f"with -r, {summary}")
    parser.add_argument("--allow-empty", action="store_true", help="seal a pipe even if it is empty")
    parser.add_argument(
        "--from-command",
        action="store_true",
        help="seal the output of the PROGRAM ARG... that follows --; OUT appears only if it exits 0",
    )


def run(arguments: Namespace) -> None:
    locate_files(arguments)
    if arguments.from_command and (arguments.recursive or arguments.input != "-" or not arguments.program):
        raise InvalidArgument("--from-command takes the place of IN and -r. End with: -- PROGRAM ARG...")
    if arguments.recursive:
        from ._folders import folder_run

        links = arguments.follow_links, arguments.keep_links
        with folder_run(arguments, confirm=True) as folder:
            folder.seal(arguments.output, *links, arguments.exclude, arguments.readable)
        return
    refuse_folder_options(arguments, "follow_links", "keep_links", "exclude", "readable", "scheduler")
    with _open_source(arguments) as source, open_output(arguments, source, SEALED_MODE) as output:
        source.allow_empty = arguments.allow_empty
        refuse_terminal(output)
        with ProgressBar(source.name, arguments.quiet) as progress:
            Sealer(output, read_options(arguments, confirm=True)).copy_from(source, progress)


def _open_source(arguments: Namespace) -> Input:
    if not arguments.from_command:
        return open_input(arguments, sealed=False)
    from ._program_input import ProgramInput

    return ProgramInput(arguments.program)
