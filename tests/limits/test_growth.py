"""At ten times the size, a job's memory grows no faster than docs/limits.md says.

To see the CPU time too:  pytest -s tests/limits/test_growth.py
"""

import os
import re
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

import warpcipher as wc
from support.commands import python
from support.native import GOLDEN
from warpcipher import hazmat
from warpcipher.cli import _main
from warpcipher.cli._tables import address_space

MIB = 1 << 20
NOISE = 8 * MIB
KEY = wc.Key.load(GOLDEN / "key-256.key")


def command(words, threads=2):
    assert _main([*words.split(), "--quiet", "--device", "cpu", "--threads", str(threads)]) == 0


def zeros(name, size):
    Path(name).touch()
    os.truncate(name, size)


def on_a_file(words):
    def prepare(size):
        zeros("in", size)
        return partial(command, words)

    return prepare


def on_sealed_data(job):
    def prepare(size):
        zeros("in", size)
        command("seal -k key -f --no-sync -o sealed in")
        return job

    return prepare


def copy_through_file_objects():
    with (
        wc.open("sealed", "rb", KEY, device="cpu") as old,
        wc.open(os.devnull, "wb", KEY, device="cpu") as new,
    ):
        shutil.copyfileobj(old, new)


def wal(size):
    zeros("in", size)
    os.makedirs(f"archive-{size}")
    return partial(command, f"pg archive -k key --no-sync in archive-{size}")


def cluster(size):
    """One table, of pages that are all zeros."""
    command(f"pg decrypt -k key --no-sync {GOLDEN}/pg-v1 data-{size}")
    zeros(f"data-{size}/base/5/20000", size)
    return partial(command, f"pg encrypt -k key --no-sync data-{size} copy-{size}")


def folder(files):
    os.mkdir(f"plain-{files}")
    for number in range(files):
        Path(f"plain-{files}/{number}").touch()

    def job():
        command(f"seal -r -k key --no-sync -o sealed-{files} plain-{files}")
        command(f"unseal -r -k key --no-sync -o back-{files} sealed-{files}")

    return job


def table(words, header, line, keys=False):
    def prepare(rows):
        address_space._MALLOC_SETTINGS.clear()  # which would replace this test's fixed threshold
        Path("sessions.csv").write_text(f"dev_addr,nwk_s_key,app_s_key\n{SESSION}\n")
        Path("in").write_text("id,data\n0,00\n")
        with open("keys.csv" if keys else "in", "w") as file:
            file.write(header)
            file.writelines(line.replace("#", str(number)) for number in range(rows))
        return partial(command, f"{words} -o /dev/null in", 1)  # with more, the peak depends on their timing

    return prepare


def tensors(count):
    import numpy as np

    from warpcipher.safetensors import load_file, save_file

    save_file(dict.fromkeys(map(str, range(count)), np.zeros(4)), "model", KEY, sync=False)
    return partial(load_file, "model", KEY, "np")


def batch_call(rows):
    messages, nonces = (memoryview(bytearray(rows * width)).cast("B", (rows, width)) for width in (64, 12))
    return partial(hazmat.Batch("aes-128-gcm", [bytes(16)], device="cpu").encrypt, messages, nonces)


def many_items(count):
    import numpy as np

    texts, store = np.ones((count, 8), np.uint8), np.ones((count, 80), np.uint8)
    return partial(wc.seal_many, wc.Rows(texts), KEY, out=wc.Rows(store, np.arange(count)), device="cpu")


def search(candidates):
    from warpcipher.search import find_key

    pairs = [(bytes(16), bytes(16))]
    return partial(
        find_key, "aes-128", pairs, bytes(16), bytes(8) + b"\xff" * 8, device="cpu", limit=candidates
    )


BATCH = "batch encrypt -a aes-128-gcm --keys keys.csv"
SESSION = "49be7df1,44024241ed4ce9a68c6a8bc055233fd3,ec925802ae430ca77fd3dd73cb2cc588"
FRAME = f"40f17dbe4900020001954378762b11ff0d,{'x' * 200}\n"
# What makes the job for a size, the usual size, and the bytes of memory that each unit of it may take.
JOBS = {
    "seal": (on_a_file("seal -k key -o /dev/null in"), 32 * MIB, 0),
    "unseal": (on_sealed_data(partial(command, "unseal -k key -o /dev/null sealed")), 16 * MIB, 0),
    "open": (on_sealed_data(copy_through_file_objects), 16 * MIB, 0),
    "enc": (
        on_a_file(f"enc -aes-128-ctr -K {'0' * 32} -iv {'0' * 32} -in in -out /dev/null"),
        16 * MIB,
        0,
    ),
    "pages": (on_a_file("pages encrypt -a aes-128-xts -k key -o /dev/null in"), 32 * MIB, 0),
    "archive": (wal, 16 * MIB, 0),
    "cluster": (cluster, 16 * MIB, 0),
    "folder": (folder, 200, 3000),
    "messages": (table(BATCH, "id,data\n", f"a,{'ab' * 510}\n"), 10_000, 0),
    "frames": (table("lorawan --keys sessions.csv", "frame,note\n", FRAME), 40_000, 0),
    "key table": (table(BATCH, "id,key\n", f"#,{'11' * 16}\n", keys=True), 40_000, 500),
    "tensors": (tensors, 3000, 2500),
    "batch call": (batch_call, 100_000, (64 + 12) + (64 + 16 + 8 + 1)),  # its input, and its result
    "many items": (many_items, 10_000, 8 + 80 + 8 + 2),  # an input, an output and an index
    "search": (search, 1 << 22, 0),
}


def peak_memory(process="self"):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) << 10


def measure(name):
    """Prints the peak of memory and the CPU seconds, at the usual size and at ten times that."""
    prepare, size, _ = JOBS[name]
    prepare(size // 4)()  # which imports what it needs
    for job in map(prepare, (size, 10 * size)):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        start = time.process_time()
        job()
        print(peak_memory(), time.process_time() - start)


@pytest.mark.parametrize("name", JOBS)
def test_memory_grows_no_faster_than_the_job_needs(name, here):
    """With a fixed threshold, malloc gives large blocks back at once, so the peak is what the job holds."""
    _, size, each = JOBS[name]
    script = f"from limits.test_growth import measure; measure({name!r})"
    figures = python(script, MALLOC_MMAP_THRESHOLD_=str(128 << 10))
    usual, seconds, tenfold, tenfold_seconds = map(float, figures.split())
    shutil.rmtree(here)
    print(f"{name}: {usual / MIB:.0f} to {tenfold / MIB:.0f} MiB, {seconds:.3f} to {tenfold_seconds:.3f} s")
    assert tenfold - usual <= 9 * size * each + NOISE


def test_a_long_table_from_a_pipe_does_not_fragment_the_heap(monkeypatch):
    """This is with the allocators that users get. The table is 1.5 GB."""
    monkeypatch.delenv("ARROW_DEFAULT_MEMORY_POOL")
    words = [sys.executable, "-m", "warpcipher", *f"{BATCH} --quiet --device cpu -o /dev/null -".split()]
    rows, peaks = f"a,{'ab' * 510}\n".encode() * 10_000, []
    with subprocess.Popen(words, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"id,data\n")
        for _ in range(150):
            process.stdin.write(rows)
            peaks.append(peak_memory(process.pid))
    assert process.returncode == 0
    assert peaks[-1] - peaks[14] <= 40 * MIB
