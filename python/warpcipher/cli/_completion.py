"""warpcipher completion."""

import re
from argparse import ArgumentParser, Namespace
from typing import Any

from ._enc.flags import add_for_completion
from ._parser import Parser, make_parser

_PATH_METAVAR = re.compile(r"FILE|PATH|DIR|FOLDER|TABLE|RECIPIENT|OLD|^(IN|OUT)$")


def configure(parser: ArgumentParser) -> None:
    parser.epilog = 'For bash, put this in ~/.bashrc: eval "$(warpcipher completion bash)"'
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(arguments: Namespace) -> None:
    import shtab

    parser = make_parser()
    _add_all_options(parser, arguments.shell, shtab.FILE)
    print(shtab.complete(parser, arguments.shell))


def _add_all_options(parser: Parser, shell: str, complete_path: object) -> None:
    parser.add_options()
    if parser.command == "enc" and shell != "fish":  # for which shtab takes -in to mean -i -n
        add_for_completion(parser)
    actions: list[Any] = parser._actions
    for action in actions:
        if _PATH_METAVAR.search(str(action.metavar)):
            action.complete = complete_path
        elif isinstance(action.choices, dict):  # subcommands
            for inner in action.choices.values():
                _add_all_options(inner, shell, complete_path)
