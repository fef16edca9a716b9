"""The arithmetic of chunks, and what to say of a bad one (docs/formats.md)."""

from __future__ import annotations

from .. import _core
from .._errors import AuthenticationError
from .._keys.header import KEY_HEADER_SIZE

CHUNK_SIZE = _core.CHUNK_SIZE
TAG_SIZE = _core.CHUNK_TAG_SIZE
SEALED_CHUNK_SIZE = CHUNK_SIZE + TAG_SIZE


def with_tags(size: int, has_last: bool = True) -> int:
    """The bytes of chunks that hold this much plaintext. Only the last chunk is short, and may be empty."""
    return size + TAG_SIZE * (size // CHUNK_SIZE + has_last)


def without_tags(size: int) -> int:
    """The plaintext in this many bytes of chunks. A last chunk that is too short for its tag holds none."""
    chunks, rest = divmod(size, SEALED_CHUNK_SIZE)
    return chunks * CHUNK_SIZE + max(0, rest - TAG_SIZE)


def size_with_header(size: int) -> int:
    """Of this much plaintext, sealed under a lone key."""
    return KEY_HEADER_SIZE + with_tags(size)


def text_size(size: int) -> int:
    """The plaintext in this many bytes that a lone key has sealed."""
    return without_tags(size - KEY_HEADER_SIZE) if size > KEY_HEADER_SIZE else 0


def damage(chunk: int | None, header_size: int, name: str, size: int | None) -> AuthenticationError:
    """The error for a bad chunk. `size` is that of the whole sealed data, if its end has been seen."""
    assert chunk is not None
    start = header_size + chunk * SEALED_CHUNK_SIZE
    if size is None or size >= start + SEALED_CHUNK_SIZE:
        state = "damaged"
    else:
        state = "cut short" if size < start + TAG_SIZE else "damaged or cut short"
    error = AuthenticationError(f"{name} is {state} at chunk {chunk} (byte {start:,}).")
    error._chunk = chunk
    return error
