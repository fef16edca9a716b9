"""Data in GPU memory."""

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ..buffers import same, spoil
from ..harness import Bench, check, rate, repeated
from ..rows import Row, Skipped
from ..workloads import Workload
from . import limits

# The workloads for each manner: a GPU code path to add to WARPCIPHER_GPU, or calls in a row. Those come last,
# since they leave the GPU hot.
_SUSTAINED = "sustained"
_WORK = {
    "": ("aes-128-ctr", "aes-256-ctr", "aes-128-ecb", "aes-256-gcm", "seal"),
    "no-tables": ("aes-128-ctr", "seal"),
    "small-tables": ("seal",),
    _SUSTAINED: ("aes-128-ctr", "aes-256-ctr", "seal"),
}


@contextmanager
def gpu_code_path(path: str) -> Iterator[None]:
    """For the ciphers that are made meanwhile."""
    before = os.environ.get("WARPCIPHER_GPU")
    os.environ["WARPCIPHER_GPU"] = f"{before or ''},{path}"
    try:
        yield
    finally:
        del os.environ["WARPCIPHER_GPU"]
        if before is not None:
            os.environ["WARPCIPHER_GPU"] = before


def _array(bench: Bench, size: int, torch: Any) -> Any:
    return (
        bench.driver.gpu_array(size)
        if torch is None
        else torch.empty(size, dtype=torch.uint8, device=bench.gpu)
    )


def torch_with_cuda() -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        return None
    return torch if torch.cuda.is_available() else None


def _sustained_seconds(bench: Bench, call: Callable[[], object]) -> float:
    """Of each of many calls in a row, after as many. By then the GPU's power limit has lowered its clock."""
    count = bench.sustained_calls
    return bench.seconds(bench.waited(repeated(call, count)), runs=1)[0] / count


def rows(bench: Bench) -> Iterator[Row | Skipped]:
    if bench.gpu is None:
        yield Skipped("data in GPU memory, for want of a GPU")
        return
    size = bench.gpu_size
    torch = torch_with_cuda() if bench.may_use_torch else None
    place = "GPU memory" if torch is None else "PyTorch tensors"
    driver = bench.driver
    plain, back = bench.buffers.plain[:size], bench.buffers.back[:size]
    on_gpu, back_on_gpu = _array(bench, size, torch), _array(bench, size, torch)
    driver.copy((on_gpu, plain))

    for manner, name in ((manner, name) for manner, names in _WORK.items() for name in names):
        work, is_sustained = Workload(name), manner == _SUSTAINED
        labels = {
            forward: ", ".join(filter(None, [work.label(forward), manner, place]))
            for forward in ((True,) if is_sustained else work.directions)
        }
        if not bench.wants(*labels.values()):
            continue
        encrypted = _array(bench, work.encrypted_size(size), torch)
        for forward, label in labels.items():
            data, out = (on_gpu, encrypted) if forward else (encrypted, back_on_gpu)
            with gpu_code_path("" if is_sustained else manner):
                call = partial(work.call(forward, bench.gpu), data, out)
                if is_sustained:
                    seconds = _sustained_seconds(bench, call)
                else:
                    seconds = bench.kernel_seconds(label, size, call, 31 if manner else 101)
            if forward:
                work.call(False, "cpu")(encrypted, back)
            else:
                driver.copy((back, back_on_gpu))
                driver.copy((back_on_gpu, encrypted))  # so that the next row cannot pass on this one's output
            check(same(back, plain), label)
            spoil(back)
            yield Row(label, rate(size, seconds), "GB/s", limit=limits.gpu_copy(bench))
