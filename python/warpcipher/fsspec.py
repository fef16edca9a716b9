"""The `sealed::` file system, through which any program that takes an fsspec URL uses sealed files.

    pandas.read_parquet("sealed::s3://bucket/t.parquet", storage_options={"sealed": {"key": key}})

fsspec finds it by its entry point. docs/storage.md names the libraries that it was tested with.
"""

from __future__ import annotations

import errno
import os
import posixpath
import shutil
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from ._errors import InvalidArgument
from ._extras import require
from ._folders.listing import FILE_KINDS, FOLDER
from ._folders.lookup import Lookup
from ._keys.loading import load_key
from ._keys.slots import FIXED_SIZE, header_size
from ._open import open as open_sealed
from ._sealed.chunks import without_tags
from ._sealed.engine import Options
from ._sealed.reader import Reader
from ._sealed.unsealer import Unsealer
from ._storage.opening import is_path, is_url, open_for_reading
from ._storage.output import LIST_NAME
from ._storage.remote.url import Details, Url

if TYPE_CHECKING:
    from collections.abc import Mapping

    from ._folders.reading import Folder
    from ._keys.interface import AnyKey
    from ._types import Data, Path

__all__ = ["SealedFileSystem"]

_fsspec = require("fsspec", "storage")
_Chained: Any = require("fsspec.implementations.chained", "storage").ChainedFileSystem


