"""warpcipher.open, for reading."""

import gzip
import io
import itertools
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import warpcipher as wc
from support import gpu, oracle
from support.oracle import CHUNK, flip
from warpcipher._arrays.views import view_of
from warpcipher._sealed import engine, extents
from warpcipher._sealed.unsealer import Unsealer

HEADER, SEALED_CHUNK = 56, CHUNK + 16


class Counted(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        data = super().read(min(size, 10_000))  # as a socket does
        self.taken += len(data)
        return data


class Unseekable(Counted):
    def seekable(self):
        return False


@pytest.fixture(params=["path", "open file", "object"])
def stored(request, tmp_path, monkeypatch):
    """Stores sealed bytes, and gives what to open. Windows are small, so that reads span several."""
    monkeypatch.setattr(engine, "BUFFERED_WINDOW_CHUNKS", 3)
    monkeypatch.setattr(engine, "DIRECT_WINDOW_CHUNKS", 40)
    files = []

    def store(sealed):
        if request.param == "path":
            (tmp_path / "sealed").write_bytes(sealed)
            return tmp_path / "sealed"
        (tmp_path / "within").write_bytes(b"before" + sealed)
        files.append(
            Counted(b"before" + sealed) if request.param == "object" else (tmp_path / "within").open("rb")
        )
        assert files[-1].read(6) == b"before"
        return files[-1]

    yield store
    for file in files:
        assert not file.closed
        file.close()


def random_step(rng, size, seeks):
    length = rng.choice([0, 1, 100, CHUNK - 1, CHUNK, CHUNK + 1, rng.randrange(size + 2)])
    offset = rng.choice([rng.randrange(size + 9), CHUNK * rng.randrange(size // CHUNK + 2)])

    def readinto(file):
        buffer = bytearray(b"\xcc" * length)
        return file.readinto(buffer), buffer

    steps = [lambda f: f.read(length), lambda f: f.readline(), lambda f: f.readline(length), readinto]
    if seeks:
        steps += [
            lambda f: f.seek(offset),
            lambda f: f.seek(offset - size // 2, os.SEEK_CUR),
            lambda f: f.seek(5 - offset, os.SEEK_END),
            lambda f: f.read(),
        ]
    return rng.choice(steps)


@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, 2 * CHUNK + 1, 70 * CHUNK, 90 * CHUNK + 77])
def test_random_seeks_and_reads_agree_with_bytesio(stored, rng, key, size):
    data = rng.randbytes(size)
    model = io.BytesIO(data)
    with wc.open(stored(oracle.seal(key.to_bytes(), data, b"c")), "rb", key, context=b"c") as file:
        assert isinstance(file, io.BufferedIOBase)
        for _ in range(150):
            step = random_step(rng, size, seeks=True)
            assert (step(file), file.tell()) == (step(model), model.tell())


@pytest.mark.parametrize("longest", [3, 200, 3 * CHUNK])
@pytest.mark.parametrize("seeks", [True, False])
def test_loops_over_lines_mix_with_other_calls(rng, key, longest, seeks):
    data = b"\n".join(rng.randbytes(rng.randrange(longest)) for _ in range(60 * CHUNK // (longest + 9)))
    model = io.BytesIO(data)
    with wc.open((io.BytesIO if seeks else Unseekable)(wc.seal(data, key)), "rb", key) as file:
        loops = [iter(file), iter(file)]
        for _ in range(150):
            count, loop = rng.choice([1, 2, 1 + 4 * CHUNK // longest]), rng.randrange(2)
            lines = list(itertools.islice(loops[loop], count))
            assert (lines, file.tell()) == (list(itertools.islice(model, count)), model.tell())
            if len(lines) < count:
                loops[loop] = iter(file)
            step = random_step(rng, len(data) if seeks else CHUNK, seeks)
            assert (step(file), file.tell()) == (step(model), model.tell())
        assert list(file) == list(model)


def test_a_loop_over_lines_makes_no_python_call_for_each(key):
    events = []
    with wc.open(io.BytesIO(wc.seal(b"a line of text\n" * 200_000, key)), "rb", key) as file:
        sys.setprofile(lambda _frame, event, _: events.append(event))
        try:
            lines = list(file)
        finally:
            sys.setprofile(None)
    assert len(lines) == 200_000
    assert events.count("call") < 2000


@pytest.mark.parametrize("kind", [io.BytesIO, Unseekable])
def test_a_loop_gives_every_line_before_damage_and_never_a_clean_end(key, kind):
    sealed = flip(wc.seal(b"123456789\n" * 100_000, key), HEADER + 41 * SEALED_CHUNK)
    with wc.open(kind(sealed), "rb", key) as file:
        loop, whole_lines = iter(file), 41 * CHUNK // 10
        assert list(itertools.islice(loop, whole_lines)) == [b"123456789\n"] * whole_lines
        for _ in range(2):
            with pytest.raises(wc.AuthenticationError, match="chunk 41"):
                next(loop)
            assert file.tell() == 10 * whole_lines


def test_closing_stops_a_loop(key):
    with wc.open(io.BytesIO(wc.seal(b"a\n" * 9, key)), "rb", key) as file:
        loop = iter(file)
        assert next(loop) == b"a\n"
    for read in (lambda: next(loop), file.readline):
        with pytest.raises(ValueError, match="closed"):
            read()


def test_threads_that_loop_and_read_get_each_line_once(key):
    lines = [b"%07d\n" % number for number in range(300_000)]
    with wc.open(io.BytesIO(wc.seal(b"".join(lines), key)), "rb", key) as file, ThreadPoolExecutor(4) as pool:
        parts = pool.map(list, [file, shared := iter(file), shared, iter(lambda: file.read(8), b"")])
        assert sorted(itertools.chain(*parts)) == lines


@pytest.mark.parametrize("size", [0, CHUNK, 8 * CHUNK, 20 * CHUNK + 77])
def test_a_file_that_cannot_seek_is_read_in_order(rng, key, size, monkeypatch):
    monkeypatch.setattr(engine, "BUFFERED_WINDOW_CHUNKS", 3)
    data = rng.randbytes(size)
    model = io.BytesIO(data)
    with wc.open(Unseekable(wc.seal(data, key)), "rb", key) as file:
        for _ in range(12):
            step = random_step(rng, size // 3, seeks=False)
            assert (step(file), file.tell()) == (step(model), model.tell())
        assert file.read() == model.read()
        with pytest.raises(io.UnsupportedOperation):
            file.seek(0)


def test_a_named_pipe_is_read(tmp_path, rng, key):
    data = rng.randbytes(9 * CHUNK)
    os.mkfifo(tmp_path / "pipe")
    feeder = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[wc.seal(data, key)])
    feeder.start()
    with wc.open(tmp_path / "pipe", "rb", key) as file:
        assert file.read() == data
    feeder.join()


@pytest.mark.parametrize("cut", [0, 1, 15, 16, 17, 2000])
def test_a_cut_pipe_never_reports_a_clean_end(key, cut):
    sealed = wc.seal(bytes(3 * CHUNK + 5000), key)[: HEADER + 2 * SEALED_CHUNK + cut]
    with wc.open(Unseekable(sealed), "rb", key) as file:
        assert file.read(2 * CHUNK) == bytes(2 * CHUNK)
        for _ in range(2):
            with pytest.raises(wc.AuthenticationError, match="cut short at chunk 2"):
                file.read(1)


def test_only_the_chunks_that_are_needed_are_read(key):
    source = Counted(wc.seal(bytes(100 * CHUNK + 9), key))
    with wc.open(source, "rb", key) as file:
        assert source.taken == HEADER + 9 + 16
        for start, size, chunks in [
            (50 * CHUNK + 5, 10, 1),
            (50 * CHUNK + 99, 10, 0),
            (CHUNK - 1, 2 * CHUNK, 3),
        ]:
            source.taken = 0
            file.seek(start)
            assert len(file.read(size)) == size
            assert source.taken == chunks * SEALED_CHUNK


def test_a_cut_or_extended_file_is_refused_when_it_is_opened(stored, key):
    sealed = wc.seal(bytes(2 * CHUNK + 100), key)
    edge = HEADER + 2 * SEALED_CHUNK
    for size in (0, 55, HEADER, HEADER + 16, edge - 1, edge, edge + 15, edge + 16, len(sealed) - 1):
        with pytest.raises(wc.AuthenticationError, match="cut short"):
            wc.open(stored(sealed[:size]), "rb", key)
    with pytest.raises(wc.AuthenticationError, match="chunk 2"):
        wc.open(stored(sealed + b"\0"), "rb", key)


def test_damage_stops_only_the_reads_that_touch_it(stored, rng, key):
    data = rng.randbytes(9 * CHUNK)
    with wc.open(stored(flip(wc.seal(data, key), HEADER + 2 * SEALED_CHUNK + 7)), "rb", key) as file:
        assert file.read(2 * CHUNK - 1) == data[: 2 * CHUNK - 1]
        buffer = bytearray(b"\xcc" * 2 * CHUNK)
        for read in (lambda: file.read(2), file.read, lambda: file.readinto(buffer)):
            with pytest.raises(wc.AuthenticationError, match=r"damaged at chunk 2 \(byte 32,856\)"):
                read()
            assert file.tell() == 2 * CHUNK - 1
        assert buffer == bytes(2 * CHUNK)
        file.seek(3 * CHUNK)
        assert file.read() == data[3 * CHUNK :]


def test_a_file_that_shrinks_after_it_was_opened_is_refused(tmp_path, key):
    (tmp_path / "sealed").write_bytes(wc.seal(bytes(9 * CHUNK), key))
    with wc.open(tmp_path / "sealed", "rb", key) as file:
        os.truncate(tmp_path / "sealed", HEADER + 4 * SEALED_CHUNK + 5)
        with pytest.raises(wc.AuthenticationError, match="chunk 4"):
            file.read()


def test_a_wrapper_with_a_descriptor_is_read_through_its_methods(tmp_path, key):
    (tmp_path / "zipped").write_bytes(gzip.compress(wc.seal(b"inside", key)))
    with gzip.open(tmp_path / "zipped") as zipped, wc.open(zipped, "rb", key) as file:
        assert file.read() == b"inside"


def test_threads_that_share_a_reader_get_each_byte_once(stored, key):
    records = [number.to_bytes(4) * 5000 for number in range(60)]
    with wc.open(stored(wc.seal(b"".join(records), key)), "rb", key) as file, ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(file.read, [20_000] * 60)) == records


def test_mistakes_are_explained(tmp_path, key):
    path = tmp_path / "sealed"
    path.write_bytes(wc.seal(b"data", key))
    descriptors = len(os.listdir("/proc/self/fd"))
    for arguments, kind, words in [
        ((path, "rb", wc.Key.generate()), wc.AuthenticationError, "wrong key or context"),
        ((path, "rb", key.to_bytes()), TypeError, "Key.from_bytes"),
        ((path, "ab", key), wc.InvalidArgument, "added to"),
        ((path, key, "rb"), TypeError, "mode must be a string"),
        ((io.StringIO(), "rb", key), TypeError, "binary file object"),
        ((tmp_path / "absent", "rb", key), FileNotFoundError, "absent"),
        ((tmp_path, "rb", key), IsADirectoryError, tmp_path.name),
    ]:
        with pytest.raises(kind, match=words):
            wc.open(*arguments)
    with wc.open(path, "rb", key) as file:
        with pytest.raises(io.UnsupportedOperation):
            file.fileno()  # or libraries would read the ciphertext behind our back
        with pytest.raises(wc.InvalidArgument, match="read-only"):
            file.readinto(b"four")
        with pytest.raises(ValueError, match="offset"):
            file.seek(-1)
        with pytest.raises(TypeError, match="pickled"):
            pickle.dumps(file)
    with pytest.raises(ValueError, match="closed"):
        file.read()
    assert len(os.listdir("/proc/self/fd")) == descriptors


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("device", "place", "worker"),
    [
        ("auto", gpu.Array, "cuda:0"),
        ("cpu", gpu.Array, "cpu"),
        ("cuda", lambda b: memoryview(bytearray(b)), "cuda:0"),
    ],
)
def test_readinto_takes_any_range_to_any_address(stored, rng, key, choices, device, place, worker):
    data = rng.randbytes(21 * CHUNK + 5)
    with wc.open(stored(oracle.seal(key.to_bytes(), data)), "rb", key, device=device) as file:
        choices.clear()
        for start, size in [
            (0, 1),
            (CHUNK - 3, 7),
            (CHUNK, CHUNK),
            (12_345, 18 * CHUNK),
            (20 * CHUNK, 2 * CHUNK),
        ]:
            whole = place(b"\xee" * (size + 20))
            file.seek(start)
            expected = data[start : start + size]
            assert file.readinto(whole[3 : 3 + size]) == len(expected)
            assert bytes(whole) == b"\xee" * 3 + expected.ljust(size + 17, b"\xee")
    assert {choice["device"] for choice in choices} == {worker}


@pytest.mark.gpu
def test_a_gpu_array_is_zeroed_when_a_chunk_is_damaged(tmp_path, rng, key):
    sealed = wc.seal(rng.randbytes(20 * CHUNK), key, device="cpu")
    (tmp_path / "sealed").write_bytes(
        flip(flip(sealed, HEADER + 19 * SEALED_CHUNK), HEADER + 7 * SEALED_CHUNK)
    )
    array = gpu.Array(b"\xcc" * (19 * CHUNK + 1))
    with (
        wc.open(tmp_path / "sealed", "rb", key) as file,
        pytest.raises(wc.AuthenticationError, match="chunk 7 "),
    ):
        file.readinto(array)
    assert bytes(array) == bytes(len(array))


@pytest.mark.parametrize(("quick", "sizes"), [(0, [40, 160, 20]), (1e99, [40, 40, 40, 40, 40, 20])])
def test_windows_grow_only_after_a_quick_one(monkeypatch, tmp_path, rng, key, choices, quick, sizes):
    monkeypatch.setattr(engine, "DIRECT_WINDOW_CHUNKS", 40)
    monkeypatch.setattr(extents, "_QUICK_BYTES_PER_SECOND", quick)
    data, out = rng.randbytes(220 * 16384 + 5), bytearray(220 * 16384)
    (tmp_path / "file").write_bytes(wc.seal(data, key))
    with Unsealer.open(tmp_path / "file", engine.Options(key, b"", "cpu", 1)) as sealed:
        choices.clear()
        sealed.read_into(0, view_of(out, "out"))
    assert out == data[:-5]
    assert [choice["size"] // 16384 for choice in choices] == sizes
