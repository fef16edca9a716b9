"""All that the rest of the package knows of a key: it makes a header, and it opens one."""

from __future__ import annotations

from .._errors import AuthenticationError, InvalidArgument
from .._storage.foreign import FOREIGN_PROBE_SIZE, foreign_format
from .header import WRAPPED_MAGIC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from .._types import Path, Peek
    from .header import Header
    from .provider import KeyProvider
    from .wrapper import Wrapper


MEMBER_CONTEXT = b"warpcipher/member/v2\0"  # before the user's, in the files of a sealed folder


class SealingKey:
    """A kind of key. Its methods have an underscore, since users hold these objects."""

    __slots__ = ()

    _has_slots = False  # whether it can be one of a wrapped file's keys

    def _new_header(self, context: bytes) -> Header:
        """A header with a fresh salt. It must serve one pass over one plaintext."""
        raise NotImplementedError

    def _new_file_header(self, context: bytes) -> Header:
        """As `_new_header`, for data that goes to storage."""
        return self._new_header(context)

    def _open_header(self, peek: Peek, context: bytes, name: str) -> Header:
        """The header of the data called `name`, or AuthenticationError. Call it through `open_header`."""
        raise NotImplementedError

    def _folder_keys(self, header: Header | None) -> tuple[SealingKey, SealingKey]:
        """The key of a folder's list, and that of its files and journal. Slow work is done here, once.

        `header` is that of the list, as this key opened it. None asks for a new folder's.
        """
        return _keyring(self)._folder_keys(header) if header and header.is_wrapped else (self, self)

    def _can_open(self) -> bool:
        """False for public keys."""
        return True

    def _fingerprint(self) -> bytes:
        """Stands for just these keys, where a data key does not. It is as hard to guess as their secrets."""
        return b""

    def _fixed_header_size(self) -> int:
        """For `sealed_size` and `unsealed_size` alone. All other code has a header to measure."""
        raise InvalidArgument("this key's headers vary in size. Ask the sealed data for its size.")

    def _is_stored_at(self, path: Path) -> bool:
        """Whether the file holds this key, so that writing over it would lose the key."""
        return False


# Whatever the safe layer takes as a key.
if TYPE_CHECKING:
    OneKey: TypeAlias = SealingKey | Wrapper | KeyProvider
    AnyKey: TypeAlias = OneKey | Sequence[OneKey]
else:
    OneKey = AnyKey = object


def require_key(key: AnyKey) -> SealingKey:
    """The one place where a caller's argument becomes a key. Use the result, and not the argument."""
    return key if isinstance(key, SealingKey) else _keyring(key)


def _keyring(key: AnyKey) -> SealingKey:
    from .keyring import Keyring  # here, for a quick start

    return Keyring(key)


def is_member(key: SealingKey, peek: Peek, context: bytes) -> bool:
    """Whether the commitment shows a sealed folder's file. Such a file is never wrapped."""
    if peek(len(WRAPPED_MAGIC)) == WRAPPED_MAGIC:
        return False
    try:
        key._open_header(peek, MEMBER_CONTEXT + context, "")
    except AuthenticationError:
        return False
    return True


def open_header(key: SealingKey, peek: Peek, context: bytes, name: str) -> Header:
    """Raises AuthenticationError if the key does not open it, and names another program's file as such."""
    try:
        return key._open_header(peek, context, name)
    except AuthenticationError:
        if is_member(key, peek, context):
            raise AuthenticationError(
                f"{name} is a file of a sealed folder, and no list was found to check it against. Open it "
                "by its path in that folder. To do without the check, use --alone, or alone=True in Python."
            ) from None
        start = peek(FOREIGN_PROBE_SIZE)
        kind, has_slot = foreign_format(start), key._has_slots and start.startswith(WRAPPED_MAGIC)
        if kind is None and not has_slot:
            raise
    if has_slot:
        return _keyring(key)._open_header(peek, context, name)
    raise AuthenticationError(f"{name} is {kind}, not sealed data. Open it with the program for that format.")
