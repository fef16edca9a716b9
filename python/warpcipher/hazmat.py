"""Raw modes, for talking to systems that have chosen theirs. For anything else use `warpcipher.seal`.

Nothing here stops you from repeating an IV, which gives away the plaintext. The modes of `Cipher` do
not authenticate, and ECB shows which blocks are equal. docs/ciphers.md has each cipher's limits.
"""

from __future__ import annotations

from . import _core
from ._arrays.job import Job
from ._arrays.views import View, host_bytes
from ._batch.api import Batch
from ._batch.ragged import Ragged
from ._errors import AuthenticationError, InvalidArgument
from ._hazmat.aead import run_aead
from ._hazmat.pages import Pages
from ._hazmat.pieces import MessageCipher, MessageTagger
from ._log import DEBUG, explainer, last_answer
from ._options import device_name, parse_algorithm, parse_device, parse_padding, parse_threads, whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._types import Data, Result, Stream

__all__ = ["Aead", "Batch", "Cipher", "Mac", "MessageCipher", "MessageTagger", "Pages", "Ragged"]

_ENCRYPT, _DECRYPT = _core.ENCRYPT, _core.DECRYPT


class _Keyed:
    __slots__ = ("_algorithm", "_cipher", "_device")

    def __init__(
        self, kind: str, algorithm: str, key: Data, device: str, threads: int | None, tag_size: int | None
    ) -> None:
        self._algorithm = parse_algorithm(algorithm)
        self._device = parse_device(device)
        info = _core.Algorithm(self._algorithm)
        if (right := "Aead" if info.is_aead else "Mac" if info.is_mac else "Cipher") != kind:
            raise InvalidArgument(f"{info.name} is for hazmat.{right}. Use that class.")
        least, most = info.least_tag_size, info.most_tag_size
        size = 0 if tag_size is None else whole_number(tag_size, "tag_size", least, most)
        if size % info.tag_size_step:
            raise InvalidArgument(f"{info.name} takes a tag of an even {least} to {most} bytes, not {size}.")
        self._cipher = _core.Cipher(
            self._algorithm, host_bytes(key, "key"), self._device, parse_threads(threads), size
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._algorithm!r}, device={device_name(self._device)!r})"

    def _run(
        self,
        operation: int,
        data: Data,
        out: Data | None,
        stream: Stream | None,
        iv: Data | None,
        aad: Data,
        offset: int,
        flags: int,
    ) -> Result:
        if iv is None:
            iv = b""
        unpads_into_out = flags == _core.PKCS7 and operation == _DECRYPT and out is not None
        if stream is None and not unpads_into_out:
            result = self._cipher.run_on_buffers(operation, flags, data, out, iv, aad, offset, explainer())
            if result is not None:
                return result
        job = Job(data, out, stream)
        iv, aad = job.argument(iv, "the IV or nonce"), job.argument(aad, "aad")
        if unpads_into_out:
            job.return_exact_result()
        return job.run(self._cipher, operation, iv, aad, offset, flags=flags)

    def _start(
        self, operation: int, iv: Data | None, aad: Data | None = None, offset: int = 0, flags: int = 0
    ) -> _core.Message:
        iv_bytes = b"" if iv is None else host_bytes(iv, "the IV or nonce")
        aad_bytes = b"" if aad is None else host_bytes(aad, "aad")
        return _core.Message(
            self._cipher, operation, flags, iv_bytes, aad_bytes, whole_number(offset, "offset")
        )


