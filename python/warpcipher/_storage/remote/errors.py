"""A storage client's exceptions, as the package's own, and with no credentials in them."""

import errno
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..._errors import Error, InvalidArgument, escaped

_USER = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"\?[^\s'\"=]*=[^\s'\"]*")
_SECRET_OPTION = re.compile("key|secret|token|pass|credential|connection|auth|cookie", re.IGNORECASE)
_SHORTEST_SECRET = 6  # a shorter one would blank out parts of ordinary words
_BY_TYPE = {
    FileNotFoundError: errno.ENOENT,
    FileExistsError: errno.EEXIST,
    PermissionError: errno.EACCES,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
    TimeoutError: errno.ETIMEDOUT,
}
_BY_HTTP_STATUS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT}


def without_credentials(text: str) -> str:
    """Drops the user, the password and the query of each URL in the text."""
    return _QUERY.sub("", _USER.sub("", text))


@contextmanager
def translated(name: str, options: Mapping[str, Any]) -> Iterator[None]:
    """Turns whatever a client raises into an OSError about `name`. The original may show credentials."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except TypeError as error:
        cause = _text(error, options)
        raise InvalidArgument(f"the client for {name} refused its storage_options: {cause}.") from None
    except Exception as error:
        number, cause = _cause(error, options)
        raise OSError(number, cause, name) from None


def _cause(error: BaseException, options: Mapping[str, Any]) -> tuple[int, str]:
    # fsspec's HTTP client says "not found" for every failure, and attaches the real one.
    if isinstance(error, FileNotFoundError) and type(error.__cause__).__module__.startswith("aiohttp"):
        error = error.__cause__ or error
    number = next((number for kind, number in _BY_TYPE.items() if isinstance(error, kind)), errno.EIO)
    number = _BY_HTTP_STATUS.get(getattr(error, "status", 0), number)
    if number == errno.EACCES:
        return number, f"Permission denied ({_text(error, options)}). Check the credentials and their rights"
    return number, _text(error, options) if number == errno.EIO else os.strerror(number)


def _text(error: BaseException, options: Mapping[str, Any]) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    for secret in _secrets(options):
        text = text.replace(secret, "…")
    return escaped(without_credentials(" ".join(text.split()))).rstrip(".")


def _secrets(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secrets(value)
        elif isinstance(value, str) and _SECRET_OPTION.search(str(name)):
            yield from (word for word in value.split() if len(word) >= _SHORTEST_SECRET)
