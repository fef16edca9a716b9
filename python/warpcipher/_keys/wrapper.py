"""What fills a slot of a wrapped file, and opens one. A new kind of key is a `Wrapper`."""

from __future__ import annotations

import hmac
from collections.abc import Iterator, Sequence

from .. import _core
from .._errors import AuthenticationError
from .._types import Path
from .interface import SealingKey
from .key import Key
from .slots import Slot

DATA_KEY_SIZE = 32


class Wrapper:
    """Its members have an underscore, since users hold some of these objects."""

    _label: tuple[str, str]  # the type and the id of its slots
    _secret = b""  # bytes that only its holder knows, and that nobody can guess
    _origin: object = None  # tells apart two keys whose slots would have the same type and id
    _can_open = True

    def _wrap(self, data_key: bytes, binding: bytes) -> bytes:
        raise NotImplementedError

    def _unwrap(self, wrapped: bytes, binding: bytes) -> bytes | None:
        """None if the slot is another key's. AuthenticationError says why one that seems ours is not."""
        raise NotImplementedError

    def _own_slots(self, slots: Sequence[Slot]) -> Iterator[Slot]:
        """Those to try. It is the first alone, or a forged header could cost a KMS call for each."""
        yield from [slot for slot in slots if slot[:2] == self._label][:1]

    def _parts(self) -> Sequence[Wrapper]:
        """The single keys that it holds."""
        return [self]

    def _is_stored_at(self, path: Path) -> bool:
        return False


class SecretWrapper(Wrapper):
    """A `Key` or a `Passphrase`. Its slot is the data key as sealed data."""

    def __init__(self, key: SealingKey) -> None:
        self.key = self._origin = key
        if isinstance(key, Key):
            self._secret = key.to_bytes()
            self._label = "key", hmac.digest(self._secret, b"warpcipher/key-id/v1\x01", "sha512")[:8].hex()
        else:
            self._label = "passphrase", ""

    def _wrap(self, data_key: bytes, binding: bytes) -> bytes:
        header = self.key._new_header(binding)
        return header.stored + _run(header.cipher(_core.CPU, 1), _core.SEAL_CHUNKS, data_key, header.nonce)

    def _unwrap(self, wrapped: bytes, binding: bytes) -> bytes:
        try:
            header = self.key._open_header(lambda size: wrapped[:size], binding, "its slot")
            chunk = wrapped[len(header.stored) :]
            return _run(header.cipher(_core.CPU, 1), _core.UNSEAL_CHUNKS, chunk, header.nonce)
        except AuthenticationError:
            if isinstance(self.key, Key):
                raise AuthenticationError(
                    "This key's slot does not open, so the header is damaged."
                ) from None
            raise AuthenticationError("The passphrase is wrong, or the header is damaged.") from None

    def _is_stored_at(self, path: Path) -> bool:
        return self.key._is_stored_at(path)


def _run(cipher: _core.Cipher, operation: int, data: bytes, nonce: bytes) -> bytes:
    result = cipher.run_on_buffers(operation, 0, data, None, nonce, b"", 0, None)
    assert isinstance(result, bytes)
    return result
