"""seal_many and unseal_many, on every code path and by every route."""

import os
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import warpcipher as wc
from support import gpu, oracle
from support.backends import GUARD, host
from support.oracle import CHUNK, flip

SIZES = [0, 1, 15, 16, 513, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, 2 * CHUNK + 600, 0]


class Guarded:
    """Buffers of one allocation, at odd addresses and with guards between them."""

    def __init__(self, place, contents):
        self.whole = place(GUARD + b"".join(content + GUARD[:33] for content in contents))
        self.parts, start = [], len(GUARD)
        for content in contents:
            self.parts.append(self.whole[start : start + len(content)])
            start += len(content) + 33

    def read(self):
        contents = [bytes(part) for part in self.parts]
        assert bytes(self.whole) == GUARD + b"".join(content + GUARD[:33] for content in contents)
        return contents


def blanks(sizes):
    return [b"\xcc" * size for size in sizes]


@pytest.mark.parametrize("bits", [128, 256])
def test_ragged_items_agree_with_cobblestone_both_ways(backend, rng, bits):
    raw = rng.randbytes(bits // 8)
    key, texts = wc.Key.from_bytes(raw), [rng.randbytes(size) for size in SIZES]
    contexts = [rng.randbytes(rng.choice([0, 8, 300])) for _ in texts]
    options = {"contexts": contexts, "device": backend.device}
    out = Guarded(backend.place_output, blanks(wc.sealed_size(size, key) for size in SIZES))
    assert wc.seal_many(Guarded(backend.place_input, texts).parts, key, out=out.parts, **options) is out.parts
    assert [oracle.unseal(raw, *pair) for pair in zip(out.read(), contexts, strict=True)] == texts

    theirs = [oracle.seal(raw, *pair) for pair in zip(texts, contexts, strict=True)]
    out = Guarded(backend.place_output, blanks(SIZES))
    wc.unseal_many(Guarded(backend.place_input, theirs).parts, key, out=out.parts, **options)
    assert out.read() == texts


@pytest.mark.parametrize("width", [5, 2 * CHUNK])
def test_rows_go_where_their_indices_say(backend, rng, key, arrays, width):
    texts, room = [rng.randbytes(width) for _ in range(5)], wc.sealed_size(width, key)
    picks, slots, ids = [4, 0, 4], [1, 3, 0], [b"one", b"two", b"six"]
    options = {"contexts": arrays.rows(backend.place_input, ids), "device": backend.device}
    store = arrays.rows(backend.place_output, blanks([room] * 4))
    source = wc.Rows(arrays.rows(backend.place_input, texts), arrays.numbers(backend.place_input, picks))
    wc.seal_many(source, key, out=wc.Rows(store, slots), **options)
    sealed = arrays.read(store)
    assert sealed[2] == b"\xcc" * room
    opened = [
        oracle.unseal(key.to_bytes(), sealed[slot], name) for slot, name in zip(slots, ids, strict=True)
    ]
    assert opened == [texts[pick] for pick in picks]

    back = arrays.rows(backend.place_input, blanks([width] * 4))
    places = arrays.numbers(backend.place_output, slots, "<i4")
    wc.unseal_many(wc.Rows(store, places), key, out=wc.Rows(back, range(3, 0, -1)), **options)
    assert arrays.read(back) == [b"\xcc" * width, texts[4], texts[0], texts[4]]


def test_a_bad_item_fails_alone_and_leaves_zeros(backend, rng, key):
    text = rng.randbytes(2 * CHUNK + 7)
    good = wc.seal(text, key, device=backend.device)
    bad = [flip(good, at) for at in (0, 30, 56, CHUNK + 99, -1)]
    bad += [good[:-8], good[:3], b"", oracle.seal(key.to_bytes(), text, b"another context")]
    sealed = [backend.place_input(item) for item in (good, *bad, good)]
    for status in (backend.place_output(b"\xcc" * len(sealed)), None):
        out = Guarded(backend.place_output, blanks([len(text)] * len(sealed)))
        if status is None:
            with pytest.raises(wc.AuthenticationError, match="item 1 is damaged"):
                wc.unseal_many(sealed, key, out=out.parts, device=backend.device)
        else:
            wc.unseal_many(sealed, key, out=out.parts, status=status, device=backend.device)
            assert bytes(status) == bytes([0, *[1] * len(bad), 0])
        assert out.read() == [text, *[bytes(len(text))] * len(bad), text]


@pytest.mark.backends(where=lambda backend: backend.cap in ("", "portable") or backend.is_route)
@pytest.mark.parametrize("size", [100, 2 * CHUNK + 7])
@pytest.mark.parametrize("as_rows", [False, True])
def test_an_item_that_has_grown_or_been_cut_fails_alone(backend, rng, key, arrays, size, as_rows):
    text, long = rng.randbytes(size), bytes(CHUNK + 1)  # on a GPU, an item with that context runs alone
    good, alone = (oracle.seal(key.to_bytes(), text, context) for context in (b"", long))
    items = [good, good + b"x", good + bytes(3 * CHUNK), alone + b"x", good[:-1], good]
    options = {"contexts": [b"", b"", b"", long, b"", b""], "device": backend.device}
    sealed = list(map(backend.place_input, items))
    for status in (backend.place_output(b"\xcc" * 6), None):
        if as_rows:
            store = arrays.rows(backend.place_output, blanks([size] * 6))
            out, read = wc.Rows(store), partial(arrays.read, store)
        else:
            store = Guarded(backend.place_output, blanks([size] * 4 + [size - 1, size]))
            out, read = store.parts, store.read
        if status is None:
            with pytest.raises(wc.AuthenticationError, match="item 1 is damaged"):
                wc.unseal_many(sealed, key, out=out, **options)
        else:
            wc.unseal_many(sealed, key, out=out, status=status, **options)
            assert bytes(status) == bytes([0, 1, 1, 1, 1, 0])
        first, *bad, last = read()
        assert (first, set(b"".join(bad)), last) == (text, {0}, text)


@pytest.mark.backends(where=lambda backend: backend.cap in ("", "portable") or backend.is_route)
@pytest.mark.parametrize(("size", "width"), [(100, 99), (100, 101), (0, 1)])
def test_an_authentic_item_that_does_not_fit_is_refused(backend, rng, key, arrays, size, width):
    items = [oracle.seal(key.to_bytes(), rng.randbytes(each), b"id") for each in (width, width, size)]
    sealed = [backend.place_input(item) for item in (items[0], items[1] + b"x", items[2])]
    store, status = arrays.rows(backend.place_output, blanks([width] * 3)), backend.place_output(b"\xcc" * 3)
    with pytest.raises(wc.InvalidArgument, match=f"item 2 needs an output of {size} bytes, and has {width}"):
        wc.unseal_many(sealed, key, contexts=b"id", out=wc.Rows(store), status=status, device=backend.device)
    assert set(bytes(store) + bytes(status)) == {0xCC}


@pytest.mark.backends(where=lambda backend: backend.cap in ("", "portable"))
def test_contexts_of_every_length_around_the_hashs_block_edges(backend, rng, key):
    contexts = [rng.randbytes(size) for size in (*range(192), CHUNK + 1)]
    sealed = wc.seal_many([b"text"] * len(contexts), key, contexts=contexts, device=backend.device)
    assert {oracle.unseal(key.to_bytes(), *pair) for pair in zip(sealed, contexts, strict=True)} == {b"text"}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_no_two_items_share_a_salt(key, device):
    rows = wc.Rows(np.zeros((300, 1), np.uint8))
    salts = [item[:24] for _ in range(2) for item in wc.seal_many(rows, key, device=device)]
    assert len(set(salts)) == 600


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_nor_after_a_fork(key):
    def salts():
        return [item[:24] for item in (*wc.seal_many([b""] * 3, key, device="cpu"), wc.seal(b"", key))]

    before, (reader, writer) = salts(), os.pipe()
    if (child := os.fork()) == 0:
        os.write(writer, b"".join(salts()))
        os._exit(0)
    os.waitpid(child, 0)
    theirs = os.read(reader, 96)
    os.close(reader), os.close(writer)
    assert len({*before, *salts(), *(theirs[at : at + 24] for at in range(0, 96, 24))}) == 12


@pytest.mark.parametrize(
    "contexts",
    [
        [b"ab", bytearray(b"cd")],
        (b"ab", np.frombuffer(b"cd", np.uint8)),
        np.frombuffer(b"abcd", "<u2").reshape(2, 1),
        pa.array([b"xx", b"ab", b"cd"]).slice(1),
        pa.chunked_array([["ab"], ["cd"]]),
        pa.array([b"ab", b"cd"], pa.binary(2)),
    ],
    ids=lambda contexts: type(contexts).__name__,
)
def test_each_kind_of_contexts(key, contexts):
    first, second = wc.seal_many([b"1", b"2"], key, contexts=contexts)
    assert (wc.unseal(first, key, context=b"ab"), wc.unseal(second, key, context=b"cd")) == (b"1", b"2")


def test_one_context_serves_all_items(key):
    sealed = wc.seal_many([b"1", b"2"], key, contexts=b"ab")
    assert [wc.unseal(item, key, context=b"ab") for item in sealed] == [b"1", b"2"]


def test_threads_share_small_items_and_split_a_large_one(rng, key):
    texts = [*(rng.randbytes(size) for size in range(400)), rng.randbytes(3 << 20)]
    sealed = wc.seal_many(texts, key, device="cpu")
    assert [oracle.unseal(key.to_bytes(), item) for item in sealed] == texts
    sealed[-1], status, texts[-1] = flip(sealed[-1], -1), bytearray(len(texts)), bytes(3 << 20)
    assert wc.unseal_many(sealed, key, status=status, device="cpu") == texts
    assert status == bytes(400) + b"\1"


def test_no_items_and_empty_rows(key):
    assert wc.seal_many([], key) == wc.unseal_many(wc.Rows(np.zeros((0, 72), np.uint8)), key) == []
    assert wc.seal_many(wc.Rows(np.zeros((3, 4)), []), key) == []
    assert wc.unseal_many(wc.seal_many(wc.Rows(np.zeros((2, 0))), key), key) == [b"", b""]


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_list_may_mix_kinds_of_memory_and_results_lie_with_their_items(rng, key, device):
    texts = [rng.randbytes(size) for size in (700, 0, CHUNK + 3, 9, 1000)]
    places = [gpu.Array, gpu.Array, bytes, gpu.pinned, gpu.Array]
    sealed = wc.seal_many(
        [place(text) for place, text in zip(places, texts, strict=True)], key, device=device
    )
    assert [isinstance(item, wc.DeviceBuffer) for item in sealed] == [place is gpu.Array for place in places]
    assert [oracle.unseal(key.to_bytes(), bytes(item)) for item in sealed] == texts
    assert list(map(bytes, wc.unseal_many(sealed, key, device=device))) == texts


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("place", [gpu.Array, gpu.pinned, host])
@pytest.mark.parametrize("dtype", ["<i4", "<i8"])
def test_an_index_on_the_gpu_that_names_no_row_fails_its_item_alone(rng, key, arrays, place, device, dtype):
    texts, room = [rng.randbytes(100) for _ in range(3)], wc.sealed_size(100, key)
    far = 2**31 - 1 if dtype == "<i4" else 2**62
    source = wc.Rows(arrays.rows(place, texts), arrays.numbers(gpu.Array, [2, 3, -1, 0, 1, far], dtype))
    store, status = arrays.rows(place, blanks([room] * 5)), gpu.Array(bytes(6))
    out = wc.Rows(store, arrays.numbers(gpu.Array, [0, 1, 2, 5, 4, -far], dtype))
    wc.seal_many(source, key, out=out, status=status, device=device)
    assert bytes(status) == bytes([0, 2, 2, 2, 0, 2])
    first, *middle, last = arrays.read(store)
    assert (wc.unseal(first, key), wc.unseal(last, key)) == (texts[2], texts[1])
    assert middle == [bytes(room), bytes(room), b"\xcc" * room]
    with pytest.raises(wc.InvalidArgument, match="index of item 1 names no row"):
        wc.seal_many(source, key, out=out, device=device)
