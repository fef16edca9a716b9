"""The commands on tables, whole: against polars with no cipher, and how their time grows with the rows."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from ... import hazmat
from ..._keys.key import Key
from ..._tables.arrays import pack, unpack
from ..._tables.cells import as_bytes, is_bytes, json_objects
from ..._tables.csv_format import csv_lines
from ..._tables.rows import Notation
from ...lorawan import Sessions
from ..buffers import random_bytes
from ..harness import GIB, Bench, check
from ..rows import Row, Skipped
from .columns import people
from .commands import run_command, warpcipher_command

FORMATS = "csv", "jsonl", "parquet"
_ROWS = 5_000_000
_MESSAGE_SIZE = 64
_ROWS_A_KEY = 10
_PAYLOAD_SIZE = 24
_FRAMES_A_DEVICE = 100
_ROWS_AT_ONCE = 1 << 17  # as an input is written

# It prints the time that it took to load the table that it writes, which does not count.
_POLARS = """
import os, sys, time, polars
form, source, result, target = sys.argv[1:]
read, write = {
    "csv": (lambda path: polars.read_csv(path, infer_schema=False), polars.DataFrame.write_csv),
    "jsonl": (polars.read_ndjson, polars.DataFrame.write_ndjson),
    "parquet": (polars.read_parquet, lambda table, path: table.write_parquet(path, compression="snappy")),
}[form]
given, start = read(source), time.perf_counter()
table = read(result)
print(time.perf_counter() - start, flush=True)
write(table, target)
os._exit(0)
"""


def rows(bench: Bench) -> Iterator[Row | Skipped]:
    count = _ROWS * bench.size // GIB
    if find_spec("polars") is None:
        yield Skipped("the ratios of `tables`, for want of the package polars")
    for section in _batch, _columns, _lorawan:
        with tempfile.TemporaryDirectory() as folder:
            yield from section(bench, Path(folder), count)


def _batch(bench: Bench, folder: Path, count: int) -> Iterator[Row]:
    words, tables, _ = messages(bench, folder / "few", count // 10)
    shorts = _ours(bench, words, tables, bench.threads)
    words, tables, plain = messages(bench, folder / "many", count)
    seconds = _ours(bench, words, tables, bench.threads)
    _check(tables, pa.table({"data": plain}))
    for form, short, long in zip(FORMATS, shorts, seconds, strict=True):
        yield Row(f"batch decrypt, {form}, {count:,} rows", count / long / 1e6, "M/s")
        yield Row(f"batch decrypt, {form}, time", long, "s", short, "a tenth of the rows")
    yield from _against_polars(bench, "batch decrypt", words, tables, seconds)


def _columns(bench: Bench, folder: Path, count: int) -> Iterator[Row]:
    Key.generate().save(folder / "key")
    tables = _in_every_format(given := people(count), folder / "people")
    options = ["-k", folder / "key", "--names", "email", "--deterministic", "ssn"]
    seconds = _ours(bench, words := ["columns", "encrypt", *options], tables, bench.threads)
    for form, taken in zip(FORMATS, seconds, strict=True):
        yield Row(f"columns encrypt, {form}, {count:,} rows", count / taken / 1e6, "M/s")
    yield from _against_polars(bench, "columns encrypt", words, tables, seconds)
    for table in tables:
        table.with_stem("out").rename(table)
    seconds = _ours(bench, words := ["columns", "decrypt", *options], tables, bench.threads)
    _check(tables, given.select(["email", "ssn"]))
    yield from _against_polars(bench, "columns decrypt", words, tables, seconds)


def _lorawan(bench: Bench, folder: Path, count: int) -> Iterator[Row]:
    words, tables, payloads = frames(folder, count)
    seconds = _ours(bench, words, tables, bench.threads)
    _check(tables, pa.table({"payload": payloads}))
    for form, taken in zip(FORMATS, seconds, strict=True):
        yield Row(f"lorawan, {form}, {count:,} rows", count / taken / 1e6, "M/s")
    yield from _against_polars(bench, "lorawan", words, tables, seconds)


def messages(bench: Bench, folder: Path, count: int) -> tuple[list[object], list[Path], pa.Array]:
    """The command, the table in each format as `batch encrypt` writes it, and the plaintexts."""
    folder.mkdir()
    ids = pa.array(np.arange(count // _ROWS_A_KEY)).cast(pa.string())
    keys, chosen = _random_cells(len(ids), 16), np.random.default_rng().integers(len(ids), size=count)
    pyarrow.parquet.write_table(pa.table({"id": ids, "key": keys}), folder / "keys.parquet")
    plain, ivs = _random_cells(count, _MESSAGE_SIZE), _random_cells(count, 12)
    batch = hazmat.Batch("aes-128-gcm", keys, device="cpu", threads=bench.threads)
    data = batch.encrypt(plain, ivs, key_index=chosen).data
    table = pa.table({"id": ids.take(chosen), "data": data, "iv": ivs, "status": pa.repeat("ok", count)})
    words = ["batch", "decrypt", "-a", "aes-128-gcm", "--keys", folder / "keys.parquet"]
    return words, _in_every_format(table, folder / "encrypted"), plain


def frames(folder: Path, count: int) -> tuple[list[object], list[Path], pa.Array]:
    """The command, the table in each format, and the payloads."""
    devices, random = max(1, count // _FRAMES_A_DEVICE), np.random.default_rng()
    fleet = {name: _random_cells(devices, 16) for name in ("nwk_s_key", "app_s_key")}
    fleet["dev_addr"] = pa.array(random.choice(2**32, devices, replace=False))
    pyarrow.parquet.write_table(pa.table(fleet), keys := folder / "sessions.parquet")
    payloads, order = _random_cells(count, _PAYLOAD_SIZE), random.permutation(count)
    built = Sessions(**fleet, device="cpu").build_downlinks(
        order % devices, payloads, fcnt=order // devices, fport=1
    )
    return ["lorawan", "--keys", keys], _in_every_format(built.select(["frame"]), folder / "frames"), payloads


def _in_every_format(table: pa.Table, stem: Path) -> list[Path]:
    def write(path: Path, start: str, lines_of: Callable[[pa.RecordBatch], memoryview]) -> None:
        with open(path, "wb") as file:
            file.write(start.encode())
            file.writelines(pool.map(lines_of, table.to_batches(_ROWS_AT_ONCE)))

    def objects(part: pa.RecordBatch) -> memoryview:
        members = dict(zip(part.column_names, part.columns, strict=True))
        return unpack(json_objects(members, len(part), "hex", "\n"))[1].data

    csv, jsonl, parquet = paths = [stem.with_suffix(f".{form}") for form in FORMATS]
    header = ",".join(table.column_names) + "\n"
    with ThreadPoolExecutor() as pool:
        for written in (
            pool.submit(pyarrow.parquet.write_table, table, parquet),
            pool.submit(write, csv, header, lambda part: csv_lines(part.columns, Notation())[0]),
            pool.submit(write, jsonl, "", objects),
        ):
            written.result()
    return paths


def _against_polars(
    bench: Bench, name: str, words: Sequence[object], tables: list[Path], on_all_cores: list[float]
) -> Iterator[Row]:
    def polars(table: Path) -> float:
        printed: list[bytes] = []
        files = table, table.with_stem("out"), table.with_stem("copy")
        seconds = bench.once(
            lambda: printed.append(run_command(sys.executable, "-c", _POLARS, table.suffix[1:], *files))
        )
        table.with_stem("copy").unlink()
        return seconds - float(printed[0])

    for cores in sorted({min(2, bench.threads), bench.threads}) if find_spec("polars") else ():
        labels = [f"{name}, {form}, {cores} cores, against polars" for form in FORMATS]
        if any(map(bench.wants, labels)):
            ours = on_all_cores if cores == bench.threads else _ours(bench, words, tables, cores)
            for label, our, their in zip(labels, ours, _on_cores(bench, cores, polars, tables), strict=True):
                yield Row(label, our, "s", their, "polars")


def _ours(bench: Bench, words: Sequence[object], tables: list[Path], cores: int) -> list[float]:
    """`words` are a command of warpcipher's, without its table or output."""

    def seconds(table: Path) -> float:
        (output := table.with_stem("out")).unlink(missing_ok=True)
        return bench.once(
            partial(run_command, *warpcipher_command(), *words, "--no-sync", "-o", output, table)
        )

    return _on_cores(bench, cores, seconds, tables)


