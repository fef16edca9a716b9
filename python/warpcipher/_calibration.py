"""The file with this machine's cost model for `auto`. src/dispatch/cost_model.cpp reads it."""

import os
from collections.abc import Mapping

from . import _core
from ._devices import Device, devices
from ._errors import InvalidArgument
from ._storage.output import Output

VARIABLE = "WARPCIPHER_CALIBRATION"


def path() -> str:
    if named := os.environ.get(VARIABLE):
        return named
    cache = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(cache):
        if not os.environ.get("HOME"):
            raise InvalidArgument(f"HOME is not set, so a calibration has no place. Set {VARIABLE}.")
        cache = os.path.join(os.environ["HOME"], ".cache")
    return os.path.join(cache, "warpcipher", "calibration")


def create() -> Output:
    """Replaces the file once the output is finished."""
    os.makedirs(os.path.dirname(path()) or ".", exist_ok=True)
    return Output.to_path(path(), mode=0o666)


def encode(cpu: Device, threads: int, gpu: Device | None, figures: Mapping[str, float]) -> bytes:
    lines = [
        "warpcipher-calibration 1",
        f"library {_core.VERSION}",
        f"cpu {cpu.model}",
        f"path {cpu.path}",
        f"threads {threads}",
        "gpu" if gpu is None else f"gpu {gpu.model}",
        *(f"{name} {value:.4g}" for name, value in figures.items()),
        "end\n",
    ]
    return "\n".join(lines).encode()


def state() -> str:
    """Either "in use", or why not. The library gives it in the reason for a job's device."""
    reasons: list[str] = []
    cipher = _core.Cipher("aes-128-ecb", bytes(16), _core.AUTO, 1, 0)
    data = bytes(512)  # a job of half that gets no estimate
    cipher.run_on_buffers(
        _core.ENCRYPT, 0, data, None, b"", b"", 0, lambda *report: reasons.append(report[-1])
    )
    verdict = reasons[0].partition("(calibration: ")[2].removesuffix(")")
    if verdict != "kept for longer jobs":
        return verdict
    # So short a job has not looked at the GPUs.
    here = {device.model for device in devices() if device.kind == "cuda"} or {""}
    with open(path(), errors="replace") as file:
        fields = dict(line.partition(" ")[::2] for line in file.read().splitlines())
    return "in use" if fields.get("gpu") in here else "stale, made for another GPU"
