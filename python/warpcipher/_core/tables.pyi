"""Work on whole columns, without the GIL. A column is its int32 offsets, and its bytes."""

from typing import Any

def to_hex(offsets: Any, data: Any, /) -> tuple[bytes, bytes, bytes]:
    """The new offsets and bytes, and for each cell a byte that is 1 if it could be converted."""

def to_base64(offsets: Any, data: Any, /) -> tuple[bytes, bytes, bytes]: ...
def from_hex(offsets: Any, text: Any, /) -> tuple[bytes, bytes, bytes]: ...
def from_base64(offsets: Any, text: Any, /) -> tuple[bytes, bytes, bytes]:
    """It may be URL-safe or unpadded."""

def join(count: int, columns: list[tuple[Any, Any]], /) -> tuple[bytes, bytes, bytes]:
    """Row by row. A column of one cell stands for that cell in every row."""

def find(data: Any, byte: int, most: int, /) -> bytes:
    """An int32 for each of the first `most` places of the byte."""

class Index:
    """A hash table of a column, which it holds and which must not change."""

    def __init__(self, offsets: Any, data: Any, /) -> None: ...
    def find(self, offsets: Any, data: Any, /) -> bytes:
        """An int64 for each cell: the last row that has it, or -1."""
