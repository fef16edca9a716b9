"""Where a cluster's tablespaces are read from and restored to."""

import os
import re
from collections.abc import Iterable, Iterator

from .._errors import InvalidArgument
from .._folders.listing import shown
from .._folders.walk import Found, Tree
from .control import CONTROL


def parse_mapping(options: list[str]) -> dict[bytes, bytes]:
    """Each option is OLD=NEW, where `\\=` is an equals sign in a name, as for pg_basebackup."""
    mapping = {}
    for option in options:
        sides = [side.replace(b"\\=", b"=") for side in re.split(rb"(?<!\\)=", os.fsencode(option))]
        if len(sides) != 2 or not all(sides):
            raise InvalidArgument(f"--tablespace-mapping takes OLD=NEW, not {option!r}.")
        old, new = map(os.path.abspath, sides)
        if old in mapping:
            raise InvalidArgument(f"{shown(old)} is mapped twice. Give it one place.")
        mapping[old] = new
    return mapping


def linked_tablespaces(cluster: Tree) -> dict[bytes, bytes]:
    """The location of each, by its link's path."""
    if os.path.exists(cluster[b"tablespace_map"]) and os.path.getsize(cluster[b"tablespace_map"]):
        raise InvalidArgument(
            f"{shown(cluster.root)} has a tablespace_map, which would link a restored server to the "
            "original's tablespaces. Take the backup in plain format, with `pg_basebackup -Fp`."
        )
    paths = (b"pg_tblspc/" + name for name in os.listdir(cluster[b"pg_tblspc"]))
    return {
        path: os.path.abspath(os.path.join(cluster[b"pg_tblspc"], os.readlink(cluster[path])))
        for path in paths
        if os.path.islink(cluster[path])
    }


def mapped(locations: dict[bytes, bytes], mapping: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """The new location of each tablespace that has one, by its path in the cluster."""
    for old in mapping.keys() - locations.values():
        known = ", ".join(map(shown, locations.values())) or "none"
        raise InvalidArgument(f"the cluster has no tablespace at {shown(old)}. It has: {known}.")
    return {path: mapping[old] for path, old in locations.items() if old in mapping}


def written_since_shutdown(found: Found, tablespaces: Iterable[bytes]) -> Iterator[bytes]:
    """The files in these that another server may have written, or that were only copied late.

    Unlogged relations, which have an init fork, are left out: their pages' LSNs mean nothing.
    """
    tops = tuple(path + b"/" for path in tablespaces)
    for path, status in found.items():
        is_late = path.startswith(tops) and status.st_mtime_ns > found[CONTROL].st_mtime_ns
        if is_late and re.sub(rb"(_[a-z]+)?(\.\d+)?$", b"_init", path, count=1) not in found:
            yield path


def require_apart(folders: list[bytes]) -> None:
    real = [os.path.realpath(folder) for folder in folders]
    for i, first in enumerate(real):
        for second in real[:i]:
            if os.path.commonpath([first, second]) in (first, second):
                raise InvalidArgument(
                    f"{shown(first)} and {shown(second)} overlap. "
                    "Give the cluster and each tablespace a folder of its own."
                )