class Cipher(_Keyed):
    """A cipher in a mode that does not authenticate: ECB, CBC, CTR, CFB, OFB or XTS.

    Args:
        algorithm: A name from `warpcipher.algorithms()`, such as "aes-128-ctr".
        key: The key's bytes. XTS takes the data key and then the tweak key.
        device: Where the work runs: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use. By default, all that the process may.

    Raises:
        InvalidArgument: The algorithm is unknown or is for another class, or the key has the wrong size.
    """

    __slots__ = ()

    def __init__(
        self, algorithm: str, key: Data, *, device: str = "auto", threads: int | None = None
    ) -> None:
        super().__init__("Cipher", algorithm, key, device, threads, None)

    def encrypt(
        self,
        data: Data,
        *,
        iv: Data | None = None,
        offset: int = 0,
        padding: str | None = None,
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> Result:
        """Encrypts one whole message.

        Args:
            data: Any C-contiguous buffer or array, on the host or a GPU.
            iv: One block: in CTR the whole first counter, and in XTS the tweak. ECB takes none.
            offset: The byte of CTR's keystream at which the data starts.
            padding: "pkcs7", for ECB and CBC. Without it they take only whole blocks.
            out: Where to write, on the host or a GPU. It may be `data` itself.
            stream: The CUDA stream to queue the work on. By default, the array's current one.

        Returns:
            The ciphertext: bytes for host data, a DeviceBuffer for GPU data, or `out`.

        Raises:
            InvalidArgument: An argument or the data's size does not suit the mode, or `out` is too small.
            DeviceError: The device is not usable, or failed.
        """
        return self._run(
            _ENCRYPT, data, out, stream, iv, b"", whole_number(offset, "offset"), parse_padding(padding)
        )

    def decrypt(
        self,
        data: Data,
        *,
        iv: Data | None = None,
        offset: int = 0,
        padding: str | None = None,
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> Result:
        """Undoes `encrypt`. A wrong key or changed data gives garbage, and no error.

        Args:
            data: The ciphertext, on the host or a GPU.
            iv, offset, padding: Those that it was encrypted with.
            out, stream: As for `encrypt`.

        Returns:
            The plaintext, as for `encrypt`. With `padding`, an `out` that is longer than the plaintext gives
            a view of just the plaintext: a memoryview on the host, a DeviceBuffer on a GPU.

        Raises:
            InvalidArgument: As for `encrypt`, or the padding is bad. Never let a sender learn of bad padding:
                it is enough for them to decrypt other messages.
            DeviceError: The device is not usable, or failed.
        """
        return self._run(
            _DECRYPT, data, out, stream, iv, b"", whole_number(offset, "offset"), parse_padding(padding)
        )

    def encryptor(
        self, *, iv: Data | None = None, offset: int = 0, padding: str | None = None
    ) -> MessageCipher:
        """Starts to encrypt a message that comes in pieces.

        Args:
            iv, offset, padding: As for `encrypt`.

        Returns:
            An object whose `update(data)` takes each piece, and whose `finalize()` ends the message. Their
            results, joined, are what `encrypt` would give.

        Raises:
            InvalidArgument: The mode is XTS, or an argument does not suit the mode.
        """
        return MessageCipher(self._start(_ENCRYPT, iv, None, offset, parse_padding(padding)))

    def decryptor(
        self, *, iv: Data | None = None, offset: int = 0, padding: str | None = None
    ) -> MessageCipher:
        """Starts to decrypt a message that comes in pieces.

        Args:
            iv, offset, padding: As for `decrypt`.

        Returns:
            An object like `encryptor`'s. Its `finalize()` checks any padding.

        Raises:
            InvalidArgument: The mode is XTS, or an argument does not suit the mode.
        """
        return MessageCipher(self._start(_DECRYPT, iv, None, offset, parse_padding(padding)))

    def keystream(
        self,
        length: int,
        *,
        iv: Data | None = None,
        offset: int = 0,
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> Result:
        """Gives what CTR or OFB would XOR with a message.

        Args:
            length: How many bytes.
            iv, offset, stream: As for `encrypt`.
            out: Where to write, on the host or a GPU.

        Returns:
            Bytes, or `out`.

        Raises:
            InvalidArgument: The mode is another, an argument does not suit it, or `out` is too small.
            DeviceError: The device is not usable, or failed.
        """
        nothing = View(0, whole_number(length, "length", 0, 2**60), False, None)
        return self._run(_core.KEYSTREAM, nothing, out, stream, iv, b"", whole_number(offset, "offset"), 0)


class Aead(_Keyed):
    """A cipher in a mode that authenticates: GCM, CCM, SIV or XAES-256-GCM.

    Args:
        algorithm: A name from `warpcipher.algorithms()`, such as "aes-256-gcm".
        key: The key's bytes.
        tag_size: In bytes: 12 to 16 in GCM, an even 4 to 16 in CCM, and otherwise 16.
        device: Where the work runs: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use. By default, all that the process may.

    Raises:
        InvalidArgument: The algorithm is unknown or is for another class, or a size is wrong.
    """

    __slots__ = ()

    def __init__(
        self,
        algorithm: str,
        key: Data,
        *,
        tag_size: int = 16,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__("Aead", algorithm, key, device, threads, tag_size)

    def encrypt(
        self,
        data: Data,
        *,
        nonce: Data | None = None,
        aad: Data | None = b"",
        out: Data | None = None,
        stream: Stream | None = None,
    ) -> Result:
        """Encrypts and authenticates one whole message.

        Args:
            data: Any C-contiguous buffer or array, on the host or a GPU.
            nonce: It must never repeat under a key. 12 bytes suit GCM and CCM, and XAES takes 24. Only SIV
                does without, and then gives equal messages equal ciphertexts.
            aad: Bytes that are authenticated, but neither encrypted nor stored.
            out: Where to write, with room for the tag too. It may start where `data` does.
            stream: The CUDA stream to queue the work on. By default, the array's current one.

        Returns:
            The ciphertext and then the tag, or in SIV the tag first: bytes for host data, a DeviceBuffer for
            GPU data, or `out`.

        Raises:
            InvalidArgument: The nonce or the data's size does not suit the mode, or `out` is too small.
            DeviceError: The device is not usable, or failed.
        """
        if stream is None:
            explain = explainer() if last_answer(DEBUG, True) else None
            result = self._cipher.run_on_buffers(_ENCRYPT, 0, data, out, nonce, aad, 0, explain)
            if result is not None:
                return result
        return run_aead(self._cipher, _ENCRYPT, data, out, stream, nonce, aad, None)

    def decrypt(
        self,
        data: Data,
        *,
        nonce: Data | None = None,
        aad: Data | None = b"",
        out: Data | None = None,
        status: Data | None = None,
        stream: Stream | None = None,
    ) -> Result:
        """Checks and decrypts one whole message.

        Args:
            data: What `encrypt` gave, on the host or a GPU.
            nonce, aad: Those that it was encrypted with.
            out: Where to write, on the host or a GPU. It may be `data` itself.
            status: One writable byte. It becomes 0, or 1 instead of an AuthenticationError.
            stream: As for `encrypt`. The call waits for it, except in GCM with `data`, the result and
                `status` on one GPU.

        Returns:
            The plaintext: bytes for host data, a DeviceBuffer for GPU data, or `out`.

        Raises:
            AuthenticationError: The data is damaged, or the key, nonce or AAD is wrong. `out` is then zeroed
                or, if it is the input itself, still holds the ciphertext.
            InvalidArgument: As for `encrypt`.
            DeviceError: The device is not usable, or failed.
        """
        if stream is None and status is None:
            explain = explainer() if last_answer(DEBUG, True) else None
            result = self._cipher.run_on_buffers(_DECRYPT, 0, data, out, nonce, aad, 0, explain)
            if result is not None:
                return result
        return run_aead(self._cipher, _DECRYPT, data, out, stream, nonce, aad, status)

    def encryptor(self, *, nonce: Data | None = None, aad: Data | None = b"") -> MessageCipher:
        """Starts to encrypt a message that comes in pieces.

        Args:
            nonce, aad: As for `encrypt`.

        Returns:
            An object whose `update(data)` gives each piece's ciphertext, and whose `finalize()` gives the
            tag.

        Raises:
            InvalidArgument: The mode is not GCM, the only one that takes pieces, or there is no nonce.
        """
        return MessageCipher(self._start(_ENCRYPT, nonce, aad))

    def unverified_decryptor(self, *, nonce: Data | None = None, aad: Data | None = b"") -> MessageCipher:
        """Starts to decrypt a message that comes in pieces: its ciphertext, and then its tag.

        Anyone may have changed the plaintext that `update(data)` gives, so do not act on it until
        `finalize()` has checked the tag. Sealed data has no such wait: see `warpcipher.open`.

        Args:
            nonce, aad: As for `decrypt`.

        Returns:
            An object like `encryptor`'s. Its `finalize()` raises AuthenticationError if the tag is wrong.

        Raises:
            InvalidArgument: The mode is not GCM, the only one that takes pieces, or there is no nonce.
        """
        return MessageCipher(self._start(_DECRYPT, nonce, aad))


class Mac(_Keyed):
    """A message authentication code: CMAC.

    Args:
        algorithm: A name from `warpcipher.algorithms()`, such as "aes-128-cmac".
        key: The key's bytes.
        tag_size: In bytes, from 4 to a whole block, which is the default.
        device: Where the work runs: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use. By default, all that the process may.

    Raises:
        InvalidArgument: The algorithm is unknown or is for another class, or a size is wrong.
    """

    __slots__ = ()

    def __init__(
        self,
        algorithm: str,
        key: Data,
        *,
        tag_size: int | None = None,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__("Mac", algorithm, key, device, threads, tag_size)

    def tag(self, data: Data, *, out: Data | None = None, stream: Stream | None = None) -> Result:
        """Makes the tag of one whole message.

        Args:
            data: Any C-contiguous buffer or array, on the host or a GPU.
            out: Where to write, on the host or a GPU.
            stream: The CUDA stream to queue the work on. By default, the array's current one.

        Returns:
            The tag: bytes for host data, a DeviceBuffer for GPU data, or `out`.

        Raises:
            InvalidArgument: `out` is too small.
            DeviceError: The device is not usable, or failed.
        """
        return self._run(_core.TAG, data, out, stream, None, b"", 0, 0)

    def tagger(self) -> MessageTagger:
        """Starts the tag of a message that comes in pieces.

        Returns:
            An object whose `update(data)` takes each piece, and whose `finalize()` gives the tag.
        """
        return MessageTagger(self._start(_core.TAG, None))

    def verify(self, data: Data, tag: Data, *, stream: Stream | None = None) -> None:
        """Checks the tag of one whole message, in constant time.

        Args:
            data, stream: As for `tag`.
            tag: The tag's bytes.

        Raises:
            AuthenticationError: `tag` is not the data's, or does not have the full `tag_size`.
            DeviceError: The device is not usable, or failed.
        """
        from hmac import compare_digest

        given = Job(data, None, stream).argument(tag, "tag")
        right = bytes(self.tag(data, stream=stream))
        if len(given) != len(right):
            raise AuthenticationError(
                f"the tag has {len(given)} bytes, and {len(right)} are expected. Check tag_size."
            )
        if not compare_digest(right, given):
            raise AuthenticationError("the tag does not match. The data is damaged, or the key is wrong.")
