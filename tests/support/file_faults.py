"""Runs a command again and again, with its first, second, third... call to the file system failing.

    python -m support.file_faults FOLDER OUT_FOLDER WORDS...

Run n starts in a copy of FOLDER at OUT_FOLDER/n, and prints a JSON line. The last is the first run in which
nothing failed. Each is a fork of this process, which saves starting Python. With FAULT=kill in the
environment, the call kills the process instead.
"""

import builtins
import errno
import importlib
import itertools
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from warpcipher._folders import syncing
from warpcipher.cli import _main
from warpcipher.cli._parser import module_of

CALLS = [
    "open",
    "read",
    "readv",
    "pread",
    "preadv",
    "write",
    "writev",
    "pwrite",
    "pwritev",
    *["copy_file_range"] * hasattr(os, "copy_file_range"),  # which conda's Python lacks
    "fsync",
    "fdatasync",
    "ftruncate",
    "link",
    "rename",
    "replace",
    "mkdir",
    "symlink",
    "chmod",
    "fchmod",
    "scandir",
    "listdir",
    "lstat",
]
FILE_CALLS = ["read", "readinto", "readline", "write"]
# What a command imports only as it runs, and each fork would import again.
SLOW_IMPORTS = {
    "batch": ["warpcipher.cli._tables.run", "warpcipher._tables.parquet"],
    "bench": ["matplotlib.figure", "matplotlib.backends.backend_agg"],
    "lorawan": ["warpcipher.cli._tables.run", "warpcipher.lorawan"],
    "pg": ["warpcipher._postgres.archive", "warpcipher._postgres.cluster", "warpcipher.cli._verify"],
    **dict.fromkeys(
        ["rekey", "seal", "unseal"], ("warpcipher.cli._folders", "warpcipher._keys.keyring", "logging")
    ),
}


def fail_call(number, note):
    """`note` is a descriptor that gets the name of the call that failed."""
    counter, write = itertools.count(1), os.write

    def faulty(name, real):
        def call(*arguments, **options):
            ours = sys._getframe(1).f_globals["__name__"].startswith("warpcipher")
            is_message = name == "write" and arguments[0] == 2
            if ours and not is_message and next(counter) == number:
                write(note, name.encode())
                if os.environ.get("FAULT") == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.EIO, "Injected fault")
            return real(*arguments, **options)

        return call

    def opener(real):
        def call(*arguments, **options):
            file = real(*arguments, **options)
            for name in FILE_CALLS:
                if hasattr(file, name):
                    setattr(file, name, faulty(name, getattr(file, name)))
            return file

        return faulty("open", call)

    for name in CALLS:
        setattr(os, name, faulty(name, getattr(os, name)))
    builtins.open, Path.open = opener(builtins.open), opener(Path.open)


def run_once(number, folder, words):
    with tempfile.TemporaryFile() as note, tempfile.TemporaryFile() as messages:
        if (child := os.fork()) == 0:
            os.chdir(folder)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(messages.fileno(), 2)
            signal.alarm(60)
            fail_call(number, note.fileno())
            syncing._syncfs = os.fsync  # which can fail too, and does not wait for the whole file system
            os._exit(_main(words))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        failed, message = (os.pread(file.fileno(), 4096, 0).decode() for file in (note, messages))
    return {"folder": folder, "failed": failed, "status": status, "message": message}


def main(start, runs, *words):
    module_of(words[0])
    for module in SLOW_IMPORTS.get(words[0], []):
        importlib.import_module(module)
    for number in itertools.count(1):
        outcome = run_once(number, shutil.copytree(start, f"{runs}/{number}", symlinks=True), words)
        print(json.dumps(outcome), flush=True)
        if not outcome["failed"]:
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
