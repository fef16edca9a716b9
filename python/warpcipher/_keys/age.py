"""What identities and recipients share: pyrage, the lines of their files, and the questions of plugins."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from .._errors import Error, escaped
from .._extras import require

SSH_PUBLIC_KEY = re.compile(r"(?:^|\s)((?:sk-)?(?:ssh|ecdsa)-[\w@.-]+)\s+(AAAA[\w+/]+=*)(?:\s|$)")
SSH_KINDS = ("ssh-ed25519", "ssh-rsa")


def pyrage() -> Any:
    return require("pyrage", "age")


def key_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank or a comment, with its number."""
    for number, line in enumerate(text.splitlines(), 1):
        if (line := line.strip()) and not line.startswith("#"):
            yield number, line


def reason(error: BaseException) -> str:
    """The library's or a plugin's own words, on one line."""
    return escaped(" ".join(str(error).split()).rstrip(".")[:300])


def call(function: Callable[[bytes, list[Any]], bytes], data: bytes, key: Any) -> bytes:
    """pyrage's `encrypt` or `decrypt`. A panic, as on a public key of zeros, is no `Exception`."""
    try:
        return function(data, [key])
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        raise Error(f"age cannot use this key: {reason(error)}. Check it, or make a new one.") from None


def start_plugin(kind: Any, name: str, *keys: list[Any]) -> Any:
    try:
        return kind(name, *keys, _Terminal(name))
    except (pyrage().EncryptError, pyrage().DecryptError):
        raise Error(
            f"this key needs the program age-plugin-{escaped(name)}, which is not on PATH. Install it."
        ) from None


class _Terminal:
    """Puts a plugin's messages and questions, such as for a PIN, to the terminal. With none, it declines."""

    def __init__(self, plugin: str) -> None:
        self._plugin = plugin

    def display_message(self, message: str) -> None:
        import sys

        print(self._prompt(message), file=sys.stderr)

    def confirm(self, message: str, yes: str, no: str | None) -> bool | None:
        answer = self.request_public_string(f"{message} [y: {yes}, n: {no or 'no'}]")
        return None if answer is None else answer.lower() in ("y", "yes")

    def request_public_string(self, message: str) -> str | None:
        try:
            with open("/dev/tty", "r+b", buffering=0) as terminal:
                terminal.write(os.fsencode(self._prompt(message)))
                return terminal.readline().decode().strip()
        except (OSError, UnicodeError):
            return None

    def request_passphrase(self, message: str) -> str | None:
        from .passphrase import ask_secret

        try:
            return ask_secret(self._prompt(message))
        except Error:
            return None

    def _prompt(self, message: str) -> str:
        return escaped(f"age-plugin-{self._plugin}: {message} ")
