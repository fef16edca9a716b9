"""A key from the text that names it, as -k takes it. No message here shows any of a secret."""

from __future__ import annotations

import os

from .._errors import InvalidArgument, escaped
from .key import KEY_SIZES, Key
from .key_file import decode, hex_digits, parse_key, read_content

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._types import Path
    from .identity import Identity
    from .kms import KmsKey


def load_key(source: Path) -> Key | Identity | KmsKey:
    """Gets a key from wherever the command line's -k does.

    Args:
        source: The path of a key file, an age identity file or an SSH private key. Or "env:NAME", for a
            variable that holds a key in hex or base64, or an identity. Or a KMS key's URI. Only a `str` is
            taken for the last two.

    Returns:
        A `Key`, an `Identity` or a `KmsKey`.

    Raises:
        InvalidArgument: It holds no key, the variable is not set, or `source` is itself a secret.
        OSError: The file cannot be read.
    """
    return load_key_asking(source, None)


def load_key_asking(source: Path, ask: Callable[[], str] | None) -> Key | Identity | KmsKey:
    """`ask` gives the passphrase of an encrypted identity file."""
    if names_file(source):
        return parse_key_file(read_content(name := os.fsdecode(source)), name, ask)
    assert isinstance(source, str)
    if not source.startswith("env:"):
        from .kms import KmsKey

        return KmsKey(source)
    content = _variable(source.removeprefix("env:"))
    return _parse(content, escaped(source), ask, lambda: _hex_or_base64(content, escaped(source)))


def parse_key_file(content: bytes, name: str, ask: Callable[[], str] | None) -> Key | Identity:
    return _parse(content, name, ask, lambda: parse_key(content, name, KEY_SIZES))


def names_file(source: Path) -> bool:
    return not isinstance(source, str) or not (source.startswith("env:") or "://" in source)


def _parse(
    content: bytes, name: str, ask: Callable[[], str] | None, raw: Callable[[], bytes]
) -> Key | Identity:
    try:
        return Key.from_bytes(raw())
    except InvalidArgument:
        from .age import key_lines
        from .identity import holds_identity, parse_identity
        from .recipient import is_recipient

        if not holds_identity(content):
            if any(is_recipient(line) for _, line in key_lines(decode(content)[0])):
                raise InvalidArgument(
                    f"{name} holds a public key, which cannot open anything. Give its private key or, "
                    "to seal to it, use --to, or Recipient in Python."
                ) from None
            raise
    return parse_identity(content, name, ask)


def _variable(name: str) -> bytes:
    if content := os.environb.get(os.fsencode(name), b"").strip():
        return content
    # The shell may have put the variable's value in the place of its name.
    shown = f"the variable {name}" if name.isidentifier() and len(name) < 22 else "the variable after env:"
    raise InvalidArgument(f"{shown} is not set, or is empty. Export it, and write its name with no $.")


def _hex_or_base64(content: bytes, name: str) -> bytes:
    """Hex comes first. 32 or 64 digits in base64 would be 24 or 48 bytes, so no key is both."""
    from base64 import b64decode

    text = content.decode(errors="replace")
    digits, bad_line = hex_digits(text)
    try:
        if bad_line is None:
            raw = bytes.fromhex(digits)
        else:
            raw = b64decode(text.replace("-", "+").replace("_", "/") + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raw = b""
    if len(raw) not in KEY_SIZES:
        raise InvalidArgument(
            f"{name} does not hold a key, which is 16 or 32 bytes in hex or base64, with no quotes. "
            "Make one with `warpcipher keygen`."
        )
    return raw
