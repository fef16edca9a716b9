"""Private keys: age's, SSH's, and those of age's plugins. No message here shows any of one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._errors import AuthenticationError, Error, InvalidArgument
from .._extras import require
from .._types import Path
from .age import call, key_lines, pyrage, reason, start_plugin
from .key_file import decode, read_content, write_key_file
from .recipient import Recipient, encrypt_to, is_recipient, short_hash
from .slots import Slot
from .wrapper import Wrapper

_MARKS = ("AGE-SECRET-KEY-", "AGE-PLUGIN-", "-----BEGIN ", "AGE-ENCRYPTION.ORG/", "PUTTY-USER")
_LOCKED_AGE = ("age-encryption.org/", "-----BEGIN AGE ENCRYPTED FILE-----")
# A slot is for one recipient. pyrage takes time in the square of the stanzas to read a forged one.
_LARGEST_SLOT, _MOST_STANZAS = 16 << 10, 8
_REMEDY = "Make one with `warpcipher keygen --identity`."
_NOT_OURS = "No matching keys found"  # pyrage has one exception for all failures


class Identity(Wrapper):
    """A private key, which opens what was sealed to its `recipient`. It needs the extra `age`.

    Get one from `generate` or `load`. It seals too, as its recipient does. It can be pickled, and the pickle
    then holds the secret.
    """

    _keys: list[_PrivateKey]

    def __init__(self, *_: object) -> None:
        raise TypeError("make an Identity with Identity.generate() or Identity.load(path).")

    @classmethod
    def generate(cls) -> Identity:
        """Makes a new X25519 identity, as age-keygen does.

        Returns:
            The identity.
        """
        return _from_texts([str(pyrage().x25519.Identity.generate())])

    @classmethod
    def load(cls, path: Path, *, passphrase: str | None = None) -> Identity:
        """Reads an identity file.

        Args:
            path: An age identity file, with one key or several, a plugin's included. Or an SSH private key
                of type Ed25519 or RSA.
            passphrase: For a file that ssh-keygen or `age -p` has encrypted.

        Returns:
            The identity.

        Raises:
            AuthenticationError: `passphrase` is wrong.
            InvalidArgument: The file holds no identity, holds a kind that age cannot take, or needs a
                passphrase.
            OSError: It cannot be read.
        """
        name = os.fsdecode(path)
        return parse_identity(read_content(name), name, None if passphrase is None else lambda: passphrase)

    def save(self, path: Path) -> None:
        """Writes an identity file, not encrypted, that only its owner can read. age reads it too.

        Args:
            path: Where to write it. A file there is never replaced.

        Returns:
            None. The file is synced to disk.

        Raises:
            FileExistsError: There is a file at `path`.
            InvalidArgument: `path` lies in a sealed folder.
            OSError: It cannot be written.
        """
        write_key_file(path, self._file_text())

    @property
    def recipient(self) -> Recipient:
        """Its public key. For a plugin's identity or a file of several, this raises `InvalidArgument`."""
        if len(self._keys) > 1 or self._keys[0].recipient is None:
            raise InvalidArgument(
                "this identity is a plugin's, or has several keys. Ask the program that made it for its "
                "recipient, or seal with the identity itself."
            )
        return self._keys[0].recipient

    def __reduce__(self) -> tuple[Callable[[list[str]], Identity], tuple[list[str]]]:
        return _from_texts, ([key.text for key in self._keys],)

    def __repr__(self) -> str:
        return f"<warpcipher.Identity {' '.join(key._label[1] for key in self._keys)}>"

    def _parts(self) -> Sequence[Wrapper]:
        return self._keys

    def _file_text(self) -> str:
        return "\n".join(
            f"# public key: {key.recipient}\n{key.text}" if key.text.startswith("AGE-SECRET") else key.text
            for key in self._keys
        )


class _PrivateKey(Wrapper):
    def __init__(self, text: str, content: bytes | None) -> None:
        """`text` is an age identity or a plain OpenSSH private key, and `content` is that of its file."""
        self.text, self._secret, self._content = text, text.encode(), content
        self.recipient: Recipient | None = None
        if text.startswith("AGE-PLUGIN-"):
            self._native = pyrage().plugin.Identity.from_str(text)
        elif text.startswith("AGE-"):
            self._native = pyrage().x25519.Identity.from_str(text)
            self.recipient = Recipient(str(self._native.to_public()))
        else:
            self.recipient, self._secret = _ssh_parts(text)
            self._native = pyrage().ssh.Identity.from_buffer(f"{text}\n".encode())
        self._label = self.recipient._label if self.recipient else ("age", short_hash(text))

    def __reduce__(self) -> tuple[type, tuple[str, bytes | None]]:
        return _PrivateKey, (self.text, self._content)

    def _wrap(self, data_key: bytes, binding: bytes) -> bytes:
        if self.recipient is not None:
            return self.recipient._wrap(data_key, binding)
        kind = pyrage().plugin.RecipientPluginV1
        return encrypt_to(start_plugin(kind, self._native.plugin(), [], [self._native]), data_key)

    def _own_slots(self, slots: Sequence[Slot]) -> Iterator[Slot]:
        """The id is only a hint, since a plugin's identity does not tell its recipient."""
        for slot in sorted(slots, key=lambda slot: slot[:2] != self._label):
            is_small = len(slot.wrapped) <= _LARGEST_SLOT and slot.wrapped.count(b"\n-> ") <= _MOST_STANZAS
            if slot.type == "age" and is_small:
                yield slot

    def _unwrap(self, wrapped: bytes, binding: bytes) -> bytes | None:
        native = self._native
        if self.recipient is None:
            native = start_plugin(pyrage().plugin.IdentityPluginV1, native.plugin(), [native])
        try:
            return call(pyrage().decrypt, wrapped, native)
        except (pyrage().DecryptError, OSError) as error:
            if _NOT_OURS in str(error):
                return None
            raise AuthenticationError(f"An age slot does not open: {reason(error)}.") from None

    def _is_stored_at(self, path: Path) -> bool:
        try:
            content = read_content(os.fsdecode(path)) if os.path.isfile(path) else b""
        except (OSError, Error):  # the key was not read from this one
            return False
        return content == self._content or self.text in decode(content)[0]


