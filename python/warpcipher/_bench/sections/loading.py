"""A Llama-shaped model into and out of GPU tensors: against PCIe, the disk, and the fastest other loaders."""

import json
import mmap
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..._folders.api import new_folder
from ..._keys.key import Key
from ...safetensors import load_file, safe_open, save_file
from .. import loaders
from ..harness import GIB, Bench, check, rate
from ..loaders import ENCRYPTED_PEER, OURS, PLAIN_PEERS, Tensors
from ..rows import Row, Skipped
from . import limits

REPEATED, SHARDED = "load_file, repeated", "load_file of 4 shards, repeated"
EACH, FIRST = "get_tensor for each tensor", "load_file, first in its process"
UNCACHED, STALL = "load_file, not cached", "save_file(wait=False), the wait"

_LAYERS, _SHARDS, _FIRST_LOADS, _READ_BYTES = 10, 4, 3, 4 << 20


def rows(bench: Bench) -> Iterator[Row | Skipped]:
    if bench.gpu is None or not import_module("torch").cuda.is_available():
        yield Skipped("loading models, for want of a GPU and a PyTorch with CUDA")
        return
    model = _llama(bench.gpu, 4096 if bench.size >= GIB else 1024)
    places = [each for each in ("/dev/shm", tempfile.gettempdir()) if _has_room(each, 5 * _size(model))]
    if not places:
        yield Skipped("loading models, for want of space in the temporary folder")
        return
    with tempfile.TemporaryDirectory(dir=places[0]) as folder:
        yield from _Loading(bench, model, Path(folder)).rows()


def _has_room(folder: str, size: int) -> bool:
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free >= size


def _llama(gpu: str, width: int) -> Tensors:
    torch, narrow, wide = import_module("torch"), width // 4, width * 7 // 2
    rows = {"q": width, "k": narrow, "v": narrow, "o": width, "gate": wide, "up": wide}
    shapes = {**{name: (count, width) for name, count in rows.items()}, "down": (width, wide)}
    return {
        f"layers.{layer}.{name}": torch.randn(shape, dtype=torch.bfloat16, device=gpu)
        for layer in range(_LAYERS)
        for name, shape in {**shapes, "norm1": (width,), "norm2": (width,)}.items()
    }


def _size(model: Tensors) -> int:
    return sum(tensor.nbytes for tensor in model.values())


