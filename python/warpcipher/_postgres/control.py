"""What global/pg_control says of a cluster. The server's catalog/pg_control.h gives its layout."""

import os
import struct
from typing import NamedTuple

from .._errors import InvalidArgument
from .._folders.listing import shown
from .._folders.walk import Tree
from .relations import PAGE_SIZE, SEGMENT_PAGES

CONTROL = b"global/pg_control"

_FILE_SIZE = 8192
_HEAD = struct.Struct("<8xIII12xQ")  # the layout's version, the catalog's, the state, the last checkpoint
_SIZES = struct.Struct("<216xII28xI")  # of a block and a segment; and the checksums' version
_CRC_OFFSETS = {1300: 288, 1700: 288, 1800: 292}  # by the layout's version: PostgreSQL 13 to 16, 17 and 18
_SHUT_DOWN, _SHUT_DOWN_AS_STANDBY = 1, 2


class Control(NamedTuple):
    contents: bytes
    catalog_version: int
    has_checksums: bool
    last_lsn: int | None  # which no page can be newer than. A backup or a standby has none


def read_control(cluster: Tree) -> Control:
    """Refuses a cluster that is running or has crashed, or whose pages we do not know."""
    name = shown(cluster.root)
    if b"postmaster.pid" in os.listdir(cluster.root):
        raise InvalidArgument(
            f"{name} has a postmaster.pid: its server is running, or has crashed. "
            "Stop it cleanly, or take a copy with pg_basebackup and encrypt that."
        )
    if not os.path.isfile(cluster[CONTROL]):
        raise InvalidArgument(f"{name} has no {shown(CONTROL)}, so it is not a PostgreSQL data folder.")
    with open(cluster[CONTROL], "rb") as file:
        contents = file.read(_FILE_SIZE + 1)
    if len(contents) != _FILE_SIZE:
        raise InvalidArgument(f"{shown(cluster[CONTROL])} is damaged: it does not have {_FILE_SIZE} bytes.")
    version, catalog_version, state, checkpoint = _HEAD.unpack_from(contents)
    block_size, segment_pages, checksum_version = _SIZES.unpack_from(contents)
    if version not in _CRC_OFFSETS:
        raise InvalidArgument(
            f"{name} has pg_control layout version {version}, and only those of PostgreSQL 13 to 18 are "
            "known. `warpcipher seal -r` takes any folder."
        )
    if (block_size, segment_pages) != (PAGE_SIZE, SEGMENT_PAGES) or checksum_version > 1:
        raise InvalidArgument(
            f"{name} has a block size of {block_size}, segments of {segment_pages} blocks and checksum "
            f"version {checksum_version}. Only {PAGE_SIZE}, {SEGMENT_PAGES} and 0 or 1 are known. "
            "`warpcipher seal -r` takes any folder."
        )
    end = _CRC_OFFSETS[version]
    if crc32c(contents[:end]) != int.from_bytes(contents[end : end + 4], "little"):
        raise InvalidArgument(f"{shown(cluster[CONTROL])} is damaged: its CRC does not match.")
    is_backup = os.path.exists(cluster[b"backup_label"])
    if state not in (_SHUT_DOWN, _SHUT_DOWN_AS_STANDBY) and not is_backup:
        raise InvalidArgument(
            f"{name} is running or was not shut down cleanly, and is not a base backup. "
            "Start its server and stop it again."
        )
    last_lsn = checkpoint if state == _SHUT_DOWN and not is_backup else None
    return Control(contents, catalog_version, checksum_version == 1, last_lsn)


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF
