"""Running the command line and scripts, as a user does."""

import os
import shutil
import subprocess
import sys
import textwrap
import time

import pytest

from .native import ROOT

COMMAND = [sys.executable, "-m", "warpcipher"]


def warpcipher(*words, status=0, **options):
    options = {"stdout": subprocess.PIPE, **options}
    if "stdin" not in options:
        options.setdefault("input", b"")
    done = subprocess.run(
        [*COMMAND, *map(str, words)], stderr=subprocess.PIPE, check=False, timeout=120, **options
    )
    done.stderr = done.stderr.decode(errors="replace")
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def openssl_program():
    """Skips the test if there is none. OPENSSL names another build to compare with."""
    return shutil.which(os.environ.get("OPENSSL", "openssl")) or pytest.skip("openssl is not installed")


def python(script, **environment):
    """Runs a script in a fresh process, and gives what it printed."""
    path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    env = {**os.environ, "PYTHONPATH": path, **environment}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=env,
        capture_output=True,
        text=True,
        check=False,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
