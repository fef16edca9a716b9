"""Giving a wrapped header to other keys, and proving that they open it."""

from .._errors import AuthenticationError, Error, InvalidArgument
from .._types import Peek
from .header import KEY_HEADER_SIZE, WRAPPED_MAGIC, Header
from .interface import SealingKey, open_header
from .keyring import Keyring
from .slots import FILE_ALIGNMENT, describe_all, read_slots


def rewrap(header: Header, new: SealingKey, context: bytes) -> bytes:
    """What takes the place of `stored` in a wrapped header that has opened. It keeps no old slot.

    A lone key gets a slot too. Each new key that can open has been seen to.
    """
    keyring = Keyring(new)
    stored = keyring.prefix_for(header, FILE_ALIGNMENT) + header.stored[-KEY_HEADER_SIZE:]
    require_each_opens(keyring, stored, context)
    return stored


def require_each_opens(new: SealingKey, stored: bytes, context: bytes) -> None:
    """For a header that these keys have made, before it replaces the only other one."""
    for key in new.each_that_opens() if isinstance(new, Keyring) else []:
        try:
            open_header(key, lambda size: stored[:size], context, "the new header")
        except Error as error:
            which = describe_all(list(key.labels()))
            raise Error(
                f"the new {which} seals but does not open, so nothing was changed: {error}"
            ) from error


def open_for_rekey(
    old: SealingKey, new: SealingKey, peek: Peek, context: bytes, name: str, reencrypt: bool
) -> Header | None:
    """The header, or None if there is nothing to do.

    A run that was killed may have got as far as to replace it. So if the old keys fail, and it is for just
    the new ones, those open it. Public keys cannot, and are taken on the word of the slots' ids.
    """
    try:
        return open_header(old, peek, context, name)
    except AuthenticationError as error:
        failure = error
    keyring = Keyring(new)
    if peek(len(WRAPPED_MAGIC)) != WRAPPED_MAGIC:
        is_rekeyed = not isinstance(new, Keyring)
    else:
        is_rekeyed = {slot[:2] for slot in read_slots(peek, name)[0]} == keyring.labels()
    if not is_rekeyed:
        raise failure
    if keyring._can_open():
        try:
            return open_header(new, peek, context, name)
        except AuthenticationError:
            raise failure from None
    if reencrypt:
        raise InvalidArgument(
            f"{name} is for the new public keys already, and the old key does not open it. If an earlier run "
            "re-encrypted it, that run finished. Otherwise give one of their identities as the old key."
        )
    return None
