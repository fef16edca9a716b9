"""Pages of 8 KiB against libcrypto, and from one to a GiB of them; and GCM's pages in GPU memory."""

import os
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from itertools import product

from ... import _core, hazmat
from ..._arrays.streams import LEGACY_STREAM
from ..._arrays.views import view_of
from ..buffers import spoil
from ..harness import GIB, Bench, check, cpu_threads, rate, repeated
from ..libcrypto import Libcrypto
from ..rows import Point, Row, Skipped
from . import limits

_PAGE = 8192
_COUNTS = (1, 10, 100, 1000, 10_000, 50_000, GIB // _PAGE)
_CASES = ("aes-256-xts", True), ("aes-256-xts", False), ("aes-128-cbc", True)  # True is encryption


def _some_of(count: int) -> set[int]:
    """Both ends, and pages between."""
    return {0, count - 1, *random.choices(range(count), k=30)}


def _entry(array: object, index: int, size: int) -> bytes:
    return view_of(array, "array").read(index * size, size, LEGACY_STREAM)


class _Work:
    def __init__(self, name: str, forward: bool) -> None:
        self.name, self.forward = name, forward
        self.info = _core.Algorithm(name)
        self.key = os.urandom(self.info.key_size)
        self.label = f"{name} {'encrypt' if forward else 'decrypt'}"

    def call(
        self, data: object, out: object, device: str, threads: int | None = None
    ) -> Callable[[], object]:
        pages = hazmat.Pages(self.name, self.key, page_size=_PAGE, device=device, threads=threads)
        return partial(pages.encrypt if self.forward else pages.decrypt, data, out=out)

    def check(self, data: object, out: object) -> None:
        """Some pages, each as a single message."""
        cipher = hazmat.Cipher(self.name, self.key, device="cpu")
        for page in _some_of(view_of(data, "data").size // _PAGE):
            iv = page.to_bytes(16, "little")
            if self.info.mode == "cbc":
                iv = hazmat.Cipher("aes-256-ecb", sha256(self.key).digest(), device="cpu").encrypt(iv)
            given, got = (_entry(array, page, _PAGE) for array in (data, out))
            check(got == (cipher.encrypt if self.forward else cipher.decrypt)(given, iv=iv), self.label)


def _cpu_rows(bench: Bench) -> Iterator[Row | Skipped]:
    """libcrypto takes long messages, so it is spared the calls and the IVs that each page would cost it."""
    if (peer := Libcrypto.find()) is None:
        yield Skipped("pages against libcrypto, for want of it")
        return
    with ThreadPoolExecutor(bench.threads) as pool:
        for (name, forward), threads in product(_CASES, bench.thread_counts):
            work, size = _Work(name, forward), bench.size_for(threads)
            label = f"{work.label}, 8 KiB pages, {cpu_threads(threads)}"
            if not bench.wants(label):
                continue
            data, out = bench.buffers.plain[:size], bench.buffers.out[:size]
            theirs = partial(peer.run, name, forward, work.key, bytes(16), data, out, size, pool, threads)
            ours = work.call(data, out, "cpu", threads)
            baseline, seconds = bench.seconds(theirs, ours, runs=5, between=partial(spoil, out))
            work.check(data, out)
            limit = limits.host_copy(bench, threads)
            yield Row(label, rate(size, seconds), "GB/s", rate(size, baseline), peer.version, limit)


def _on_host(bench: Bench, work: _Work, size: int, device: str, calls: int) -> float:
    data, out = bench.buffers.plain[:size], bench.buffers.out[:size]
    (seconds,) = bench.seconds(repeated(work.call(data, out, device, bench.threads), calls), runs=5)
    work.check(data, out)
    return seconds / calls


def _in_gpu_memory(bench: Bench, work: _Work, size: int, label: str, calls: int) -> float:
    assert bench.gpu is not None
    data, out = bench.random_on_gpu(size), bench.driver.gpu_array(size)
    seconds = bench.kernel_seconds(label, size, work.call(data, out, bench.gpu), 21 * calls)
    work.check(data, out)
    return seconds


def _swept(bench: Bench, case: tuple[str, bool], count: int, place: str) -> Iterator[Row]:
    work, size, calls = _Work(*case), count * _PAGE, max(1, (10 if bench.quick else 100) // count)
    label = f"{work.label}, {count:,} page{'s' * (count > 1)}, {place}"
    if not bench.wants(label):
        return
    if place == "GPU memory":
        seconds, limit = _in_gpu_memory(bench, work, size, label, calls), limits.gpu_copy(bench)
    elif place == "CPU":
        seconds, limit = _on_host(bench, work, size, "cpu", calls), limits.host_copy(bench, bench.threads)
    else:
        seconds, limit = _on_host(bench, work, size, str(bench.gpu), calls), limits.both_ways(bench)
    yield Row(
        label,
        rate(size, seconds),
        "GB/s",
        limit=limit if size >= bench.size // 4 else None,  # less could stay in a cache
        point=Point(work.label, place, "pages of 8 KiB in a call", count),
    )


def _gcm_rows(bench: Bench, page_size: int, pages_of: str) -> Iterator[Row]:
    """The IVs and tags are in GPU memory too. Decryption has no status, so it reports bad pages itself."""
    labels = [f"aes-256-gcm {way}, pages of {pages_of}, GPU memory" for way in ("encrypt", "decrypt")]
    if not bench.wants(*labels):
        return
    assert bench.gpu is not None
    key, size, count = os.urandom(32), bench.size, bench.size // page_size
    pages = hazmat.Pages("aes-256-gcm", key, page_size=page_size, device=bench.gpu)
    plain, ivs = bench.random_on_gpu(size), bench.random_on_gpu(12 * count)
    encrypted, decrypted, tags = map(bench.driver.gpu_array, (size, size, 16 * count))
    calls = (
        partial(pages.encrypt, plain, ivs=ivs, tags=tags, out=encrypted),
        partial(pages.decrypt, encrypted, ivs=ivs, tags=tags, out=decrypted),
    )
    times = [bench.kernel_seconds(label, size, call, 7) for label, call in zip(labels, calls, strict=True)]
    cipher = hazmat.Aead("aes-256-gcm", key, device="cpu")
    for page in _some_of(count):
        given, got, back = (_entry(array, page, page_size) for array in (plain, encrypted, decrypted))
        right = cipher.encrypt(given, nonce=_entry(ivs, page, 12), aad=page.to_bytes(8, "little"))
        check(got + _entry(tags, page, 16) == right, labels[0])
        check(back == given, labels[1])
    for label, seconds in zip(labels, times, strict=True):
        if bench.wants(label):
            yield Row(label, rate(size, seconds), "GB/s", limit=limits.gpu_copy(bench))


def rows(bench: Bench) -> Iterator[Row | Skipped]:
    yield from _cpu_rows(bench)
    if bench.gpu is None:
        yield Skipped("pages on a GPU, for want of one")
    else:
        yield from _gcm_rows(bench, 4096, "4 KiB")
        yield from _gcm_rows(bench, 512, "512 bytes")
    places = ["CPU"] if bench.gpu is None else ["CPU", "through the GPU", "GPU memory"]
    for case, count, place in product(_CASES, _COUNTS, places):
        if count * _PAGE <= bench.size:
            yield from _swept(bench, case, count, place)