class _Loading:
    def __init__(self, bench: Bench, model: Tensors, folder: Path) -> None:
        self.bench, self.model, self.folder, self.size = bench, model, folder, _size(model)
        self.key, self.torch = Key.from_bytes(loaders.KEY), import_module("torch")
        self.save = partial(save_file, key=self.key, sync=False, threads=bench.threads)
        self.load = partial(load_file, key=self.key, device=bench.gpu, threads=bench.threads)
        self.up = limits.one_way(bench, "pinned", "up")

    def rows(self) -> Iterator[Row | Skipped]:
        self.save(self.model, self.folder / OURS)
        for names, measure in (
            ((REPEATED, SHARDED, EACH), self._repeated),
            ((FIRST,), self._beside_peers),
            ((UNCACHED,), self._uncached),
            ((STALL,), self._stall),
        ):
            if self.bench.wants(*names):
                yield from measure()

    def _check(self, loaded: Tensors, model: Tensors) -> None:
        check(all(self.torch.equal(loaded[name], model[name]) for name in model), "a sealed model")

    def _each(self) -> Tensors:
        with safe_open(
            self.folder / OURS, self.key, "pt", self.bench.gpu, threads=self.bench.threads
        ) as file:
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118

    def _repeated(self) -> Iterator[Row]:
        shard_of = {
            name: f"{at * _SHARDS // len(self.model)}.safetensors" for at, name in enumerate(self.model)
        }
        with new_folder(self.folder / "shards", self.key, sync=False) as folder:
            for shard in set(shard_of.values()):
                with folder.open(shard) as file:
                    self.save(
                        {name: self.model[name] for name in self.model if shard_of[name] == shard}, file
                    )
            with folder.open("model.safetensors.index.json") as file:
                file.write(json.dumps({"weight_map": shard_of}).encode())
        loads = partial(self.load, self.folder / OURS), partial(self.load, self.folder / "shards"), self._each
        times = self.bench.seconds(*loads, runs=5, between=self.torch.cuda.empty_cache)
        for load in loads:
            self._check(load(), self.model)
        whole, sharded, each = (rate(self.size, seconds) for seconds in times)
        yield Row(REPEATED, whole, "GB/s", self.up.value, self.up.name, self.up)
        yield Row(SHARDED, sharded, "GB/s", self.up.value, self.up.name, self.up)
        yield Row(EACH, each, "GB/s", whole, "load_file", self.up)

    def _beside_peers(self) -> Iterator[Row | Skipped]:
        peers = [name for name in (*PLAIN_PEERS, ENCRYPTED_PEER) if find_spec(name)]
        if absent := {*PLAIN_PEERS, ENCRYPTED_PEER}.difference(peers):
            yield Skipped(f"other loaders of models, for want of the packages {', '.join(sorted(absent))}")
        paths = {OURS: self.folder / OURS, **dict.fromkeys(peers, self.folder / "plain")}
        import_module("safetensors.torch").save_file(self.model, self.folder / "plain")
        if ENCRYPTED_PEER in peers:
            paths[ENCRYPTED_PEER] = self.folder / ENCRYPTED_PEER
            save = import_module(f"{ENCRYPTED_PEER}.torch").save_file
            save(self.model, paths[ENCRYPTED_PEER], config=loaders.cryptotensors_keys())
        rates = self._in_new_processes([OURS] * _FIRST_LOADS + peers, paths)
        first = {name: statistics.median(pair[0] for pair in pairs) for name, pairs in rates.items()}
        fastest = max(set(peers) - {ENCRYPTED_PEER}, key=first.__getitem__)
        yield Row(FIRST, first[OURS], "GB/s", first[fastest], f"{fastest}, plain", self.up)
        for name in peers:
            for when, value in zip(("first in its process", "repeated"), rates[name][0], strict=True):
                yield Row(f"{name}'s load_file, {when}", value, "GB/s", limit=self.up)

    def _in_new_processes(
        self, names: list[str], paths: dict[str, Path]
    ) -> dict[str, list[tuple[float, float]]]:
        """Each loader's first and repeated rates. They start together, and then load one at a time."""
        for path in set(paths.values()):  # so that none of them is the first to read its file
            _read_whole(path, 0)
        rates: dict[str, list[tuple[float, float]]] = {}
        expected = str(loaders.checksum(self.model))
        with ExitStack() as stack:
            children: list[Any] = []
            for name in names:
                command = [sys.executable, "-P", loaders.__file__, name, paths[name]]
                child = subprocess.Popen(
                    [*map(str, [*command, self.bench.gpu, self.bench.threads])],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                )
                children.append(stack.enter_context(child))
            for child in children:
                child.stdout.readline()
            for name, child in zip(names, children, strict=True):
                *times, total = child.communicate("\n")[0].split() or [""]
                check(total == expected, f"loading a model with {name}")
                first, repeated = (rate(self.size, float(seconds)) for seconds in times)
                rates.setdefault(name, []).append((first, repeated))
        return rates

    def _uncached(self) -> Iterator[Row | Skipped]:
        """On a fifth of the model, since a disk may be slow."""
        part = dict(list(self.model.items())[: len(self.model) // 5])
        places = [each for each in (tempfile.gettempdir(), "/var/tmp") if _has_room(each, 2 * _size(part))]
        disks = [each for each in places if os.stat(each).st_dev != os.stat("/dev/shm").st_dev]
        if not disks:
            yield Skipped("loading a model that is not cached, for want of a temporary folder on a disk")
            return
        with tempfile.TemporaryDirectory(dir=disks[0]) as folder:
            self.save(part, path := Path(folder, "sealed"), sync=True)
            with path.open("rb") as file:
                evict = partial(os.posix_fadvise, file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                works = partial(_read_whole, path, os.O_DIRECT), partial(self.load, path)
                direct, ours = self.bench.seconds(*works, runs=3, between=evict)
            self._check(self.load(path), part)
        yield Row(
            UNCACHED, rate(_size(part), ours), "GB/s", rate(_size(part), direct), "reading with O_DIRECT"
        )

    def _stall(self) -> Iterator[Row]:
        path, futures = self.folder / "saved", list[Future[None] | None]()

        def finish() -> None:
            while futures and (future := futures.pop()):
                future.result()

        (seconds,) = self.bench.seconds(
            lambda: futures.append(self.save(self.model, path, wait=False)), runs=3, between=finish
        )
        finish()
        self._check(self.load(path), self.model)
        down = limits.one_way(self.bench, "pinned", "down")
        yield Row(STALL, seconds * 1e3, "ms", self.size / down.value / 1e6, down.name)


def _read_whole(path: Path, flags: int, threads: int = 8) -> None:
    with (
        open(os.open(path, os.O_RDONLY | flags), "rb", buffering=0) as file,
        ThreadPoolExecutor(threads) as pool,
    ):
        offsets = iter(range(0, path.stat().st_size, _READ_BYTES))

        def read(_: int) -> None:
            buffer = mmap.mmap(-1, _READ_BYTES)  # which is aligned
            for offset in offsets:
                os.preadv(file.fileno(), [buffer], offset)

        list(pool.map(read, range(threads)))