def _on_cores(bench: Bench, count: int, seconds: Callable[[Path], float], tables: list[Path]) -> list[float]:
    """Each table has cores of its own, so several go side by side if there are enough."""
    allowed, free = sorted(os.sched_getaffinity(0))[: bench.threads], SimpleQueue[list[int]]()
    for first in range(0, max(1, len(allowed) - count + 1), count):
        free.put(allowed[first : first + count])

    def confine() -> None:
        os.sched_setaffinity(0, free.get())  # the commands that this thread starts inherit them

    with ThreadPoolExecutor(free.qsize(), initializer=confine) as pool:
        return list(pool.map(seconds, tables))


def _check(tables: list[Path], expected: pa.Table) -> None:
    """Arrow's own readers take the outputs."""
    names = expected.column_names
    texts = pa.schema(dict.fromkeys(names, pa.string()))
    readers = (
        partial(
            pyarrow.csv.read_csv,
            convert_options=pyarrow.csv.ConvertOptions(column_types=texts, include_columns=names),
        ),
        partial(
            pyarrow.json.read_json,
            parse_options=pyarrow.json.ParseOptions(texts, unexpected_field_behavior="ignore"),
        ),
        partial(pyarrow.parquet.read_table, columns=names),
    )

    def check_one(table: Path, read: Callable[[Path], pa.Table]) -> None:
        found = read(table.with_stem("out"))
        for name in names:
            chunks = [*map(as_bytes, found[name].chunks)] if is_bytes(expected[name]) else found[name]
            check(pa.chunked_array(chunks).equals(expected[name]), f"the command on {table.suffix[1:]}")

    with ThreadPoolExecutor() as pool:
        list(pool.map(check_one, tables, readers))


def _random_cells(count: int, size: int) -> pa.Array:
    return pack(np.arange(count + 1) * size, bytes(random_bytes(count * size)))
