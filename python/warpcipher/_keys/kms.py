"""Keys in AWS KMS, Google Cloud KMS and Vault, through Tink's clients."""

import os
import re
from collections.abc import Callable
from typing import Any

from .._errors import AuthenticationError, Error, InvalidArgument, escaped
from .._extras import require
from .._threads import start_thread

_LONGEST_TIMEOUT = 3600
# What each service says of a ciphertext or a binding that is not authentic.
_NOT_AUTHENTIC = re.compile(
    "InvalidCiphertext|IncorrectKey|Decryption failed|message authentication failed|invalid ciphertext"
)


class KmsKey:
    """A `KeyProvider` for a key in AWS KMS, Google Cloud KMS or Vault's transit engine.

    Credentials are found as that service's own tools find them. It needs the extra `aws-kms`, `gcp-kms` or
    `vault`. A service that is down, slow or refuses raises `Error`.

    Args:
        uri: "aws-kms://arn:aws:kms:REGION:ACCOUNT:key/ID",
            "gcp-kms://projects/P/locations/L/keyRings/R/cryptoKeys/K" or "hcvault://HOST:PORT/MOUNT/keys/K".
        timeout: The most seconds that one call to the service may take, with its retries.

    Attributes:
        name: The URI. A reader must give the same.

    Raises:
        InvalidArgument: `uri` has another form, or `timeout` is not from 0 to 3,600.
    """

    name: str

    def __init__(self, uri: str, *, timeout: float = 20) -> None:
        if not isinstance(uri, str):
            raise TypeError(f"a KMS key's URI is text, not {type(uri).__name__}.")
        if (scheme := uri.partition("://")[0]) not in SERVICES:
            raise InvalidArgument("a KMS key's URI starts with aws-kms://, gcp-kms:// or hcvault://.")
        if not re.fullmatch(SERVICES[scheme].pattern, uri, re.ASCII):
            raise InvalidArgument(f"that is not a KMS key's URI, which has the form {SERVICES[scheme].form}.")
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise InvalidArgument(f"timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds.")
        self.name, self._timeout, self._service = uri, timeout, SERVICES[scheme]
        self._connected: tuple[int, Any] | None = None  # a process, and Tink's AEAD in it

    def wrap(self, data_key: bytes, binding: bytes) -> bytes:
        """Has the service encrypt a data key.

        Args:
            data_key: The secret.
            binding: The associated data.

        Returns:
            The service's ciphertext.

        Raises:
            Error: The service is down, is slow or refuses.
        """
        return self._call(lambda aead: aead.encrypt(data_key, binding))

    def unwrap(self, wrapped: bytes, binding: bytes) -> bytes:
        """Has the service decrypt a data key.

        Args:
            wrapped: What `wrap` gave.
            binding: What `wrap` was given.

        Returns:
            The data key.

        Raises:
            AuthenticationError: `wrapped` or `binding` is not that.
            Error: The service is down, is slow or refuses.
        """
        return self._call(lambda aead: aead.decrypt(wrapped, binding))

    def __eq__(self, other: object) -> bool:
        return self.name == other.name if isinstance(other, KmsKey) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"warpcipher.KmsKey({self.name!r})"

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_connected": None}

    def _call(self, request: Callable[[Any], bytes]) -> bytes:
        """On a thread, since no client's own timeouts cover its search for credentials, or a slow drip."""
        tink = require(f"tink.integration.{self._service.module}", self._service.extra)
        outcome: list[bytes | Exception] = []

        def work() -> None:
            try:
                if self._connected is None or self._connected[0] != os.getpid():
                    self._connected = os.getpid(), self._service.connect(tink, self.name, self._timeout)
                outcome.append(request(self._connected[1]))
            except Exception as error:
                self._connected = None  # the next call may find better credentials
                outcome.append(error)

        if (thread := start_thread(work)) is None:
            work()
        else:
            thread.join(self._timeout)
        if not outcome:
            raise Error(
                f"{self.name} did not answer in {self._timeout:g} seconds. Check the network, and retry."
            )
        if isinstance(result := outcome[0], bytes):
            return result
        said = escaped(" ".join(str(result).split()).rstrip(".")[:500])
        if isinstance(result, AuthenticationError) or _NOT_AUTHENTIC.search(said):
            raise AuthenticationError(
                f"{self.name} finds its slot damaged, or from another file."
            ) from result
        raise Error(
            f"{self.name} failed: {said}. Check the URI, the network, and your credentials and permissions."
        ) from result


class _Aws:
    module, extra = "awskms", "aws-kms"
    form = "aws-kms://arn:aws:kms:REGION:ACCOUNT:key/ID"
    pattern = r"aws-kms://arn:aws:kms:[a-z0-9-]+:\d+:(key|alias)/[\w/-]+"

    @staticmethod
    def connect(tink: Any, uri: str, timeout: float) -> Any:
        config = require("botocore.config", "aws-kms").Config(
            connect_timeout=timeout / 4,
            read_timeout=timeout / 2,
            retries={"mode": "standard", "total_max_attempts": 3},
        )
        session = require("boto3", "aws-kms").Session(region_name=uri.split(":")[4])
        return tink.new_client(boto3_client=session.client("kms", config=config)).get_aead(uri)


class _Google:
    module, extra = "gcpkms", "gcp-kms"
    form = "gcp-kms://projects/P/locations/L/keyRings/R/cryptoKeys/K"  # a version could seal, and not open
    pattern = r"gcp-kms://projects/[\w.:-]+/locations/[\w-]+/keyRings/[\w-]+/cryptoKeys/[\w-]+"

    @staticmethod
    def connect(tink: Any, uri: str, timeout: float) -> Any:
        return tink.GcpKmsClient(uri).get_aead(uri)


class _Vault:
    """Tink's client for Vault takes no associated data, so the binding is encrypted with the data key."""

    module, extra = "hcvault", "vault"
    form = "hcvault://HOST:PORT/MOUNT/keys/K"
    pattern = r"hcvault://([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?(/[\w.-]+)+/keys/[\w.-]+"

    def __init__(self, aead: Any) -> None:
        self._aead = aead

    @classmethod
    def connect(cls, tink: Any, uri: str, timeout: float) -> Any:
        host, _, path = uri.removeprefix("hcvault://").partition("/")
        is_plain = os.environ.get("VAULT_ADDR", "").rstrip("/") == f"http://{host}"
        client = require("hvac", "vault").Client(
            f"{'http' if is_plain else 'https'}://{host}",
            timeout=timeout,
            verify=os.environ.get("VAULT_CACERT") or os.environ.get("VAULT_CAPATH") or True,
            namespace=os.environ.get("VAULT_NAMESPACE"),
        )
        return cls(tink.new_aead(path, client))

    def encrypt(self, data_key: bytes, binding: bytes) -> bytes:
        wrapped: bytes = self._aead.encrypt(data_key + binding, b"")
        return wrapped

    def decrypt(self, wrapped: bytes, binding: bytes) -> bytes:
        plain: bytes = self._aead.decrypt(wrapped, b"") if wrapped.isascii() else b""
        if not plain.endswith(binding):
            raise AuthenticationError
        return plain.removesuffix(binding)


SERVICES: dict[str, type[_Aws | _Google | _Vault]] = {"aws-kms": _Aws, "gcp-kms": _Google, "hcvault": _Vault}
