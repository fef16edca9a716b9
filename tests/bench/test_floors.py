"""`python -m bench check` and `compare`, on the stored run and on made-up figures."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench import floors
from bench.figures.stored_run import StoredRun
from support.native import ROOT

STORED = ROOT / "docs/figures"


def bench(*words, status):
    command = [sys.executable, "-m", "bench", *map(str, words)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
    return done.stdout + done.stderr


def saved(name, *rows, **fields):
    """Each row is its section, name, unit and value, and then any baseline."""
    rows = [dict(zip(("section", "name", "unit", "value", "baseline"), row, strict=False)) for row in rows]
    record = {"version": "0", "quick": False, "devices": [], "left_out": [], "rows": rows}
    Path(name).write_text(json.dumps(record | fields))
    return Path(name).resolve()


def test_every_target_applies_to_a_row_of_the_stored_run():
    assert floors.unmeasured(floors.verdicts(StoredRun(STORED).run)) == []


@pytest.mark.parametrize(
    ("row", "tally"),
    [
        (("gpu", "seal, PyTorch tensors", "GB/s", 450), "1 of 1"),
        (("gpu", "unseal, GPU memory", "GB/s", 449), "0 of 1"),
        (("ciphers", "des-cbc decrypt, GPU memory", "GB/s", 279), "0 of 1"),
        (("ciphers", "des-ede3-cbc decrypt, GPU memory", "GB/s", 105), "1 of 1"),
        (("cpu", "seal, 4 CPU threads", "GB/s", 8.9, 10), "0 of 1"),
        (("cpu", "seal, 4 CPU threads", "GB/s", 0.1), "0 of 0"),
        (("start", "seal a small file", "ms", 100, 20), "1 of 1"),
        (("start", "seal a small file", "ms", 101, 20), "0 of 1"),
    ],
)
def test_a_row_is_checked_against_its_floor(row, tally):
    is_missed = tally == "0 of 1"
    text = bench("check", saved("run", row), status=int(is_missed))
    assert (f"{tally} floors hold" in text, "MISSED" in text) == (True, is_missed)
    assert "lacks rows or peers for some floors" in text


def test_a_quick_run_or_a_failed_section_does_not_pass():
    assert "is a --quick run" in bench("check", saved("run", quick=True), status=1)
    assert "failed in `cpu`: no." in bench("check", saved("run", failures=["`cpu`: no."]), status=1)


def test_a_checkouts_run_can_be_checked(here):
    bench("run", "--device=cpu", "--only=calls", "--rows=aes-256-ctr", "-o", here, status=0)
    (verdict,) = floors.verdicts(floors.load_full_run(str(here)))
    assert (verdict.row.name, verdict.target.floor) == ("aes-256-ctr, 64 bytes", 1)


@pytest.mark.parametrize(
    ("section", "unit", "old", "new", "is_slower"),
    [
        ("gpu", "GB/s", [(100,)], [(98,)], False),
        ("gpu", "GB/s", [(100,)], [(96,)], True),
        ("gpu", "GB/s", [(100,), (90,)], [(88,), (90,)], False),
        ("gpu", "GB/s", [(100,), (99,)], [(88,), (90,)], True),
        ("start", "ms", [(100,)], [(50,)], False),
        ("start", "ms", [(100,)], [(105,)], True),
        ("auto", "GB/s", [(100, 110)], [(10, 11)], False),
        ("auto", "GB/s", [(10, 11)], [(100, 120)], True),
    ],
)
def test_a_row_is_slower_only_beyond_its_noise(section, unit, old, new, is_slower):
    old, new = (
        [saved(f"{age}{n}", (section, "a row", unit, *figures)) for n, figures in enumerate(runs)]
        for age, runs in (("old", old), ("new", new))
    )
    text = bench("compare", "--old", *old, "--new", *new, status=int(is_slower))
    assert f"{int(is_slower)} of 1 rows are slower" in text
    assert (f"--only {section} --rows 'a row'" in text) == is_slower


def test_a_row_that_the_new_build_lacks_fails_the_comparison():
    kept, lost = ("gpu", "kept", "GB/s", 1), ("gpu", "lost", "GB/s", 1)
    old = saved("old", kept, lost, ("limits", "logic pipe", "T/s", 1))
    text = bench("compare", "--old", old, "--new", saved("new", kept), status=1)
    assert ("lacks the row: lost" in text, "logic pipe" in text) == (True, False)
