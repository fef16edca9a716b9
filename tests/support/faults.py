"""Sweeps that make each call to the GPU, or to the file system, fail in turn."""

import gc
import itertools
import json
import operator
import os
import subprocess
import sys
from pathlib import Path

import warpcipher

from . import emulator
from .native import ROOT


def _sweep_gpu_calls(job, right):
    for call in itertools.count(1):
        with emulator.controls(fail_in=call):
            try:
                assert job() == right
            except warpcipher.DeviceError as error:
                assert "injected failure" in str(error)  # noqa: PT017 (either outcome is right)
            if emulator.get("fail_in") != 0:
                break
        assert job() == right
    gc.collect()
    return call - 1, emulator.get("gpu_room"), emulator.get("pinned_room")


def check_each_gpu_call(job, right):
    """The job gives `right` or a DeviceError, and then works again. Gives the count of faults."""
    faults, *room = _sweep_gpu_calls(job, right)
    assert faults >= 3
    for _ in range(4):  # the pools fill in the first sweeps, but a leak would lose memory in every one
        before, (_, *room) = room, _sweep_gpu_calls(job, right)
        if all(map(operator.ge, room, before)):  # it rises when a full pool frees what earlier tests left
            return faults
    raise AssertionError("each sweep needs more memory, so something leaks")


def contents(folder):
    """Every file's bytes, by its path. A folder counts too."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }


def with_each_fault(start, *words):
    """Gives each run's outcome, and last that of a run with no fault."""
    done = subprocess.run(
        [sys.executable, "-m", "support.file_faults", start, start.parent / "runs", *words],
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), *sys.path])},
        stdout=subprocess.PIPE,
        check=True,
    )
    outcomes = list(map(json.loads, done.stdout.splitlines()))
    assert outcomes[-1]["status"] == 0, outcomes[-1]
    assert {"open", "write", "fsync"} <= {outcome["failed"] for outcome in outcomes}
    return outcomes


def check_all_or_nothing(start, words, is_right, failure=3):
    """The result may be in place after an error only if the fault came later, as in syncing its folder."""
    before = contents(start)
    for outcome in with_each_fault(start, *words):
        after = contents(outcome["folder"])
        if outcome["status"] != 0:
            assert (outcome["status"], "Injected fault" in outcome["message"]) == (failure, True), outcome
        if after != before or outcome["status"] == 0:
            changed = {name for name in before | after if before.get(name) != after.get(name)}
            assert {Path(name).parts[0] for name in changed} == {"out"}, outcome
            assert is_right(Path(outcome["folder"]) / "out"), outcome
