"""Where `enc` finds its password. It is bytes, cut just where openssl cuts it, and never normalised."""

import os

from ..._errors import InvalidArgument
from ..._storage.input import Input, errors_about
from ..._storage.output import Protected
from .._terminal import say
from .flags import Flags

_LONGEST_PASS_LINE = 1023
_LONGEST_KFILE_LINE = 127
_UNGUESSABLE_SIZE = 16  # of random bytes


class Password:
    """Make it before opening any file, or `fd:N` could name one of ours."""

    def __init__(self, flags: Flags) -> None:
        self._confirm = not flags.decrypt
        self._encrypts = not (flags.decrypt or flags.print_key_only)
        self._flag, value = flags.password or ("", "")
        self._text: str | None = None
        self._file: str | int | None = None  # a path or a descriptor
        if self._flag == "k":
            self._text = value
            if os.path.isfile(value):
                self._report_weak(
                    "-k takes the password itself, but this one names a file.",
                    "-kfile reads a file, and -pass pass:PASSWORD takes any password.",
                )
        elif self._flag == "kfile":
            self._file = value
        elif self._flag == "pass":
            self._text, self._file = _parse_source(value)
        self._file_name = f"descriptor {self._file}" if isinstance(self._file, int) else self._file or ""
        self.protected: list[Protected] = []
        if self._file is not None:
            with errors_about(self._file_name):
                self.protected.append(("the password", os.stat(self._file)))

    def read(self) -> bytes:
        if self._file is not None:
            password = self._read_file(self._file)
        else:
            password = os.fsencode(_prompt(self._confirm) if self._text is None else self._text)
        if not password:
            self._report_weak("the password is empty.", "Check where it comes from.")
        return password

    def _report_weak(self, fault: str, remedy: str) -> None:
        """Nothing is encrypted under a password that is public by mistake. Existing files still open."""
        if self._encrypts:
            raise InvalidArgument(f"{fault} {remedy}")
        say(f"warning: {fault} {remedy}")

    def _read_file(self, file: str | int) -> bytes:
        longest = _LONGEST_KFILE_LINE if self._flag == "kfile" else _LONGEST_PASS_LINE
        line = b""
        with (
            Input.from_path(file) if isinstance(file, str) else Input(os.dup(file), self._file_name) as source
        ):
            # Byte by byte, since the data may follow the line.
            while len(line) < longest and not line.endswith(b"\n") and not source.ended:
                line += source.read(1)
            goes_on = isinstance(file, str) and source.size is not None and bool(source.read(longest).strip())
        text = line.rstrip(b"\r\n" if self._flag == "kfile" else b"\n")
        if not (text if self._flag == "kfile" else line):
            raise InvalidArgument(f"{self._file_name} holds no password. Put it on the first line.")
        password, zero, _ = text.partition(b"\0")
        decoded = password.decode("utf-8-sig", "surrogateescape").strip()
        cut = f"as in openssl, the password in {self._file_name} ends at the first zero byte or line break."
        if decoded.startswith("-----BEGIN") or (goes_on and decoded.startswith("#")):
            self._report_weak(
                f"the first line of {self._file_name}, which is the password, is a comment or a PEM banner.",
                "Give the password a file of its own.",
            )
        elif (zero or (goes_on and not decoded.isprintable())) and len(password) < _UNGUESSABLE_SIZE:
            self._report_weak(f"{cut} Too little is left.", "Use a file with one line of UTF-8 text.")
        elif zero:
            say(f"warning: {cut}")
        elif len(password) == longest:
            say(f"warning: as in openssl, -{self._flag} reads only {longest:,} bytes of a password.")
        return password


def _parse_source(source: str) -> tuple[str | None, str | int | None]:
    """The password that `-pass` gives, or else the file that holds it."""
    kind, colon, rest = source.partition(":")
    match kind + colon:
        case "pass:":
            return rest, None
        case "env:":
            if rest not in os.environ:
                raise InvalidArgument("the variable that -pass env: names is not set. Was it exported?")
            return os.environ[rest], None
        case "file:":
            return None, rest
        case "fd:" if rest.isascii() and rest.isdigit() and len(rest) < 10:
            return None, int(rest)
        case "stdin":
            return None, 0
    raise InvalidArgument("-pass takes pass:PASSWORD, env:VARIABLE, file:PATH, fd:NUMBER or stdin.")


def _prompt(confirm: bool) -> str:
    from .._secrets import ask_passphrase

    if not (text := ask_passphrase(confirm, "Use -pass, or -K for a raw key.")):
        raise InvalidArgument("no password was given.")
    return text
