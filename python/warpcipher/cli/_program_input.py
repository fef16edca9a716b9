"""What a program prints, as the input of `seal --from-command`."""

import os
import signal
import subprocess
from contextlib import suppress

from .._errors import Error
from .._storage.input import Input

_POLL_SECONDS = 0.1
_SECONDS_TO_STOP = 5


class ProgramInput(Input):
    """It ends only once the program has exited with 0, so a failed run never gets its last chunk.

    The program starts at the first read: after the output has been checked and a passphrase typed.
    """

    def __init__(self, words: list[str]) -> None:
        reading, writing = os.pipe()
        super().__init__(reading, f"the output of {words[0]}")
        self._words = words
        self._writing_end = open(writing, "wb", buffering=0)  # noqa: SIM115
        self._process: subprocess.Popen[bytes] | None = None

    def __exit__(self, *_: object) -> None:
        self._writing_end.close()
        super().__exit__()
        if self._process is not None:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_STOP)
            self._process.kill()
            self._process.wait()

    def fill(self, buffer: memoryview, unit: int) -> int:
        if self._process is None:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, every status reads as 0
            with self._writing_end:
                # It gets the descriptors that we were given, as in a pipeline. Our own close on exec.
                self._process = subprocess.Popen(self._words, stdout=self._writing_end, close_fds=False)
        filled = super().fill(buffer, unit)
        if self.ended and (status := self._wait(self._process)):
            how = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
            raise Error(f"{self._words[0]} {how}, so its output was not sealed.")
        return filled

    def _wait(self, process: subprocess.Popen[bytes]) -> int:
        while not self.cancelled:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
        raise InterruptedError