def holds_identity(content: bytes) -> bool:
    """Whether a file is meant for one."""
    return any(line.upper().startswith(_MARKS) for _, line in key_lines(decode(content)[0]))


def parse_identity(content: bytes, name: str, ask: Callable[[], str] | None) -> Identity:
    """`ask` gives the passphrase, if the file proves to have one."""

    def passphrase() -> str:
        if ask is None:
            raise InvalidArgument(f"{name} is encrypted. Give it to Identity.load, with its passphrase.")
        return ask()

    text = decode(content)[0].strip()
    if text.startswith(_LOCKED_AGE):
        text = decode(_unlock_age(content, name, passphrase()))[0]
    try:
        if "PRIVATE KEY-----" in text:
            if text.count("PRIVATE KEY-----") > 2 or "AGE-SECRET-KEY-" in text or "AGE-PLUGIN-" in text:
                raise InvalidArgument(f"{name} holds an SSH private key and another. Give each its own file.")
            return _from_texts([_plain_ssh_key(text, name, passphrase)], content)
        if not (texts := list(_age_keys(text, name))):
            raise InvalidArgument(f"{name} holds no private key. {_REMEDY}")
        return _from_texts(texts, content)
    except pyrage().IdentityError as error:
        raise InvalidArgument(f"{name} is not a valid identity: {reason(error)}. Copy it again.") from None


def _from_texts(texts: list[str], content: bytes | None = None) -> Identity:
    self = object.__new__(Identity)
    self._keys = [_PrivateKey(text, content) for text in texts]
    return self


def _age_keys(text: str, name: str) -> Iterator[str]:
    if text.startswith("PuTTY-User"):
        raise InvalidArgument(f"{name} is a PuTTY key. Convert it with `puttygen -O private-openssh`.")
    for number, line in key_lines(text):
        key = line.partition("#")[0].strip().upper()
        if key.startswith("AGE-SECRET-KEY-PQ-"):
            raise InvalidArgument(
                f"{name} has a post-quantum age identity, which pyrage cannot take. {_REMEDY}"
            )
        if key.startswith(("AGE-SECRET-KEY-1", "AGE-PLUGIN-")):
            yield key
        elif not is_recipient(line):  # which `keygen &> FILE` puts beside the key
            raise InvalidArgument(f"line {number} of {name} is not an age or SSH private key. {_REMEDY}")


def _unlock_age(content: bytes, name: str, passphrase: str) -> bytes:
    try:
        plain: bytes = pyrage().passphrase.decrypt(content, passphrase)
    except (pyrage().DecryptError, OSError) as error:
        raise AuthenticationError(f"that passphrase does not open {name}: {reason(error)}.") from None
    return plain


def _serialization() -> Any:
    return require("cryptography.hazmat.primitives.serialization", "age")


def _plain_ssh_key(text: str, name: str, passphrase: Callable[[], str]) -> str:
    """In OpenSSH's format, with no passphrase, which is all that pyrage reads."""
    pem = _serialization()
    unsupported = require("cryptography.exceptions", "age").UnsupportedAlgorithm
    load = pem.load_ssh_private_key if "OPENSSH PRIVATE" in text else pem.load_pem_private_key
    data, password = "\n".join(map(str.strip, text.splitlines())).encode(), None
    try:
        try:
            key = load(data, None, unsafe_skip_rsa_key_validation=True)
        except TypeError:  # it is encrypted
            password = passphrase().encode()
            key = load(data, password, unsafe_skip_rsa_key_validation=True)
        plain: bytes = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.OpenSSH, pem.NoEncryption())
    except Error:
        raise
    except (ValueError, TypeError, unsupported) as error:
        if password is not None and not isinstance(error, unsupported):
            raise AuthenticationError(f"that passphrase does not open {name}.") from None
        raise InvalidArgument(
            f"{name} is not an SSH private key that age can take: {reason(error)}."
        ) from None
    return plain.decode().strip()


def _ssh_parts(text: str) -> tuple[Recipient, bytes]:
    """Its public key, and the private one in a form that, unlike OpenSSH's, is the same each time."""
    pem = _serialization()
    key = pem.load_ssh_private_key(text.encode(), None, unsafe_skip_rsa_key_validation=True)
    public = key.public_key().public_bytes(pem.Encoding.OpenSSH, pem.PublicFormat.OpenSSH)
    return Recipient(public.decode()), key.private_bytes(
        pem.Encoding.DER, pem.PrivateFormat.PKCS8, pem.NoEncryption()
    )
