"""Completion, by the manual's lines, with Tab pressed in real shells."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.commands import COMMAND, python, warpcipher
from support.native import ROOT

# What is typed, and what Tab makes of it.
CASES = [
    ("unse", "unseal"),
    ("seal --passphrase-f", "seal --passphrase-file"),
    ("seal -k ke", "seal -k key"),
    ("verify -k key backu", "verify -k key backup.sealed"),
    ("seal --to ke", "seal --to key"),
    ("ls -k key backu", "ls -k key backup.sealed"),
    ("bench --compare backu", "bench --compare backup.sealed"),
    ("pg arc", "pg archive"),
    ("pg archive --thr", "pg archive --threads"),
    ("pages dec", "pages decrypt"),
    ("enc -lea-256-of", "enc -lea-256-ofb"),
    ("enc -d -in backu", "enc -d -in backup.sealed"),
]


def program(shell):
    return shutil.which(shell) or pytest.skip(f"{shell} is not installed")


@pytest.fixture(autouse=True)
def _files(here):
    Path("backup.sealed").touch()


@pytest.mark.parametrize(
    ("shell", "flags", "setup"), [("bash", "--norc", ":"), ("zsh", "-f", "autoload compinit; compinit -uD")]
)
def test_tab_completes(here, shell, flags, setup):
    line = re.search(rf"`(eval .* completion {shell}.*)`", (ROOT / "docs/usage.md").read_text())[1]
    typed = [
        f'{setup}; warpcipher() {{ {shlex.join(COMMAND)} "$@"; }}; {line}',
        'warpcipher() { echo "$*" >> completed; }',
        *(f"warpcipher {start}\t" for start, _ in CASES),
        "exit",
    ]
    master, slave = pty.openpty()
    with subprocess.Popen(
        [program(shell), flags, "-i"],
        stdin=slave,
        stdout=slave,
        stderr=slave,
        env={**os.environ, "HOME": str(here), "TERM": "xterm", "PS1": "ready> "},
        start_new_session=True,
    ) as process:
        try:
            for text in typed:
                screen = b""
                while b"\x1b[?2004h" not in screen:  # the line editor turns on bracketed paste as it starts
                    assert select.select([master], [], [], 60)[0], screen
                    screen += os.read(master, 1 << 16)
                os.write(master, f"{text}\n".encode())
            process.wait(60)
        finally:
            process.kill()
            os.close(master)
            os.close(slave)
    assert Path("completed").read_text().splitlines() == [whole for _, whole in CASES]


def test_fish_completes():
    Path("script").write_bytes(warpcipher("completion", "fish").stdout)
    for start, whole in (case for case in CASES if not case[0].startswith("enc")):
        ask = f"function warpcipher; end; source script; complete -C 'warpcipher {start}'"
        offered = subprocess.check_output([program("fish"), "--no-config", "-c", ask], text=True)
        assert [line.split("\t")[0] for line in offered.splitlines()] == whole.split()[-1:]


def test_other_commands_do_not_load_it():
    script = "import sys, warpcipher.cli as cli; cli._main(['keygen']); print('shtab' in sys.modules)"
    assert python(script).endswith("False")
