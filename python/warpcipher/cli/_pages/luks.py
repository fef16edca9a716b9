"""Checks the options of `pages decrypt` against a LUKS header of version 1 or 2."""

import json
import struct
from collections.abc import Callable
from typing import NamedTuple

from ..._core import Algorithm
from ..._errors import InvalidArgument
from ..._storage.input import Input

_LUKS1 = struct.Struct(">8x32s32s32xI")  # the cipher, its mode, and the data's offset in sectors
_LUKS2_JSON_START = 4096
_LUKS2_LARGEST_HEADER = 4 << 20
_SECTOR = 512  # the unit in which LUKS numbers pages, whatever their size
_CIPHERS = ("aes-128", "aes-192", "aes-256")
_MODES = {"aes-xts-plain64": "xts", "aes-xts-plain": "xts", "aes-cbc-essiv:sha256": "cbc"}


class _Volume(NamedTuple):
    cipher: str
    offset: int
    sector_size: int
    first: int


def _read_header(peek: Callable[[int], bytes]) -> _Volume | None:
    """None if it is damaged, or the data is in several segments or has integrity tags."""
    head = peek(_LUKS1.size)
    try:
        if head[6:8] == b"\0\1":
            *names, sectors = _LUKS1.unpack(head)
            cipher = b"-".join(name.partition(b"\0")[0] for name in names).decode()
            return _Volume(cipher, sectors * _SECTOR, _SECTOR, 0)
        text = peek(min(int.from_bytes(head[8:16]), _LUKS2_LARGEST_HEADER))[_LUKS2_JSON_START:]
        (segment,) = json.loads(text.partition(b"\0")[0])["segments"].values()
        numbers = (int(segment[name]) for name in ("offset", "sector_size", "iv_tweak"))
        return None if "integrity" in segment else _Volume(str(segment["encryption"]), *numbers)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        struct.error,
    ):
        return None


def check_options(
    source: Input, at: int, algorithm: Algorithm, start: int, layout: tuple[int, int, int]
) -> None:
    """Refuses options that would give garbage.

    The source stands at the header, `at` bytes into the input. The first page to decrypt lies at `start`,
    and `layout` is the page size, that page's number and the step.
    """
    subject = f"{source.name} has a LUKS header" + (f" at byte {at:,}" if at else "")
    volume = _read_header(source.peek)
    if volume is None:
        if start > at:  # the user knows where the data lies
            return
        raise InvalidArgument(
            f"{subject}, which is not data. `cryptsetup luksDump` shows the data's offset and sector size: "
            "give them as --offset and --page-size, and the sector size over 512 as --step."
        )
    if volume.cipher not in _MODES:
        raise InvalidArgument(f"{subject} for {volume.cipher}, which `pages` does not have. Use cryptsetup.")
    mode, step = _MODES[volume.cipher], volume.sector_size // _SECTOR
    options = f"--page-size {volume.sector_size} --step {step}" + (
        f" --first {volume.first}" if volume.first else ""
    )
    if volume.offset == 0:
        raise InvalidArgument(
            f"{source.name} is a detached LUKS header. Name the data's own file, with {options}."
        )
    into_data = start - at - volume.offset
    is_aligned = into_data >= 0 and layout == (volume.sector_size, volume.first + into_data // _SECTOR, step)
    if not (is_aligned and into_data % volume.sector_size == 0):
        raise InvalidArgument(
            f"{subject}, and sectors of {volume.sector_size} bytes. "
            f"Give --offset {at + volume.offset} {options}."
        )
    if not (algorithm.cipher in _CIPHERS and algorithm.mode == mode):
        raise InvalidArgument(
            f"{subject} for {volume.cipher}. Give -a aes-256-{mode}, or the size of its key."
        )
