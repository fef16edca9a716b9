"""GPU work of the shapes that users bring: scattered blocks, small calls, odd addresses and long AAD."""

import importlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from ... import hazmat
from ..._keys.key import Key
from ..._sealed.many import seal_many, unseal_many
from ..._sealed.memory import seal, sealed_size, unseal
from ..._sealed.rows import Rows
from ..harness import Bench, check, rate, repeated
from ..rows import Row, Skipped

_KIB, _MIB = 1 << 10, 1 << 20


def rows(bench: Bench) -> Iterator[Row | Skipped]:
    if bench.gpu is None or not bench.may_use_torch:
        yield Skipped("scattered blocks and small calls, which need a GPU, PyTorch and a full run")
        return
    shapes = _Shapes(bench, importlib.import_module("torch"))
    with shapes.torch.cuda.device(bench.gpu):
        yield from shapes.blocks_over_pcie(2048, 32 * _KIB, "32 KiB")
        yield from shapes.blocks_over_pcie(256, 2 * _MIB, "2 MiB")
        yield from shapes.blocks_in_gpu_memory()
        yield from shapes.ten_times_the_items()
        yield from shapes.small_calls()
        yield from shapes.odd_address()
        yield from shapes.long_aad()
        for size in (200, 1000, 4 * _KIB, 16 * _KIB, 64 * _KIB, None):
            yield from shapes.batch_under_one_key(size)


