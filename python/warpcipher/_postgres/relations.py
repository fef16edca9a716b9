"""Relation files: what their names say, and their pages' encryption."""

import mmap
import os
import re
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from hmac import compare_digest
from itertools import groupby
from typing import NamedTuple

from .._core import postgres
from .._errors import InvalidArgument
from .._folders.creation import WRITE_SIZE
from .._folders.listing import Entry, shown
from .._folders.walk import Tree
from .._keys.key import Key
from .._storage.groups import in_groups
from .._storage.input import changed, errors_about
from ..hazmat import Aead, Pages

PAGE_SIZE = postgres.PAGE_SIZE
SEGMENT_PAGES = 131072

# Each MiB of a file, a stripe, has a tag. A group is stripes of one or more files, which stay in a core's
# cache from the read to the write.
_STRIPE_SIZE = _GROUP_SIZE = 1 << 20
_TAG_SIZE = _TWEAK_SIZE = _CLEAR_PREFIX = 16
_PAGE_LSN = struct.Struct(f"<II{PAGE_SIZE - 8}x")  # its top half first

_DEFAULT_TABLESPACE, _GLOBAL_TABLESPACE = 1663, 1664
_FORKS = {None: 0, b"fsm": 1, b"vm": 2, b"init": 3}
# With no leading zeros, two names never give the same numbers.
_OID = rb"([1-9][0-9]{0,9})"
_FOLDER = rb"(?:global|(?:base|pg_tblspc/(?!166[34]/)%b/([^/]+))/%b)" % (_OID, _OID)
_PATH = re.compile(rb"%b/%b(?:_(fsm|vm|init))?(?:\.%b)?" % (_FOLDER, _OID, _OID))


class Relation(NamedTuple):
    """One segment of one fork."""

    tablespace: int
    database: int
    relfilenode: int
    fork: int
    first_block: int


def relation_at(path: bytes, size: int, version_folder: bytes) -> Relation | None:
    """None for any file but whole pages of this cluster. A tablespace's folder may serve other versions."""
    if (match := _PATH.fullmatch(path)) is None or size % PAGE_SIZE or size > SEGMENT_PAGES * PAGE_SIZE:
        return None
    tablespace, version, database, relfilenode, fork, segment = match.groups()
    if version not in (None, version_folder):
        return None
    usual = _DEFAULT_TABLESPACE if database else _GLOBAL_TABLESPACE
    relation = Relation(
        int(tablespace or usual),
        int(database or 0),
        int(relfilenode),
        _FORKS[fork],
        int(segment or 0) * SEGMENT_PAGES,
    )
    return relation if max(relation) < 2**32 else None


