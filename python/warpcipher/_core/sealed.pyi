"""Keys for sealed data, whole messages and many messages (warpcipher/sealed.h)."""

from typing import TypeAlias

from . import _Explain

ITEMS_ON_GPU: int
INDEX_ON_GPU: int
STATUS_ON_GPU: int

_Header: TypeAlias = tuple[str, bytes, bytes, bytes]  # the algorithm, file key, nonce and stored bytes
_Items: TypeAlias = tuple[int, int, int, int, int, int, int]  # the fields of a warpcipher_items

# The flags, the input's address and size, the output's, the status's address or 0, the stream, and an owner.
_Places: TypeAlias = tuple[int, int, int, int, int, int, int, object]

class Key:
    def __init__(self, key: bytes, /) -> None: ...
    def expand(self, info: bytes, size: int, /) -> bytes: ...
    def new_header(self, context: bytes, /) -> _Header: ...
    def open_header(self, stored: bytes, context: bytes, /) -> _Header | None: ...
    def run_whole(
        self,
        seals: bool,
        data: object,
        context: object,
        device: int,
        threads: int,
        explain: _Explain | None,
        /,
    ) -> bytes | None:
        """None unless both are plain buffers and, for unsealing, the size and the header are right."""

    def run_whole_at(
        self,
        seals: bool,
        places: _Places,
        context: bytes,
        device: int,
        threads: int,
        explain: _Explain | None,
        /,
    ) -> bool:
        """False if a size or the header is wrong. With a status on the GPU, it runs as one of many."""

    def run_many(
        self,
        seals: bool,
        flags: int,
        count: int,
        inputs: _Items,
        outputs: _Items,
        contexts: bytes | _Items,
        status: int,
        device: int,
        threads: int,
        stream: int,
        explain: _Explain | None,
        in_size: int,
        /,
    ) -> None: ...
