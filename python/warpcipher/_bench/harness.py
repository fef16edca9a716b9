"""Timing, and a run's settings."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from importlib import import_module

from .. import hazmat
from .._devices import devices
from .._errors import DeviceError
from .buffers import Buffers
from .cuda import Driver, GpuArray
from .rows import Row, Skipped
from .sections import SECTIONS
from .workloads import Workload

GIB = 1 << 30


class MissingProgram(Exception):
    """Its name. The section that wanted it is left out."""


class Bench:
    """One run's settings, and what its sections share."""

    def __init__(self, quick: bool, device: str, threads: int, patterns: Sequence[str] = ()) -> None:
        self.quick = quick
        self.threads = threads
        self.thread_counts = sorted({1, threads})
        self.patterns = patterns
        self.size = GIB // 16 if quick else GIB
        self.may_use_torch = not quick  # which takes seconds to import
        self.timed_seconds = 0.0  # in all the timed calls so far, and their warm-ups
        self.gpu_size = GIB // 4 if quick else GIB  # enough to hide the cost of a call
        self.sustained_calls = 100 if quick else 1000
        usable = [found.name for found in devices() if found.kind == "cuda"]
        self.gpu = None if device == "cpu" else device if ":" in device else next(iter(usable), None)
        if device.startswith("cuda"):
            hazmat.Cipher("aes-128-ecb", bytes(16), device=device).encrypt(b"")  # raises if it is not usable

    def run(self, name: str) -> Iterator[Row | Skipped]:
        """The rows of a section that were asked for, and what it left out."""
        try:
            for result in self.section(name):
                if isinstance(result, Skipped) or self.wants(result.name):
                    yield result
        except MissingProgram as program:
            yield Skipped(f"the rest of `{name}`, for want of the program {program}")
        except ModuleNotFoundError as error:
            if error.name is None or error.name.startswith("warpcipher"):
                raise
            yield Skipped(f"the rest of `{name}`, for want of the package {error.name.partition('.')[0]}")

    def section(self, name: str) -> Iterator[Row | Skipped]:
        """The checkout's bench/ overrides it, to add rows and peers."""
        module, _, function = SECTIONS[name].function.partition(".")
        yield from getattr(import_module(f".sections.{module}", __package__), function)(self)

    def wants(self, *names: str) -> bool:
        """Whether any of these rows was asked for. Others are dropped, so a section need not time them."""
        return any(matches(name, self.patterns) for name in names)

    def size_for(self, threads: int) -> int:
        """In host memory. One thread takes less, but still more than a cache holds."""
        return self.size // 4 if threads == 1 else self.size

    @property
    def gpu_number(self) -> int:
        assert self.gpu is not None
        return int(self.gpu.partition(":")[2])

    @cached_property
    def driver(self) -> Driver:
        return Driver(self.gpu_number)

    @cached_property
    def buffers(self) -> Buffers:
        return Buffers(self.size if self.gpu is None else self.gpu_size, self.size, lambda: self.driver)

    def seconds(
        self, *works: Callable[[], object], runs: int = 9, between: Callable[[], object] | None = None
    ) -> list[float]:
        """The median time of each, after a warm-up. They take turns, so that drift hits all alike."""
        samples: list[list[float]] = [[] for _ in works]
        for _ in range(1 + (min(runs, 3) if self.quick else runs)):
            for work, times in zip(works, samples, strict=True):
                if between is not None:
                    between()
                start = time.perf_counter()
                work()
                times.append(time.perf_counter() - start)
        self.timed_seconds += sum(map(sum, samples))
        return [statistics.median(times[1:]) for times in samples]

    def once(self, work: Callable[[], object]) -> float:
        """For work that takes seconds, and is warm already."""
        start = time.perf_counter()
        work()
        self.timed_seconds += (seconds := time.perf_counter() - start)
        return seconds

    def random_on_gpu(self, size: int) -> GpuArray:
        data = self.driver.gpu_array(size)
        Workload("aes-128-ctr").call(True, str(self.gpu))(data, data)
        return data

    def kernel_seconds(self, label: str, items: int, call: Callable[[], object], runs: int) -> float:
        """Of a call on that many bytes or messages in GPU memory, and the wait. The profiler overrides it."""
        return self.seconds(self.waited(call), runs=runs)[0]

    def waited(self, call: Callable[[], object]) -> Callable[[], object]:
        """The call, and then a wait for the GPU."""
        wait: Callable[[], object] = self.driver.wait
        return lambda: (call(), wait())


def seconds_in_new_process(setup: str, statement: str) -> float:
    """For what starts CUDA, which this process may have done already."""
    script = (
        f"import time\n{setup}\nstart = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
    )
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise DeviceError(f"a second process could not start the GPU: {cause}")
    return float(done.stdout)


def matches(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(fnmatchcase(name.lower(), f"*{pattern.lower()}*") for pattern in patterns)


def cpu_threads(count: int) -> str:
    return f"{count} CPU thread{'s' * (count > 1)}"


def repeated(work: Callable[[], object], count: int) -> Callable[[], None]:
    def loop() -> None:
        for _ in range(count):
            work()

    return loop


def rate(size: int, seconds: float) -> float:
    return size / seconds / 1e9


def check(agrees: bool, name: str) -> None:
    if not agrees:
        raise DeviceError(f"{name} gave a wrong result. Do not use this device, and please report it.")