class RelationFile:
    def __init__(self, entry: Entry, relation: Relation) -> None:
        self.entry, self.relation = entry, relation
        self.last_lsn: int | None = None  # if set, a newer page is refused
        self.is_authentic = True  # as far as it has been checked
        self.tags = bytearray(entry.detail or -(-entry.size // _STRIPE_SIZE) * _TAG_SIZE)


class Stripe(NamedTuple):
    file: RelationFile
    offset: int
    size: int

    @property
    def block(self) -> int:
        return self.file.relation.first_block + self.offset // PAGE_SIZE

    @property
    def tag(self) -> memoryview:
        return memoryview(self.file.tags)[self.offset // _STRIPE_SIZE * _TAG_SIZE :][:_TAG_SIZE]

    def tweaks(self) -> bytes:
        _, database, relfilenode, fork, _ = self.file.relation
        return postgres.tweaks(self.size // PAGE_SIZE, self.block, fork, relfilenode, database)


def stripe_groups(files: Iterable[RelationFile]) -> Iterator[list[Stripe]]:
    """Each has one tablespace, and so one key."""
    stripes = (
        Stripe(file, offset, min(_STRIPE_SIZE, file.entry.size - offset))
        for file in files
        for offset in range(0, file.entry.size, _STRIPE_SIZE)
    )
    for _, alike in groupby(stripes, lambda stripe: stripe.file.relation.tablespace):
        yield from in_groups(alike, lambda stripe: stripe.size, _GROUP_SIZE)


class PageCopier:
    """Encrypts or decrypts groups of stripes into the target's files, which exist. Threads can share it."""

    def __init__(
        self, source: Tree, target: Tree | None, key: Key, salt: bytes, checksums: bool, device: str
    ) -> None:
        self._source, self._target = source, target
        self._key, self._salt, self._checksums, self._device = key, salt, checksums, device
        self._ciphers: dict[int, tuple[Pages, Aead]] = {}
        self._per_thread = threading.local()

    def encrypt(self, group: list[Stripe]) -> list[str]:
        pages, mac = self._ciphers_for(group)
        data, parts, tweaks = self._read(group)
        states = self._before_cipher(group, parts)
        for stripe, found in zip(group, states, strict=True):
            if (page := found.find(postgres.OTHER_LAYOUT)) >= 0:
                raise InvalidArgument(
                    f"block {stripe.block + page} of {shown(self._source[stripe.file.entry.path])} has an "
                    f"unknown block size or layout version. Only {PAGE_SIZE} and 4 are known. "
                    "`warpcipher seal -r` takes any folder."
                )
        for stripe, part in zip(group, parts, strict=True):
            last_lsn = stripe.file.last_lsn
            if last_lsn is not None and max(_PAGE_LSN.iter_unpack(part)) > divmod(last_lsn, 1 << 32):
                raise InvalidArgument(
                    f"{shown(self._source[stripe.file.entry.path])} is newer than the cluster's last "
                    "checkpoint. A snapshot's link still leads to the original's tablespace: say where the "
                    "snapshot's own is, with --tablespace-mapping."
                )
        pages.encrypt(data, ivs=b"".join(tweaks), out=data)
        self._after_cipher(group, parts, states)
        for stripe, part, its_tweaks in zip(group, parts, tweaks, strict=True):
            stripe.tag[:] = _tag(mac, part, its_tweaks)
        self._write(group, parts)
        return []

    def decrypt(self, group: list[Stripe]) -> list[str]:
        """Returns a sentence for each file that proves not to be authentic, and then decrypts nothing."""
        pages, mac = self._ciphers_for(group)
        data, parts, tweaks = self._read(group)
        faults = []
        for stripe, part, its_tweaks in zip(group, parts, tweaks, strict=True):
            if stripe.file.is_authentic and not compare_digest(stripe.tag, _tag(mac, part, its_tweaks)):
                stripe.file.is_authentic = False
                faults.append(
                    f"{shown(self._source[stripe.file.entry.path])} was changed or swapped, within blocks "
                    f"{stripe.block} to {stripe.block + stripe.size // PAGE_SIZE - 1}."
                )
        if self._target is not None and all(stripe.file.is_authentic for stripe in group):
            states = self._before_cipher(group, parts)
            pages.decrypt(data, ivs=b"".join(tweaks), out=data)
            self._after_cipher(group, parts, states)
            self._write(group, parts)
        return faults

    def _ciphers_for(self, group: list[Stripe]) -> tuple[Pages, Aead]:
        tablespace = group[0].file.relation.tablespace
        if tablespace not in self._ciphers:
            place = b"\0" + self._salt + tablespace.to_bytes(4, "little")
            page_key = self._key._expand(b"warpcipher/pg-page/v1" + place)[:64]
            tag_key = self._key._expand(b"warpcipher/pg-tag/v1" + place)[:32]
            self._ciphers[tablespace] = (
                Pages(
                    "aes-256-xts",
                    page_key,
                    page_size=PAGE_SIZE,
                    clear_prefix=_CLEAR_PREFIX,
                    device=self._device,
                    threads=1,
                ),
                Aead("aes-256-gcm", tag_key, device="cpu", threads=1),
            )
        return self._ciphers[tablespace]

    def _before_cipher(self, group: list[Stripe], parts: list[memoryview]) -> list[bytes]:
        return [
            postgres.before_cipher(part, stripe.block, self._checksums)
            for stripe, part in zip(group, parts, strict=True)
        ]

    def _after_cipher(self, group: list[Stripe], parts: list[memoryview], states: list[bytes]) -> None:
        for stripe, part, found in zip(group, parts, states, strict=True):
            postgres.after_cipher(part, stripe.block, self._checksums, found)

    def _read(self, group: list[Stripe]) -> tuple[memoryview, list[memoryview], list[bytes]]:
        """Returns all the pages, each stripe's part of them, and each stripe's tweaks."""
        if not hasattr(self._per_thread, "buffer"):
            self._per_thread.buffer = memoryview(mmap.mmap(-1, _GROUP_SIZE, mmap.MAP_PRIVATE))  # aligned
        buffer, parts, filled = self._per_thread.buffer, [], 0
        for stripe in group:
            parts.append(buffer[filled : filled + stripe.size])
            _read_or_write(
                os.preadv, os.O_RDONLY, self._source[stripe.file.entry.path], parts[-1], stripe.offset
            )
            filled += stripe.size
        return buffer[:filled], parts, [stripe.tweaks() for stripe in group]

    def _write(self, group: list[Stripe], parts: list[memoryview]) -> None:
        assert self._target is not None
        for stripe, part in zip(group, parts, strict=True):
            _read_or_write(os.pwritev, os.O_WRONLY, self._target[stripe.file.entry.path], part, stripe.offset)


def _tag(mac: Aead, encrypted: memoryview, tweaks: bytes) -> bytes:
    """GMAC. A stripe's first tweak is its nonce, since no other stripe under the key has the same."""
    tag: bytes = mac.encrypt(b"", nonce=tweaks[:_TWEAK_SIZE], aad=encrypted)
    return tag


def _read_or_write(
    call: Callable[[int, list[memoryview], int], int], flags: int, place: bytes, data: memoryview, offset: int
) -> None:
    """Reads or writes all of `data`."""
    descriptor = os.open(place, flags | os.O_NONBLOCK)
    most = len(data) if flags == os.O_RDONLY else WRITE_SIZE
    with errors_about(shown(place)):
        try:
            while data:
                if not (count := call(descriptor, [data[:most]], offset)):
                    raise changed(shown(place))
                data, offset = data[count:], offset + count
        finally:
            os.close(descriptor)
