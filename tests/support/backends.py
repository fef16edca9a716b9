"""Every code path, and every route that data can take to it."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import warpcipher
from warpcipher import hazmat

from . import emulator, gpu, reference

# What /proc/cpuinfo must list. The library's own detection is not trusted to excuse a test.
CPU_PATHS = {
    "portable": ("", ""),
    "aesni": ("x86_64", "aes pclmulqdq sse4_1"),
    "avx2": ("x86_64", "aes pclmulqdq avx2 bmi2"),
    "vaes": ("x86_64", "vaes vpclmulqdq avx2"),
    "avx512": ("x86_64", "vaes vpclmulqdq avx512bw avx512vl"),
    "armv8": ("aarch64", "aes pmull"),
}
GPU_FORMS = ["", "small-tables", "no-clmad", "small-tables,no-clmad", "no-tables", "mixed"]
GUARD = b"\xee" * 64


def cpu_has(path):
    machine, flags = CPU_PATHS[path]
    listed = re.search(r"^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return machine in ("", platform.machine()) and set(flags.split()) <= set(
        listed[1].split() if listed else ()
    )


def host(content):
    return memoryview(bytearray(content))


@dataclass
class Backend:
    device: str
    cap: str
    place_input: object = host
    place_output: object = host

    def select(self, monkeypatch):
        """Gives the device and the path that must then run."""
        if self.device == "cpu":
            if not cpu_has(self.cap):
                pytest.skip(f"this CPU lacks {self.cap}")
            monkeypatch.setenv("WARPCIPHER_CPU", self.cap)
            return "cpu", self.cap
        tables, clmad = warpcipher.devices()[1].path.split(",")
        # Nearly all test jobs would be spread. In the capped forms, and from pageable memory, none is.
        is_bulk = self.cap or self.place_input is host
        monkeypatch.setenv("WARPCIPHER_GPU", f"{self.cap},bulk" if is_bulk else "")
        tables = self.cap.split(",")[0] if "tables" in self.cap else tables
        if tables == "no-tables":
            monkeypatch.setenv("EMULATED_SHARED_KIB", "0")  # so the emulator refuses any kernel with tables
        return "cuda:0", f"{tables},{'no-clmad' if 'no-clmad' in self.cap else clmad}"

    @property
    def is_slow(self):
        return self.cap == "portable" or emulator.is_loaded()

    @property
    def is_route(self):
        """Whether it only moves data, to code that another back end runs too."""
        home = host if self.device == "cpu" else gpu.Array
        return (self.place_input, self.place_output) != (home, home)

    def runs_own_code(self, algorithm):
        """The GPU's capped forms differ from its best only in AES and GHASH."""
        if self.is_route:
            return False
        if self.device == "cpu" or not self.cap:
            return True
        if self.cap in ("small-tables", "no-tables", "mixed"):
            return algorithm.startswith("aes")
        return algorithm.endswith("gcm") and (self.cap == "no-clmad" or algorithm.startswith("aes"))

    def ciphers(self, mode, among=None):
        """Those for which this back end has code of its own, or else one of each block size."""
        names = [name for name in reference.ciphers_with(mode) if among is None or name in among]
        return [name for name in names if self.runs_own_code(f"{name}-{mode}")] or [
            name for name in names if name in ("aes-128", "gift-64")
        ]

    def cipher(self, algorithm, key, **options):
        kind = {"gcm": "Aead", "ccm": "Aead", "siv": "Aead", "cmac": "Mac"}.get(
            algorithm.rsplit("-", 1)[1], "Cipher"
        )
        return getattr(hazmat, kind)(algorithm, key, device=self.device, **options)

    def run(self, function, data, size, *arguments, misalign=(0, 0), **options):
        """Calls function(data, out=...), and gives the `size` bytes of output. No others may change."""
        source = self.place_input(bytes(misalign[0]) + data)[misalign[0] :]
        before = GUARD * 4 + GUARD[: misalign[1]]
        whole = self.place_output(before + b"\xcc" * size + GUARD)
        out = whole[len(before) : len(before) + size]
        assert function(source, *arguments, out=out, **options) is out
        result = bytes(whole)
        assert (result[: len(before)], result[len(before) + size :]) == (before, GUARD)
        assert bytes(source) == data
        return result[len(before) : len(before) + size]


def parameters():
    on_gpu = {
        f"gpu{'-' * bool(form)}{form}": Backend("cuda", form, gpu.Array, gpu.Array) for form in GPU_FORMS
    }
    on_gpu |= {
        "through-gpu": Backend("cuda", ""),
        "through-gpu-pinned": Backend("cuda", "", gpu.pinned, gpu.pinned),
        "to-gpu": Backend("cuda", "", host, gpu.Array),
        "from-gpu": Backend("cuda", "", gpu.Array, host),
        "gpu-data-on-cpu": Backend(
            "cpu", [path for path in CPU_PATHS if cpu_has(path)][-1], gpu.Array, gpu.Array
        ),
    }
    paths = [path for path, (machine, _) in CPU_PATHS.items() if machine in ("", platform.machine())]
    return [pytest.param(Backend("cpu", path), id=path) for path in paths] + [
        pytest.param(backend, id=name, marks=pytest.mark.gpu) for name, backend in on_gpu.items()
    ]
