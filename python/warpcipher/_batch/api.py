"""Many small messages in one call, each with its own key."""

from __future__ import annotations

from enum import IntEnum
from itertools import accumulate

from .. import _core
from .._arrays.streams import stream_handle
from .._arrays.views import view_of, view_to_write
from .._errors import InvalidArgument
from .._log import explainer
from .._options import device_name, parse_algorithm, parse_device, parse_padding, parse_threads, whole_number
from .arrow import arrow_column, arrow_parts, chunks_of, from_capsule, is_arrow
from .columns import Column, bytes_column, index_column, owning_view
from .ivs import draw_ivs
from .keys import keys_end_to_end
from .place import Place
from .ragged import Ragged
from .result import BatchResult, in_kind_of, offset_size_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .._types import Data, Stream

_COLUMN_NAMES = ("messages", "ivs", "aad", "tags", "key_index")  # in the order that the core takes them


class Batch:
    """A cipher in CTR, CBC, GCM, CCM, SIV, XAES or CMAC, with a table of keys. See docs/batch-calls.md.

    A column is a list of bytes, a 2-D array, a Ragged, an Arrow array, or a data frame's column with Arrow's
    PyCapsule interface. It has a value for each row.

    Args:
        algorithm: A name from `warpcipher.algorithms()`, such as "aes-128-gcm".
        keys: A column of keys, which are copied and numbered from 0.
        tag_size: In bytes, as for `Aead` and `Mac`. By default, the longest.
        device: Where the work runs: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use. By default, all that the process may.

    Raises:
        InvalidArgument: The algorithm is unknown or has no batches, or a size is wrong.
    """

    __module__ = "warpcipher.hazmat"
    __slots__ = ("_algorithm", "_batch", "_device", "_info", "_threads")

    class Status(IntEnum):
        """What became of a row. docs/batch-calls.md has the causes of each."""

        OK = 0
        BAD_TAG = 1
        BAD_LENGTH = 2
        BAD_KEY_INDEX = 3
        NULL = 4
        BAD_IV = 5
        BAD_PADDING = 6

    def __init__(
        self,
        algorithm: str,
        keys: Any,
        *,
        tag_size: int | None = None,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self._algorithm = parse_algorithm(algorithm)
        self._device = parse_device(device)
        size = 0 if tag_size is None else whole_number(tag_size, "tag_size", 1)
        self._threads = parse_threads(threads)
        self._batch = _core.batch.Batch(self._algorithm, self._device, self._threads, size)
        self._info = _core.Algorithm(self._algorithm)
        self.add_keys(keys)

    def __repr__(self) -> str:
        return (
            f"<Batch of {self._algorithm} with {self.key_count} keys, device={device_name(self._device)!r}>"
        )

    @property
    def key_count(self) -> int:
        """How many keys the table has."""
        return self._batch.key_count()

    def add_keys(self, keys: Any) -> range:
        """Appends keys to the table.

        Args:
            keys: A column of keys.

        Returns:
            Their numbers.

        Raises:
            InvalidArgument: A key is missing or has the wrong size. None is added.
        """
        view, count = keys_end_to_end(keys, self._algorithm)
        first = self._batch.add_keys(view.address, count)
        return range(first, first + count)

    def replace_keys(self, key_index: Any, keys: Any) -> None:
        """Puts new keys in places of the table. Calls that are under way keep the old ones.

        Args:
            key_index: The places' numbers, in a list or an array.
            keys: A column with a key for each.

        Raises:
            InvalidArgument: A number is not in the table, a key has the wrong size, or the counts differ.
        """
        from array import array

        if is_arrow(key_index := from_capsule(key_index)):
            key_index = key_index.to_pylist()
        numbers = array("q", [whole_number(n, "a key's number", 0, 2**63 - 1) for n in key_index])
        view, count = keys_end_to_end(keys, self._algorithm)
        if len(numbers) != count:
            raise InvalidArgument(
                f"key_index has {len(numbers)} rows, and keys has {count}. Give one for each."
            )
        self._batch.replace_keys(view_of(numbers, "key_index").address, view.address, count)

    def encrypt(
        self,
        messages: Any,
        ivs: Any = None,
        *,
        key_index: Any = None,
        aad: Any = None,
        padding: str | None = None,
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> BatchResult:
        """Encrypts each row. A tag follows its ciphertext, except that SIV's comes first.

        Args:
            messages: A column, on the host or a GPU.
            ivs: A column of IVs or nonces. None of them may ever repeat under a key. With None, a random one
                is drawn for each row, and put in front of its output; but SIV then uses none.
            key_index: The number of each row's key. Without it row i uses key i, or the only key.
            aad: Bytes that are authenticated, but neither encrypted nor stored: a column, or one `bytes` for
                all rows.
            padding: "pkcs7", for CBC. Without it CBC takes only whole blocks.
            out: A buffer for the bytes of a result that is a Ragged. It must not overlap the input.
            stream: The CUDA stream to queue the work on. By default, the array's current one.

        Returns:
            An object with `data`, the rows in the same kind of container as the messages, and `status`, a
            `Batch.Status` for each row. A bad row fails alone and raises nothing.

        Raises:
            InvalidArgument: The columns differ in length, offsets are out of bounds, an argument does not
                suit the mode, or `out` is too small.
            DeviceError: The device is not usable, or failed.
        """
        return self._run(_core.ENCRYPT, messages, key_index, stream, out, ivs=ivs, aad=aad, padding=padding)

    def decrypt(
        self,
        messages: Any,
        ivs: Any = None,
        *,
        key_index: Any = None,
        aad: Any = None,
        padding: str | None = None,
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> BatchResult:
        """Undoes `encrypt`. A row with a bad tag raises nothing: look at its status.

        Args:
            messages: A column of ciphertexts, each with its tag if the mode has one.
            ivs, key_index, aad, padding: Those that they were encrypted with. If `ivs` is None, each row
                starts with its own; but in SIV it has none.
            out, stream: As for `encrypt`.

        Returns:
            As for `encrypt`. A failed row is None in a list, null in an Arrow array, and zeroed in a Ragged.

        Raises:
            InvalidArgument, DeviceError: As for `encrypt`.
        """
        return self._run(_core.DECRYPT, messages, key_index, stream, out, ivs=ivs, aad=aad, padding=padding)

    def tag(
        self, messages: Any, *, key_index: Any = None, out: Data | None = None, stream: Stream | None = None
    ) -> BatchResult:
        """Makes each row's CMAC tag.

        Args:
            messages, key_index, out, stream: As for `encrypt`.

        Returns:
            As for `encrypt`, with the tags as `data`. In a Ragged every row, failed or not, has `tag_size`
            bytes.

        Raises:
            InvalidArgument, DeviceError: As for `encrypt`.
        """
        return self._run(_core.TAG, messages, key_index, stream, out)

    def verify(
        self, messages: Any, tags: Any, *, key_index: Any = None, stream: Stream | None = None
    ) -> BatchResult:
        """Checks each row's CMAC tag. A bad one raises nothing: look at its row's status.

        Args:
            messages, key_index, stream: As for `encrypt`.
            tags: A column of tags.

        Returns:
            An object whose `status` has a `Batch.Status` for each row.

        Raises:
            InvalidArgument, DeviceError: As for `encrypt`.
        """
        return self._run(_core.batch.VERIFY, messages, key_index, stream, tags=tags)

    def _run(
        self,
        operation: int,
        messages: Any,
        key_index: Any,
        stream: Stream | None,
        out: Data | None = None,
        *,
        ivs: Any = None,
        aad: Any = None,
        tags: Any = None,
        padding: str | None = None,
    ) -> BatchResult:
        flags = parse_padding(padding)
        messages = from_capsule(messages)
        handle = None if stream is None else stream_handle(stream)
        if out is not None and (is_arrow(messages) or isinstance(messages, list | tuple)):
            raise TypeError("out= needs messages in a Ragged or a 2-D array. Give one, or leave out= off.")
        if is_arrow(messages):
            chunks = [arrow_column(chunk, "messages") for chunk in chunks_of(messages)]
            rows = sum(map(len, chunks))
        else:
            chunks = [bytes_column(messages, "messages", handle)]
            rows = chunks[0].rows
        place = Place(chunks[0].data, stream, None if out is None else view_to_write(out, handle))
        if ivs is None and self._info.least_iv_size and operation in (_core.ENCRYPT, _core.DECRYPT):
            flags |= _core.batch.IV_IN_FRONT
            ivs = draw_ivs(self._info, rows, self._threads) if operation == _core.ENCRYPT else None
        if aad is not None and isinstance(aad, bytes | bytearray):
            flags |= _core.batch.ONE_AAD
            aad = Column(rows, owning_view(bytes(aad)), 0)
        fields = [[place.take(chunk).fields(), None, None, None, None] for chunk in chunks]
        for number, source in enumerate((ivs, aad, tags, key_index), 1):
            if source is not None:
                parts = _parts(source, _COLUMN_NAMES[number], chunks, rows, place, handle)
                for of_chunk, part in zip(fields, parts, strict=True):
                    of_chunk[number] = part.fields()
        if key_index is None and (keys := self._batch.key_count()) != 1 and keys < rows:
            raise InvalidArgument(
                f"there are {rows} rows and only {keys} keys. Give key_index, or a key for each row."
            )

        offset_size = offset_size_for(messages, chunks)
        outputs, first = [], 0
        try:
            status, status_address = place.make_status(rows, offset_size)
            for chunk, of_chunk in zip(chunks, fields, strict=True):
                offsets, offsets_address = place.make_offsets(chunk.rows, offset_size)
                self._batch.run(
                    operation,
                    flags | place.flags,
                    chunk.rows,
                    of_chunk,
                    first,
                    status_address + first,
                    offsets_address,
                    offset_size,
                    place.make_output,
                    place.stream,
                    explainer(),
                )
                outputs.append((offsets, place.output))
                first += chunk.rows
        finally:
            place.end()
        data: Any = None
        if operation != _core.batch.VERIFY:
            data = in_kind_of(messages, outputs, status, offset_size)
        if out is not None:
            place.deliver()
            data = Ragged._of_result(data.offsets, out)
        return BatchResult(data, memoryview(status) if place.gpu is None else status)


def _parts(
    source: Any, name: str, chunks: list[Column], rows: int, place: Place, stream: int | None
) -> Iterable[Column]:
    """An argument that goes with the messages, as a Column in their place for each of their chunks."""
    if not isinstance(source, Column) and not is_arrow(source := from_capsule(source)):
        source = index_column(source, stream) if name == "key_index" else bytes_column(source, name, stream)
    if len(source) != rows:
        raise InvalidArgument(
            f"messages has {rows} rows, and {name} has {len(source)}. Give one for each row."
        )
    if isinstance(source, Column) and len(chunks) == 1:
        return (place.take(source),)
    sizes = [chunk.rows for chunk in chunks]
    if isinstance(source, Column):
        return map(place.take(source).slice, accumulate(sizes, initial=0), sizes)
    return (place.take(arrow_column(part, name)) for part in arrow_parts(source, sizes))
