"""warpcipher search."""

import json
import os
import pty
import signal
import subprocess
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.commands import COMMAND, eventually, openssl_program, warpcipher
from support.planted import Planted

# The PRESENT paper's example whose key is all ones.
PRESENT = ["search", "present-80", "--pair", "0000000000000000:e72c46c0f5945049"]
ENDLESS = Planted("des", 56, 2**55)


@contextmanager
def started(*words, **options):
    with subprocess.Popen([*COMMAND, *words], stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def reached():
    return json.loads(Path("saved").read_text())["next"] if Path("saved").exists() else 0


@pytest.mark.parametrize(
    ("bits", "device"), [(21, "cpu"), pytest.param(42, "cuda", marks=pytest.mark.real_gpu)]
)
def test_a_des_key_is_recovered_from_the_pairs_of_openssl(bits, device):
    program = openssl_program()
    key, plain = "133456789abcdef0", b"Now is the time "
    # 3DES under one key thrice is DES, and needs no legacy provider.
    command = [program, "enc", "-des-ede3", "-nopad", "-K", 3 * key]
    cipher = subprocess.run(command, input=plain, capture_output=True, check=True).stdout
    pairs = [word for at in (0, 8) for word in ("--pair", f"{plain[at:][:8].hex()}:{cipher[at:][:8].hex()}")]
    digits = bits // 7 * 2
    done = warpcipher("search", "des", *pairs, "--key", key[:-digits] + "?" * digits, "--device", device)
    assert (done.stdout.decode(), done.stderr) == (key + "\n", "")


@pytest.mark.parametrize(
    "options",
    [
        ["--key", "ffffffffffffffff?ff?"],
        ["--key", "0xFF:FF:FF:FF:FF FF FF FF FF ??"],
        ["--key", "7fffffffffffffffff0f", "--unknown", "800000000000000000f0"],
        ["--key", "7fffffffffffffffff?f", "--unknown", "80000000000000000000"],
    ],
)
def test_unknown_bits_are_question_marks_or_a_mask_or_both(options):
    assert warpcipher(*PRESENT, *options).stdout == b"ff" * 10 + b"\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_file_may_hold_question_marks(encoding):
    Path("partial").write_text("# what is known?\r\nFFFF FFFF ??FF\r\nFFFF FFF?\r\n", encoding)
    assert warpcipher(*PRESENT, "--key-file", "partial").stdout == b"ff" * 10 + b"\n"


def test_no_other_command_takes_such_a_file():
    Path("partial").write_text("??" + "ab" * 31)
    assert "is not hex" in warpcipher("seal", "-k", "partial", status=2).stderr


def test_no_key_is_status_1():
    words = [*PRESENT, "--key", "0" * 17 + "???"]
    assert "no key matches among 4,096 candidates. Check" in warpcipher(*words, status=1).stderr
    done = warpcipher(*words, "--json", "--skip", "2^10", "--limit", "1,000", status=1)
    assert json.loads(done.stdout) == {"keys": [], "tested": 1000, "exhausted": False}


def test_doubt_about_a_key_is_voiced():
    words = [*PRESENT, "--key", "f" * 5 + "?" * 15, "--skip", hex(2**60 - 5)]
    assert "too few to single out" in warpcipher(*words).stderr
    assert "too few" in json.loads(warpcipher(*words, "--json").stderr.splitlines()[0])["note"]
    assert warpcipher(*words, "--quiet").stderr == ""
    assert "1 in 256" in warpcipher(*PRESENT, "--key", "f" * 6 + "?" * 14, "--skip", 2**56 - 5).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--key", "abcdef??"], "--key has 8 hex digits, and present-80 needs 20"),
        (["--key", "abcdefgh" + "?" * 12], "--key is not hex"),
        (["--key", "abcdef" + "0" * 14], "no bit is unknown"),
        (["--key", "0" * 20, "--unknown", "ff"], "--unknown has 2 hex digits"),
        (["--key-file", "key"], "64 hex digits; a key has 20. Write ?"),
        (["--key-file", "abcdef" + "?" * 14], "looks like a key itself"),
        (["--key", "?" * 20, "--pair", "abcdef"], "pair 2 must be PLAIN:CIPHER"),
        (["--key", "?" * 20, "--pair", "0" * 16 + ":abcdef"], "ciphertext of pair 2 has 6 hex digits"),
        (["--key", "?" * 20, "--pair", "0" * 16 + ":" + "1" * 16], "pairs 1 and 2 contradict"),
        (["--key", "?" * 20, "--limit", "1.5"], "--limit takes a whole number"),
        (["--key", "?" * 20, "--checkpoint", "key"], "key is not a whole checkpoint"),
    ],
)
def test_bad_input_is_status_2_and_is_not_repeated(options, words):
    message = warpcipher(*PRESENT, *options, status=2).stderr
    assert words in message
    assert "abcdef" not in message


def test_an_estimate_does_not_search():
    planted = Planted("des", 56, 0)
    report = json.loads(warpcipher(*planted.words(), "--estimate", "--json", "--limit", "2^50").stdout)
    assert report["bits"] == 56
    assert report["rate"] * report["seconds"] == pytest.approx(2**56)
    assert report["rate"] * report["seconds_left"] == pytest.approx(2**50)
    planted = Planted("des", 8, 0)
    text = warpcipher(*planted.words(), "--estimate", "--checkpoint", "saved").stdout.decode()
    assert "the whole space: " in text
    assert planted.key.hex() not in text
    assert not Path("saved").exists()


def test_json_lines_show_progress_and_ctrl_c_keeps_it():
    with started(*ENDLESS.words(), "--json", "--checkpoint", "saved", stderr=subprocess.PIPE) as process:
        line = json.loads(process.stderr.readline())
        process.send_signal(signal.SIGINT)
        report, errors = process.communicate(timeout=60)
    assert (line["total"], line["found"]) == (2**56, 0)
    assert line["seconds_left"] * line["rate"] == pytest.approx(2**56 - line["tested"])
    assert process.returncode == -signal.SIGINT
    assert "Go on with the same command" in json.loads(errors.splitlines()[-1])["note"]
    assert json.loads(report) == {"keys": [], "tested": reached(), "exhausted": False}
    assert reached() >= line["tested"]


def test_after_a_kill_the_search_goes_on_from_its_checkpoint():
    with started(*ENDLESS.words(), "--checkpoint", "saved", "--threads", "1"):
        eventually(reached)
    before = reached()
    done = warpcipher(*ENDLESS.words(), "--checkpoint", "saved", "--limit", before + 1000, "-v", status=1)
    assert f"resuming after {before:,} candidates" in done.stderr
    assert "warpcipher: 1000 candidates on cpu" in done.stderr
    assert reached() == before + 1000


def test_a_terminal_shows_the_rate_and_the_time_left():
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 100))
    screen = b""
    with started(*ENDLESS.words(), "--threads", "1", stderr=slave), open(master, "rb", 0) as terminal:
        os.close(slave)
        while b" left" not in screen:
            screen += terminal.read(1000)
    assert b"des:   0%" in screen
    assert b"million keys/s, at most" in screen
