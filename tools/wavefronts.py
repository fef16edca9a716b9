"""Checks that the shared-memory wavefronts of AES's table kernels are the same for fixed and random secrets.

A bank conflict is an extra wavefront, and conflicts that follow the data let timing give away a key. So the
wavefronts that the addresses need must be equal in each launch. A kernel with one plain table runs too, and
its counts must differ.

The hardware also repeats a load that the L1 cache's traffic holds up. Those repeats vary from run to run, so
the wavefronts that it takes are compared in long launches, to within that noise.
"""

import argparse
import sys
from pathlib import Path

import workload
from ncu import Launch

METRICS = [
    "smsp__inst_executed_op_shared_ld.sum",
    "memory_l1_wavefronts_shared",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
]
LOADS, NEEDED, TAKEN = range(len(METRICS))
CONTROL = "flawed"
SHAPES = [
    "Ctr",
    "Block",
    "Gcm",
    "Chained",
    "ParallelPages",
    "ChainedPages",
    "GcmPages",
    "MixedPages",
    "Row",
    "OneKeyGcm",
    "ItemChunk",
    "Spread",
    "SpreadItem",
]

LARGE = str(32 << 20)  # it fills an H100, and there is too little for the mixed kernels, whose loads vary
LONG = 1_000_000  # loads
NOISE = 0.001  # of the loads. A table that crosses 128 KiB makes a difference of 0.0034


def halves(launches: list[Launch]) -> tuple[list[Launch], list[Launch]]:
    """With fixed secrets and with random ones. Each begins with the control."""
    return launches[: len(launches) // 2], launches[len(launches) // 2 :]


def is_long(launch: Launch) -> bool:
    return launch.counts[LOADS] >= LONG


def gap(one: Launch, other: Launch) -> float:
    return abs(one.counts[TAKEN] - other.counts[TAKEN]) / one.counts[LOADS]


def differ(one: Launch, other: Launch) -> bool:
    return one.counts[:TAKEN] != other.counts[:TAKEN] or (is_long(one) and gap(one, other) > NOISE)


def faults(fixed: list[Launch], random: list[Launch]) -> list[str]:
    if [launch.kernel for launch in fixed] != [launch.kernel for launch in random]:
        return ["the two runs launched different kernels"]
    unequal = [pair for pair in zip(fixed, random, strict=True) if differ(*pair)]
    lines = [
        f"{one.kernel}: {one.counts} with fixed secrets, and {other.counts} with random ones"
        for one, other in unequal
        if one.kernel != CONTROL
    ]
    if not any(one.kernel == CONTROL for one, _ in unequal):
        lines.append("the counters show no conflicts in a kernel that has them")
    if not any(map(is_long, fixed)):
        lines.append("no launch was long enough to compare the hardware's repeats")
    measured = {launch.kernel.partition("Kernel<")[0] for launch in fixed if all(launch.counts)}
    return lines + [f"no {shape}Kernel used its tables" for shape in SHAPES if shape not in measured]


def print_totals(fixed: list[Launch], random: list[Launch]) -> None:
    titles = ["launches", "loads", "needed, fixed", "random", "taken, fixed", "random"]
    print(f"{'':52}", *(f"{title:>13}" for title in titles))
    for kernel in sorted({launch.kernel for launch in fixed}):
        one, other = ([launch.counts for launch in run if launch.kernel == kernel] for run in (fixed, random))
        columns = [(one, LOADS), (one, NEEDED), (other, NEEDED), (one, TAKEN), (other, TAKEN)]
        totals = [len(one), *(sum(counts[metric] for counts in run) for run, metric in columns)]
        print(f"{kernel:52}", *(f"{total:13}" for total in totals))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the tests' programs")
    options = ["--profile-from-start=off", f"--kernel-name=regex:Aes|OneKey|{CONTROL}"]
    fixed, random = halves(workload.profile(parser.parse_args().build, ["tables", LARGE], METRICS, *options))
    print_totals(fixed, random)
    if lines := faults(fixed, random):
        print(*lines, sep="\n")
        return 1
    gaps = [gap(one, other) for one, other in zip(fixed, random, strict=True) if is_long(one)]
    print(f"wavefronts: the same are needed in each of {len(fixed) - 1} launches")
    print(f"wavefronts: those taken in the {len(gaps)} long ones differ by at most {max(gaps):.3%}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
