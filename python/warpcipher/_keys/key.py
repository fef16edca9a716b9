"""Secret keys for sealed data."""

from __future__ import annotations

import os

from .. import _core
from .._arrays.views import host_bytes
from .._errors import AuthenticationError, InvalidArgument
from .._options import whole_number
from .header import KEY_HEADER_SIZE, PASSPHRASE_MAGIC, Header, matching_header, too_short, wrong_secret
from .interface import SealingKey
from .key_file import holds_key, parse_key, read_content, write_key_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._types import Data, Path, Peek

KEY_SIZES = (16, 32)


class Key(SealingKey):
    """A secret key of 128 or 256 bits. Get one from `generate`, `load` or `from_bytes`.

    Keys are compared in constant time. One can be pickled, and the pickle then holds the secret.
    """

    __slots__ = ("_bytes", "_handle")

    _has_slots = True
    _bytes: bytes
    _handle: _core.sealed.Key | None

    def __init__(self, *_: object) -> None:
        raise TypeError("make a Key with Key.generate(), Key.load(path) or Key.from_bytes(raw).")

    @classmethod
    def generate(cls, *, bits: int = 256) -> Key:
        """Makes a new key, from the operating system's random source.

        Args:
            bits: 256 for AES-256, or 128 for AES-128.

        Returns:
            The key.

        Raises:
            InvalidArgument: `bits` is neither.
        """
        if whole_number(bits, "bits") not in (128, 256):
            raise InvalidArgument(f"a key has 128 or 256 bits, not {bits}.")
        return cls.from_bytes(os.urandom(bits // 8))

    @classmethod
    def from_bytes(cls, raw: Data) -> Key:
        """Makes a key of given bytes.

        Args:
            raw: 16 or 32 uniformly random bytes. For hex, give `bytes.fromhex(text)`. For anything that a
                person chose, use `Passphrase`.

        Returns:
            The key.

        Raises:
            InvalidArgument: It has another length.
            TypeError: It is text, or is not a buffer or an array.
        """
        raw = host_bytes(raw, "a key")
        if len(raw) not in KEY_SIZES:
            raise InvalidArgument(
                f"a key has 16 or 32 bytes, and this has {len(raw)}. Read hex with bytes.fromhex(text), "
                "and a key file with Key.load(path), or make a key with Key.generate()."
            )
        self = object.__new__(cls)
        self._bytes = raw
        self._handle = None
        return self

    @classmethod
    def load(cls, path: Path) -> Key:
        """Reads a key file.

        Args:
            path: A file with the key in hex, as `save` or an editor writes it, or in raw bytes.

        Returns:
            The key.

        Raises:
            InvalidArgument: The file holds no key, or `path` is itself a key in hex.
            OSError: It cannot be read.
        """
        return cls.from_bytes(parse_key(read_content(name := os.fsdecode(path)), name, KEY_SIZES))

    def save(self, path: Path) -> None:
        """Writes a key file, in hex, that only its owner can read.

        Args:
            path: Where to write it. A file there is never replaced.

        Returns:
            None. The file is synced to disk.

        Raises:
            FileExistsError: There is a file at `path`.
            InvalidArgument: `path` lies in a sealed folder.
            OSError: It cannot be written.
        """
        write_key_file(path, self._bytes.hex())

    def to_bytes(self) -> bytes:
        """Returns the secret itself, as the 16 or 32 bytes that `from_bytes` takes."""
        return self._bytes

    def __eq__(self, other: object) -> bool:
        import hmac

        return hmac.compare_digest(self._bytes, other._bytes) if isinstance(other, Key) else NotImplemented

    def __hash__(self) -> int:
        return len(self._bytes)  # tells nothing of the key

    def __reduce__(self) -> tuple[Callable[[bytes], Key], tuple[bytes]]:
        return Key.from_bytes, (self._bytes,)

    def __repr__(self) -> str:
        return f"<warpcipher.Key of {8 * len(self._bytes)} bits>"

    def _new_header(self, context: bytes) -> Header:
        return Header(self, self._in_core().new_header(context))

    def _open_header(self, peek: Peek, context: bytes, name: str) -> Header:
        stored = peek(KEY_HEADER_SIZE)
        if (header := matching_header(self, stored, context)) is not None:
            return header
        if len(stored) < KEY_HEADER_SIZE:
            raise too_short(stored, name)
        if stored.startswith(PASSPHRASE_MAGIC):
            raise AuthenticationError(f"{name} was sealed with a passphrase, not a key. Give the passphrase.")
        raise wrong_secret("key", name)

    def _fixed_header_size(self) -> int:
        return KEY_HEADER_SIZE

    def _is_stored_at(self, path: Path) -> bool:
        return os.path.isfile(path) and holds_key(path, self._bytes)

    def _expand(self, info: bytes) -> bytes:
        """The first 128 bytes of HKDF-Expand with SHA-512 (RFC 5869)."""
        return self._in_core().expand(info, 128)

    def _in_core(self) -> _core.sealed.Key:
        if self._handle is None:
            self._handle = _core.sealed.Key(self._bytes)
        return self._handle
