"""Times every public call on memory, from 64 bytes to 1 GiB, to find the shapes furthest from their limit.

A shape is a size, a kind of memory, an alignment and a device. Its limit is the longer of two times: that of
PyTorch's copies along the way that the bytes must take, and that of AES-256-CTR at its best on the device.
Where each block waits for the last, the call's own best rate on that device stands in for CTR's, and pages
take at least one page's chain. Random numbers count the keystream that they use.
"""

import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any, NamedTuple

import warpcipher as wc
from warpcipher import hazmat
from warpcipher._bench.harness import check, matches
from warpcipher.random import Generator

SIZES = 64, 4 << 10, 256 << 10, 16 << 20, 1 << 30
_LONGEST_SECONDS = 1  # a size that would take longer is left out
_ROW, _PAGE, _ITEM = 1 << 10, 4 << 10, 32 << 10  # the bytes in a batch's row, a page and one of many messages

Calls = dict[str, Callable[[], object]]


@dataclass(frozen=True)
class Shape:
    size: int
    memory: str
    shift: int
    device: str

    def __str__(self) -> str:
        return (
            f"{self.size:,} bytes, {self.memory}, {'odd address' if self.shift else 'aligned'}, {self.device}"
        )


class Buffers:
    """`data` goes to the start of `middle`, and from there back to `out`."""

    def __init__(self, pool: Any, shape: Shape) -> None:
        self.size, self.device = shape.size, shape.device
        data, self.middle, out = (third[shape.shift :] for third in pool)
        self.data, self.out = data[: self.size], out[: self.size]

    def rows(self, most: int, grow: Callable[[int], int]) -> tuple[Any, Any, Any]:
        """The three as rows of at most `most` bytes. `grow` gives a row's size in the middle."""
        count = self.size // (width := min(self.size, most))
        middle = self.middle[: count * grow(width)]
        return self.data.view(count, -1), middle.view(count, -1), self.out.view(count, -1)


def _sealing(b: Buffers) -> Calls:
    key = wc.Key.generate()
    sealed = b.middle[: wc.sealed_size(b.size, key)]
    return {
        "seal": partial(wc.seal, b.data, key, out=sealed, device=b.device),
        "unseal": partial(wc.unseal, sealed, key, out=b.out, device=b.device),
    }


def _many(b: Buffers) -> Calls:
    key = wc.Key.generate()
    data, sealed, out = map(wc.Rows, b.rows(_ITEM, lambda width: wc.sealed_size(width, key)))
    return {
        "seal_many": partial(wc.seal_many, data, key, out=sealed, device=b.device),
        "unseal_many": partial(wc.unseal_many, sealed, key, out=out, device=b.device),
    }


def _key(name: str) -> bytes:
    return os.urandom(64 if name.endswith(("xts", "siv")) else 32)


def _cipher(name: str, b: Buffers) -> Calls:
    cipher, middle = hazmat.Cipher(name, _key(name), device=b.device), b.middle[: b.size]
    iv = None if name.endswith("ecb") else bytes(16)
    return {
        f"{name} encrypt": partial(cipher.encrypt, b.data, iv=iv, out=middle),
        f"{name} decrypt": partial(cipher.decrypt, middle, iv=iv, out=b.out),
    }


def _aead(name: str, nonce: bytes | None, b: Buffers) -> Calls:
    aead, middle = hazmat.Aead(name, _key(name), device=b.device), b.middle[: b.size + 16]
    return {
        f"{name} encrypt": partial(aead.encrypt, b.data, nonce=nonce, out=middle),
        f"{name} decrypt": partial(aead.decrypt, middle, nonce=nonce, out=b.out),
    }


def _pieces(b: Buffers) -> Calls:
    cipher, middle = hazmat.Cipher("aes-256-ctr", os.urandom(32), device=b.device), b.middle[: b.size]
    return {
        "encryptor.update": lambda: cipher.encryptor(iv=bytes(16)).update(b.data, out=middle),
        "decryptor.update": lambda: cipher.decryptor(iv=bytes(16)).update(middle, out=b.out),
    }


