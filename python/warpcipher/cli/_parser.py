"""Reads the command line."""

from __future__ import annotations

import argparse
from functools import partial
from importlib import import_module

from .. import __version__
from .._errors import InvalidArgument
from .._options import parse_device, parse_threads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from types import ModuleType
    from typing import Any, NoReturn

COMMANDS = {
    "keygen": "make a key",
    "seal": "encrypt and authenticate a file, a pipe or a folder",
    "unseal": "check and decrypt sealed data",
    "verify": "check sealed data, and write nothing",
    "ls": "list what a sealed folder holds",
    "inspect": "show which keys open a sealed file or folder",
    "rekey": "give a sealed file or folder to other keys",
    "enc": "read and write the files of `openssl enc`, which are not authenticated",
    "pages": "encrypt or decrypt a file or a disk image, page by page",
    "pg": "encrypt a PostgreSQL cluster, or archive and restore its WAL",
    "batch": "encrypt or decrypt a table of messages, each under its own key",
    "columns": "encrypt or decrypt named columns of a table",
    "lorawan": "check and decrypt a table of LoRaWAN frames",
    "search": "find a key of which some bits are unknown",
    "info": "show the devices, their code paths and the algorithms",
    "bench": "measure speed on this machine",
    "completion": "print a script with which a shell completes these commands",
}
_MODULES = {name: f"._tables.{name}" for name in ("batch", "columns", "lorawan")}
_EXIT_STATUSES = (
    "Exit status: 0 done; 1 authentication failed, a row failed, or no key was found; "
    "2 bad usage or input; 3 file or device trouble."
)


def module_of(command: str) -> ModuleType:
    return import_module(_MODULES.get(command, f"._{command}"), __package__)


class _StoreOnce(argparse.Action):
    """Refuses a second, different value, where argparse's own action would drop the first."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if flag is not None and parser.given.setdefault(self.option_strings[-1], value) != value:
            raise argparse.ArgumentError(self, "given twice, with different values. Give it once")
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    """A command's module is imported only if that command is chosen."""

    def __init__(
        self, *, command: str | None = None, given: dict[str, object] | None = None, **options: Any
    ) -> None:
        # An abbreviation that works today could turn ambiguous when a flag is added.
        super().__init__(allow_abbrev=False, **options)
        self.command = command
        self.given = {} if given is None else given  # each option's value, shared with the subcommands
        for name in (None, "store"):
            self.register("action", name, _StoreOnce)

    def add_subparsers(self, **options: Any) -> Any:
        parser_class: Any = partial(Parser, given=self.given)
        return super().add_subparsers(parser_class=parser_class, **options)

    def add_options(self) -> None:
        if self.command is not None:
            module = module_of(self.command)
            module.configure(self)
            self.set_defaults(run=module.run)
        add_shared_options(self)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.add_options()
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        # A word that is not understood could be a secret, so only flags are repeated.
        if message.startswith("unrecognized arguments: "):
            flags = [word.partition("=")[0] for word in message.split() if word.startswith("-")]
            message = f"unrecognized arguments: {' '.join(flags)}" if flags else "too many arguments"
        elif "ignored explicit argument" in message:
            message = message.partition(":")[0] + " takes no value"
        raise InvalidArgument(f"{message}. See `{self.prog} --help`.")


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    # They work before and after the command's name, so neither parser may set a default.
    group = parser.add_argument_group("options of every command", argument_default=argparse.SUPPRESS)
    group.add_argument("--device", help="auto (the default), cpu, cuda or cuda:N")
    group.add_argument("--threads", type=int, metavar="N", help="use at most N CPU threads")
    group.add_argument("-q", "--quiet", action="store_true", help="show no progress and no notes")
    group.add_argument("-v", "--verbose", action="store_true", help="say which device was chosen, and why")
    group.add_argument("--json", action="store_true", help="print the report, if there is one, as JSON")


def make_parser(names: Iterable[str] = COMMANDS) -> Parser:
    parser = Parser(
        prog="warpcipher", description="Block ciphers at the speed of the hardware.", epilog=_EXIT_STATUSES
    )
    parser.add_argument("--version", action="version", version=f"warpcipher {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="warpcipher")
    for name in names:
        summary = COMMANDS[name]
        description = f"{summary[0].upper()}{summary[1:]}."
        commands.add_parser(name, command=name, help=summary, description=description, epilog=_EXIT_STATUSES)
    return parser


def command_in(words: Sequence[str]) -> str | None:
    return next((word for word in words if word in COMMANDS), None)


def parse(words: Sequence[str]) -> argparse.Namespace:
    arguments = argparse.Namespace(device="auto", threads=None, quiet=False, verbose=False, json=False)
    command = command_in(words)
    if command == "enc":  # argparse cannot follow openssl's syntax
        from ._enc.flags import parse_flags

        start = words.index(command) + 1
        arguments.flags, shared = parse_flags(words[start:])
        words = [*words[:start], *shared]
    end = words.index("--") if "--" in words else len(words)
    if "--from-command" in words[:end]:  # argparse would drop a later `--` from the program's words
        words, arguments.program = words[:end], words[end + 1 :]
    # Each parser takes time to make, and only the top-level help and errors name the other commands.
    make_parser([command] if command and words[0] == command else COMMANDS).parse_args(words, arguments)
    parse_device(arguments.device)
    parse_threads(arguments.threads)
    return arguments
