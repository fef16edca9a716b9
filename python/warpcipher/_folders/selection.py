"""Choosing a folder's entries by patterns and by paths."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._errors import InvalidArgument
from .._storage.opening import is_path
from .listing import ROOT, Entry, shown


def _several(paths: Any) -> list[bytes]:
    return list(map(os.fsencode, [paths] if is_path(paths) else paths))


def matcher(globs: Any, root: str) -> Callable[[bytes], bool]:
    """A glob with no slash is for a name at any depth. One with a slash is for the path from the top.

    That may also be spelled with the folder's own path, `root`, before it, as it is for tar.
    """
    names, paths, top = [], [], root.rstrip("/") + "/"
    for glob in map(os.fsdecode, _several(globs)):
        if "/" not in (glob := glob.rstrip("/")):
            names.append(glob)
        else:  # "**/x" is for an x at the top too
            paths.append(glob if glob.startswith("**/") else "/" + glob.removeprefix("./").lstrip("/"))
            if glob.startswith(top):
                paths.append(glob[len(top) - 1 :])
    if not names and not paths:
        return lambda _path: False
    by_name, by_path = (_any_of(globs) for globs in (names, paths))

    def matches(path: bytes) -> bool:
        text = "/" + os.fsdecode(path)
        return bool(by_name.match(text.rpartition("/")[2]) or by_path.match(text))

    return matches


def _any_of(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def selected(entries: Mapping[bytes, Entry], only: Any, name: str) -> dict[bytes, Entry]:
    """The entries at and below these paths, and the folders above them."""
    below, above = set(), {ROOT}
    for given in _several(only):
        path = b"/".join(step for step in given.split(b"/") if step not in (b"", b"."))
        if path not in entries or not given:
            raise InvalidArgument(
                f"{name} has no {shown(given)!r}. Give a path within it, as `warpcipher ls` shows them."
            )
        below.add(path)
        while path := path.rpartition(b"/")[0]:
            above.add(path)
    if not below:
        raise InvalidArgument("`only` names no path. To restore them all, leave it out.")
    for path in entries:  # parents first
        if path.rpartition(b"/")[0] in below:
            below.add(path)
    return {path: entry for path, entry in entries.items() if path in below or path in above}
