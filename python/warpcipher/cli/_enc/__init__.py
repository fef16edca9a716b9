"""warpcipher enc."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

from ..._errors import InvalidArgument
from ..._keys.key_file import make_private
from ..._sealed.files import SEALED_MODE, UNSEALED_MODE
from ..._storage.input import Input
from ..._storage.output import Output, Protected
from .._terminal import ProgressBar, TextOnly, refuse_terminal
from .flags import ALGORITHMS, ALIASES, Flags
from .keys import KeyOptions, Keys
from .stream import Copy, Transform, output_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterable

    from .base64 import Base64Input

_DESCRIPTION = """\
Read and write the files of `openssl enc`, with its flags.

These modes do not authenticate: changed data, or a wrong key, can decrypt to
garbage with no error. Unless another program needs this format, use
`warpcipher seal`.

data:
  -ALGORITHM     such as -aes-256-cbc or -lea-128-ctr; -list shows them all
  -none          no cipher: copy the data. -a with no algorithm does so too
  -e, -d         encrypt (the default), or decrypt
  -in FILE       by default, standard input
  -out FILE      replaced only on success; by default, standard output
  -a, -base64    the encrypted side is base64
  -A             with -a, write a single line
  -nopad         no PKCS#7 padding in ECB and CBC
  --no-sync      do not wait for -out to reach the disk

a password (asked for, if neither it nor -K is given):
  -pass SOURCE   pass:PASSWORD, env:VARIABLE, file:PATH, fd:NUMBER or stdin
  -k PASSWORD    the password itself, which other users can see in `ps`
  -kfile FILE    a file's first line
  -pbkdf2        derive the key with PBKDF2, in 10,000 iterations
  -iter N        the same, in N iterations
  -md DIGEST     sha256 by default; md5 for files from before OpenSSL 1.1.0
  -salt, -nosalt use a random salt (the default), or none
  -S HEX         use this salt, and write no header
  -saltlen N     bytes of salt for PBKDF2; 8 by default

a raw key:
  -K HEX         the key, at its exact length
  -iv HEX        the IV, at its exact length
  -p, -P         print the salt, key and IV; -P then stops"""
_EXIT_STATUSES = "Exit status: 0 done; 1 bad decrypt; 2 bad usage or input; 3 file or device trouble."
_LARGEST_OVERHEAD = 40  # a header and a block of padding


def configure(parser: ArgumentParser) -> None:
    """Only the help: `parse_flags` reads the flags."""
    parser.usage = "%(prog)s -ALGORITHM [-d] [-in FILE] [-out FILE] [FLAG ...]"
    parser.description, parser.epilog = _DESCRIPTION, _EXIT_STATUSES
    parser.formatter_class = RawDescriptionHelpFormatter


def run(arguments: Namespace) -> None:
    flags: Flags = arguments.flags
    if flags.list_algorithms:
        _print_algorithms(arguments.json)
    elif flags.algorithm is None:
        _copy(flags, arguments)
    elif flags.no_cipher:
        raise InvalidArgument(f"-none and -{flags.algorithm} are both given. Use one.")
    else:
        _run_cipher(flags.algorithm, flags, arguments)


def _copy(flags: Flags, arguments: Namespace) -> None:
    key_flags = flags.password, flags.key, flags.iv, flags.salt, flags.iterations
    wants_key = flags.pbkdf2 or flags.print_key_only or any(value is not None for value in key_flags)
    if not flags.no_cipher and (wants_key or not flags.base64):
        raise InvalidArgument(
            "no algorithm is given, so nothing would be encrypted or decrypted. Add one such as "
            "-aes-256-cbc; `warpcipher enc -list` shows them all. To copy the data as it is, give -none."
        )
    with Input.from_argument(flags.input) as file, _open_output(flags, file, []) as output:
        _write(output_of(_decoded(file, flags), Copy()), file, output, flags, arguments.quiet)


def _run_cipher(algorithm: str, flags: Flags, arguments: Namespace) -> None:
    key_options = KeyOptions(algorithm, flags, arguments.quiet)
    with Input.from_argument(flags.input) as file:
        source = _decoded(file, flags)
        if flags.print_key_only:
            _print_keys(key_options.keys(source), arguments.json)
            return
        with _open_output(flags, file, key_options.protected) as output:
            if not (flags.decrypt or flags.base64):
                refuse_terminal(output, "encrypted data", "-out or -a")
            keys = key_options.keys(source)
            if flags.print_key:
                _print_keys(keys, arguments.json)
            step = Transform(source.name, algorithm, keys, flags, arguments.device, arguments.threads)
            _write(output_of(source, step), file, output, flags, arguments.quiet)


def _decoded(file: Input, flags: Flags) -> Input | Base64Input:
    if not (flags.base64 and flags.decrypt):
        return file
    from .base64 import Base64Input

    return Base64Input(file)


def _encoded(pieces: Iterable[bytes | memoryview], flags: Flags) -> Iterable[bytes | memoryview]:
    if not flags.base64 or flags.decrypt:
        return pieces
    from .base64 import encode

    return encode(pieces, flags.one_line)


def _open_output(flags: Flags, file: Input, protected: list[Protected]) -> Output:
    protected = [("the input", file.status), *protected]
    if flags.output == "-":
        return Output.to_descriptor(1, "standard output", protected)
    mode = UNSEALED_MODE if flags.decrypt else SEALED_MODE
    return Output.to_path(flags.output, mode=mode, sync=flags.sync, protected=protected, source=file)


def _write(
    pieces: Generator[bytes | memoryview, None, None], file: Input, output: Output, flags: Flags, quiet: bool
) -> None:
    if file.size is not None and not flags.base64:
        output.reserve(file.size + _LARGEST_OVERHEAD)
    if to_terminal := os.isatty(output.descriptor):
        output = TextOnly(output, "-out")
    try:
        with ProgressBar(file.name, quiet or to_terminal) as progress:
            for piece in _encoded(pieces, flags):
                output.write(piece)
                progress(file.consumed, None if file.size is None else max(file.consumed, file.size))
    finally:
        pieces.close()


def _print_keys(keys: Keys, as_json: bool) -> None:
    make_private(1, "standard output")
    values = {"salt": keys.salt, "key": keys.key, "iv": keys.iv}
    report = {name: value.hex().upper() for name, value in values.items() if value}
    _print(report if as_json else "\n".join(f"{name:<3}={digits}" for name, digits in report.items()))


def _print_algorithms(as_json: bool) -> None:
    names = sorted([*ALGORITHMS, *(alias for alias, name in ALIASES.items() if name in ALGORITHMS)])
    rows = ("".join(f"-{name:<26}" for name in names[at : at + 3]).rstrip() for at in range(0, len(names), 3))
    _print(names if as_json else "\n".join(["Supported ciphers:", *rows]))


def _print(report: str | list[str] | dict[str, str]) -> None:
    """Unbuffered, since the data may follow on the same descriptor."""
    if not isinstance(report, str):
        import json

        report = json.dumps(report)
    with Output.to_descriptor(1, "standard output") as output:
        output.write(f"{report}\n".encode())
