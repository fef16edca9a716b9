"""The prefix of a wrapped file, which holds its slots (docs/formats.md). Nothing in it is authentic."""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import NamedTuple

from .._errors import AuthenticationError, InvalidArgument, escaped
from .._types import Peek
from .header import KEY_HEADER_SIZE, PASSPHRASE_MAGIC, WRAPPED_MAGIC, too_short
from .passphrase import HEADER_SIZE as PASSPHRASE_HEADER_SIZE

LARGEST_PREFIX = 1 << 20
MOST_SLOTS = 256
FILE_ALIGNMENT = 4096  # so that a copy with other slots can share the file's extents
MEMORY_ALIGNMENT = 16  # so that the chunks lie as they do in plain sealed data

_VERSION = b"\x01\0\0\0"
FIXED_SIZE = 16
_TYPES = ("age", "key", "passphrase", "provider")
_MOST_SHOWN = 8
_LONGEST_SHOWN = 200


class Slot(NamedTuple):
    """A copy of a wrapped file's data key, which one key opens."""

    type: str
    id: str
    wrapped: bytes


def pack_prefix(slots: Sequence[Slot], alignment: int) -> bytes:
    fields = [{**slot._asdict(), "wrapped": b64encode(slot.wrapped).decode()} for slot in slots]
    text = json.dumps(fields, separators=(",", ":")).encode()
    text += b" " * (-(FIXED_SIZE + len(text)) % alignment)
    if FIXED_SIZE + len(text) > LARGEST_PREFIX:
        raise InvalidArgument(f"these keys need a header of over {LARGEST_PREFIX >> 20} MiB. Give fewer.")
    return WRAPPED_MAGIC + _VERSION + len(text).to_bytes(4, "little") + text


def read_slots(peek: Peek, name: str) -> tuple[list[Slot], bytes]:
    """The slots of data that starts with the magic, and its whole header, with the salt and commitment."""
    fixed = peek(FIXED_SIZE)
    if len(fixed) < FIXED_SIZE:
        raise too_short(fixed, name)
    if fixed[8:12] != _VERSION:
        raise InvalidArgument(
            f"{name} has a wrapped header of version {int.from_bytes(fixed[8:12], 'little')}. "
            "It is damaged, or needs a newer warpcipher."
        )
    if (size := header_size(fixed) - KEY_HEADER_SIZE) > LARGEST_PREFIX:
        raise InvalidArgument(
            f"{name} claims a header of {size:,} bytes, and at most {LARGEST_PREFIX >> 20} MiB is accepted. "
            "It is damaged."
        )
    if len(stored := peek(size + KEY_HEADER_SIZE)) < size + KEY_HEADER_SIZE:
        raise too_short(stored, name)
    try:
        fields = json.loads(stored[FIXED_SIZE:size].decode())
        if not isinstance(fields, list):
            raise TypeError
        slots = [_parse_slot(**slot) for slot in fields[: MOST_SLOTS + 1]]
    except (ValueError, TypeError, RecursionError):
        raise AuthenticationError(f"{name} is damaged in its header, whose slots cannot be read.") from None
    if len(slots) > MOST_SLOTS or sum(slot.type == "passphrase" for slot in slots) > 1:
        raise InvalidArgument(
            f"{name} has over {MOST_SLOTS} slots, or two for a passphrase. warpcipher did not write it."
        )
    return slots, stored


def header_size(start: bytes) -> int:
    """Of any sealed data, from its first FIXED_SIZE bytes. It is not authentic."""
    if start.startswith(WRAPPED_MAGIC):
        return FIXED_SIZE + int.from_bytes(start[12:FIXED_SIZE], "little") + KEY_HEADER_SIZE
    return PASSPHRASE_HEADER_SIZE if start.startswith(PASSPHRASE_MAGIC) else KEY_HEADER_SIZE


def _parse_slot(type: object, id: object = "", wrapped: str = "", **_: object) -> Slot:  # noqa: A002
    if not isinstance(type, str):
        raise TypeError
    if type not in _TYPES:
        return Slot(type, id if isinstance(id, str) else "", b"")
    if not isinstance(id, str):
        raise TypeError
    return Slot(type, id, b64decode(wrapped, validate=True))


def describe(kind: str, name: str) -> str:
    """A slot's type and id for a message, as in "key 5f0c…"."""
    return escaped(f"{kind} {name}".strip()[:_LONGEST_SHOWN])


def describe_all(labels: Sequence[tuple[str, str]]) -> str:
    more = f" and {len(labels) - _MOST_SHOWN} more" if len(labels) > _MOST_SHOWN else ""
    return ", ".join(describe(*label) for label in labels[:_MOST_SHOWN]) + more or "no key"
