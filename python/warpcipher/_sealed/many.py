"""Sealing and unsealing many messages in one call."""

from __future__ import annotations

from .. import _core
from .._arrays.ordering import Ordering
from .._arrays.status import status_view
from .._arrays.views import current_stream
from .._errors import InvalidArgument
from .._keys.key import Key
from .._log import explainer
from .._options import parse_device, parse_threads
from .chunks import size_with_header, text_size
from .items import Items
from .rows import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .._types import Data, Result, Stream

_MOST_ITEMS = 2**32


def seal_many(
    items: Sequence[Data] | Rows,
    key: Key,
    *,
    contexts: Data | None = None,
    out: Sequence[Data] | Rows | None = None,
    status: Data | None = None,
    device: str = "auto",
    threads: int | None = None,
    stream: Stream | None = None,
) -> Result:
    """Seals each item as `seal` would, with a salt of its own.

    Args:
        items: A list of contiguous buffers or arrays, of any sizes and anywhere, or a `Rows`.
        key: A `Key`.
        contexts: One `bytes` for all items, or one for each: a list, an Arrow column or a 2-D array.
        out: A list of writable buffers or arrays, each of at least `sealed_size` bytes, or a `Rows` of
            exactly that width. No output may overlap another, or an input.
        status: A writable byte for each item. It becomes 0, or 2 if an index on the GPU names no row.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        stream: The CUDA stream to queue the work on. By default it is the arrays'.

    Returns:
        `out`, if it was given. Otherwise a list, with `bytes` for each item on the host and a `DeviceBuffer`
        for each on a GPU.

    Raises:
        InvalidArgument: The counts differ, an index names no row, or an output has the wrong size, is
            read-only or overlaps. Nothing was written, but for the good items of an index on a GPU.
        TypeError: `key` is not a `Key`, or an argument is of the wrong kind.
        DeviceError: The GPU failed.
    """
    return run_many(True, items, key, contexts, out, status, device, threads, stream)


def unseal_many(
    sealed: Sequence[Data] | Rows,
    key: Key,
    *,
    contexts: Data | None = None,
    out: Sequence[Data] | Rows | None = None,
    status: Data | None = None,
    device: str = "auto",
    threads: int | None = None,
    stream: Stream | None = None,
) -> Result:
    """Checks and decrypts each item as `unseal` would. A bad item fails alone, and its output is zero.

    Args:
        sealed: A list of contiguous buffers or arrays, of any sizes and anywhere, or a `Rows`.
        key: The `Key` that they were sealed with.
        contexts: Those that they were sealed with, as for `seal_many`.
        out: A list of writable buffers or arrays, each of at least `unsealed_size` bytes, or a `Rows` of
            exactly that width. No output may overlap another, or an input.
        status: A writable byte for each item, which is filled instead of raising for a bad one: 0 is good, 1
            is not authentic, and 2 has an index on the GPU that names no row. If it and `out` lie on the GPU,
            the call does not wait.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        stream: The CUDA stream to work on. By default it is the arrays'.

    Returns:
        `out`, if it was given. Otherwise a list, with `bytes` for each item on the host and a `DeviceBuffer`
        for each on a GPU.

    Raises:
        AuthenticationError: An item is damaged or cut short, or its key or context is wrong. The message
            names the first. The good items were written to `out`.
        InvalidArgument: As for `seal_many`.
        TypeError: `key` is not a `Key`, or an argument is of the wrong kind.
        DeviceError: The GPU failed.
    """
    return run_many(False, sealed, key, contexts, out, status, device, threads, stream)


def run_many(
    seals: bool,
    items: object,
    key: object,
    contexts: object,
    out: object,
    status: object,
    device: str,
    threads: int | None,
    stream: Stream | None,
) -> Result:
    if not isinstance(key, Key):
        raise TypeError(f"many items take a Key, not {type(key).__name__}. Make one with Key.generate().")
    where, limit, ordering = parse_device(device), parse_threads(threads), Ordering(stream)
    # The core orders its use of pinned tensors after this stream, so they need no wait of their own.
    ready_on = ordering.given or current_stream(_first_array(items)) or current_stream(_first_array(out))
    inputs = Items.of(items, "items" if seals else "sealed", ready_on)
    outputs = None if out is None else Items.of(out, "out", ready_on, to_write=True)
    each = Items.of_contexts(contexts, ready_on)
    if inputs.count > _MOST_ITEMS:  # before a result is made for each
        raise InvalidArgument(f"a call takes at most 2^32 items, and this has {inputs.count}. Split it.")
    for name, other in (("out", outputs), ("contexts", each)):
        if isinstance(other, Items) and other.count != inputs.count:
            raise InvalidArgument(f"{name} has {other.count} items, and {inputs.count} are needed.")
    read = inputs.views + inputs.index + (each.views if isinstance(each, Items) else [])
    read, written = (read, []) if outputs is None else (read + outputs.index, outputs.views)
    statuses = [] if status is None else [status_view(status, inputs.count, ready_on)]
    ordering.join(read, written + statuses)
    status_is_on_gpu = any(view.gpu is not None for view in statuses)
    if outputs is not None and not (seals or status_is_on_gpu):
        ordering.must_wait = True  # the core waits for the verdicts, so there is nothing to hand over
    if outputs is None:
        out, outputs = inputs.new_outputs(size_with_header if seals else text_size, ordering)
        written = outputs.views
    if not inputs.count:
        return out

    flags = _core.WAIT * ordering.must_wait | _core.sealed.STATUS_ON_GPU * status_is_on_gpu
    try:
        key._in_core().run_many(
            seals,
            flags,
            inputs.count,
            inputs.fields,
            outputs.fields,
            each if isinstance(each, bytes) else each.fields,
            statuses[0].address if statuses else 0,
            where,
            limit,
            ordering.stream,
            explainer(),
            inputs.size,
        )
    finally:
        ordering.hand_over(read, written + statuses)
    return out


def _first_array(items: object) -> object:
    if isinstance(items, Rows):
        return items.array
    return items[0] if isinstance(items, list | tuple) and items else None
