"""`hazmat.Pages`."""

from __future__ import annotations

from .. import _core
from .._arrays.job import Job
from .._arrays.streams import stream_handle
from .._arrays.views import View, host_bytes, view_of, view_to_write
from .._errors import InvalidArgument
from .._log import explainer
from .._options import device_name, parse_algorithm, parse_device, parse_threads, whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._types import Data, Result, Stream

SMALLEST_PAGE, LARGEST_PAGE = 512, 1 << 20

# ESSIV's key is a SHA-256 digest, so it needs a cipher of the same family with a 256-bit key.
_ESSIV = {
    **dict.fromkeys(("aes-128", "aes-192", "aes-256"), "aes-256-ecb"),
    **dict.fromkeys(("lea-128", "lea-192", "lea-256"), "lea-256-ecb"),
    **dict.fromkeys(("cham-128-128", "cham-128-256"), "cham-128-256-ecb"),
    **dict.fromkeys(("cham-128-128-2017", "cham-128-256-2017"), "cham-128-256-2017-ecb"),
}

# Stands for an empty array, which may have no address of its own.
_SOME_ADDRESS = 1


class Pages:
    """Equal pages of storage, each encrypted alone in XTS, CBC, CTR or GCM. docs/pages.md has the formats.

    Args:
        algorithm: A name from `warpcipher.algorithms()`, such as "aes-256-xts".
        key: The key's bytes. XTS takes the data key and then the tweak key.
        page_size: The bytes in a page, from 512 to 1 MiB.
        clear_prefix: The bytes at the start of each page that are left as they are.
        device: Where the work runs: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use. By default, all that the process may.

    Raises:
        InvalidArgument: The algorithm is unknown or has no pages, or a size does not suit it.
    """

    __module__ = "warpcipher.hazmat"
    __slots__ = ("_algorithm", "_cipher", "_clear_prefix", "_device", "_iv_cipher", "_page_size")

    def __init__(
        self,
        algorithm: str,
        key: Data,
        *,
        page_size: int = 8192,
        clear_prefix: int = 0,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self._algorithm = parse_algorithm(algorithm)
        self._device = parse_device(device)
        self._page_size = whole_number(page_size, "page_size", SMALLEST_PAGE, LARGEST_PAGE)
        self._clear_prefix = whole_number(clear_prefix, "clear_prefix", 0, self._page_size - 1)
        key = host_bytes(key, "key")
        self._cipher = _core.Cipher(self._algorithm, key, self._device, parse_threads(threads), 0)
        self._iv_cipher = _essiv_cipher(self._algorithm, key)
        self._cipher.check_pages(self._describe(0, 1))

    def __repr__(self) -> str:
        return (
            f"Pages({self._algorithm!r}, page_size={self._page_size}, device={device_name(self._device)!r})"
        )

    def encrypt(
        self,
        data: Data,
        *,
        first: int = 0,
        step: int = 1,
        numbers: Data | None = None,
        ivs: Data | None = None,
        tags: Data | None = None,
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> Result:
        """Encrypts whole pages.

        XTS and CBC take the pages' numbers, or `ivs`. CTR and GCM need `ivs`, and a page needs a new one each
        time that it is written. GCM authenticates the numbers too.

        Args:
            data: Any C-contiguous buffer or array, on the host or a GPU.
            first, step: Page i has the number first + i * step.
            numbers: Or else each page's number, in a list or an array of 64-bit integers.
            ivs: A block for each page, or in GCM 12 bytes: in a list, or end to end in an array.
            tags: Where GCM writes 16 bytes for each page.
            out: Where to write, on the host or a GPU. It may be `data` itself.
            stream: The CUDA stream to queue the work on. By default, the array's current one.

        Returns:
            The encrypted pages: bytes for host data, a DeviceBuffer for GPU data, or `out`.

        Raises:
            InvalidArgument: The data is not whole pages, or an argument is missing or has the wrong size.
            DeviceError: The device is not usable, or failed.
        """
        return self._run(_core.ENCRYPT, data, out, stream, first, step, numbers, ivs, tags, None)

    def decrypt(
        self,
        data: Data,
        *,
        first: int = 0,
        step: int = 1,
        numbers: Data | None = None,
        ivs: Data | None = None,
        tags: Data | None = None,
        status: Data | None = None,
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> Result:
        """Undoes `encrypt`. What GCM does not decrypt is zeroed or, in place, keeps its ciphertext.

        Args:
            data: The encrypted pages, on the host or a GPU.
            first, step, numbers, ivs: Those that they were encrypted with.
            tags: What GCM wrote.
            status: In GCM, a byte for each page, which is set to 0 if it is good and to 1 if not. The good
                pages are then decrypted, and a bad one raises nothing.
            out, stream: As for `encrypt`.

        Returns:
            The pages, as for `encrypt`.

        Raises:
            AuthenticationError: In GCM, a page is bad and there is no `status`. No page is decrypted.
            InvalidArgument: As for `encrypt`.
            DeviceError: The device is not usable, or failed.
        """
        return self._run(_core.DECRYPT, data, out, stream, first, step, numbers, ivs, tags, status)

    def _describe(self, first: int, step: int, arrays: tuple[View | None, ...] = ()) -> _core.Pages:
        flags = 0
        extents: tuple[int, ...] = ()
        for bit, view in enumerate(arrays):
            extents += (0, 0) if view is None else (view.address or _SOME_ADDRESS, view.size)
            flags |= (view is not None and view.gpu is not None) << bit
        return _core.Pages(self._page_size, self._clear_prefix, self._iv_cipher, first, step, flags, extents)

    def _run(
        self,
        operation: int,
        data: Data,
        out: Data | None,
        stream: Stream | None,
        first: int,
        step: int,
        numbers: Data | None,
        ivs: Data | None,
        tags: Data | None,
        status: Data | None,
    ) -> Result:
        arrays: tuple[View | None, ...] = ()
        on_gpu: list[View] = []
        if not (numbers is None and ivs is None and tags is None and status is None):
            handle = None if stream is None else stream_handle(stream)
            view_of_tags = view_to_write if operation == _core.ENCRYPT else _view_of_entries
            arrays = (
                None if numbers is None else _view_of_numbers(numbers, handle),
                None if ivs is None else _view_of_entries(ivs, handle, "ivs"),
                None if tags is None else view_of_tags(tags, handle, "tags"),
                None if status is None else view_to_write(status, handle, "status"),
            )
            on_gpu = [view for view in arrays if view is not None and view.gpu is not None]
        pages = self._describe(whole_number(first, "first"), whole_number(step, "step", 1), arrays)
        if stream is None and not on_gpu:
            result = self._cipher.run_on_buffers(operation, 0, data, out, b"", b"", 0, explainer(), pages)
            if result is not None:
                return result
        job = Job(data, out, stream)
        job.add_arrays(on_gpu)
        return job.run(self._cipher, operation, b"", pages=pages)


def essiv_algorithm(algorithm: str) -> str | None:
    """What encrypts page numbers into CBC's IVs, if the cipher has one."""
    info = _core.Algorithm(algorithm)
    return _ESSIV.get(info.cipher) if info.mode == "cbc" else None


def _essiv_cipher(algorithm: str, key: bytes) -> _core.Cipher | None:
    if (name := essiv_algorithm(algorithm)) is None:
        return None
    from hashlib import sha256

    return _core.Cipher(name, sha256(key).digest(), _core.CPU, 1, 0)


def _view_of_numbers(numbers: Any, stream: int | None) -> View:
    if isinstance(numbers, list | tuple | range):
        return view_of(b"".join(whole_number(n, "a page number").to_bytes(8, "little") for n in numbers), "")
    view = view_of(numbers, "numbers", stream)
    kind = getattr(numbers, "dtype", getattr(numbers, "typecode", getattr(numbers, "format", "B")))
    if not str(kind).endswith(("int64", "uint8")) and kind not in ("Q", "q", "L", "l", "B"):
        raise TypeError(f"numbers must be 64-bit integers, not {kind}.")
    return view


def _view_of_entries(entries: Data, stream: int | None, name: str) -> View:
    if not isinstance(entries, list | tuple):
        return view_of(entries, name, stream)
    parts = [host_bytes(entry, f"an entry of {name}") for entry in entries]
    if len(set(map(len, parts))) > 1:
        raise InvalidArgument(
            f"the entries of {name} differ in length. Give one of the full size for each page."
        )
    return view_of(b"".join(parts), name)
