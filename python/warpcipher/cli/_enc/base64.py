"""Base64 as a stream, for `enc -a`."""

from __future__ import annotations

import binascii

from ..._errors import InvalidArgument

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterable

    from ..._storage.input import Input

_LINE_LENGTH = 64
_BYTES_PER_LINE = 48
_TEXT_PER_READ = 1 << 20
_WHITE_SPACE = b" \t\r\n"


def encode(pieces: Iterable[bytes | memoryview], one_line: bool) -> Generator[bytes, None, None]:
    """As openssl writes it: lines of 64 characters, or one line with no newline."""
    rest = b""
    for piece in pieces:
        data = rest + piece
        whole = len(data) - len(data) % _BYTES_PER_LINE
        rest = data[whole:]
        yield _text(data[:whole], one_line)
    yield _text(rest, one_line)


def _text(data: bytes, one_line: bool) -> bytes:
    text = binascii.b2a_base64(data, newline=False)
    if one_line or not text:
        return text
    return b"\n".join([text[at : at + _LINE_LENGTH] for at in range(0, len(text), _LINE_LENGTH)]) + b"\n"


class Base64Input:
    """The bytes that an input's text stands for. Its lines may have any length, and any ending or none."""

    def __init__(self, text: Input) -> None:
        self.name, self.cancel = text.name, text.cancel
        self.size = None if text.size is None else text.size * 3 // 4
        self.ended = False
        self._text = text
        self._buffer = memoryview(bytearray(_TEXT_PER_READ))
        self._partial_group = b""
        self._padding_seen = False
        self._decoded = bytearray()

    def read(self, size: int) -> bytes:
        buffer = memoryview(bytearray(size))
        return bytes(buffer[: self.fill(buffer, size)])

    def peek(self, size: int) -> bytes:
        while len(self._decoded) < size and not self._text.ended:
            self._decode_more()
        return bytes(self._decoded[:size])

    def fill(self, buffer: memoryview, unit: int) -> int:
        """Whole units, and at least one, until the end."""
        self.peek(unit)
        count = min(len(self._decoded), len(buffer))
        self.ended = self._text.ended and count < len(buffer)
        if not self.ended:
            count -= count % unit
        buffer[:count] = self._decoded[:count]
        del self._decoded[:count]
        return count

    def _decode_more(self) -> None:
        fresh = bytes(self._buffer[: self._text.fill(self._buffer, 1)]).translate(None, _WHITE_SPACE)
        if fresh and self._padding_seen:
            raise self._malformed()
        text = self._partial_group + fresh
        whole = len(text) - len(text) % 4
        text, self._partial_group = text[:whole], text[whole:]
        try:
            self._decoded += binascii.a2b_base64(text, strict_mode=True)
        except binascii.Error:
            raise self._malformed() from None
        self._padding_seen |= text.endswith(b"=")
        if self._text.ended and self._partial_group:
            raise InvalidArgument(
                f"{self.name} is cut short, or is not base64, whose characters come in groups of four."
            )

    def _malformed(self) -> InvalidArgument:
        return InvalidArgument(
            f"{self.name} is not base64, which has only A-Z, a-z, 0-9, + and /, with = at the very end. "
            "If it is binary, leave out -a."
        )
