"""Public keys: age's, SSH's, and those of age's plugins."""

import hashlib
import re
from typing import Any

from .._errors import Error, InvalidArgument, escaped
from .age import SSH_KINDS, SSH_PUBLIC_KEY, call, key_lines, pyrage, reason, start_plugin
from .wrapper import Wrapper

_LONGEST = 16 << 10
_ANNOUNCED = "public key: "  # as age-keygen prints one
# Anywhere in a line: `cat` joins a file that lacks its last newline to the next, in the middle of a word.
_KEY_START = re.compile(r"age1[a-z0-9]{50}|(?:ssh|ecdsa)-[\w@.-]{1,64}\s+AAAA")
_NOT_A_READER = re.compile(r"(?:^|[,@])(cert-authority|revoked)[,\s]")
_NATIVE = {"age": "x25519", "age1tag": "tag", "age1tagpq": "tagpq"}  # pyrage's modules, by Bech32 prefix


class Recipient(Wrapper):
    """A public key. It seals, and only its `Identity` opens. It needs the extra `age`.

    Anyone who knows it can seal to it, so it does not prove who wrote the data. `str` gives its text.

    Args:
        text: "age1…", a plugin's included, or an SSH public key of type ssh-ed25519 or ssh-rsa.

    Raises:
        InvalidArgument: It is no such key. One of another kind is refused by name.
        TypeError: It is not a `str`.
    """

    _can_open = False

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a recipient is text, not {type(text).__name__}.")
        if "PRIVATE KEY" in text or "AGE-SECRET-KEY-" in text.upper() or "AGE-PLUGIN-" in text:
            raise InvalidArgument("that is a private key. A recipient is the public one, such as age1….")
        if "BEGIN SSH2 PUBLIC KEY" in text or "BEGIN PUBLIC KEY" in text:
            raise InvalidArgument(
                "that public key is not in OpenSSH's form. Convert it with `ssh-keygen -i`."
            )
        if len(lines := [line for _, line in key_lines(text)]) != 1 or len(lines[0]) > _LONGEST:
            raise InvalidArgument("a recipient is one line, with one public key. For several, give a list.")
        if len(_KEY_START.findall(lines[0])) > 1:
            raise InvalidArgument("that line holds two public keys. Give each its own, or remove one.")
        if not is_recipient(lines[0]):
            raise InvalidArgument("that is not a public key, which starts with age1, ssh-ed25519 or ssh-rsa.")
        try:
            self._text, self._native = _parse(lines[0])
        except pyrage().RecipientError as error:
            is_size = "RsaModulus" in str(error)
            remedy = "age takes RSA keys of 2,048 to 4,096 bits." if is_size else "Copy it again, whole."
            raise InvalidArgument(f"that is not a valid recipient: {reason(error)}. {remedy}") from None
        self._label = "age", short_hash(self._text)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"warpcipher.Recipient({self._text!r})"

    def __eq__(self, other: object) -> bool:
        return self._text == other._text if isinstance(other, Recipient) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Recipient, (self._text,)

    def _wrap(self, data_key: bytes, binding: bytes) -> bytes:
        native, plugin = self._native, pyrage().plugin
        if isinstance(native, plugin.Recipient):
            native = start_plugin(plugin.RecipientPluginV1, native.plugin(), [native], [])
        return encrypt_to(native, data_key)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def encrypt_to(native: Any, data_key: bytes) -> bytes:
    try:
        return call(pyrage().encrypt, data_key, native)
    except pyrage().EncryptError as error:
        raise Error(f"age could not encrypt to a recipient: {reason(error)}. Nothing was written.") from None


def parse_recipients(text: str, name: str) -> list[Recipient]:
    """A file of them, as age's -R takes, or as authorized_keys is."""
    recipients = []
    for number, line in key_lines(text):
        try:
            recipients.append(Recipient(line))
        except InvalidArgument as error:
            raise InvalidArgument(f"line {number} of {name}: {error}") from None
    if not recipients:
        raise InvalidArgument(f"{name} holds no public key. Put one on each line.")
    return recipients


def is_recipient(line: str) -> bool:
    """Whether it is meant for one."""
    return line.lower().removeprefix(_ANNOUNCED).startswith("age1") or SSH_PUBLIC_KEY.search(line) is not None


def _parse(line: str) -> tuple[str, Any]:
    """Its text without options or a comment, and pyrage's object."""
    if ssh := SSH_PUBLIC_KEY.search(line):
        if ssh[1] not in SSH_KINDS:
            raise InvalidArgument(
                f"age cannot take an SSH key of type {escaped(ssh[1][:64])}. Use ssh-ed25519 or ssh-rsa."
            )
        if mark := _NOT_A_READER.search(line[: ssh.start(1)]):
            raise InvalidArgument(f"that key is marked {mark[1]}, so it is not a reader's. Remove its line.")
        text = f"{ssh[1]} {ssh[2]}"
        return text, pyrage().ssh.Recipient.from_str(text)
    text = escaped(line.partition("#")[0].strip().lower().removeprefix(_ANNOUNCED))
    if (prefix := text.rpartition("1")[0]) == "age1pq":
        raise InvalidArgument("pyrage cannot take age's post-quantum keys (age1pq1…). Use an X25519 one.")
    return text, getattr(pyrage(), _NATIVE.get(prefix, "plugin")).Recipient.from_str(text)