class _Shapes:
    def __init__(self, bench: Bench, torch: Any) -> None:
        self.bench, self.torch, self.key = bench, torch, Key.generate()

    def noise(self, *shape: int) -> Any:
        return self.torch.randint(256, shape, dtype=self.torch.uint8, device="cuda")

    def seconds(self, *calls: Callable[[], object]) -> list[float]:
        def waited_for(call: Callable[[], object]) -> Callable[[], object]:
            return lambda: (call(), self.torch.cuda.synchronize())

        return self.bench.seconds(*map(waited_for, calls))

    def round_trip(
        self, cache: Any, picks: Any, store: Rows
    ) -> tuple[Callable[[], object], Callable[[], object]]:
        """The calls that evict blocks and bring them back, once they are seen to be right."""
        blocks, ids, expected = Rows(cache, picks), picks[:, None], cache[picks]

        def evict() -> object:
            return seal_many(blocks, self.key, contexts=ids, out=store)

        def restore() -> object:
            return unseal_many(store, self.key, contexts=ids, out=blocks)

        evict()
        cache[picks] = 0
        restore()
        check(self.torch.equal(cache[picks], expected), "seal_many or unseal_many")
        return evict, restore

    def blocks_over_pcie(self, count: int, size: int, name: str) -> Iterator[Row]:
        """The sealed blocks are scattered at both ends, and the plain ones only on the GPU."""
        down, up = (
            f"{call}, {count:,} scattered blocks of {name}, {way} pinned memory"
            for call, way in (("seal_many", "to"), ("unseal_many", "from"))
        )
        if not self.bench.wants(down, up):
            return
        torch = self.torch
        cache, picks = self.noise(2 * count, size), torch.randperm(2 * count, device="cuda")[:count]
        flat, store = (
            torch.empty(count, width, dtype=torch.uint8, pin_memory=True)
            for width in (size, sealed_size(size, self.key))
        )
        evict, restore = self.round_trip(cache, picks, Rows(store, torch.randperm(count)))
        times = self.seconds(
            lambda: flat.copy_(cache[picks], non_blocking=True),
            evict,
            lambda: cache.index_copy_(0, picks, flat.cuda(non_blocking=True)),
            restore,
        )
        plain_down, sealed_down, plain_up, sealed_up = (rate(count * size, seconds) for seconds in times)
        yield Row(down, sealed_down, "GB/s", plain_down, "a gather and a copy")
        yield Row(up, sealed_up, "GB/s", plain_up, "a copy and a scatter")

    def blocks_in_gpu_memory(self) -> Iterator[Row]:
        labels = [f"{call}, scattered blocks of 32 KiB, GPU memory" for call in ("seal_many", "unseal_many")]
        if not self.bench.wants(*labels):
            return
        count = self.bench.gpu_size // (size := 32 * _KIB)
        store = Rows(self.noise(count, sealed_size(size, self.key)))
        calls = self.round_trip(self.noise(count, size), self.torch.randperm(count, device="cuda"), store)
        for label, seconds in zip(labels, self.seconds(*calls), strict=True):
            yield Row(label, rate(count * size, seconds), "GB/s")

    def ten_times_the_items(self, count: int = 20_000, size: int = _KIB) -> Iterator[Row]:
        """The larger call takes several windows."""
        if not self.bench.wants(label := f"{10 * count:,} items of 1 KiB, sealed and unsealed, GPU memory"):
            return

        def both_ways(count: int) -> Callable[[], object]:
            cache, store = self.noise(count, size), Rows(self.noise(count, sealed_size(size, self.key)))
            evict, restore = self.round_trip(cache, self.torch.randperm(count, device="cuda"), store)
            return lambda: (evict(), restore())

        many, few = self.seconds(both_ways(10 * count), both_ways(count))
        yield Row(label, many * 1e6, "µs", few * 1e6, "a tenth as many")

    def small_calls(self, count: int = 200) -> Iterator[Row]:
        key, data, status = self.key, self.noise(size := 64 * _KIB), self.noise(1)
        sealed, out = self.noise(sealed_size(size, key)), self.noise(size)
        calls: dict[str, Callable[[], object]] = {
            "seal, 64 KiB": lambda: seal(data, key, out=sealed),
            "unseal, 64 KiB": lambda: unseal(sealed, key, out=out),
            "unseal, 64 KiB, with a status": lambda: unseal(sealed, key, out=out, status=status),
        }
        for name, call in calls.items():
            if not self.bench.wants(label := f"{name}, calls in a row, GPU memory"):
                continue
            seal(data, key, out=sealed)
            copy, ours = self.seconds(repeated(lambda: out.copy_(data), count), repeated(call, count))
            out.zero_()
            call()
            check(self.torch.equal(unseal(sealed, key, out=out) if "un" not in name else out, data), label)
            yield Row(label, ours / count * 1e6, "µs", copy / count * 1e6, "copy_")

    def odd_address(self) -> Iterator[Row]:
        if not self.bench.wants(label := "seal at an odd address, GPU memory"):
            return
        data = self.noise((size := self.bench.gpu_size) + 1)[1:]
        sealed = self.noise(sealed_size(size, self.key))
        (seconds,) = self.seconds(lambda: seal(data, self.key, out=sealed))
        check(self.torch.equal(unseal(sealed, self.key, out=self.noise(size)), data), label)
        yield Row(label, rate(size, seconds), "GB/s")

    def long_aad(self) -> Iterator[Row]:
        if not self.bench.wants(label := "aes-256-gcm, 64 MiB of AAD, GPU memory"):
            return
        gcm, nonce = hazmat.Aead("aes-256-gcm", os.urandom(32)), os.urandom(12)
        aad, data, out = self.noise(size := 64 * _MIB), self.noise(64), self.noise(80)
        (seconds,) = self.seconds(lambda: gcm.encrypt(data, nonce=nonce, aad=aad, out=out))
        check(gcm.encrypt(data.cpu(), nonce=nonce, aad=aad.cpu()) == bytes(out.cpu().numpy()), label)
        yield Row(label, rate(size, seconds), "GB/s")

    def batch_under_one_key(self, size: int | None) -> Iterator[Row]:
        """512 MiB in rows of that size, or else of random sizes from 1,000 bytes to 64 KiB."""
        rows = f"rows of {size:,} bytes" if size else "ragged rows"
        labels = [f"aes-256-gcm {way}, a batch under one key, {rows}" for way in ("encrypt", "decrypt")]
        if not self.bench.wants(*labels):
            return
        torch, key, least, most = self.torch, os.urandom(32), size or 1000, size or 64 * _KIB
        count = 2 * 512 * _MIB // (least + most)
        offsets = torch.randint(least, most + 1, (count + 1,), device="cuda").cumsum(0)
        offsets -= int(offsets[0])
        data, nonces = self.noise(int(offsets[-1])), self.noise(count, 12)
        messages = data.view(count, size) if size else hazmat.Ragged(offsets, data)
        batch = hazmat.Batch("aes-256-gcm", [key], device=str(self.bench.gpu))
        sent = torch.empty(len(data) + 16 * count, dtype=torch.uint8, device="cuda")
        encrypted = batch.encrypt(messages, nonces, out=sent).data
        back = torch.empty_like(data)
        batch.decrypt(encrypted, nonces, out=back)
        check(torch.equal(back, data), labels[1])
        for row in (0, count // 3, count - 1):
            start, end = offsets[row : row + 2].tolist()
            expected = hazmat.Aead("aes-256-gcm", key, device="cpu").encrypt(
                data[start:end].cpu(), nonce=nonces[row].cpu()
            )
            check(bytes(sent[start + 16 * row :][: len(expected)].tolist()) == expected, labels[0])
        times = self.seconds(
            lambda: batch.encrypt(messages, nonces), lambda: batch.decrypt(encrypted, nonces)
        )
        for label, seconds in zip(labels, times, strict=True):
            yield Row(label, rate(len(data), seconds), "GB/s")
