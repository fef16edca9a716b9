"""What a copy's manifest adds to a folder's list, and how each file is stored (docs/postgresql.md)."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Iterable
from typing import NamedTuple

from .._errors import InvalidArgument
from .._folders.listing import CLEAR, FOLDER, RELATION, SEALED, TABLESPACE, Entry, shown
from .._storage.output import safe_permissions
from .control import CONTROL
from .relations import RelationFile, relation_at

_MAGIC, _VERSION = b"PG", 1
_PROFILE = struct.Struct("<2sB?32s")  # then the name of a tablespace's folder for this server version

# pg_checksums takes every file in these folders for pages, unless its name is or starts as below.
_SCANNED = (b"global/", b"base/", b"pg_tblspc/")
_SKIPPED_STARTS = (b"pg_internal.init", b"pgsql_tmp")
_SKIPPED_NAMES = (b"pg_control", b"pg_filenode.map", b"PG_VERSION")


class Profile(NamedTuple):
    checksums: bool
    salt: bytes
    version_folder: bytes

    def pack(self) -> bytes:
        return _PROFILE.pack(_MAGIC, _VERSION, self.checksums, self.salt) + self.version_folder

    @classmethod
    def unpack(cls, packed: bytes, name: str) -> Profile:
        if not packed:
            raise InvalidArgument(
                f"{name} is a sealed folder, not a cluster's copy. Use `warpcipher unseal -r`."
            )
        if len(packed) < _PROFILE.size or not packed.startswith(_MAGIC + bytes([_VERSION])):
            raise InvalidArgument(
                f"{name} has a manifest of an unknown version. It needs a newer warpcipher."
            )
        _, _, checksums, salt = _PROFILE.unpack_from(packed)
        return cls(checksums, salt, packed[_PROFILE.size :])


def stored_path(entry: Entry) -> bytes:
    """A sealed file among the relations gets a name that pg_checksums passes over."""
    folder, _, name = entry.path.rpartition(b"/")
    if entry.kind != SEALED or not entry.path.startswith(_SCANNED) or name in _SKIPPED_NAMES:
        return entry.path
    return entry.path if name.startswith(_SKIPPED_STARTS) else folder + b"/pgsql_tmp.sealed." + name


def describe(
    path: bytes, place: bytes, status: os.stat_result, tablespaces: dict[bytes, bytes], version_folder: bytes
) -> Entry:
    mode, size = safe_permissions(place, status), status.st_size
    if stat.S_ISDIR(status.st_mode):
        return Entry(path, TABLESPACE if path in tablespaces else FOLDER, mode, 0, tablespaces.get(path, b""))
    kind = CLEAR if path == CONTROL else RELATION if relation_at(path, size, version_folder) else SEALED
    return Entry(path, kind, mode, size)


def check_entries(entries: Iterable[Entry], profile: Profile) -> None:
    """A mapped tablespace becomes a link, so none may lie within another, or anywhere but in its place."""
    for path, kind, _, size, *_ in entries:
        if kind == TABLESPACE and os.path.dirname(path) != b"pg_tblspc":
            raise InvalidArgument(f"the manifest calls {shown(path)} a tablespace, which it cannot be.")
        if kind == RELATION and relation_at(path, size, profile.version_folder) is None:
            raise InvalidArgument(f"the manifest calls {shown(path)} a relation, which it cannot be.")


def relation_file(entry: Entry, profile: Profile) -> RelationFile:
    relation = relation_at(entry.path, entry.size, profile.version_folder)
    assert relation is not None
    return RelationFile(entry, relation)
