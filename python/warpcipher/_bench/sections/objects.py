"""A sealed model from an S3 server on loopback, against downloading the same object with the same client."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..._keys.key import Key
from ...safetensors import load_file, save_file
from ..buffers import random_bytes
from ..harness import Bench, check, rate
from ..rows import Row

TO_NUMPY, TO_GPU = "load_file from S3, to NumPy", "load_file from S3, to GPU tensors"
_URL = "s3://bench/model.safetensors"
_TENSORS = 256
_DOWNLOADS = (4 << 20, 4), (8 << 20, 10), (32 << 20, 4)  # the size of a request, and how many run at once


def rows(bench: Bench) -> Iterator[Row]:
    names = [name for name in (TO_NUMPY, *[TO_GPU] * (bench.gpu is not None)) if bench.wants(name)]
    if not names:
        return
    s3fs, numpy = import_module("s3fs"), import_module("numpy")
    key, length = Key.generate(), bench.size // _TENSORS + 8
    model = {str(number): numpy.frombuffer(random_bytes(length), "int16") for number in range(_TENSORS)}
    with tempfile.TemporaryDirectory() as folder, _serving(folder) as options:
        save_file(model, Path(folder, "model.safetensors"), key, sync=False)
        load = partial(load_file, _URL, key, threads=bench.threads, storage_options=options)
        loads = {TO_NUMPY: partial(load, "np"), TO_GPU: partial(load, "pt", bench.gpu)}
        fs = s3fs.S3FileSystem(**options)
        downloads: list[Callable[[], object]] = [partial(fs.cat_file, _URL)]
        downloads += [partial(_download, fs, *way) for way in _DOWNLOADS]
        seconds = bench.seconds(*(loads[name] for name in names), *downloads, runs=3)
        plain = rate(_TENSORS * length, min(seconds[len(names) :]))
        for name, ours in zip(names, seconds, strict=False):
            loaded = {each: got.cpu() if name == TO_GPU else got for each, got in loads[name]().items()}
            check(all(numpy.array_equal(loaded[each], model[each]) for each in model), "a model from S3")
            yield Row(name, rate(_TENSORS * length, ours), "GB/s", plain, "the fastest download by s3fs")


def _download(fs: Any, request_size: int, in_flight: int) -> None:
    """It keeps nothing, so it pays for no new memory."""
    size = fs.size(_URL)
    with ThreadPoolExecutor(in_flight) as pool:
        sizes = pool.map(
            lambda at: len(fs.cat_file(_URL, start=at, end=at + request_size)), range(0, size, request_size)
        )
        check(sum(sizes) == size, "a download")


@contextmanager
def _serving(folder: str) -> Iterator[dict[str, str]]:
    """Gives the client's options. With these it looks for no other server or credentials."""
    words = [sys.executable, "-P", str(Path(__file__).parents[1] / "range_server.py"), folder]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        endpoint = f"http://127.0.0.1:{int(server.stdout.readline())}"
        yield {"endpoint_url": endpoint, "key": "made-up", "secret": "made-up"}
