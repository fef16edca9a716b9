"""What an encrypted column's field records, and what the table's metadata may keep of the column.

Categories, bounds and the like are plaintext too. So whatever describes a column is encrypted with it.
"""

import base64
import contextlib
import json
import re
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from .. import hazmat
from .._errors import AuthenticationError, InvalidArgument
from .request import DETERMINISTIC, RANDOMIZED, Request

FIELD_KEY = b"warpcipher"
NO_CATEGORIES = pa.array([], pa.large_binary())
_CATEGORIES = pa.schema({"categories": NO_CATEGORIES.type})
_PANDAS = b"pandas"
_ATTRS = b"pandas.attributes"  # in a share: that member of pandas' item
_FIELD_ID = b"PARQUET:field_id"
_UNTYPED = {"pandas_type": "bytes", "numpy_type": "object", "metadata": None}
Metadata = dict[bytes, bytes]


@dataclass(frozen=True)
class Original:
    """A column as it was before encryption."""

    field: pa.Field
    categories: pa.Array  # the plaintexts of its dictionary
    metadata: Metadata  # its share of the table's

    def to_bytes(self) -> bytes:
        """Two messages of Arrow's IPC format."""
        categories = pa.record_batch([self.categories], schema=_CATEGORIES)
        return b"".join([pa.schema([self.field], self.metadata).serialize(), categories.serialize()])

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Original":
        first, second = pa.ipc.MessageReader.open_stream(stored)
        schema = pa.ipc.read_schema(first.serialize())
        return cls(
            schema.field(0), pa.ipc.read_record_batch(second, _CATEGORIES).column(0), schema.metadata or {}
        )


@dataclass(frozen=True)
class Record:
    """An encrypted column's own metadata."""

    kind: str
    bind: str | None
    sealed: bytes

    @classmethod
    def of(cls, column: pa.Field) -> "Record | None":
        if (stored := (column.metadata or {}).get(FIELD_KEY)) is None:
            return None
        with contextlib.suppress(ValueError, KeyError, TypeError):
            given = json.loads(stored)
            kind, bind = given["kind"], given["bind"]
            if given["version"] == 1 and kind in (RANDOMIZED, DETERMINISTIC) and isinstance(bind, str | None):
                return cls(kind, bind, base64.b64decode(given["original"]))
        raise InvalidArgument(
            f"the metadata of column {column.name!r} is damaged, or is from a newer version. "
            "Upgrade, or remove it and name the column."
        )

    def open(self, request: Request, name: str) -> Original:
        try:
            return Original.from_bytes(
                bytes(_cipher(request).decrypt(self.sealed, aad=_aad(self.kind, self.bind)))
            )
        except AuthenticationError:
            raise AuthenticationError(
                f"column {name!r} was encrypted with another key or context, or its metadata was changed."
            ) from None


def encrypted_field(request: Request, original: Original, kind: str, bind: str | None) -> pa.Field:
    sealed = _cipher(request).encrypt(original.to_bytes(), aad=_aad(kind, bind))
    record = {"version": 1, "kind": kind, "type": str(original.field.type), "bind": bind}
    record["original"] = base64.b64encode(sealed).decode()
    kept = {key: value for key, value in (original.field.metadata or {}).items() if key == _FIELD_ID}
    return pa.field(
        original.field.name, pa.binary(), original.field.nullable, kept | {FIELD_KEY: json.dumps(record)}
    )


def unmarked(field: pa.Field) -> pa.Field:
    return field.with_metadata({key: value for key, value in field.metadata.items() if key != FIELD_KEY})


def share_of(metadata: Metadata, name: str) -> Metadata:
    """What a table's metadata says of a column: pandas' entry for it, and each other item that names it."""
    described, entry = _pandas_entry(metadata, name)
    items = {key: value for key, value in metadata.items() if key != _PANDAS}
    if described.get("attributes"):
        items[_ATTRS] = json.dumps(described["attributes"]).encode()
    share = {key: value for key, value in items.items() if _mentions(key, value, name)}
    return share | ({_PANDAS: json.dumps(entry).encode()} if entry else {})


def without(metadata: Metadata, name: str) -> Metadata:
    share = share_of(metadata, name)
    kept = {key: value for key, value in metadata.items() if key == _PANDAS or key not in share}
    return _retyped(kept, name, _UNTYPED, {} if _ATTRS in share else None)


def restored(metadata: Metadata, name: str, share: Metadata, still_encrypted: list[str]) -> Metadata:
    """The table's metadata with a column's share put back, but for what names another encrypted column."""
    items = {
        key: value
        for key, value in share.items()
        if key != _PANDAS and not any(_mentions(key, value, other) for other in still_encrypted)
    }
    attrs = json.loads(items.pop(_ATTRS, b"null"))
    return _retyped(
        items | metadata, name, json.loads(share[_PANDAS]) if _PANDAS in share else _UNTYPED, attrs
    )


def index_copies(metadata: Metadata) -> dict[str, str]:
    """The columns that hold pandas' index because another has its name, each with that name."""
    entries = _pandas_entry(metadata, "")[0].get("columns", [])
    return {
        entry["field_name"]: str(entry.get("name"))
        for entry in entries
        if entry["field_name"] != entry.get("name")
    }


def _retyped(metadata: Metadata, name: str, like: dict[str, Any], attrs: Any) -> Metadata:
    """pandas converts a column as its entry says, so that follows the column's type."""
    described, entry = _pandas_entry(metadata, name)
    if not described:
        return metadata
    entry.update({key: like.get(key) for key in _UNTYPED})
    described |= {} if attrs is None else {"attributes": attrs}
    return metadata | {_PANDAS: json.dumps(described).encode()}


def _pandas_entry(metadata: Metadata, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        described = json.loads(metadata[_PANDAS])
        return described, next((entry for entry in described["columns"] if entry["field_name"] == name), {})
    return {}, {}


def _mentions(key: bytes, value: bytes, name: str) -> bool:
    """As a word of its own, in any letter case: `ssn` is in "max_SSN", and not in "classname"."""
    spellings = {
        name.encode(),
        *(json.dumps(name, ensure_ascii=only)[1:-1].encode() for only in (True, False)),
    }
    word = rb"(?<![a-z0-9])(?:%b)(?![a-z0-9])" % b"|".join(map(re.escape, spellings))
    return re.search(word, key + b" " + value, re.IGNORECASE) is not None


def _cipher(request: Request) -> hazmat.Aead:
    return hazmat.Aead("aes-256-siv", request.column_key(DETERMINISTIC), device="cpu")


def _aad(kind: str, bind: str | None) -> bytes:
    """It is never empty, as that of a deterministic cell is."""
    return kind.encode() + (b"" if bind is None else b"\0" + bind.encode(errors="replace"))
