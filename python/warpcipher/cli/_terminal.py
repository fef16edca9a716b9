"""What a person sees: messages, the progress bar, and output that goes to a terminal."""

from __future__ import annotations

import codecs
import os
import sys
import time
import warnings

from .._errors import InvalidArgument, escaped
from .._storage.output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, TextIO

    from tqdm import tqdm

_BAR_AFTER_SECONDS = 0.25
_CONTROLS = frozenset(map(chr, [*range(0x20), *range(0x7F, 0xA0)])) - frozenset("\t\r\n")


def say(message: str) -> None:
    write_error_line(f"warpcipher: {message}")


def write_error_line(line: str) -> None:
    """Only an indented line may follow a line break, so that a name cannot forge a second message."""
    line = "\n  ".join(map(escaped, line.split("\n  ")))
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.write(2, f"{line}\n".encode(sys.getfilesystemencoding(), "backslashreplace"))
    except OSError:
        pass


class _EscapingStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        return self._stream.write("\n".join(map(escaped, text.split("\n"))))


def escape_all_text() -> None:
    """Covers `print`, warnings, and what libraries write. Data goes straight to a descriptor, unchanged."""
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is not None:
            setattr(sys, name, _EscapingStream(stream))


def refuse_terminal(output: Output, what: str = "sealed data", flags: str = "-o") -> None:
    if os.isatty(output.descriptor):
        raise _is_binary(what, flags)


def _is_binary(what: str, flags: str) -> InvalidArgument:
    return InvalidArgument(
        f"{what} is binary, and is not written to a terminal. Use {flags}, or redirect it."
    )


class TextOnly(Output):
    """Output to a terminal. Text passes, and binary data or a control code is refused."""

    def __init__(self, terminal: Output, flag: str = "-o") -> None:
        super().__init__(terminal.descriptor, terminal.name)
        self._flag = flag
        self._decoder = codecs.getincrementaldecoder("utf-8")()

    def write(self, data: bytes | memoryview) -> None:
        try:
            is_text = _CONTROLS.isdisjoint(self._decoder.decode(data))
        except UnicodeDecodeError:
            is_text = False
        if not is_text:
            raise _is_binary("the data", self._flag)
        super().write(data)


class ProgressBar:
    """Shows rate and time left, on a terminal, once the work has proved long enough to need it.

    It counts bytes, unless `status` gives the words for the rate and the time left.
    """

    def __init__(self, name: str, quiet: bool, status: Callable[[], str] | None = None) -> None:
        self._status = status
        self._name = escaped(os.path.basename(name))
        self._wanted = not quiet and os.isatty(2)
        self._start = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, done: int, total: int | None) -> None:
        if self._bar is not None:
            if self._status is not None:
                self._bar.set_postfix_str(self._status(), refresh=False)
            self._bar.update(done - self._bar.n)
        elif self._wanted and done != total and time.monotonic() - self._start > _BAR_AFTER_SECONDS:
            from tqdm import tqdm

            self._bar = tqdm(
                file=sys.__stderr__,  # a bar needs its carriage returns
                dynamic_ncols=True,
                desc=self._name,
                initial=done,
                total=total,
                unit="B",
                unit_scale=True,
                leave=False,
                bar_format=self._status and "{l_bar}{bar}| {elapsed}{postfix}",
            )

    def clear(self) -> None:
        """Makes room for a line of text. The bar comes back with the next update."""
        if self._bar is not None:
            self._bar.clear()
