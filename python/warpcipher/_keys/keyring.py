"""Any keys but a lone `Key` or `Passphrase`. They write a wrapped file, which each of them opens."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence

from .._errors import AuthenticationError, Error, InvalidArgument
from .._types import Path, Peek
from .header import KEY_HEADER_SIZE, PASSPHRASE_MAGIC, WRAPPED_MAGIC, Header, matching_header, too_short
from .interface import SealingKey
from .key import Key
from .passphrase import Passphrase, stretched_key_of
from .provider import KeyProvider, ProviderWrapper
from .slots import FILE_ALIGNMENT, MEMORY_ALIGNMENT, MOST_SLOTS, Slot, describe_all, pack_prefix, read_slots
from .wrapper import DATA_KEY_SIZE, SecretWrapper, Wrapper

_CONTEXT = b"warpcipher/wrapped/v1\0"
_BINDING = b"warpcipher/slot/v1\0"
_ORDER_OF_COST = ("key", "age", "passphrase", "provider")


class Keyring(SealingKey):
    """Made for one call, so that a KMS is asked once in it, and again in the next."""

    def __init__(self, keys: object, data_key: Key | None = None) -> None:
        """With a `data_key`, it is the key of a folder's list."""
        self._members = list(_wrappers(keys))
        if not self._members:
            raise InvalidArgument("the list of keys is empty. Give at least one.")
        self._data_key = data_key
        self._last_opened: tuple[bytes, Key] | None = None  # a whole header, and its data key

    def _can_open(self) -> bool:
        return any(member._can_open for member in self._members)

    def _new_header(self, context: bytes) -> Header:
        return self._wrapped_header(context, MEMORY_ALIGNMENT)

    def _new_file_header(self, context: bytes) -> Header:
        return self._wrapped_header(context, FILE_ALIGNMENT)

    def _open_header(self, peek: Peek, context: bytes, name: str) -> Header:
        if not self._can_open():
            raise InvalidArgument(f"a public key cannot open {name}. Give its identity, the private key.")
        if peek(len(WRAPPED_MAGIC)) != WRAPPED_MAGIC:
            return self._open_unwrapped(peek, context, name)
        slots, stored = read_slots(peek, name)
        failures: list[Error] = []
        if data_key := self._find_data_key(slots, stored, failures):
            self._last_opened = stored, data_key
            if not (header := matching_header(data_key, stored[-KEY_HEADER_SIZE:], _CONTEXT + context)):
                raise AuthenticationError(f"wrong context for {name}. If it is right, the header is damaged.")
            header.stored, header.is_wrapped = stored, True
            return header
        for failure in failures:
            if not isinstance(failure, AuthenticationError):  # that key may be right
                raise failure
        given = describe_all([member._label for member in self._members])
        raise AuthenticationError(
            f"wrong key for {name}. It opens with: {describe_all([slot[:2] for slot in slots])}. "
            + " ".join([f"You gave: {given}.", *dict.fromkeys(map(str, failures))])
        )

    def _folder_keys(self, header: Header | None) -> tuple[SealingKey, SealingKey]:
        if header is not None and not header.is_wrapped:
            lone = stretched_key_of(header) or header.key
            return lone, lone
        data_key = (self._data_key or Key.generate()) if header is None else header.key
        return Keyring(self._members, data_key), data_key

    def _fingerprint(self) -> bytes:
        parts = sorted((member._label, member._secret) for member in self._members)
        fixed = b"" if self._data_key is None else self._data_key.to_bytes()
        return hashlib.sha256(ascii(parts).encode() + fixed).digest()

    def _is_stored_at(self, path: Path) -> bool:
        return any(member._is_stored_at(path) for member in self._members)

    def labels(self) -> set[tuple[str, str]]:
        """The type and id of each slot that it writes."""
        return {member._label for member in self._members}

    def prefix_for(self, header: Header, alignment: int) -> bytes:
        """What goes before this header's salt, for these keys alone."""
        data_key, binding = header.key.to_bytes(), _BINDING + header.stored[-KEY_HEADER_SIZE:]
        slots = [Slot(*member._label, member._wrap(data_key, binding)) for member in self._writers()]
        return pack_prefix(slots, alignment)

    def each_that_opens(self) -> list[Keyring]:
        return [Keyring(member) for member in self._writers() if member._can_open]

    def _wrapped_header(self, context: bytes, alignment: int) -> Header:
        data_key = self._data_key or Key.generate()
        header = data_key._new_header(_CONTEXT + context)
        header.is_wrapped = True
        header.stored = self.prefix_for(header, alignment) + header.stored
        return header

    def _writers(self) -> list[Wrapper]:
        """A key that is given twice has one slot. An identity stands for its recipient."""
        writers: dict[tuple[str, str], Wrapper] = {}
        for member in self._members:
            earlier = writers.setdefault(member._label, member)
            if earlier._origin != member._origin:
                raise InvalidArgument(
                    "a file takes one passphrase, and one provider of each name, but "
                    f"{describe_all([member._label])} was given twice."
                )
            if member._can_open:
                writers[member._label] = member
        if len(writers) > MOST_SLOTS:
            raise InvalidArgument(f"a file takes at most {MOST_SLOTS} keys, not {len(writers):,}.")
        return list(writers.values())

    def _find_data_key(self, slots: Sequence[Slot], stored: bytes, failures: list[Error]) -> Key | None:
        """What the first slot to open holds. The cheapest keys are tried first."""
        if (last := self._last_opened) is not None and last[0] == stored:
            return last[1]
        binding = _BINDING + stored[-KEY_HEADER_SIZE:]
        for member in sorted(self._members, key=lambda member: _ORDER_OF_COST.index(member._label[0])):
            for slot in member._own_slots(slots):
                try:
                    raw = member._unwrap(slot.wrapped, binding)
                except Error as failure:
                    failures.append(failure)
                    continue
                if raw is not None and len(raw) == DATA_KEY_SIZE:
                    return Key.from_bytes(raw)
        return None

    def _open_unwrapped(self, peek: Peek, context: bytes, name: str) -> Header:
        if len(start := peek(KEY_HEADER_SIZE)) < KEY_HEADER_SIZE:
            raise too_short(start, name)
        kind = Passphrase if start.startswith(PASSPHRASE_MAGIC) else Key
        failure = AuthenticationError(
            f"{name} is not a wrapped file. If it is sealed data, it has a lone {kind.__name__.lower()}. "
            "Give that, unless it is from a wrapped folder: it then opens only there, through the list."
        )
        for member in self._members:
            try:
                if isinstance(member, SecretWrapper) and isinstance(member.key, kind):
                    return member.key._open_header(peek, context, name)
            except AuthenticationError as error:
                failure = error
        raise failure


def _wrappers(keys: object) -> Iterator[Wrapper]:
    for key in keys if isinstance(keys, list | tuple) else [keys]:
        if isinstance(key, Wrapper):
            yield from key._parts()
        elif isinstance(key, Key | Passphrase):
            yield SecretWrapper(key)
        elif isinstance(key, Keyring):
            yield from key._members
        elif isinstance(key, KeyProvider):
            yield ProviderWrapper(key)
        else:
            raise TypeError(
                "key must be a Key, a Passphrase, an Identity, a Recipient, a KeyProvider or a list of them, "
                f"not {type(key).__name__}. Use Key.from_bytes(raw), Passphrase(text) or load_key(name)."
            )
