"""The layout of a folder's list (docs/folders.md). The manifest of `pg encrypt` is one too."""

from __future__ import annotations

import os
import struct
from typing import TYPE_CHECKING, NamedTuple

from .._errors import AuthenticationError, InvalidArgument, escaped
from .._storage.opening import is_url
from .._storage.output import LIST_NAME as LIST_NAME
from .._storage.output import SPARE_NAME as SPARE_NAME

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from .._storage.remote.url import Url

ROOT = b""  # the path of the folder itself

# An entry's kind, and what its `detail` holds.
FOLDER = b"d"  # nothing
SEALED = b"f"  # its salt
CLEAR = b"c"  # its SHA-256
LINK = b"l"  # where it leads
OUTSIDE_LINK = b"o"  # where it leads, which may be outside the folder
TABLESPACE = b"t"  # a folder; where the cluster kept it
RELATION = b"r"  # a tag for each stripe
FOLDER_KINDS = (FOLDER, TABLESPACE)
FILE_KINDS = (SEALED, CLEAR)
LINK_KINDS = (LINK, OUTSIDE_LINK)

VERSION = 2
LONGEST_PATH = 4095  # as in Linux
LARGEST_LIST = 1 << 32
_MOST_LINKS = 40

_HEAD = struct.Struct("<HH")  # version, size of the profile
_ENTRY = struct.Struct("<cHQHH")  # kind, mode, size, sizes of the path and the detail
_SIZE = struct.Struct("<I")  # of the metadata
_METADATA = struct.Struct("<qIIIII")  # seconds, nanoseconds, user, group, hard link, count of attributes
_ATTRIBUTE = struct.Struct("<BI")  # sizes of the name and the value
_HOLE = struct.Struct("<QQ")  # start, end
_BILLION = 10**9
_NO_ID = 2**32 - 1  # which chown takes for no change


class Metadata(NamedTuple):
    mtime_ns: int
    uid: int
    gid: int
    hard_link: int = 0  # if not 0, a number that all the names of one file share
    attributes: tuple[tuple[bytes, bytes], ...] = ()
    holes: tuple[tuple[int, int], ...] = ()


class Entry(NamedTuple):
    path: bytes
    kind: bytes
    mode: int
    size: int = 0
    detail: bytes = b""
    metadata: Metadata | None = None


class Listing(NamedTuple):
    entries: dict[bytes, Entry]  # by path, parents first
    profile: bytes  # empty, except in a PostgreSQL manifest
    version: int


def shown(path: bytes | Url) -> str:
    """A path for a message. Its control codes cannot drive a terminal."""
    return path.name if is_url(path) else escaped(os.fsdecode(path))


def not_as_listed(name: str) -> AuthenticationError:
    return AuthenticationError(
        f"{name} is not the file that the list names. It was swapped, changed or is from another run."
    )


def pack(entries: Iterable[Entry], profile: bytes = b"") -> bytearray:
    plain = bytearray(_HEAD.pack(VERSION, len(profile)) + profile)
    for path, kind, mode, size, detail, metadata in sorted(entries):
        packed = b"" if metadata is None else _pack_metadata(metadata)
        plain += _ENTRY.pack(kind, mode, size, len(path), len(detail)) + path + detail
        plain += _SIZE.pack(len(packed)) + packed
    require_list_size(len(plain), "the list")
    return plain


def require_list_size(size: int, name: str) -> None:
    if size > LARGEST_LIST:
        raise InvalidArgument(
            f"{name} has {size:,} bytes, and a list has at most {LARGEST_LIST:,}. Seal smaller folders."
        )


def _pack_metadata(metadata: Metadata) -> bytes:
    mtime_ns, uid, gid, hard_link, attributes, holes = metadata
    parts = [_METADATA.pack(*divmod(mtime_ns, _BILLION), uid, gid, hard_link, len(attributes))]
    for name, value in attributes:
        parts += _ATTRIBUTE.pack(len(name), len(value)), name, value
    for hole in holes:
        parts.append(_HOLE.pack(*hole))
    return b"".join(parts)


def parse(plain: bytes, name: str) -> Listing:
    try:
        return _parse(plain, name)
    except struct.error:
        raise InvalidArgument(f"{name} ends inside an entry. warpcipher did not write it.") from None


