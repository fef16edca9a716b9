"""What is to be done to each column of a table, settled from its first part before any cell is touched."""

from collections.abc import Iterator
from itertools import groupby
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from .._batch.arrow import chunks_of
from .._errors import AuthenticationError, InvalidArgument
from .._tables.arrays import lengths, null_unless, valid
from .._tables.cells import JSON_TEXT, as_bytes, as_text, is_bytes, is_json
from . import metadata
from .cells import CellCipher, Place, require_type
from .metadata import NO_CATEGORIES, Original, Record
from .request import RANDOMIZED, Request, require_columns
from .values import Kind, decode, encode, kind_of, plain, plain_type

UNTYPED = JSON_TEXT  # as a field's type: each cell has its own, as in JSON

# A part is large enough to keep the threads busy, and small enough for its memory to be used again.
_PART_ROWS = 1 << 17
_PART_SIZE = 64 << 20
# Of all the dictionaries that a table's fields record. Parquet's readers refuse a footer of over 100 MB.
_DICTIONARIES_SIZE = 16 << 20


class Step(Protocol):
    cipher: CellCipher
    field: pa.Field  # of the result

    def run(self, column: pa.Array, bound: pa.Array | None, place: Place) -> pa.Array: ...


class Encryption:
    def __init__(self, request: Request, table: pa.Table, name: str, room: int) -> None:
        """`room` is for its dictionary."""
        source, kind = table.field(name), request.kinds[name]
        if Record.of(source):
            if is_bytes(table[name]):
                raise InvalidArgument(
                    f"column {name!r} is encrypted already. Leave it out, or decrypt it first."
                )
            source = metadata.unmarked(source)  # the record has outlived the cells
        require_type(source, kind)
        self.cipher = CellCipher(request, name, kind, request.bind)
        share = metadata.share_of(table.schema.metadata or {}, name)
        original = Original(source, _categories(table[name], name, room), share)
        self.field = metadata.encrypted_field(request, original, kind, self.cipher.bind)

    def run(self, column: pa.Array, bound: pa.Array | None, place: Place) -> pa.Array:
        return self.cipher.encrypt(column, bound, place)


