"""Keys that stay in a service, which wraps and unwraps data keys on request."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from .._errors import Error, InvalidArgument, escaped
from .wrapper import Wrapper


@runtime_checkable
class KeyProvider(Protocol):
    """Your own key service. Any object with these three members is accepted as a key.

    It is called once for each file or folder. It should raise `AuthenticationError` for a slot that is not
    authentic. Any exception that is not warpcipher's becomes the cause of an `Error`.

    Attributes:
        name: Stored in the clear as the slot's id. A reader's provider must have the same.
    """

    name: str

    def wrap(self, data_key: bytes, binding: bytes) -> bytes:
        """Encrypts a data key.

        Args:
            data_key: 32 secret bytes.
            binding: Bytes that stand for one file. Authenticate them, as associated data.

        Returns:
            What the slot stores.
        """

    def unwrap(self, wrapped: bytes, binding: bytes) -> bytes:
        """Decrypts a data key.

        Args:
            wrapped: What `wrap` gave, unless the file is damaged or forged.
            binding: What `wrap` was given, likewise.

        Returns:
            The data key.
        """


class ProviderWrapper(Wrapper):
    def __init__(self, provider: KeyProvider) -> None:
        if not isinstance(provider.name, str) or not provider.name:
            raise InvalidArgument("a KeyProvider's name must be text, and not empty.")
        self.provider = self._origin = provider
        self._label = "provider", provider.name

    def _wrap(self, data_key: bytes, binding: bytes) -> bytes:
        return self._call(self.provider.wrap, data_key, binding)

    def _unwrap(self, wrapped: bytes, binding: bytes) -> bytes:
        return self._call(self.provider.unwrap, wrapped, binding)

    def _call(self, method: Callable[[bytes, bytes], bytes], data: bytes, binding: bytes) -> bytes:
        try:
            return bytes(memoryview(method(data, binding)))
        except Error:
            raise
        except Exception as error:
            raise Error(escaped(f"the key provider {self.provider.name} failed: {error!r}")) from error
