"""The options and files of seal, unseal and verify. Other commands open their output here too."""

import errno
import os
import stat
from argparse import ArgumentParser, Namespace

from .._errors import InvalidArgument
from .._sealed.engine import Options
from .._storage.input import Input
from .._storage.opening import locate, open_for_reading, open_for_writing
from .._storage.output import Output, Protected
from .._storage.places import is_folder
from ._cluster import add_scheduler_option
from ._secrets import add_secret_options, read_secret, secret_files


def add_input_options(parser: ArgumentParser) -> None:
    add_secret_options(parser)
    parser.add_argument(
        "--context", default="", metavar="TEXT", help="what the data is for; unsealing needs the same"
    )
    parser.add_argument(
        "input", nargs="?", default="-", metavar="IN", help="a file or a URL; by default, standard input"
    )
    parser.add_argument(
        "-r", "--recursive", action="store_true", help="work on a folder; an interrupted run resumes"
    )
    add_scheduler_option(parser)


def add_alone_option(parser: ArgumentParser) -> None:
    parser.add_argument("--alone", action="store_true", help="open a sealed folder's file without its list")


def add_output_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="-", metavar="OUT", help="a file; by default, standard output"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace OUT if it is a file")
    parser.add_argument("--no-sync", action="store_true", help="do not wait for OUT to reach the disk")


def locate_files(arguments: Namespace) -> None:
    """For the commands that take URLs. Their clients' options come from the environment."""
    for name in vars(arguments).keys() & {"input", "output"}:
        setattr(arguments, name, locate(getattr(arguments, name)))


def refuse_passphrase_as_input(arguments: Namespace) -> None:
    is_local = isinstance(arguments.input, str) and arguments.input != "-"
    if arguments.passphrase and is_local and not os.path.lexists(arguments.input):
        hint = "the input file does not exist. Note that -p takes no value: it asks for the passphrase."
        raise FileNotFoundError(errno.ENOENT, hint)  # with no name, which may be the passphrase


def refuse_folder_options(arguments: Namespace, *names: str) -> None:
    for name in names:
        if getattr(arguments, name) not in (None, False, []):
            raise InvalidArgument(f"--{name.replace('_', '-')} is for a folder, so it needs -r.")


def open_input(arguments: Namespace, *, sealed: bool) -> Input:
    if sealed and arguments.input == "-" and os.isatty(0):
        raise InvalidArgument("standard input is a terminal. Name a sealed file, or pipe one in.")
    if arguments.input != "-" and is_folder(arguments.input):
        raise IsADirectoryError(errno.EISDIR, "Is a directory. For a folder, use -r", str(arguments.input))
    refuse_passphrase_as_input(arguments)
    source = Input.from_argument("-") if arguments.input == "-" else open_for_reading(arguments.input)
    for role, status in secret_files(arguments):
        if stat.S_ISFIFO(status.st_mode) and os.path.samestat(status, source.status):
            raise InvalidArgument(
                f"{role} and the data would come from the same pipe. Give one of them as a file."
            )
    return source


def open_output(arguments: Namespace, source: Input, mode: int, *keys: Protected) -> Output:
    """It is never the input, nor `keys`, which by default are the files that the secret options name."""
    protected = [("the input", source.status), *(keys or secret_files(arguments))]
    if arguments.output == "-":
        return Output.to_descriptor(1, "standard output", protected)
    if_exists = None if arguments.force else "Use --force to replace it."
    return open_for_writing(
        arguments.output,
        mode=mode,
        if_exists=if_exists,
        sync=not arguments.no_sync,
        protected=protected,
        source=source,
    )


def read_options(arguments: Namespace, *, confirm: bool = False) -> Options:
    secret = read_secret(arguments, confirm)
    return Options(secret, os.fsencode(arguments.context), arguments.device, arguments.threads)