def _pages(name: str, b: Buffers) -> Calls:
    if (count := b.size // _PAGE) == 0:
        return {}
    pages = hazmat.Pages(name, _key(name), page_size=_PAGE, device=b.device)
    middle, ivs, tags = b.middle[: b.size + 28 * count].split([b.size, 12 * count, 16 * count])
    beside = {"ivs": ivs.view(-1, 12), "tags": tags.view(-1, 16)} if name.endswith("gcm") else {}
    return {
        f"{name} pages encrypt": partial(pages.encrypt, b.data, out=middle, **beside),
        f"{name} pages decrypt": partial(pages.decrypt, middle, out=b.out, **beside),
    }


def _batch(name: str, iv_size: int, tag_size: int, b: Buffers) -> Calls:
    batch = hazmat.Batch(name, [_key(name)], device=b.device)
    data, middle, out = b.rows(_ROW, lambda width: width + tag_size)
    ivs = b.middle[middle.numel() :][: len(data) * iv_size].view(-1, iv_size)
    return {
        f"{name} batch encrypt": partial(batch.encrypt, data, ivs, out=middle),
        f"{name} batch decrypt": partial(batch.decrypt, middle, ivs, out=out),
    }


def _one_way(b: Buffers) -> Calls:
    mac, generator = hazmat.Mac("aes-256-cmac", os.urandom(32), device=b.device), Generator(device=b.device)
    ctr, middle = hazmat.Cipher("aes-256-ctr", os.urandom(32), device=b.device), b.middle[: b.size]
    calls: Calls = {
        "keystream": partial(ctr.keystream, b.size, iv=bytes(16), out=middle),
        "Generator.fill": partial(generator.fill, middle),
        "Generator.integers": partial(generator.integers, middle, 0, 100),
        "aes-256-cmac tag": partial(mac.tag, b.data),
    }
    if middle.storage_offset() % 4 == 0:  # PyTorch has no floats at other addresses
        floats = middle.view(import_module("torch").float32)
        calls["Generator.uniform"] = partial(generator.uniform, floats)
        calls["Generator.normal"] = partial(generator.normal, floats)
        calls["Generator.add_noise"] = partial(generator.add_noise, [floats], 1.0)
    return calls


_PAIRS: list[Callable[[Buffers], Calls]] = [
    _sealing,
    _many,
    _pieces,
    *(partial(_cipher, f"aes-256-{mode}") for mode in ("ctr", "ecb", "xts", "cbc", "cfb", "ofb")),
    partial(_aead, "aes-256-gcm", bytes(12)),
    partial(_aead, "xaes-256-gcm", bytes(24)),
    partial(_aead, "aes-256-ccm", bytes(11)),
    partial(_aead, "aes-256-siv", None),
    *(partial(_pages, f"aes-256-{mode}") for mode in ("xts", "gcm", "cbc")),
    partial(_batch, "aes-256-gcm", 12, 16),
    partial(_batch, "aes-256-ctr", 16, 0),
]
_CHAINED = "cbc encrypt", "cfb encrypt", "ofb", "ccm", "siv", "cmac"
_REFERENCE, _CHAIN = "aes-256-ctr encrypt", "aes-256-cbc encrypt"
_KEYSTREAM_PER_BYTE = {"Generator.integers": 4, "Generator.add_noise": 4}


class Timing(NamedTuple):
    call: str
    shape: Shape
    seconds: float
    limit: float

    def __str__(self) -> str:
        times = f"{self.seconds * 1e6:,.0f} µs, limit {self.limit * 1e6:,.0f}"
        return f"{self.seconds / self.limit:7.1f}x  {self.call}, {self.shape}: {times}"


class Sweep:
    def __init__(self, sizes: Sequence[int], patterns: Sequence[str]) -> None:
        self._torch = torch = import_module("torch")
        self._sizes, self._patterns, self._has_gpu = sizes, patterns, torch.cuda.is_available()
        room = 3, sizes[-1] + sizes[-1] // 16 + 4096
        self._pools = {"pageable": Generator().fill(torch.empty(room, dtype=torch.uint8))}
        if self._has_gpu:
            self._pools |= {
                "pinned": self._pools["pageable"].pin_memory(),
                "GPU": self._pools["pageable"].cuda(),
            }
        self._seconds: dict[tuple[str, Shape], float] = {}

    def timings(self) -> Iterator[Timing]:
        devices = ["cpu", *["cuda"] * self._has_gpu]
        shapes = [Shape(*each) for each in product(self._sizes, self._pools, (0, 1), devices)]
        copies = {shape: self._copy_seconds(shape) for shape in shapes}
        for shape, make in product(shapes, [*_PAIRS, _one_way]):
            self._measure(shape, make)
        for (call, shape), seconds in self._seconds.items():
            limit = max(copies[shape], self._cipher_seconds(call, shape))
            yield Timing(call, shape, seconds, limit)

    def _cipher_seconds(self, call: str, shape: Shape) -> float:
        def best(name: str, size: int) -> float:
            timed = (each for each in self._seconds.items() if each[0][0] == name)
            return min(
                taken * size / other.size for (_, other), taken in timed if other.device == shape.device
            )

        if any(f"-{mode}" in call for mode in _CHAINED):
            return best(call, shape.size)
        chain = best(_CHAIN, _PAGE) if call == "aes-256-cbc pages encrypt" else 0
        return max(chain, best(_REFERENCE, shape.size * _KEYSTREAM_PER_BYTE.get(call, 1)))

    def _measure(self, shape: Shape, make: Callable[[Buffers], Calls]) -> None:
        buffers = Buffers(self._pools[shape.memory], shape)
        calls = make(buffers)
        quick = {name: call for name, call in calls.items() if self._is_quick(name, shape)}
        is_pair = make is not _one_way
        if not any(
            matches(f"{name}, {shape}", self._patterns) or name in (_REFERENCE, _CHAIN) for name in calls
        ):
            return
        if is_pair and len(quick) < len(calls):
            return
        sample = slice(None, None, shape.size // 4096 | 1)
        buffers.out[sample] = 0
        for name, call in quick.items():
            self._seconds[name, shape] = self._time(call, shape.size)
        check(not is_pair or self._torch.equal(buffers.out[sample], buffers.data[sample]), f"{name}, {shape}")

    def _is_quick(self, name: str, shape: Shape) -> bool:
        """Judged by the largest size that has been timed."""
        smaller = (replace(shape, size=size) for size in reversed(self._sizes) if size < shape.size)
        before = next((each for each in smaller if (name, each) in self._seconds), None)
        return before is None or self._seconds[name, before] * shape.size / before.size < _LONGEST_SECONDS

    def _copy_seconds(self, shape: Shape) -> float:
        here = Buffers(self._pools[shape.memory], shape)
        if (shape.memory == "GPU") == (shape.device == "cuda"):
            return self._time(partial(here.out.copy_, here.data), shape.size)
        there = Buffers(self._pools["pinned" if shape.memory == "GPU" else "GPU"], shape)
        ways = partial(there.out.copy_, here.data), partial(here.out.copy_, there.data)
        return max(self._time(way, shape.size) for way in ways)

    def _time(self, call: Callable[[], object], size: int) -> float:
        """The median, each with a wait for the GPU. The largest size runs once, on memory that is warm."""
        times: list[float] = []
        while len(times) < (1 if size == SIZES[-1] else 9) and (len(times) < 2 or sum(times) < 0.005):
            start = time.perf_counter()
            call()
            if self._has_gpu:
                self._torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:] or times)


def report(largest: int, patterns: Sequence[str], count: int) -> None:
    """Prints the worst shapes."""
    timings = Sweep([size for size in SIZES if size <= largest], patterns).timings()
    for timing in sorted(timings, key=lambda each: each.limit / each.seconds)[:count]:
        print(timing)
