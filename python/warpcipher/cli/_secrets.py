"""The options that give keys, recipients and a passphrase. No secret is ever a word on the command line."""

from __future__ import annotations

import os

from .._errors import InvalidArgument, escaped
from .._keys.key_file import decode, key_file_status, read_content
from .._keys.loading import load_key_asking, names_file
from .._keys.passphrase import LONGEST_PASSPHRASE, Passphrase, ask_secret
from ._terminal import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from .._keys.interface import AnyKey, OneKey
    from .._keys.recipient import Recipient
    from .._storage.output import Protected

_ANY_KEY = "a key file, an identity file, env:NAME or a KMS URI; may be repeated"
_LARGEST_LIST = 1 << 20  # of recipients


def add_key_option(parser: ArgumentParser, *, required: bool = False, kinds: str = _ANY_KEY) -> None:
    parser.add_argument(
        "-k",
        "--key-file",
        dest="keys",
        action="append",
        default=[],
        required=required,
        metavar="KEYFILE",
        help=kinds,
    )
    parser.set_defaults(to=[], passphrase=False, passphrase_file=None)


def add_secret_options(parser: ArgumentParser) -> None:
    add_key_option(parser)
    group = parser.add_mutually_exclusive_group()
    group.add_argument("-p", "--passphrase", action="store_true", help="ask for a passphrase")
    group.add_argument(
        "--passphrase-file", metavar="FILE", help="take the passphrase from a file's first line"
    )


def add_recipient_option(parser: ArgumentParser, dest: str = "to") -> None:
    parser.add_argument(
        "--to",
        dest=dest,
        action="append",
        default=[],
        metavar="RECIPIENT",
        help="an age or SSH public key, or a file of them; may be repeated",
    )


def secret_files(arguments: Namespace) -> list[Protected]:
    if not (arguments.keys or arguments.to or arguments.passphrase or arguments.passphrase_file is not None):
        raise InvalidArgument("give a key, with -k/--key-file or another of the options that --help lists.")
    if any(
        word.startswith(("age1", "ssh-ed25519 ", "ssh-rsa ")) and not os.path.exists(word)
        for word in arguments.keys
    ):
        raise InvalidArgument("-k takes no public key. To seal to one, use --to. To open, give its identity.")
    files = [("the key", key_file_status(word)) for word in arguments.keys if names_file(word)]
    files += [("the recipients", os.stat(word)) for word in arguments.to if os.path.exists(word)]
    if arguments.passphrase_file is not None:
        files.append(("the passphrase", os.stat(arguments.passphrase_file)))
    return files


def read_secret(arguments: Namespace, confirm: bool, prompt: str = "Passphrase") -> AnyKey:
    """`confirm` is for sealing, where a passphrase that is not the one meant would go unnoticed."""
    secret_files(arguments)
    keys: list[OneKey] = [_key(word) for word in dict.fromkeys(arguments.keys)]
    keys += [recipient for word in dict.fromkeys(arguments.to) for recipient in _recipients(word)]
    if arguments.passphrase:
        keys.append(Passphrase(ask_passphrase(confirm, prompt=prompt)))
    elif arguments.passphrase_file is not None:
        text = _first_line(arguments.passphrase_file, confirm)
        if (text != text.strip() or not text.isprintable()) and not arguments.quiet:
            say(
                f"the passphrase in {arguments.passphrase_file} has a space at one end, or an invisible "
                "character. That counts as a part of it."
            )
        keys.append(Passphrase(text))
    return keys[0] if len(keys) == 1 else keys


def _key(word: str) -> OneKey:
    remedy = f"{word} is encrypted, so run this on one, or use a key that is not."
    return load_key_asking(word, lambda: ask_secret(f"Passphrase for {escaped(word)}: ", remedy))


def _recipients(word: str) -> list[Recipient]:
    """A word that is a public key is never taken for a file, which anyone could have given that name."""
    from .._keys.recipient import Recipient, is_recipient, parse_recipients

    try:
        return [Recipient(word)]
    except InvalidArgument:
        if is_recipient(word) and not os.path.exists(word):
            raise
    return parse_recipients(decode(read_content(word, "Give a file of public keys.", _LARGEST_LIST))[0], word)


def _first_line(path: str, alone: bool) -> str:
    with open(path, "rb") as file:
        line = file.readline(LONGEST_PASSPHRASE + 1)
        rest = file.read(LONGEST_PASSPHRASE + 1) if alone and not file.isatty() else b""
    if len(line) > LONGEST_PASSPHRASE:
        raise InvalidArgument(
            f"the first line of {path} is over {LONGEST_PASSPHRASE >> 10} KiB. Is it the right file?"
        )
    if line.endswith(b"\n"):
        line = line[:-1].removesuffix(b"\r")
    try:
        text = line.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:  # UTF-16 with no BOM is valid UTF-8, but not what was typed
        raise InvalidArgument(f"{path} is not UTF-8 text. Save it as UTF-8.")
    if not text:
        raise InvalidArgument(f"the first line of {path} is empty. Put the passphrase there.")
    if alone and any(character < " " or "\x7f" <= character <= "\x9f" for character in text):
        raise InvalidArgument(
            f"the passphrase in {path} has a control character, such as a tab or a lone CR. Remove it."
        )
    if rest.strip() or len(rest) > LONGEST_PASSPHRASE:
        raise InvalidArgument(
            f"{path} has more than one line, so its first may be a comment or a banner that others know. "
            "Give a file that holds the passphrase alone."
        )
    return text


def ask_passphrase(confirm: bool, remedy: str = "Use --passphrase-file.", prompt: str = "Passphrase") -> str:
    text = ask_secret(f"{prompt}: ", remedy)
    if confirm and text and ask_secret(f"{prompt} again: ") != text:
        raise InvalidArgument("the two passphrases differ. Nothing was written.")
    return text
