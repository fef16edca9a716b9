"""Passphrases. Their headers have a prefix with scrypt's parameters and salt (docs/formats.md)."""

from __future__ import annotations

import os

from .._core import CHUNK_TAG_SIZE
from .._errors import AuthenticationError, InvalidArgument
from .header import KEY_HEADER_SIZE, PASSPHRASE_MAGIC, matching_header, too_short, wrong_secret
from .interface import SealingKey
from .key import Key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._types import Peek
    from .header import Header

LONGEST_PASSPHRASE = 64 << 10  # normalising one can take time in the square of its length

_VERSION = 1
_PREFIX_SIZE = 32
HEADER_SIZE = _PREFIX_SIZE + KEY_HEADER_SIZE
_SCRYPT_LOG_N = 18
_SCRYPT_MOST_LOG_N = 20
_SCRYPT_R, _SCRYPT_P = 8, 1
_FIXED_FIELDS = bytes([_SCRYPT_R, _SCRYPT_P, 0, 0, 0, 0])


class Passphrase(SealingKey):
    """A secret that a person chose. It is accepted wherever a `Key` is.

    Sealing runs scrypt, which takes 256 MiB and about a second. So does unsealing, unless the data has the
    same scrypt salt as the last that this object met. A folder takes one run for all its files.

    Args:
        text: The passphrase, of up to 65,536 characters. Spaces count, and its Unicode form does not.

    Raises:
        InvalidArgument: It is empty, too long or not valid Unicode.
        TypeError: It is not a `str`.
    """

    __slots__ = ("_bytes", "_stretched")

    _has_slots = True

    def __init__(self, text: str) -> None:
        import unicodedata

        if not isinstance(text, str):
            raise TypeError(f"a passphrase is text, not {type(text).__name__}. Decode it first.")
        if not text:
            raise InvalidArgument("the passphrase is empty. Give one, or use a key.")
        if len(text) > LONGEST_PASSPHRASE:
            raise InvalidArgument(
                f"a passphrase has at most {LONGEST_PASSPHRASE:,} characters. For a longer secret, use a key."
            )
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise InvalidArgument(
                "the passphrase is not valid Unicode. Check the encoding that it was read in."
            )
        self._bytes = unicodedata.normalize("NFC", text).encode()
        self._stretched: _Stretched | None = None  # for the last prefix

    def __repr__(self) -> str:
        return "<warpcipher.Passphrase>"

    def _new_header(self, context: bytes) -> Header:
        return self._stretch(_new_prefix())._new_header(context)

    def _open_header(self, peek: Peek, context: bytes, name: str) -> Header:
        return self._stretch(_checked_prefix(peek, name))._open_header(peek, context, name)

    def _folder_keys(self, header: Header | None) -> tuple[SealingKey, SealingKey]:
        stretched = self._stretch(_new_prefix()) if header is None else stretched_key_of(header)
        return (stretched, stretched) if stretched else super()._folder_keys(header)

    def _fixed_header_size(self) -> int:
        return HEADER_SIZE

    def _stretch(self, prefix: bytes) -> _Stretched:
        if (last := self._stretched) is None or last.prefix != prefix:
            self._stretched = last = _Stretched(prefix, _scrypt(self._bytes, prefix))
        return last


class _Stretched(SealingKey):
    """A passphrase after scrypt, which serves the headers with one prefix. It does not hold the text."""

    def __init__(self, prefix: bytes, key: Key) -> None:
        self.prefix, self._key = prefix, key

    def _new_header(self, context: bytes) -> Header:
        header = self._key._new_header(self.prefix + context)
        header.stored = self.prefix + header.stored
        return header

    def _open_header(self, peek: Peek, context: bytes, name: str) -> Header:
        stored = peek(HEADER_SIZE)
        if not stored.startswith(self.prefix):
            raise AuthenticationError(f"{name} does not have the same passphrase header as its list.")
        if (header := matching_header(self._key, stored[_PREFIX_SIZE:], self.prefix + context)) is None:
            raise wrong_secret("passphrase", name)
        header.stored = stored
        return header


def stretched_key_of(header: Header) -> SealingKey | None:
    """If a passphrase opened the header, the key for all that have its prefix."""
    has_prefix = not header.is_wrapped and len(header.stored) == HEADER_SIZE
    return _Stretched(header.stored[:_PREFIX_SIZE], header.key) if has_prefix else None


def ask_secret(prompt: str, remedy: str = "") -> str:
    """`remedy` is for a process with no terminal, where getpass would read the data on standard input."""
    from getpass import getpass

    try:
        os.close(os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY))
    except OSError:
        raise InvalidArgument(f"there is no terminal to ask for a passphrase on. {remedy}") from None
    try:
        return getpass(prompt)
    except EOFError:
        raise InvalidArgument("no passphrase was given.") from None
    except UnicodeDecodeError:
        raise InvalidArgument("the passphrase is not in the terminal's encoding. Check LANG.") from None


def _new_prefix() -> bytes:
    return PASSPHRASE_MAGIC + bytes([_VERSION, _SCRYPT_LOG_N]) + _FIXED_FIELDS + os.urandom(16)


def _checked_prefix(peek: Peek, name: str) -> bytes:
    """Refuses a header that scrypt must not be run on."""
    start = peek(HEADER_SIZE)
    has_magic = start.startswith(PASSPHRASE_MAGIC)
    if len(start) < (HEADER_SIZE if has_magic else KEY_HEADER_SIZE + CHUNK_TAG_SIZE):
        raise too_short(start, name)
    if not has_magic:
        raise AuthenticationError(
            f"{name} was not sealed with a passphrase. If it was sealed with a key, give the key."
        )
    version, log_n = start[8:10]
    if version != _VERSION:
        raise InvalidArgument(
            f"{name} has a passphrase header of version {version}. "
            "It is damaged, or needs a newer warpcipher."
        )
    if not 1 <= log_n <= _SCRYPT_MOST_LOG_N or start[10:16] != _FIXED_FIELDS:
        raise InvalidArgument(
            f"{name} asks for scrypt with N=2^{log_n}, r={start[10]}, p={start[11]} and reserved bytes "
            f"{start[12:16].hex()}. Only N up to 2^{_SCRYPT_MOST_LOG_N}, r=8, p=1 and zeros are accepted, "
            "so its header is damaged."
        )
    return start[:_PREFIX_SIZE]


def _scrypt(passphrase: bytes, prefix: bytes) -> Key:
    from hashlib import scrypt

    n = 1 << prefix[9]
    needed = 128 * _SCRYPT_R * n
    try:
        raw = scrypt(
            passphrase, salt=prefix, n=n, r=_SCRYPT_R, p=_SCRYPT_P, maxmem=needed + (1 << 20), dklen=32
        )
    except ValueError as error:  # the parameters are sound, so this is how it says that it could not allocate
        raise MemoryError(
            f"a passphrase needs {needed >> 20} MiB of memory for scrypt. Free some."
        ) from error
    return Key.from_bytes(raw)
