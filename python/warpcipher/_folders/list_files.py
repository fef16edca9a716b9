"""The files that hold a folder's list and its spare, and the keys that come with them."""

import errno
import io
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from .._errors import AuthenticationError, Error
from .._keys.folder import ListKey
from .._keys.header import WRAPPED_MAGIC
from .._keys.interface import MEMBER_CONTEXT, SealingKey
from .._sealed.engine import Options
from .._sealed.memory import seal
from .._sealed.unsealer import Unsealer
from .._storage.opening import open_for_reading
from .creation import new_file
from .listing import LIST_NAME, SPARE_NAME, Entry, Listing, pack, parse, require_list_size, shown
from .walk import Tree, is_half_written

LIST_CONTEXT = b"warpcipher/list/v1\0"  # in every version, so that an old reader can name the version
_PIECE = 1 << 20


class MemberKey(NamedTuple):
    """All that it takes to seal or open a folder's members. It cannot open another folder's wrapped list."""

    key: SealingKey
    context: bytes


class OpenList(NamedTuple):
    listing: Listing
    members: MemberKey
    is_wrapped: bool  # and so should have a spare


def open_list(folder: Tree, key: SealingKey, context: bytes) -> OpenList:
    """Opens the list or, failing that, its spare. If neither opens, the error is the list's."""
    try:
        return _open_copy(folder[LIST_NAME], key, context)
    except (Error, OSError) as error:
        with suppress(Error, OSError):
            if not _are_alike(folder):  # or a KMS would be asked again in vain
                return _open_copy(folder[SPARE_NAME], key, context)
        if isinstance(error, NotADirectoryError):
            remedy = "Not a folder. Name a sealed folder, since one sealed file has no list"
            raise NotADirectoryError(errno.ENOTDIR, remedy, shown(folder.root)) from None
        if isinstance(error, OSError) and error.errno == errno.ENOENT and folder.exists():
            raise AuthenticationError(
                f"{shown(folder[LIST_NAME])} is missing. The folder is incomplete, or is not a sealed one."
            ) from None
        raise


def open_sealed_list(place: bytes, key: SealingKey, context: bytes) -> Unsealer:
    return Unsealer.open(
        place, Options(key, LIST_CONTEXT + context, "cpu", 1), name=shown(place), regular=True
    )


def _open_copy(place: bytes, key: SealingKey, context: bytes) -> OpenList:
    """The header's commitment stands for the key and the context, so the cache holds neither."""
    with open_sealed_list(place, key, context) as sealed:
        status = sealed.source.status
        slot = _cache_slot(
            sealed.header.commitment, sealed.name, sealed.size, status.st_ino, status.st_ctime_ns
        )
        if not slot:
            sealed.check_end()  # so that damage is not taken for a large list
            require_list_size(sealed.size, sealed.name)
            sealed.feed((plain := io.BytesIO()).write)
            slot.append(parse(plain.getvalue(), sealed.name))
    _, data_key = key._folder_keys(sealed.header)
    members = MemberKey(data_key, context if slot[0].version == 1 else MEMBER_CONTEXT + context)
    return OpenList(slot[0], members, sealed.header.is_wrapped)


@lru_cache(maxsize=4)
def _cache_slot(*_identity: object) -> list[Listing]:
    return []


def _are_alike(folder: Tree) -> bool:
    """Whether the list and its spare both exist, and hold the same bytes."""
    with (
        suppress(OSError),
        open_for_reading(folder[LIST_NAME], regular=True) as first,
        open_for_reading(folder[SPARE_NAME], regular=True) as second,
    ):
        while (piece := first.read(_PIECE)) == second.read(_PIECE):
            if not piece:
                return True
    return False


def copies_differ(folder: Tree) -> bool:
    return folder.exists(LIST_NAME) and folder.exists(SPARE_NAME) and not _are_alike(folder)


def spare_faults(folder: Tree, opened: OpenList) -> list[str]:
    """A sentence if a list that has opened is not stored as it should be, with a spare that is the same."""
    for name in filter(is_half_written, folder.names()):
        if name not in opened.listing.entries:
            return [f"{shown(folder[name])} was left by a rekey that did not finish. Run that again."]
    names = (LIST_NAME, SPARE_NAME)
    missing = [name for name in names if not folder.exists(name)]
    if SPARE_NAME in opened.listing.entries or (missing == [SPARE_NAME] and not opened.is_wrapped):
        return []
    if _are_alike(folder):
        return []
    remedy = "The other copy opens, and `warpcipher rekey -r` writes both again."
    if missing:
        return [f"{shown(folder[missing[0]])} is missing. {remedy}"]
    first, second = (shown(folder[name]) for name in names)
    return [f"{first} and {second} differ: one is damaged, or a rekey did not finish. {remedy}"]


class NewList:
    """The keys of a folder that is being written. A KMS is asked once, here, before any other work."""

    def __init__(self, keys: tuple[SealingKey, SealingKey], context: bytes) -> None:
        """`keys` are from `_folder_keys`."""
        self._context = LIST_CONTEXT + context
        self.key = ListKey(keys[0], self._context)
        self.members = MemberKey(keys[1], MEMBER_CONTEXT + context)
        self._names = [SPARE_NAME, LIST_NAME] if self.key.stored.startswith(WRAPPED_MAGIC) else [LIST_NAME]

    def seal(self, entries: Iterable[Entry], profile: bytes = b"") -> bytes:
        sealed: bytes = seal(pack(entries, profile), self.key, context=self._context, device="cpu")
        return sealed

    def write(self, folder: Tree, entries: Iterable[Entry], profile: bytes = b"") -> list[Any]:
        """Returns the places that it has written."""
        sealed, places = self.seal(entries, profile), [folder[name] for name in self._names]
        for place in places:
            with new_file(place) as output:
                output.write(sealed)
        return places
