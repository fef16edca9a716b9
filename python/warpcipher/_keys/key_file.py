"""Key files (docs/formats.md). No message here shows any of a file's contents."""

from __future__ import annotations

import errno
import os
import stat

from .._errors import InvalidArgument
from .._storage.output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._types import Path

LARGEST_FILE = 64 << 10
_REMEDY = "Make one with `warpcipher keygen`."
_HEX_DIGITS = frozenset("0123456789abcdef")
_PRINTABLE_ASCII = frozenset(range(0x20, 0x7F)) | frozenset(b"\t\r\n")


def make_private(descriptor: int, name: str) -> None:
    """Before a key is written to a file that the shell has opened."""
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode) and mode & 0o077:
        try:
            os.fchmod(descriptor, 0o600)
        except OSError:
            cause = "Others can read it, and it cannot be made private. Write the key to a file of your own"
            raise PermissionError(errno.EPERM, cause, name) from None


def write_key(output: Output, text: str) -> None:
    """A file that the shell has opened is made private first, and synced."""
    is_redirected = stat.S_ISREG(os.fstat(output.descriptor).st_mode) and not output.all_or_nothing
    if is_redirected:
        make_private(output.descriptor, output.name)
    output.write(text.encode() + b"\n")
    if is_redirected:
        os.fsync(output.descriptor)


def write_key_file(path: Path, text: str) -> None:
    with Output.to_path(
        path, mode=0o600, if_exists="A key file is never replaced; choose another name."
    ) as output:
        write_key(output, text)


def key_file_status(path: Path, key_size: int = 16) -> os.stat_result:
    name = os.fsdecode(path)
    try:
        return os.stat(name)
    except OSError:
        is_identity = "AGE-SECRET-KEY-" in name.upper() or "PRIVATE KEY-" in name
        if is_identity or len(hex_digits(name, partial=True)[0]) >= 2 * key_size:
            raise InvalidArgument(
                "that looks like a key itself. Put it in a file, and give the file's name."
            ) from None
        raise


def read_content(name: str, remedy: str = _REMEDY, most: int = LARGEST_FILE) -> bytes:
    """A pipe can be read only once, so a file whose kind is not known is read first, and then parsed."""
    key_file_status(name)  # which refuses a key in the place of a name
    with open(name, "rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise InvalidArgument(f"{name} is far too large to be a key file. {remedy}")
    return content


def parse_key(content: bytes, name: str, sizes: tuple[int, ...]) -> bytes:
    if_text = " For a passphrase, use --passphrase-file."
    return bytes.fromhex(_parse_digits(content, name, sizes, _REMEDY, if_text))


def holds_key(path: Path, key: bytes) -> bool:
    """Whether this regular file is a key file with this key. Its start rules out most others quickly."""
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(128)
        is_hex = hex_digits(decode(start)[0].removesuffix("\ufffd"))[1] is None
        return start == key or (is_hex and _read_digits(os.fsdecode(path), (len(key),), "") == key.hex())
    except (FileNotFoundError, PermissionError, InvalidArgument):  # the key was not read from this one
        return False


def read_cipher_key_file(path: Path, algorithm: str, size: int) -> bytes:
    """A key for a raw mode."""
    remedy = f"Check the algorithm, or make one with `warpcipher keygen -a {algorithm}`."
    return bytes.fromhex(_read_digits(os.fsdecode(path), (size,), remedy))


def read_partial_key_file(path: Path, size: int) -> str:
    """Hex digits, of which any may be `?`."""
    key_file_status(path, size)
    return _read_digits(os.fsdecode(path), (size,), "Write ? for each unknown digit.", partial=True)


def _read_digits(name: str, sizes: tuple[int, ...], remedy: str, *, partial: bool = False) -> str:
    return _parse_digits(read_content(name, remedy), name, sizes, remedy, partial=partial)


def _parse_digits(
    content: bytes, name: str, sizes: tuple[int, ...], remedy: str, if_text: str = "", partial: bool = False
) -> str:
    text, encoding = decode(content)
    digits, bad_line = hex_digits(text, partial)
    if bad_line is None and len(digits) in (2 * size for size in sizes):
        return digits
    # Random bytes can pass for a digit and a comment, so hex of the wrong length must also be text.
    is_text = "\ufffd" not in text and "".join(text.split()).isprintable()
    if len(content) in sizes and not encoding.startswith("utf-8"):  # most byte pairs are UTF-16 characters
        is_text &= text.isascii()
    expected = " or ".join(str(2 * size) for size in sizes)
    if bad_line is None and is_text:
        raise InvalidArgument(f"{name} holds {len(digits)} hex digits; a key has {expected}. {remedy}")
    if len(content) in sizes and not _PRINTABLE_ASCII.issuperset(content):
        return content.hex()
    if is_text:
        raise InvalidArgument(
            f"line {bad_line} of {name} is not hex; a key has {expected} hex digits. {remedy}{if_text}"
        )
    raw_sizes = " or ".join(map(str, sizes))
    raise InvalidArgument(
        f"{name} holds {len(content)} bytes that are not hex; a raw key has {raw_sizes}. {remedy}"
    )


def decode(content: bytes) -> tuple[str, str]:
    """Gives the text, and its encoding."""
    from json import detect_encoding

    encoding = detect_encoding(content)
    return content.decode(encoding, "replace").replace("\ufeff", ""), encoding


def hex_digits(text: str, partial: bool = False) -> tuple[str, int | None]:
    """The digits, and the number of the first line that holds anything else. `partial` allows `?`."""
    digits = ""
    for number, line in enumerate(text.lower().splitlines(), 1):
        groups = line.partition("#")[0].replace(":", " ").split()
        found = "".join(group.removeprefix("0x") for group in groups)
        if not _HEX_DIGITS.issuperset(found.replace("?", "") if partial else found):
            return digits, number
        digits += found
    return digits, None
