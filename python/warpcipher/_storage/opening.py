"""The one place where a path, a URL or a file object becomes an `Input` or an `Output`."""

from __future__ import annotations

import io
import os
import sys

from .file_objects import ObjectInput, ObjectOutput
from .input import Input
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from typing_extensions import TypeIs

    from .._types import StorageOptions
    from .output import Protected
    from .remote.url import Url


_TEXT = (str, bytes)
_URL = r"([a-z][a-z0-9+.-]*::)*[A-Za-z][A-Za-z0-9+.-]+://"  # with any of fsspec's layers before it


def locate(file: Any, storage_options: StorageOptions = None) -> Any:
    """A `Url` for a URL, and a path for a file:// one. Anything else comes back as it is.

    Each public call passes its paths through here, once.
    """
    if storage_options is not None and not hasattr(storage_options, "items"):
        raise TypeError(f"storage_options must be a dict, not {type(storage_options).__name__}.")
    if not is_path(file) or "://" not in (text := os.fsdecode(file)):
        return file
    import re
    from urllib.parse import unquote

    if text.lower().startswith("file://"):
        return unquote(re.sub("^localhost/", "/", text[len("file://") :]), errors="surrogateescape")
    if not re.match(_URL, text):
        return file
    from .remote.url import Url

    return Url.parse(text, storage_options or {}) or file


def is_url(file: object) -> TypeIs[Url]:
    """Whether it is what `locate` makes of a URL. Asking does not load the code for those."""
    module = None if type(file) is bytes else sys.modules.get(f"{__package__}.remote.url")
    return module is not None and isinstance(file, getattr(module, "Url", ()))


def is_path(file: object) -> bool:
    return isinstance(file, _TEXT) or (isinstance(file, os.PathLike) and not isinstance(file, io.IOBase))


def name_of(file: Any, method: str) -> str:
    """What errors call a path, or a file object, which must be binary and have this method."""
    if is_url(file):
        return file.name
    if is_path(file):
        return os.fsdecode(file)
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise TypeError(f"file must be a path or a binary file object, not {type(file).__name__}.")
    name = getattr(file, "name", None) or getattr(file, "path", None)
    return os.fsdecode(name) if isinstance(name, str | bytes) else "the sealed file"


def open_for_reading(file: Any, *, name: str | None = None, regular: bool = False) -> Input:
    """`name` and `regular` are for a path, as in `Input.from_path`."""
    if is_url(file):
        from .remote.input import UrlInput

        return UrlInput(file)
    if is_path(file):
        return Input.from_path(file, name=name, regular=regular)
    return ObjectInput(file, name_of(file, "read"))


def open_for_writing(
    file: Any,
    *,
    mode: int,
    if_exists: str | None = None,
    sync: bool = True,
    protected: Iterable[Protected] = (),
    source: Input | None = None,
) -> Output:
    """The options are for a path, as in `Output.to_path`."""
    if is_url(file):
        from .remote.output import UrlOutput

        return UrlOutput.to_url(file, if_exists, source)
    if is_path(file):
        return Output.to_path(
            file, mode=mode, if_exists=if_exists, sync=sync, protected=protected, source=source
        )
    return ObjectOutput(file, name_of(file, "write"))