class SealedFileSystem(_Chained):  # type: ignore[misc]
    """An fsspec file system that seals what it writes to another, and unseals what it reads from there.

    Paths are those of the other file system, and sizes are the plaintext's. Within a sealed folder, names
    and sizes come from its list. Its files are those of `warpcipher.open`, and raise the same errors.
    It can be pickled, and the pickle holds `key` as it was given.

    Args:
        key: Any key, a list of them, or a text for `load_key`, such as "env:DATA_KEY".
        context: The bytes, or the text, that every file is bound to.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use for each file, or None for all.
        target_protocol: That of the other file system. By default it is the local one.
        target_options: Its options, such as credentials.
        fo, has_own_path: fsspec gives these, from a chained URL.

    Raises:
        InvalidArgument: There is no key, or its text leads to none.
    """

    protocol = "sealed"
    cachable = False  # fsspec's cache goes by the options' repr, which is the same for all keys

    def __init__(
        self,
        key: AnyKey | Path | None = None,
        *,
        context: Data | str = b"",
        device: str = "auto",
        threads: int | None = None,
        target_protocol: str = "file",
        target_options: Mapping[str, Any] | None = None,
        fo: str | None = None,
        has_own_path: bool = False,
    ) -> None:
        if key is None:
            raise InvalidArgument(
                'a sealed:: URL needs a key. Give storage_options={"sealed": {"key": key}}, or set '
                "FSSPEC_SEALED_KEY to what -k takes."
            )
        super().__init__()
        secret: Any = load_key(key) if is_path(key) else key  # type: ignore[arg-type]
        context = os.fsencode(context) if isinstance(context, str) else context
        self._options = Options(secret, context, device, threads)
        self._open_sealed = partial(open_sealed, key=secret, context=context, device=device, threads=threads)
        self._lookup = Lookup(self._options)
        self._token = os.urandom(16).hex()
        self._target = _fsspec.filesystem(target_protocol, **(target_options or {}))
        self.root_marker = self._target.root_marker
        # datasets names each file as sealed://PATH::URL, and drops the slash that starts a local PATH.
        self._start = self.root_marker if fo and has_own_path else ""
        self._strip_protocol, self._parent = (
            self._target_path,
            lambda path: self._target._parent(self._target_path(path)),
        )

    @staticmethod
    def _get_kwargs_from_urls(link: str) -> dict[str, bool]:
        return {"has_own_path": link != "sealed://"}

    @property
    def _fs_token(self) -> str:
        """What Dask tells file systems apart by. It has nothing of the key."""
        return self._token

    def unstrip_protocol(self, name: str) -> str:
        # The same as sealed::, in the form that DuckDB and datasets need.
        return f"sealed://::{self._target.unstrip_protocol(self._target_path(name))}"

    def invalidate_cache(self, path: str | None = None) -> None:
        self._lookup = Lookup(self._options)
        self._target.invalidate_cache(path and self._target_path(path))

    def info(self, path: str, **_: object) -> Details:
        if (listed := self._listed(path := self._target_path(path))) is not None:
            if (details := _listed_details(*listed, path)) is None:
                raise FileNotFoundError(
                    errno.ENOENT, "The folder's list has no such file", str(self._place(path))
                )
            return details
        return self._in_plaintext(self._stored_details(path))

    def ls(self, path: str, detail: bool = True, **_: object) -> list[Any]:
        if self._kind(path := self._target_path(path)) != "directory":
            found = [self.info(path)]
        elif (listed := self._listed(f"{path.rstrip('/')}/{LIST_NAME.decode()}")) is not None:
            found = _listed_within(listed[0], listed[1].rpartition(b"/")[0], path)
        elif is_url(place := self._place(path)):
            with place.client() as fs:
                fs.invalidate_cache(path)
                found = fs.ls(path, detail=True)
            found = list(place.in_parallel(self._in_plaintext, found)) if detail else found
        else:
            found = [self.info(name) if detail else {"name": name} for name in self._target.ls(path)]
        return found if detail else sorted(details["name"] for details in found)

    # fsspec's own would hide a wrong key or a failed request.
    def exists(self, path: str, **_: object) -> bool:
        return self._kind(path) is not None

    def isfile(self, path: str) -> bool:
        return self._kind(path) == "file"

    def isdir(self, path: str) -> bool:
        return self._kind(path) == "directory"

    def modified(self, path: str) -> Any:
        return self._on_target("modified", path)

    def mkdir(self, path: str, create_parents: bool = True, **options: object) -> None:
        self._on_target("mkdir", path, create_parents=create_parents, **options)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        self._on_target("makedirs", path, exist_ok=exist_ok)

    def rmdir(self, path: str) -> None:
        self._on_target("rmdir", path)

    def rm_file(self, path: str) -> None:
        self._on_target("rm_file", path)

    def rm(self, path: str | list[str], recursive: bool = False, **options: object) -> None:
        for each in path if isinstance(path, list) else [path]:
            self._on_target("rm", each, recursive=recursive, **options)
        self.invalidate_cache()

    def mv(self, path1: str, path2: str, **options: object) -> None:
        self._on_target("mv", path1, self._target_path(path2), **options)
        self.invalidate_cache()

    def cp_file(self, path1: str, path2: str, **_: object) -> None:
        """Copies one file. It is sealed anew, since a folder's member opens nowhere else.

        Args:
            path1, path2: The file, and its copy.
            _: Ignored.
        """
        if self.isdir(path1):
            self.makedirs(path2, exist_ok=True)
            return
        with self.open(path1, "rb") as source, self.open(path2, "wb") as copy:
            shutil.copyfileobj(source, copy, self.blocksize)

    def _open(self, path: str, mode: str = "rb", autocommit: bool = True, **_: object) -> Any:
        file: Any
        if mode != "rb":
            file = self._open_sealed(self._place(path), mode)
            if not autocommit:  # it waits, as it does inside `with`, for the transaction's end
                file.commit, file.discard = partial(file.__enter__().__exit__, None, None, None), file.abort
        else:
            listed = self._listed(path)
            sealed = (
                Unsealer.open(self._place(path), self._options)
                if listed is None
                else listed[0]._open(listed[1])
            )
            file = Reader(sealed.whole())
            file.size = sealed.size
        file.path, file.fs = path, self
        return file

    def _target_path(self, path: Any) -> Any:
        """Callers give the whole chained URL too, and DuckDB gives sealed://PATH."""
        if isinstance(path, list):
            return list(map(self._target_path, path))
        path = os.fspath(path).removeprefix("sealed://::").removeprefix("sealed::").removeprefix("sealed://")
        return self._target._strip_protocol(path if "://" in path else posixpath.join(self._start, path))

    def _place(self, path: str) -> str | Url:
        if isinstance(self._target, _fsspec.get_filesystem_class("file")):
            return path
        return Url.within(self._target, path, self._target.unstrip_protocol(path))

    def _on_target(self, method: str, path: str, *more: str, **options: object) -> Any:
        place = self._place(path := self._target_path(path))
        with place.client() if is_url(place) else nullcontext(self._target) as fs:
            return getattr(fs, method)(path, *more, **options)

    def _listed(self, path: str) -> tuple[Folder, bytes] | None:
        place = self._place(path)
        return self._lookup.find_at([place if is_url(place) else os.fsencode(os.path.abspath(place))])

    def _kind(self, path: str) -> str | None:
        try:
            listed = self._listed(path := self._target_path(path))
            details = self._stored_details(path) if listed is None else _listed_details(*listed, path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return None if details is None else str(details["type"])

    def _stored_details(self, path: str) -> Details:
        place = self._place(path)
        return place.details() if is_url(place) else dict(self._target.info(path))

    def _in_plaintext(self, details: Details) -> Details:
        """The size follows from the length of the header, so it needs no key, and is not authentic."""
        if details["type"] != "file" or not details["size"]:
            return details
        if is_url(place := self._place(details["name"])):
            start = place.fetch(0, FIXED_SIZE)
        else:
            with open_for_reading(place) as source:
                start = source.peek(FIXED_SIZE)
        size = without_tags(max(0, details["size"] - header_size(start)))
        return details | {name: size for name in ("size", "Size") if name in details}


def _listed_details(folder: Folder, within: bytes, path: str) -> Details | None:
    if (entry := folder._entry(within)) is None or entry.kind not in (FOLDER, *FILE_KINDS):
        return None
    # The salt or the hash tells versions apart, for those who cache by an ETag.
    kind = "directory" if entry.kind == FOLDER else "file"
    return {"name": path, "type": kind, "size": entry.size, "ETag": entry.detail.hex()}


def _listed_within(folder: Folder, within: bytes, path: str) -> list[Details]:
    """A link to a folder is left out, since a walk might never end."""
    found = []
    for each, entry in folder._listing.entries.items():
        above, _, last = each.rpartition(b"/")
        if last and above == within:
            details = _listed_details(folder, each, f"{path.rstrip('/')}/{os.fsdecode(last)}")
            if details is not None and (details["type"] == "file" or entry.kind == FOLDER):
                found.append(details)
    return found