def _parse(plain: bytes, name: str) -> Listing:
    version, size = _HEAD.unpack_from(plain)
    if not 1 <= version <= VERSION:
        raise InvalidArgument(f"{name} is a list of version {version}, which needs a newer warpcipher.")
    profile, at = _take(plain, _HEAD.size, size)
    kinds = (*FOLDER_KINDS, *FILE_KINDS, RELATION) if profile else (FOLDER, *FILE_KINDS, *LINK_KINDS)
    reserved = (LIST_NAME,) if version == 1 else (LIST_NAME, SPARE_NAME)
    entries: dict[bytes, Entry] = {}
    while at < len(plain) or not entries:
        kind, mode, size, path_size, detail_size = _ENTRY.unpack_from(plain, at)
        both, at = _take(plain, at + _ENTRY.size, path_size + detail_size)
        path, detail, packed = both[:path_size], both[path_size:], b""
        if version > 1:
            packed, at = _take(plain, at + _SIZE.size, *_SIZE.unpack_from(plain, at))
        if max(path_size, detail_size if kind in LINK_KINDS else 0) > LONGEST_PATH:
            raise InvalidArgument(
                f"{name} has a path of over {LONGEST_PATH:,} bytes. warpcipher did not write it."
            )
        entry = Entry(path, kind, mode, size, detail, _parse_metadata(packed) if packed else None)
        if kind not in kinds or path in reserved or not _is_safe(entry, entries):
            raise InvalidArgument(f"{name} has an entry that is not safe to create: {shown(path)}.")
        entries[path] = entry
    for link in links_outside(entries):
        raise InvalidArgument(f"{name} has a link that leads outside the folder: {shown(link.path)}.")
    return Listing(entries, profile, version)


def _take(plain: bytes, at: int, size: int) -> tuple[bytes, int]:
    if (end := at + size) > len(plain):
        raise struct.error
    return plain[at:end], end


def _parse_metadata(packed: bytes) -> Metadata:
    seconds, nanoseconds, uid, gid, hard_link, count = _METADATA.unpack_from(packed)
    at, attributes = _METADATA.size, []
    for _ in range(count):
        name_size, value_size = _ATTRIBUTE.unpack_from(packed, at)
        both, at = _take(packed, at + _ATTRIBUTE.size, name_size + value_size)
        attributes.append((both[:name_size], both[name_size:]))
    holes = tuple(_HOLE.iter_unpack(packed[at:])) if at < len(packed) else ()
    return Metadata(
        seconds * _BILLION + nanoseconds % _BILLION, uid, gid, hard_link, tuple(attributes), holes
    )


def _is_safe(entry: Entry, earlier: Mapping[bytes, Entry]) -> bool:
    """Whether it is a new, plain name in a listed folder. So no path can pass through a link, or climb."""
    if (metadata := entry.metadata) is not None and (
        _NO_ID in (metadata.uid, metadata.gid)
        or (metadata.attributes and any(b"\0" in name for name, _ in metadata.attributes))
    ):
        return False
    if not earlier:
        return (entry.path, entry.kind) == (ROOT, FOLDER)
    parent, slash, last = entry.path.rpartition(b"/")
    return (
        is_plain_name(last)
        and bool(parent) == bool(slash)
        and entry.path not in earlier
        and parent in earlier
        and earlier[parent].kind in FOLDER_KINDS
        and (entry.kind not in LINK_KINDS or (entry.detail != b"" and b"\0" not in entry.detail))
    )


def is_plain_name(name: bytes) -> bool:
    return name not in (b"", b".", b"..") and b"\0" not in name


def links_outside(entries: Mapping[bytes, Entry]) -> list[Entry]:
    links = (entry for entry in entries.values() if entry.kind == LINK)
    return [link for link in links if resolve(link.path, entries) is None]


def resolve(path: bytes, entries: Mapping[bytes, Entry]) -> bytes | None:
    """Where a path leads through the listed links, as far as its first name that is not listed.

    None if it may leave the folder, or never ends.
    """
    reached, links = ROOT, 0
    ahead = path.split(b"/")[::-1]
    while ahead:
        step = ahead.pop()
        if step == b"..":
            if reached == ROOT:
                return None
            reached = reached.rpartition(b"/")[0]
        elif step not in (b"", b"."):
            place = reached + b"/" + step if reached else step
            if (entry := entries.get(place)) is None:
                # An unlisted name could be a link's, in another letter case.
                return None if b".." in ahead else place
            if entry.kind not in LINK_KINDS:
                reached = place
                continue
            links += 1
            if links > _MOST_LINKS or entry.kind == OUTSIDE_LINK or entry.detail.startswith(b"/"):
                return None
            ahead += entry.detail.split(b"/")[::-1]
    return reached
