"""warpcipher verify."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from .._errors import AuthenticationError
from .._folders.lookup import Lookup
from ._files import (
    add_alone_option,
    add_input_options,
    locate_files,
    open_input,
    read_options,
    refuse_folder_options,
)
from ._terminal import ProgressBar, say


def configure(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_alone_option(parser)


def run(arguments: Namespace) -> None:
    locate_files(arguments)
    if arguments.recursive:
        from ._folders import folder_run

        def sizes() -> list[int]:
            with folder_run(arguments) as folder:
                return [entry.size for entry in folder.verify()]

        report(arguments, str(arguments.input), sizes)
        return
    refuse_folder_options(arguments, "scheduler")
    with open_input(arguments, sealed=True) as source:

        def size() -> int:
            with ProgressBar(source.name, arguments.quiet) as progress:
                lookup = Lookup(read_options(arguments), alone=arguments.alone)
                return lookup.unsealer(source).feed(None, progress)

        report(arguments, source.name, size)


def report(arguments: Namespace, name: str, check: Callable[[], int | list[int]]) -> None:
    """`check` gives a file's size, or the size of each file in a folder."""
    try:
        sizes = check()
    except AuthenticationError as error:
        if arguments.json:
            print(json.dumps({"file": name, "authentic": False, "error": str(error)}))
        raise
    found = {"size": sizes} if isinstance(sizes, int) else {"size": sum(sizes), "files": len(sizes)}
    if arguments.json:
        print(json.dumps({"file": name, "authentic": True, **found}))
    elif not arguments.quiet:
        files = "" if isinstance(sizes, int) else f" in {len(sizes):,} file{'s' * (len(sizes) != 1)}"
        say(f"{name} is authentic, and holds {found['size']:,} bytes{files}.")
