"""Sealing and unsealing data in memory."""

from __future__ import annotations

from .. import _core
from .._arrays.job import Job
from .._arrays.status import set_status, status_of_job
from .._arrays.views import view_of
from .._errors import AuthenticationError, InvalidArgument
from .._keys.header import KEY_HEADER_SIZE
from .._keys.interface import MEMBER_CONTEXT, is_member, open_header, require_key
from .._keys.key import Key
from .._options import parse_device, parse_threads, whole_number
from .chunks import damage, with_tags, without_tags
from .whole import run_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._keys.interface import AnyKey
    from .._types import Data, Result, Stream


def seal(
    data: Data,
    key: AnyKey,
    *,
    context: Data = b"",
    out: Data | None = None,
    device: str = "auto",
    threads: int | None = None,
    stream: Stream | None = None,
) -> Result:
    """Encrypts and authenticates data of any size.

    Args:
        data: Any contiguous buffer or array, on the host or a GPU.
        key: A `Key`, `Passphrase`, `Recipient`, `Identity` or `KeyProvider`, or a list.
        context: Bytes that say what the data is for. They are not stored, and `unseal` needs the same.
        out: A writable buffer or array for the result, of at least `sealed_size` bytes, apart from `data`.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        stream: The CUDA stream to queue the work on. By default it is the array's.

    Returns:
        `out`, if it was given. Otherwise `bytes` for host data, and a `DeviceBuffer` for GPU data. For
        wrapped data, whose size cannot be worked out, it is a view of the part of `out` that was written.

    Raises:
        InvalidArgument: An array is not contiguous, or `out` is too small, read-only or overlaps `data`.
        TypeError: `key` is not a key, or `data` or `context` is not a buffer or an array.
        DeviceError: The GPU failed.
    """
    where, limit = parse_device(device), parse_threads(threads)
    if type(key) is Key:
        result = run_whole(True, data, key, context, out, None, where, limit, stream)
        if result is not None:
            return result
    sealing_key = require_key(key)
    job = Job(data, out, stream)
    header = sealing_key._new_header(job.argument(context, "context"))
    if header.is_wrapped and out is not None:
        job.return_exact_result()
    return job.run(header.cipher(where, limit), _core.SEAL_CHUNKS, header.nonce, header=header.stored)


def unseal(
    sealed: Data,
    key: AnyKey,
    *,
    context: Data = b"",
    alone: bool = False,
    out: Data | None = None,
    status: Data | None = None,
    device: str = "auto",
    threads: int | None = None,
    stream: Stream | None = None,
) -> Result:
    """Checks and decrypts sealed data.

    Args:
        sealed: The whole of the sealed data, in any contiguous buffer or array, on the host or a GPU.
        key: A `Key`, `Passphrase`, `Identity` or `KeyProvider` that opens it, or a list to try.
        context: The bytes that it was sealed with.
        alone: Also open a file of a sealed folder, with no check against the folder's list.
        out: A writable buffer or array for the result, of at least `unsealed_size` bytes, apart from
            `sealed`.
        status: One writable byte. It becomes 0, or 1 instead of an AuthenticationError, with zeros for a
            result. If it, `sealed` and the result lie on a GPU, a call with a lone `Key` does not wait. It
            then opens only what that key sealed alone: for wrapped data, give `[key]`.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        stream: The CUDA stream to work on. By default it is the array's.

    Returns:
        `out`, if it was given. Otherwise `bytes` for host data, and a `DeviceBuffer` for GPU data. For
        wrapped data, whose size cannot be worked out, it is a view of the part of `out` that was written.

    Raises:
        AuthenticationError: The key or context is wrong, or the data is damaged or cut short. `out` then
            holds none of the plaintext.
        InvalidArgument: An array is not contiguous, or `out` is too small, read-only or overlaps `sealed`.
            Or a passphrase header has a version or a cost that is not accepted.
        TypeError: `key` is not a key, or `sealed` or `context` is not a buffer or an array.
        DeviceError: The GPU failed.
    """
    where, limit = parse_device(device), parse_threads(threads)
    if type(key) is Key and (status is None or not alone):
        try:
            result = run_whole(False, sealed, key, context, out, status, where, limit, stream)
        except AuthenticationError as error:
            raise damage(error._chunk, KEY_HEADER_SIZE, "the data", view_of(sealed, "data").size) from None
        if result is not None:
            return result
    if status is not None:
        return _unseal_with_status(sealed, key, context, alone, out, status, device, threads, stream)
    sealing_key = require_key(key)
    job = Job(sealed, out, stream)
    context = job.argument(context, "context")
    if alone and is_member(sealing_key, job.read, context):
        context = MEMBER_CONTEXT + context
    header = open_header(sealing_key, job.read, context, "the data")
    if header.is_wrapped and out is not None:
        job.return_exact_result()
    try:
        return job.run(
            header.cipher(where, limit), _core.UNSEAL_CHUNKS, header.nonce, skip=len(header.stored)
        )
    except AuthenticationError as error:
        raise damage(error._chunk, len(header.stored), "the data", job.source.size) from None


def _unseal_with_status(
    sealed: Data,
    key: AnyKey,
    context: Data,
    alone: bool,
    out: Data | None,
    status: Data,
    device: str,
    threads: int | None,
    stream: Stream | None,
) -> Result:
    verdict = status_of_job(status, Job(sealed, out, stream))
    try:
        result = unseal(
            sealed, key, context=context, alone=alone, out=out, device=device, threads=threads, stream=stream
        )
    except AuthenticationError:
        # No item opens under a new key, so this zeroes the output and sets the status, wherever they lie.
        from .many import run_many  # here, for a quick start

        items, outputs = ([sealed], None) if out is None else ([b""], [out])
        return run_many(False, items, Key.generate(), b"", outputs, status, device, threads, stream)[0]
    set_status(verdict, 0, stream)
    return result


def sealed_size(n: int, key: AnyKey) -> int:
    """Works out the size of sealed data, as for the `out` of `seal`.

    Args:
        n: The size of the plaintext, in bytes.
        key: The `Key` or `Passphrase`, whose kind decides the size of the header.

    Returns:
        The size of the sealed data, in bytes.

    Raises:
        InvalidArgument: `n` is negative, or `key` writes wrapped data, whose header varies in size.
        TypeError: `n` is not an integer, or `key` is not a key.
    """
    return with_tags(whole_number(n, "n")) + require_key(key)._fixed_header_size()


def unsealed_size(n: int, key: AnyKey) -> int:
    """Works out the size of the plaintext, as for the `out` of `unseal`.

    Args:
        n: The size of the sealed data, in bytes.
        key: The `Key` or `Passphrase`, whose kind decides the size of the header.

    Returns:
        The size of the plaintext, in bytes.

    Raises:
        InvalidArgument: No sealed data has that size, so it is cut short or is something else. Or `key`
            is for wrapped data, whose header varies in size.
        TypeError: `n` is not an integer, or `key` is not a key.
    """
    chunks = whole_number(n, "n") - require_key(key)._fixed_header_size()
    if with_tags(size := without_tags(max(0, chunks))) != chunks:
        raise InvalidArgument(f"sealed data never has {n} bytes. It is cut short, or is not sealed data.")
    return size
