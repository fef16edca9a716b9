"""Encrypting and decrypting one column's cells."""

import os
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import hazmat
from .._errors import AuthenticationError, InvalidArgument
from .._tables.arrays import Flags, lengths, valid
from .._tables.cells import as_text, is_bytes, is_json
from .request import RANDOMIZED, Request
from .values import BYTES, JOINABLE, are_joinable, encode, kind_of, plain, prefixed

Place = Callable[[int], str]  # names a row of the part at hand

_NONCE_SIZE = 24
_LONGEST_AAD = 1 << 16
_LONGEST_ROW = 1 << 20
_JOINABLE_TYPES = "integers, dates, text or binary"


class CellCipher:
    def __init__(self, request: Request, name: str, kind: str, bind: str | None) -> None:
        self._name, self._is_randomized = name, kind == RANDOMIZED
        self.bind = bind if self._is_randomized else None
        algorithm, key = "xaes-256-gcm" if self._is_randomized else "aes-256-siv", request.column_key(kind)
        self._batch = hazmat.Batch(algorithm, [key], **request.options)
        self._aead = hazmat.Aead(algorithm, key, **request.options)
        label = name.encode()
        self._aad = len(label).to_bytes(4, "little") + label if self._is_randomized else b""

    def encrypt(self, values: pa.Array, bound: pa.Array | None, place: Place) -> pa.Array:
        try:
            plaintexts = encode(values)
        except pa.ArrowInvalid as error:
            raise InvalidArgument(f"column {self._name!r} cannot be encrypted: {error}.") from None
        if is_json(values) and not self._is_randomized:
            _require(
                are_joinable(plaintexts), place, f"a deterministic {self._name!r} that is no text or integer"
            )
        return self._run(True, plaintexts, bound, place).cast(pa.binary())

    def decrypt(self, cells: pa.Array, bound: pa.Array | None, place: Place) -> pa.Array:
        """Gives the plaintexts."""
        return self._run(False, cells.cast(BYTES), bound, place)

    def _refuse(self, place: str) -> AuthenticationError:
        causes = "the key, the context or its kind"
        if self._is_randomized:
            causes = "the key, the context, the column's name or kind, or the value that it is bound to"
        return AuthenticationError(
            f"the cell in column {self._name!r}, {place}, fails its check. It was changed or moved, or "
            f"{causes} is not what it was encrypted with."
        )

    def _run(self, encrypts: bool, cells: pa.Array, bound: pa.Array | None, place: Place) -> pa.Array:
        aad = self._aad if bound is None else self._aad_of_rows(bound, cells, encrypts, place)
        result = (self._batch.encrypt if encrypts else self._batch.decrypt)(cells, None, aad=aad)
        if result.data.null_count == cells.null_count:
            return result.data
        has_failed, redone = valid(cells) & ~valid(result.data), []
        for row in map(int, np.flatnonzero(has_failed)):  # those that are too long for a batch go one by one
            cell, row_aad = cells[row].as_py(), aad if isinstance(aad, bytes) else aad[row].as_py()
            if len(cell) <= _LONGEST_ROW:
                raise self._refuse(place(row))
            try:
                redone.append(
                    self._encrypt_one(cell, row_aad) if encrypts else self._decrypt_one(cell, row_aad)
                )
            except AuthenticationError:
                raise self._refuse(place(row)) from None
        return pc.replace_with_mask(result.data, has_failed, pa.array(redone, BYTES))

    def _encrypt_one(self, plaintext: bytes, aad: bytes) -> bytes:
        nonce = os.urandom(_NONCE_SIZE * self._is_randomized)
        return nonce + bytes(self._aead.encrypt(plaintext, nonce=nonce, aad=aad))

    def _decrypt_one(self, cell: bytes, aad: bytes) -> bytes:
        size = _NONCE_SIZE * self._is_randomized
        return bytes(self._aead.decrypt(cell[size:], nonce=cell[:size], aad=aad))

    def _aad_of_rows(self, bound: pa.Array, cells: pa.Array, encrypts: bool, place: Place) -> pa.Array:
        """Integers and dates count as their text, so that a table still decrypts after it has been CSV."""
        if is_json(bound):
            _require(are_joinable(encode(bound)), place, f"a bound {self.bind!r} that is no text or integer")
            bound = as_text(bound)
        bound = plain(bound)
        if not (is_bytes(bound) or pa.types.is_string(bound.type)):
            bound = bound.cast(pa.large_string())
        if bound.null_count:  # an outer join adds rows of nulls, in which there is nothing to decrypt
            is_good = valid(bound) if encrypts else valid(bound) | ~valid(cells)
            _require(is_good, place, f"no value in {self.bind!r}, which cells are bound to")
        aad = prefixed(self._aad, bound)
        _require(
            lengths(aad) <= _LONGEST_AAD, place, f"a bound {self.bind!r} of over 64 KiB, which is the limit"
        )
        return aad


def require_type(field: pa.Field, use: str) -> None:
    """`use` is "randomized", "deterministic" or "bound to"."""
    kind = kind_of(field.type)
    if kind is None:
        raise InvalidArgument(
            f"column {field.name!r} is {field.type}, and only flat types can be encrypted or bound to. "
            "Flatten it, or write it as JSON text."
        )
    if pa.types.is_dictionary(field.type) and isinstance(field.type.value_type, pa.BaseExtensionType):
        raise InvalidArgument(
            f"column {field.name!r} is {field.type}, which Arrow cannot store. Cast it to its values' type."
        )
    if use != RANDOMIZED and kind not in JOINABLE:
        raise InvalidArgument(
            f"column {field.name!r} is {field.type}, and one that is {use} must hold {_JOINABLE_TYPES}. "
            "Cast it to one of those."
        )


def _require(is_good: Flags, place: Place, fault: str) -> None:
    if not is_good.all():
        raise InvalidArgument(f"{place(int(np.argmin(is_good)))} has {fault}.")
