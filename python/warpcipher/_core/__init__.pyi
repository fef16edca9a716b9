"""The C interface (warpcipher.h) for Python. Addresses and streams are integers."""

from collections.abc import Callable
from typing import Any, TypeAlias

from . import batch as batch
from . import kernels as kernels
from . import postgres as postgres
from . import random as random
from . import sealed as sealed
from . import search as search
from . import tables as tables
from . import transfer as transfer

VERSION: str
ENCRYPT: int
DECRYPT: int
SEAL_CHUNKS: int
UNSEAL_CHUNKS: int
TAG: int
KEYSTREAM: int
PKCS7: int
CHUNK_SIZE: int
CHUNK_TAG_SIZE: int
IN_ON_GPU: int
OUT_ON_GPU: int
WAIT: int
MORE_CHUNKS: int
AUTO: int
CPU: int
CUDA: int
CUDA_0: int

# Called with a job's input size, device, code path, threads and reason.
_Explain: TypeAlias = Callable[[int, int, str, int, str], None]

class Algorithm:
    """A warpcipher_algorithm_info. An unknown name is refused."""

    def __init__(self, name: str, /) -> None: ...
    name: str
    cipher: str
    mode: str
    key_size: int
    block_size: int
    least_iv_size: int
    most_iv_size: int
    least_tag_size: int
    most_tag_size: int
    tag_size_step: int
    is_aead: bool
    is_mac: bool
    takes_whole_blocks: bool
    takes_offset: bool
    has_pieces: bool
    has_batches: bool

class Message:
    """A warpcipher_message. One thread at a time may use it."""

    def __init__(
        self, cipher: Cipher, operation: int, flags: int, iv: bytes, aad: bytes, position: int, /
    ) -> None: ...
    def output_size(self, in_size: int, /) -> int: ...
    def update_buffer(self, data: object, explain: _Explain | None, /) -> bytes | None:
        """Gives None, having done nothing, unless the data is a plain host buffer."""
    def update_addresses(
        self,
        flags: int,
        address: int,
        size: int,
        out: int,
        out_size: int,
        stream: int,
        explain: _Explain | None,
        /,
    ) -> None: ...
    def finish(self) -> bytes: ...

class Cipher:
    def __init__(self, algorithm: str, key: bytes, device: int, threads: int, tag_size: int, /) -> None: ...
    def check_pages(self, pages: Pages, /) -> None:
        """Refuses a mode or sizes with which no pages could be decrypted."""
    def run_on_buffers(
        self,
        operation: int,
        flags: int,
        data: object,
        out: object,
        iv: object,
        aad: object,
        position: int,
        explain: _Explain | None,
        pages: Pages | None = None,
        /,
    ) -> Any:
        """Gives `out` or new bytes. Gives None, having done nothing, unless all are plain host buffers."""
    def run_on_addresses(
        self,
        operation: int,
        flags: int,
        address: int,
        size: int,
        out: int,
        make_output: Callable[[int], tuple[int, int]],
        iv: bytes,
        aad: bytes,
        position: int,
        stream: int,
        explain: _Explain | None,
        pages: Pages | None = None,
        on_gpu: tuple[int, int, int] | None = None,
        /,
    ) -> None:
        """`make_output` is told how many bytes will be written, and gives an address and a capacity.

        `out` is an address in the same buffer if that exists already, and otherwise 0. `on_gpu` has the
        address and size of AAD, and the address of a status, in GPU memory; each may be 0.
        """

class Pages:
    """A warpcipher_pages. It holds nothing alive. Bit n of `flags` says that array n is on a GPU."""

    def __init__(
        self,
        page_size: int,
        clear_size: int,
        iv_cipher: Cipher | None,
        first: int,
        step: int,
        flags: int,
        arrays: tuple[int, ...],
        /,
    ) -> None:
        """`arrays` is the address and the size of numbers, ivs, tags and status in turn, or is empty."""

class Allocation:
    shared: bool
    def __init__(self, gpu: int, size: int, stream: int, stream_owner: object = None, /) -> None: ...
    @property
    def address(self) -> int: ...

class Event:
    def __init__(self, gpu: int, stream: int, /) -> None: ...
    def done(self) -> bool: ...
    def order(self, gpu: int, stream: int, /) -> None: ...

def algorithms() -> list[str]: ...
def describe_devices() -> list[tuple[int, str, str, int, int, str]]:
    """Each one's device, name, code path, units, memory and problem."""

def hold_buffer(source: object, /) -> tuple[int, int, bool, object] | None:
    """A plain contiguous buffer's address, size and writability, and what holds it in place."""

def capsule_dtype(capsule: object, /) -> tuple[int, int, int]:
    """DLPack's code, bits and lanes."""

def describe_capsule(capsule: object, /) -> tuple[int, int, bool, bool]:
    """A DLPack tensor's address, size, contiguity and writability."""

def export_bytes(address: int, size: int, gpu: int | None, owner: object, /) -> Any:
    """An object with `__dlpack__`. For host memory it is a buffer too."""

def new_bytes(size: int, /) -> tuple[bytes, int]:
    """A bytes object that the caller must fill, and its address."""

def reserve_space(descriptor: int, size: int, /) -> bool:
    """Allocates a file's blocks ahead, if the file system can do so without writing them."""

def forbid_core_dumps() -> None: ...
def usable_threads() -> int:
    """By the affinity, the cgroup's quota and the room under the address-space limit."""

def check_stream(gpu: int, stream: int, /) -> None:
    """Refuses one that is being captured into a CUDA graph."""

def locate(address: int, /) -> int: ...
def wait(gpu: int, stream: int, /) -> None: ...
def read_host(address: int, size: int, /) -> bytes: ...
def write_host(address: int, data: bytes, /) -> None: ...
def wipe(buffer: bytearray, /) -> None: ...
def read_gpu(gpu: int, address: int, size: int, stream: int, /) -> bytes: ...
def write_gpu(gpu: int, address: int, data: bytes, stream: int, /) -> None: ...