class Decryption:
    def __init__(self, request: Request, table: pa.Table, name: str) -> None:
        source = table.field(name)
        record = Record.of(source)
        kind = request.kinds.get(name) or (record.kind if record else RANDOMIZED)
        if record and record.kind != kind:
            raise InvalidArgument(f"column {name!r} is {record.kind}, not {kind}. Name it as that.")
        only_nulls = 0 < len(table) == table[name].null_count  # to which CSV's readers give any type
        if kind_of(source.type) not in (Kind.TEXT, Kind.BINARY) and not only_nulls:
            raise InvalidArgument(f"column {name!r} is {source.type}, and so is not encrypted. Leave it out.")
        unknown = Original(source.with_type(UNTYPED), NO_CATEGORIES, {})
        self.original = record.open(request, name) if record else unknown
        if kind == RANDOMIZED and (old_name := self.original.field.name) != name:
            raise AuthenticationError(
                f"column {name!r} was encrypted as {old_name!r}, and decrypts only under that name."
            )
        self.field = self.original.field.with_name(name)
        self.cipher = CellCipher(
            request, name, kind, record.bind if record and not request.bind else request.bind
        )

    def run(self, column: pa.Array, bound: pa.Array | None, place: Place) -> pa.Array:
        plaintexts = self.cipher.decrypt(self._cells(column, place), bound, place)
        try:
            if self.field.type == UNTYPED:
                return decode(plaintexts, None)
            return self._values(plaintexts, self.field.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # whose words may show a value
            raise InvalidArgument(
                f"column {self.field.name!r} has cells that do not fit one type that this version knows. "
                "If it joins several tables, decrypt each apart."
            ) from None

    def _cells(self, column: pa.Array, place: Place) -> pa.Array:
        """In text they are base64, perhaps after the apostrophe that keeps a spreadsheet off them."""
        if column.null_count == len(column):
            return pa.nulls(len(column), pa.binary())
        if is_bytes(column):
            return plain(column)
        text = as_text(column) if is_json(column) else plain(column).cast(pa.string())
        text = null_unless(text, lengths(text) > 0)
        cells = as_bytes(text, "base64", plain=True)
        if cells.null_count != text.null_count:
            cells = as_bytes(pc.ascii_ltrim(text, "'"), "base64")
        if cells.null_count != text.null_count:
            row = place(int(np.argmax(valid(text) & ~valid(cells))))
            raise AuthenticationError(
                f"the cell in column {self.field.name!r}, {row}, is not base64. It was changed, was never "
                "encrypted, or was written as text in another way."
            )
        return cells

    def _values(self, plaintexts: pa.Array, wanted: pa.DataType) -> pa.Array:
        if isinstance(wanted, pa.BaseExtensionType):
            return wanted.wrap_array(self._values(plaintexts, wanted.storage_type))
        if not types.is_dictionary(wanted):
            return decode(plaintexts, wanted)
        known = pc.unique(pa.concat_arrays([self.original.categories, plaintexts])).drop_null()
        indices = pc.index_in(plaintexts, known)
        if len(known) <= np.iinfo(str(wanted.index_type)).max + 1:  # or the chunks' dictionaries differed
            indices = indices.cast(wanted.index_type)
        return pa.DictionaryArray.from_arrays(
            indices, self._values(known, wanted.value_type), ordered=wanted.ordered
        )


class Plan:
    """`table` may be only the first part of the rows."""

    def __init__(self, request: Request, table: pa.Table, *, encrypts: bool, name: str = "the table") -> None:
        require_columns(request.named, table.column_names, name)
        self.metadata = table.schema.metadata or {}
        self.steps: dict[str, Step] = {}
        if encrypts:
            self._plan_encryption(request, table)
        else:
            self._plan_decryption(request, table)
        binds = {step.cipher.bind for step in self.steps.values() if step.cipher.bind is not None}
        require_columns([*self.steps, *binds], table.column_names, name)
        for bind in binds:
            require_type(table.field(bind), "bound to")
        for field in table.schema:
            if field.name not in self.steps and (record := Record.of(field)) and record.bind in self.steps:
                raise InvalidArgument(
                    f"column {field.name!r} is bound to {record.bind!r} as that is now. Decrypt it first."
                )

    def _plan_encryption(self, request: Request, table: pa.Table) -> None:
        if not request.kinds:
            raise InvalidArgument("no column is named, so nothing would be encrypted. Name one or more.")
        if request.bind is not None and RANDOMIZED not in request.kinds.values():
            raise InvalidArgument(
                "only randomized columns are bound, and none is named. Leave the bound one out."
            )
        for copy, name in metadata.index_copies(self.metadata).items():
            if name in request.kinds and copy in table.column_names and copy not in request.kinds:
                raise InvalidArgument(
                    f"column {copy!r} is pandas' index, and a copy of {name!r}. Name it too, or drop it."
                )
        dictionaries = sum(types.is_dictionary(table.field(name).type) for name in request.kinds)
        for name in request.kinds:
            self.steps[name] = Encryption(request, table, name, _DICTIONARIES_SIZE // max(1, dictionaries))
            self.metadata = metadata.without(self.metadata, name)

    def _plan_decryption(self, request: Request, table: pa.Table) -> None:
        recorded = [field.name for field in table.schema if metadata.FIELD_KEY in (field.metadata or {})]
        if not (names := list(request.kinds) or recorded):
            raise InvalidArgument(
                "no column is marked as encrypted, so nothing would be decrypted. A table loses those "
                "marks as text, and in some libraries. Name its columns of each kind again."
            )
        require_columns(names, table.column_names)
        left = [name for name in recorded if name not in names]
        for name in names:
            step = self.steps[name] = Decryption(request, table, name)
            self.metadata = metadata.restored(self.metadata, name, step.original.metadata, left)

    def schema_for(self, schema: pa.Schema) -> pa.Schema:
        """The result's fields and metadata, given one with its names and types."""
        fields = [
            self.steps[field.name].field.with_type(field.type) if field.name in self.steps else field
            for field in schema
        ]
        return pa.schema(fields, self.metadata or None)

    def convert(self, table: pa.Table) -> pa.Table:
        """A whole table. Columns that are not named keep their memory."""
        result = table
        for name, step in self.steps.items():
            column = _convert_column(step, table, name)
            result = result.set_column(table.schema.get_field_index(name), name, column)
        return pa.Table.from_arrays(result.columns, schema=self.schema_for(result.schema))


def _convert_column(step: Step, table: pa.Table, name: str) -> pa.ChunkedArray:
    bind = step.cipher.bind
    table = table.select([name] if bind is None else [name, bind])

    def run(parts: Iterator[tuple[int, pa.Table]]) -> list[pa.Array]:
        return [
            step.run(_whole(part[name]), None if bind is None else _whole(part[bind]), _place(first))
            for first, part in parts
        ]

    chunks = run(_parts(table, 0))
    if len({chunk.type for chunk in chunks}) > 1:  # with no type recorded, all the cells must decide it
        chunks = run(iter([(0, table)]))
    return pa.chunked_array(chunks)


def _place(first: int) -> Place:
    return lambda row: f"row {first + row}"


def _parts(table: pa.Table, first: int) -> Iterator[tuple[int, pa.Table]]:
    """Each with its first row. There is at least one."""
    half = len(table) // 2
    if half and (len(table) > _PART_ROWS or sum(map(_size, table.columns)) > _PART_SIZE):
        yield from _parts(table[:half], first)
        yield from _parts(table[half:], first + half)
    else:
        yield first, table


def _size(column: pa.ChunkedArray) -> int:
    """Of its text or bytes, if each cell had its own."""
    if kind_of(column.type) not in (Kind.TEXT, Kind.BINARY) or types.is_null(plain_type(column.type)):
        return 0
    if column.type in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        return int(column.nbytes)
    return sum(plain(chunk).cast(pa.large_binary()).nbytes for chunk in column.chunks)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    chunks = [plain(chunk) for chunk in chunks_of(column)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _categories(column: pa.ChunkedArray, name: str, room: int) -> pa.Array:
    """The plaintexts of a dictionary's values in their order, with those that no row has."""
    if not types.is_dictionary(column.type):
        return NO_CATEGORIES
    dictionaries = (values for values, _ in groupby(chunk.dictionary for chunk in chunks_of(column)))
    known = pc.unique(pa.concat_arrays([*map(encode, dictionaries)])).drop_null()
    if known.nbytes > room and column.type.ordered:
        raise InvalidArgument(
            f"column {name!r} has too many categories for their order to be recorded. Make it unordered."
        )
    return known if known.nbytes <= room else NO_CATEGORIES
