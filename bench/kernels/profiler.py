"""Runs each row of the benchmark's GPU tables once under Nsight Compute, and records what its kernels do.

The record has how busy each unit was, and its instructions for a byte, key or message.
It needs a GPU whose counters can be read, and leaves its clocks alone.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import kernel_guard
import ncu
import workload

import warpcipher
from warpcipher._bench.harness import GIB, Bench
from warpcipher._bench.sections import search
from warpcipher._options import parse_device
from warpcipher._search.space import Space

from . import limits, profile
from .driver import driver_of

# A unit's name is that of its limit. It has a counter of warp instructions, and one of busy time.
# Shared memory's is the stage that global loads and stores pass through too.
UNITS = {
    "logic pipe": ("sm__inst_executed_pipe_alu", "sm__inst_executed_pipe_alu"),
    "multiply pipe": ("sm__inst_executed_pipe_fmaheavy", "sm__pipe_fmaheavy_cycles_active"),
    "shared memory": ("l1tex__data_pipe_lsu_wavefronts", "l1tex__data_pipe_lsu_wavefronts"),
    "issue slots": ("sm__inst_executed", "sm__inst_executed"),
    "GPU memory": (None, "dram__throughput"),
}
COUNTS = {unit: f"{counter}.sum" for unit, (counter, _) in UNITS.items() if counter}
BUSY = {unit: f"{counter}.avg.pct_of_peak_sustained_elapsed" for unit, (_, counter) in UNITS.items()}
TIME = "gpu__time_duration.sum"
METRICS = [TIME, *COUNTS.values(), *BUSY.values()]

# Each one's rows, and bytes. Less is quicker to prepare, and a byte takes the same instructions.
SECTIONS = {
    "gpu": ("", GIB // 4),
    "ciphers": ("", GIB),
    "pages": ("131,072 pages, GPU memory", GIB),
    "batch": ("batch, GPU memory", GIB // 4),
}
MARKER = "run"  # the empty kernel that ends a row
LANES, SEARCHED_KEYS = 32, 1 << 28
LEAST_SHARE = 0.02  # of a row's time, for a kernel to be named


class Recorder(Bench):
    """Where the benchmark would time a row, this has ncu look at one call."""

    def __init__(self, device: str) -> None:
        super().__init__(False, device, os.cpu_count() or 1)
        self.may_use_torch, self.sustained_calls = False, 1
        self.items: dict[str, int] = {}

    @cached_property
    def _marker(self) -> Any:
        return driver_of(self).compile(limits.EMPTY)

    def kernel_seconds(self, label: str, items: int, call: Callable[[], object], runs: int) -> float:
        driver = driver_of(self)
        call()
        driver.wait()
        driver.profile(True)
        call()
        driver.wait()
        driver.launch(self._marker, 1, 1)
        driver.profile(False)
        self.items[label] = items
        print(f"profiled {label}", file=sys.stderr, flush=True)
        return 1

    def record_search(self, label: str, cipher: str, mask: bytes) -> None:
        pairs, known, _ = search.planted(cipher, mask, SEARCHED_KEYS - 1)
        space, device = Space(cipher, pairs, known, mask), parse_device(str(self.gpu))
        self.kernel_seconds(label, SEARCHED_KEYS, lambda: space.test(range(SEARCHED_KEYS), device, 1), 1)


def run_rows(device: str, notes: Path) -> None:
    bench = Recorder(device)
    for section, (pattern, size) in SECTIONS.items():
        bench.patterns, bench.size, bench.gpu_size = [pattern], size, size
        list(bench.run(section))
    for label, cipher, mask in search.gpu_cases():
        bench.record_search(label, cipher, mask)
    (model,) = (found.model for found in warpcipher.devices() if found.name == bench.gpu)
    notes.write_text(json.dumps({"gpu": model, "build": profile.build_of(bench), "items": bench.items}))


def launches_of_rows(log: str) -> Iterator[list[ncu.Launch]]:
    launches: list[ncu.Launch] = []
    for launch in ncu.launches(log, METRICS):
        if launch.kernel == MARKER:
            yield launches
            launches = []
        else:
            launches.append(launch)


def describe(launches: list[ncu.Launch], items: int) -> dict[str, Any]:
    def values(metric: str) -> list[float]:
        return [launch.counts[METRICS.index(metric)] for launch in launches]

    shares = [time / sum(values(TIME)) for time in values(TIME)]
    kernels: dict[str, float] = {}
    for launch, share in zip(launches, shares, strict=True):
        kernels[launch.kernel] = kernels.get(launch.kernel, 0) + share
    busy = {
        unit: round(sum(value * share for value, share in zip(values(metric), shares, strict=True)) / 100, 3)
        for unit, metric in BUSY.items()
    }
    demands = {unit: float(f"{sum(values(metric)) * LANES / items:.4g}") for unit, metric in COUNTS.items()}
    return {
        "busiest": max(busy, key=busy.__getitem__),
        "busy": busy,
        "demands": {unit: count for unit, count in demands.items() if count},
        "kernels": {name: round(share, 2) for name, share in kernels.items() if share >= LEAST_SHARE},
    }


def rows_of(log: str, items: dict[str, int]) -> dict[str, Any]:
    groups = list(launches_of_rows(log))
    if len(groups) != len(items) or not all(groups):
        sys.exit(f"ncu saw kernels in {sum(map(bool, groups))} rows of {len(items)}. It said:\n{log[:2000]}")
    return {
        label: describe(group, count) for (label, count), group in zip(items.items(), groups, strict=True)
    }


def run_under_ncu(device: str, log: Path, notes: Path) -> None:
    if shutil.which("ncu") is None:
        sys.exit("ncu is missing. Install Nsight Compute, and put it on the PATH.")
    words = ncu.command(log, METRICS, "--cache-control=none", "--profile-from-start=off")
    words += [sys.executable, "-m", "bench", "profile", "--device", device, "--notes", str(notes)]
    if subprocess.run(words, check=False).returncode != 0:
        sys.exit(f"the run under ncu failed. It said:\n{log.read_text()[:2000] if log.exists() else ''}")


def record_profile(device: str, output: Path, kept_log: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log, notes = kept_log or Path(folder, "log"), Path(folder, "notes")
        run_under_ncu(device, log, notes)
        record = json.loads(notes.read_text())
        rows = rows_of(log.read_text(), record.pop("items"))
    library = workload.library()
    with kernel_guard.cubins_of([library], record["build"].split()[0]) as cubins:
        sizes = kernel_guard.code_sizes(cubins)
    used = sorted({name for row in rows.values() for name in row["kernels"]})
    if absent := [name for name in used if name not in sizes]:
        sys.exit(f"{library} has no machine code of {absent[0]} for this GPU. Build it for this one.")
    record |= {"stale": [], "kernels": {name: sizes[name] for name in used}, "rows": rows}
    kernel_guard.write_profile(output, {"date": datetime.now(UTC).strftime("%Y-%m-%d"), **record})
    for label, row in rows.items():
        print(f"{label:<56}{row['busiest']:<15}{row['busy'][row['busiest']]:.0%}")
