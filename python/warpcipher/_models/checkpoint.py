"""A checkpoint: one file, or the shards that an index names."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .._arrays.views import View
from .._errors import InvalidArgument
from .._folders.lookup import Lookup
from .._folders.reading import Folder, Member
from .._sealed.engine import Options
from .._storage.input import Closing, on_failure
from .._storage.opening import is_path, is_url, open_for_reading
from .._storage.places import beside, exists, is_folder, last_name, names_in, within
from .layout import MAX_HEADER_BYTES, TensorInfo
from .shard import JSON_PROBE_BYTES, Shard, quoted, starts_as_json

if TYPE_CHECKING:
    from .._storage.places import Place

# An index's name may have a variant, as "model.safetensors.index.fp16.json" has, and then a suffix.
_INDEX = re.compile(r"\.index\.(?:.+\.)??json(?P<suffix>.*)")
_SHARD_NAME = re.compile(r"-\d+-of-(?!0*1\.)\d+(\.[\w-]+)?\.safetensors(\.sealed)?$")
# What a folder is searched for: the usual name, or else the only name that matches.
_SEARCH_ORDER = [
    ("model.safetensors.index.json.sealed", r"\.safetensors\.index\.json\.sealed$"),
    ("model.safetensors.index.json", r"\.safetensors\.index\.json$"),
    ("model.safetensors.sealed", r"\.safetensors((\..+)?\.index(\..+)?\.json)?\.sealed$"),
    ("model.safetensors", r"\.safetensors((\..+)?\.index(\..+)?\.json)?$"),
]


class NoSuchTensor(InvalidArgument, KeyError):
    __str__ = InvalidArgument.__str__


class Checkpoint(Closing):
    def __init__(self, file: Any, options: Options, folder: Folder | None = None) -> None:
        """`file` may be an open folder or its member. A path in `folder` is checked against its list."""
        if isinstance(file, Folder | Member):
            folder, member = (file, b"") if isinstance(file, Folder) else (file._folder, file._path)
            file = folder._tree[member]
        lookup = Lookup(options, folder)
        self.shards: list[Shard] = []
        self.is_closed = False
        with on_failure(self.close):
            place = os.fsdecode(file) if is_path(file) else file if is_url(file) else None
            path = None if place is None else _find_in_folder(place)
            if path is not None and (match := _INDEX.search(last_name(path))):
                self.name = str(path)
                self._open_shards(path, match["suffix"], lookup)
            else:
                self.shards.append(Shard(file if path is None else path, lookup))
                self.name = self.shards[0].name
        self.entries = {entry.name: entry for shard in self.shards for entry in shard.entries}
        self._shard_of = {entry.name: shard for shard in self.shards for entry in shard.entries}

    def close(self) -> None:
        self.is_closed = True
        for shard in self.shards:
            shard.close()

    def entry(self, name: str) -> TensorInfo:
        if name not in self.entries:
            raise NoSuchTensor(f"{self.name} has no tensor {name!r}. keys() lists those that it has.")
        return self.entries[name]

    def metadata(self) -> dict[str, str] | None:
        found = [shard.metadata for shard in self.shards if shard.metadata is not None]
        merged = {name: text for metadata in found for name, text in metadata.items()}
        if differing := {name for metadata in found for name in metadata if metadata[name] != merged[name]}:
            raise InvalidArgument(
                f"the shards of {self.name} differ in their metadata {quoted(sorted(differing))}, and may be "
                "from different checkpoints. Open a shard by its own path to read its metadata."
            )
        return merged if found else None

    def fill(self, targets: Iterable[tuple[TensorInfo, View]]) -> None:
        """Decrypts tensors into views. A `TensorInfo` may also describe a range of its tensor's bytes."""
        if self.is_closed:
            raise InvalidArgument(f"{self.name} is closed. Read its tensors inside the `with` block.")
        by_shard: dict[Shard, list[tuple[TensorInfo, View]]] = {}
        for entry, view in targets:
            by_shard.setdefault(self._shard_of[entry.name], []).append((entry, view))
        for shard, group in by_shard.items():
            shard.fill(group)

    def _open_shards(self, index: Place, suffix: str, lookup: Lookup) -> None:
        """The shards' names may have the same suffix as the index's, such as ".sealed"."""
        for name, tensors in sorted(_read_index(index, lookup).items()):
            path = beside(index, name + suffix)
            self.shards.append(Shard(path if not suffix or exists(path) else beside(index, name), lookup))
            if differing := sorted(tensors ^ {entry.name for entry in self.shards[-1].entries}):
                raise InvalidArgument(
                    f"{index} and {name} disagree about {quoted(differing)}. "
                    "Restore both from one checkpoint."
                )


def _find_in_folder(path: Place) -> Place:
    """A folder stands for the checkpoint in it."""
    if not is_folder(path):
        return path
    names = sorted(names_in(path))
    shards = list(filter(_SHARD_NAME.search, names))
    for usual, pattern in _SEARCH_ORDER:
        if usual in names:
            return within(path, usual)
        found = [name for name in names if re.search(pattern, name) and not _SHARD_NAME.search(name)]
        if len(found) > 1:
            raise InvalidArgument(f"{path} holds {quoted(found)}. Name the one to load.")
        if found and (_INDEX.search(found[0]) or not shards):
            return within(path, found[0])
    if shards:
        raise InvalidArgument(f"{path} holds the shards {quoted(shards)}, but no index. Restore the index.")
    raise InvalidArgument(f"{path} holds no .safetensors file. Name the file to load.")


def _read_index(path: Place, lookup: Lookup) -> dict[str, set[str]]:
    """The names of the tensors in each shard."""
    with open_for_reading(path, regular=True) as source:
        if (size := source.size or 0) > MAX_HEADER_BYTES:
            raise InvalidArgument(
                f"{path} has {size:,} bytes, and an index has at most {MAX_HEADER_BYTES:,}. Check the path."
            )
        if starts_as_json(source.peek(JSON_PROBE_BYTES)) and lookup.find(source) is None:
            raise InvalidArgument(
                f"{path} is not sealed, so anyone could have left shards out of it. If it is a sealed "
                "folder's, restore that folder's warpcipher.list. Otherwise check it, seal it with the "
                "shards' key and context, and load the sealed copy: "
                + shlex.join(["warpcipher", "seal", "-k", "KEY", "-o", f"{path}.sealed", str(path)])
            )
        text = lookup.unsealer(source).whole().read(0, size)
    try:
        weights = json.loads(text)["weight_map"]
    except (ValueError, RecursionError, TypeError, KeyError):
        weights = None
    if not (weights and isinstance(weights, dict)):
        raise InvalidArgument(
            f'{path} is not a checkpoint\'s index, which is JSON with a "weight_map" of tensors to files.'
        )
    shards: dict[str, set[str]] = {}
    for tensor, name in weights.items():
        if not isinstance(name, str) or not name.isprintable() or {"", ".."} & set(name.split("/")):
            raise InvalidArgument(f"{path} names a shard outside its folder, {name!r:.80}. Do not trust it.")
        shards.setdefault(name, set()).add(tensor)
    return shards
