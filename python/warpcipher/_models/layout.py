"""The safetensors format: LE64(n), then n bytes of JSON that name the tensors, then their bytes."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeGuard

from .._errors import InvalidArgument

LENGTH_BYTES = 8
MAX_HEADER_BYTES = 100_000_000
_METADATA = "__metadata__"

# Each of the format's types: its width in bits, and the frameworks' name for it. They have no 6-bit types.
DTYPES = {
    "BOOL": (8, "bool"),
    "U8": (8, "uint8"),
    "I8": (8, "int8"),
    "U16": (16, "uint16"),
    "I16": (16, "int16"),
    "U32": (32, "uint32"),
    "I32": (32, "int32"),
    "U64": (64, "uint64"),
    "I64": (64, "int64"),
    "F4": (4, "float4_e2m1fn_x2"),
    "F6_E2M3": (6, ""),
    "F6_E3M2": (6, ""),
    "F8_E4M3": (8, "float8_e4m3fn"),
    "F8_E4M3FNUZ": (8, "float8_e4m3fnuz"),
    "F8_E5M2": (8, "float8_e5m2"),
    "F8_E5M2FNUZ": (8, "float8_e5m2fnuz"),
    "F8_E8M0": (8, "float8_e8m0fnu"),
    "BF16": (16, "bfloat16"),
    "F16": (16, "float16"),
    "F32": (32, "float32"),
    "F64": (64, "float64"),
    "C64": (64, "complex64"),
}


class TensorInfo(NamedTuple):
    """A tensor in a file."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    start: int  # from the start of the file
    size: int

    @property
    def array_shape(self) -> tuple[int, ...]:
        """Types narrower than a byte stay packed, so their last axis counts bytes."""
        bits = DTYPES[self.dtype][0]
        if bits >= 8:
            return self.shape
        row, rest = divmod(self.shape[-1] * bits, 8)
        return (self.size,) if rest else (*self.shape[:-1], row)


class MalformedHeader(Exception):
    """What is wrong with a header."""


def header_length(start: bytes, file_size: int) -> int:
    length = int.from_bytes(start, "little")
    if length > MAX_HEADER_BYTES:
        raise MalformedHeader(f"its header claims {length:,} bytes, and the limit is {MAX_HEADER_BYTES:,}")
    if LENGTH_BYTES + length > file_size:
        raise MalformedHeader("it ends inside its header")
    return length


def parse(header: bytes, file_size: int) -> tuple[list[TensorInfo], dict[str, str] | None]:
    """The tensors, in the file's order, and the metadata."""
    try:
        fields = json.loads(header.decode(), object_pairs_hook=_without_repeats)
        # Python reads NaN and lone surrogates, which this refuses.
        json.dumps(fields, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise MalformedHeader("its header is not a JSON object in UTF-8")
    metadata = fields.pop(_METADATA, None)
    if metadata is not None and not _maps_text_to_text(metadata):
        raise MalformedHeader("its metadata is not all text")

    end = origin = LENGTH_BYTES + len(header)
    entries = [_entry(name, described, origin) for name, described in fields.items()]
    entries.sort(key=lambda entry: (entry.start, entry.size))
    for entry in entries:
        if entry.start != end:
            fault = "overlaps another" if entry.start < end else "follows a gap"
            raise MalformedHeader(f"tensor {entry.name!r} {fault}")
        end += entry.size
    if end != file_size:
        raise MalformedHeader(f"its tensors end at byte {end:,}, and it has {file_size:,}")
    return entries, metadata


def serialize(entries: Iterable[TensorInfo], metadata: Mapping[str, str] | None) -> bytes:
    """The length and header for these tensors, in this order. It is padded to a multiple of 8 bytes."""
    if metadata is not None and not _maps_text_to_text(metadata):
        raise TypeError("metadata must be a dict of strings to strings.")
    fields: dict[str, object] = {} if metadata is None else {_METADATA: dict(metadata)}
    end = 0
    for entry in entries:
        if entry.name == _METADATA:
            raise InvalidArgument(f"the format reserves the name {_METADATA}. Rename that tensor.")
        offsets = [end, end := end + entry.size]
        fields[entry.name] = {"dtype": entry.dtype, "shape": entry.shape, "data_offsets": offsets}
    header = json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()
    header += b" " * (-len(header) % 8)
    if len(header) > MAX_HEADER_BYTES:
        raise InvalidArgument(
            f"the names and metadata exceed the format's limit of {MAX_HEADER_BYTES:,} bytes. Split them."
        )
    return len(header).to_bytes(LENGTH_BYTES, "little") + header


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) != len(pairs):
        raise MalformedHeader("its header repeats a name")
    return fields


def _maps_text_to_text(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(text, str) for pair in value.items() for text in pair
    )


def _are_counts(value: object) -> TypeGuard[list[int]]:
    return isinstance(value, list) and all(type(number) is int and number >= 0 for number in value)


def _entry(name: str, described: Any, origin: int) -> TensorInfo:
    if not isinstance(described, dict):
        raise MalformedHeader(f"tensor {name!r} is not described")
    dtype, shape, offsets = (described.get(field) for field in ("dtype", "shape", "data_offsets"))
    if not isinstance(dtype, str) or dtype not in DTYPES:
        raise MalformedHeader(f"tensor {name!r} has the unknown type {dtype!r:.20}")
    if not (_are_counts(shape) and _are_counts(offsets) and len(offsets) == 2):
        raise MalformedHeader(f"tensor {name!r} has a bad shape or bad offsets")
    bits = DTYPES[dtype][0]
    for length in shape:
        bits *= length or 1
        if bits >= 1 << 64:
            raise MalformedHeader(f"the shape of tensor {name!r} overflows")
    size = offsets[1] - offsets[0]
    if 8 * size != (0 if 0 in shape else bits):
        raise MalformedHeader(f"the shape of tensor {name!r} does not fit its bytes")
    return TensorInfo(name, dtype, tuple(shape), origin + offsets[0], size)
