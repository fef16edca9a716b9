"""warpcipher keygen."""

import os
from argparse import ArgumentParser, Namespace

from .. import _core
from .._keys.key_file import write_key, write_key_file
from .._options import parse_algorithm
from .._storage.output import Output
from ._terminal import say, write_error_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE", help="a new file; by default, standard output"
    )
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--bits", type=int, choices=(128, 256), help="of a sealing key; 256 by default")
    size.add_argument("-a", "--algorithm", help="make a key for this raw mode, and not for sealing")
    size.add_argument(
        "--identity",
        action="store_true",
        help="make a private key, and print its public one on standard error",
    )


def run(arguments: Namespace) -> None:
    if not arguments.identity:
        _write(arguments, os.urandom(_key_size(arguments)).hex(), arguments.quiet)
        return
    from .._keys.identity import Identity

    identity = Identity.generate()
    quiet = arguments.quiet or not os.isatty(2)  # 2> makes a recipient's file
    _write(arguments, identity._file_text(), quiet)
    write_error_line(str(identity.recipient))


def _key_size(arguments: Namespace) -> int:
    if arguments.algorithm is not None:
        return _core.Algorithm(parse_algorithm(arguments.algorithm)).key_size
    return int(arguments.bits or 256) // 8


def _write(arguments: Namespace, text: str, quiet: bool) -> None:
    if arguments.output != "-":
        write_key_file(arguments.output, text)
        if not quiet:
            say(f"wrote a key to {arguments.output}. Keep a copy: nothing can be recovered without it.")
        return
    with Output.to_descriptor(1, "standard output") as output:
        write_key(output, text)
