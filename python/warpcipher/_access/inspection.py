"""`inspect`: what can be told of a file without a key."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from .._errors import Error, InvalidArgument
from .._keys.header import PASSPHRASE_MAGIC, WRAPPED_MAGIC
from .._keys.key_file import LARGEST_FILE, decode
from .._keys.keyring import Keyring
from .._keys.loading import parse_key_file
from .._keys.recipient import parse_recipients
from .._keys.slots import read_slots
from .._storage.foreign import FOREIGN_PROBE_SIZE, foreign_format
from .._storage.input import Input
from .._storage.opening import is_path, is_url, locate, open_for_reading
from .._storage.output import LIST_NAME, SPARE_NAME
from .._storage.places import is_folder, within
from .._types import StorageOptions


class Slot(NamedTuple):
    """One key of a wrapped file.

    Attributes:
        type: "key", "passphrase", "age" or "provider", or one from a later release.
        id: A short hash of the key or the recipient, or the provider's name. It is empty for a passphrase.
    """

    type: str
    id: str


class Inspection(NamedTuple):
    """What a file says of itself. None of it is authenticated.

    Attributes:
        format: "wrapped"; "passphrase", for data under a lone passphrase; "keys", for a file of keys or
            recipients; "foreign", for another program's file; or "unmarked", for anything else, which
            includes data under a lone key.
        slots: The keys that open a wrapped file, or those that a file of keys holds. Otherwise it is empty.
        description: The same for a person, as in "a wrapped file".
    """

    format: str
    slots: tuple[Slot, ...]
    description: str


def inspect(path: Any, *, storage_options: StorageOptions = None) -> Inspection:
    """Tells which keys open a sealed file or folder. It needs no key, and contacts no KMS.

    Args:
        path: A path, a URL or a binary file object. For a file of keys or recipients, it gives their ids.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        A named tuple of `format`, `slots` and `description`. Each slot has a `type` and an `id`. `format` is
        "wrapped", "passphrase", "keys", "foreign" or "unmarked". Data under a lone key is unmarked.

    Raises:
        AuthenticationError: A wrapped header is damaged or cut short.
        InvalidArgument: It has a version or a size that is not accepted, or the folder is not sealed.
        OSError: It cannot be read.
    """
    place = locate(os.fsdecode(path) if is_path(path) else path, storage_options)
    if not ((is_path(place) or is_url(place)) and is_folder(place)):
        with open_for_reading(place) as source:
            return inspect_input(source)
    try:
        found = _inspect_list(place, LIST_NAME)
    except (Error, FileNotFoundError) as error:
        if spare := _wrapped_spare(place):
            return spare
        if isinstance(error, Error):
            raise
        raise InvalidArgument(f"{place} has no {LIST_NAME.decode()}, so it is not a sealed folder.") from None
    return found if found.format in _FOLDERS else _wrapped_spare(place) or found


def _inspect_list(folder: Any, name: bytes) -> Inspection:
    with open_for_reading(within(folder, name.decode()), regular=True) as source:
        found = inspect_input(source)
    return found._replace(description=_FOLDERS.get(found.format, "a folder under a lone key"))


def _wrapped_spare(folder: Any) -> Inspection | None:
    with suppress(Error, OSError):
        if (found := _inspect_list(folder, SPARE_NAME)).format == "wrapped":
            return found
    return None


_FOLDERS = {"wrapped": "a wrapped folder", "passphrase": "a folder under a lone passphrase"}


def inspect_input(source: Input) -> Inspection:
    start = source.peek(FOREIGN_PROBE_SIZE)
    if start.startswith(WRAPPED_MAGIC):
        slots, _ = read_slots(source.peek, source.name)
        return Inspection("wrapped", tuple(Slot(*slot[:2]) for slot in slots), "a wrapped file")
    if start.startswith(PASSPHRASE_MAGIC):
        return Inspection("passphrase", (), "sealed data under a lone passphrase")
    if (kind := foreign_format(start)) is not None:
        return Inspection("foreign", (), f"{kind}, not sealed data")
    if (source.size or 0) <= LARGEST_FILE and (keys := _keys_in(source.peek(LARGEST_FILE))) is not None:
        return Inspection("keys", tuple(Slot(*label) for label in sorted(keys.labels())), "a file of keys")
    return Inspection(
        "unmarked", (), "sealed data under a lone key, or something else: it has no header to read"
    )


def _keys_in(content: bytes) -> Keyring | None:
    with suppress(InvalidArgument):
        return Keyring(parse_key_file(content, "", None))
    with suppress(InvalidArgument):
        return Keyring(parse_recipients(decode(content)[0], ""))
    return None
