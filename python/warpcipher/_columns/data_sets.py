"""A Parquet data set: a folder of files, in which a folder called NAME=VALUE holds a partition."""

import os
import stat
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from .._errors import InvalidArgument
from .._folders.listing import ROOT, shown
from .._folders.new_tree import NewTree, publish
from .._folders.walk import Tree
from .._tables.rows import fold

_SUCCESS = b"_SUCCESS"


def refuse_partitions(path: str, names: Iterable[str]) -> None:
    """`path` is that of a folder."""
    folders = os.path.abspath(path).split(os.sep)
    partitions = {fold(unquote(folder.partition("=")[0])) for folder in folders if "=" in folder}
    for name in names:
        if fold(name) in partitions:
            raise InvalidArgument(
                f"{name!r} is a partition column, whose values are the names of folders, and so can be "
                "neither encrypted nor bound to. Write the data set again, partitioned by another."
            )


def convert_data_set(
    source: str, target: str, names: list[str], convert: Callable[[str, str], None], *, sync: bool
) -> list[str]:
    """Takes each file through `convert`, into a folder that appears whole or not at all.

    Gives the files that it left out: summaries and checksums, which tell of the plaintext.
    """
    tree = Tree(os.fsencode(source))
    found = tree.walk(follows=lambda _path: True)
    folders = [path for path, status in found.items() if stat.S_ISDIR(status.st_mode) and path != ROOT]
    for folder in folders:
        if _is_hidden(folder) and b"=" not in os.path.basename(folder):
            raise InvalidArgument(
                f"{shown(tree[folder])} is no part of a plain data set. If it is a table's log, such as "
                "Delta Lake's, export the table first. Otherwise move it away."
            )
    files = [path for path, status in found.items() if not stat.S_ISDIR(status.st_mode)]
    if not (parts := [path for path in files if not _is_hidden(path)]):
        raise InvalidArgument(f"{source} holds no Parquet files. Check what made it.")
    for folder in [ROOT, *folders]:  # an empty one too
        refuse_partitions(os.fsdecode(tree[folder]), names)
    with NewTree(os.fsencode(target), found, sync=sync) as new:
        made = Tree(new.root)
        for folder in folders:
            os.mkdir(made[folder])
        for path in parts:
            convert(os.fsdecode(tree[path]), os.fsdecode(made[path]))
        markers = [path for path in files if os.path.basename(path) == _SUCCESS]
        for path in markers:
            open(made[path], "xb").close()
        publish({new: {}}, _SUCCESS)
    return [shown(path) for path in files if _is_hidden(path) and path not in markers]


def _is_hidden(path: bytes) -> bool:
    return os.path.basename(path).startswith((b".", b"_"))
