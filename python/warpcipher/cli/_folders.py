"""What -r means for seal, unseal, verify and rekey alike."""

import errno
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import InvalidArgument
from .._folders.run import FolderRun
from .._storage.places import exists, is_folder
from ._cluster import connect
from ._files import read_options, refuse_passphrase_as_input
from ._terminal import ProgressBar, say


@contextmanager
def folder_run(arguments: Namespace, *, confirm: bool = False) -> Iterator[FolderRun]:
    _require_folders(arguments)
    options, sync = read_options(arguments, confirm=confirm), not getattr(arguments, "no_sync", False)
    with (
        connect(arguments) as client,
        saying_notes(),
        ProgressBar(os.path.abspath(str(arguments.input)), arguments.quiet) as bar,
    ):
        yield FolderRun(arguments.input, options, bar, client, sync=sync)


def _require_folders(arguments: Namespace) -> None:
    if arguments.input == "-":
        raise InvalidArgument("-r needs a folder to read. Name one.")
    if getattr(arguments, "output", None) == "-":
        raise InvalidArgument("-r needs a folder to write. Name a new or an empty one with -o.")
    if getattr(arguments, "alone", False):
        raise InvalidArgument("--alone opens one file of a folder. Name that file, and leave out -r.")
    refuse_passphrase_as_input(arguments)
    if exists(arguments.input) and not is_folder(arguments.input):
        raise NotADirectoryError(
            errno.ENOTDIR, "Not a folder. For one file, leave out -r", str(arguments.input)
        )


@contextmanager
def saying_notes() -> Iterator[None]:
    """An exception's notes say what a failed run has left in its partial folder."""
    try:
        yield
    except BaseException as error:
        for note in getattr(error, "__notes__", ()):
            say(note)
        raise
