"""What many items cost a GPU in launches, waits and memory, and their order on its streams."""

import numpy as np
import pytest

import warpcipher as wc
from support import emulator, gpu
from support.backends import host
from support.faults import check_each_gpu_call
from support.oracle import flip


def job(arrays, count, place):
    """Rows on the GPU to seal, and those to seal them into."""
    source = arrays.rows(gpu.Array, [bytes([row]) * 40 for row in range(count)])
    store = arrays.rows(place, [bytes(112)] * count)
    index = arrays.numbers(gpu.Array, range(count - 1, -1, -1))
    return wc.Rows(source, index), wc.Rows(store, index), gpu.Array(bytes(count), stream=1)


@pytest.mark.emulated
@pytest.mark.parametrize(("place", "launches"), [(gpu.Array, 3), (gpu.pinned, 4)])
@pytest.mark.parametrize("count", [20, 200])
def test_the_launches_do_not_grow_with_the_count(arrays, key, count, place, launches):
    texts, sealed, status = job(arrays, count, place)
    assert emulator.count("launches", lambda: wc.seal_many(texts, key, out=sealed))[0] == launches
    assert (
        emulator.count("launches", lambda: wc.unseal_many(sealed, key, out=texts, status=status))[0]
        == launches
    )


@pytest.mark.emulated
def test_scratch_memory_does_not_grow_past_a_window(arrays, key):
    """An emulated window has 4,096 chunks, and an item's state takes over 1.5 KB."""
    count = 3 * 4096
    texts, store = (arrays.rows(gpu.Array, [bytes(width)] * count) for width in (1, 73))
    with emulator.controls(gpu_room=7 << 20):
        wc.seal_many(wc.Rows(texts), key, out=wc.Rows(store), device="cuda")
    assert wc.unseal_many(arrays.read(store)[::1000], key) == [b"\0"] * 13


@pytest.mark.emulated
@pytest.mark.parametrize("place", [gpu.Array, gpu.pinned])
def test_with_a_status_on_the_gpu_nothing_waits_and_later_work_sees_zeros(arrays, key, place):
    good = [wc.seal(bytes([row + 1]) * 40, key) for row in range(3)]
    sealed = wc.Rows(arrays.rows(place, [good[0], flip(good[1], 60), good[2]]), [2, 1, 0])
    out, status = arrays.rows(gpu.Array, [b"\xcc" * 40] * 3), gpu.Array(b"\xcc" * 3, stream=1)
    with emulator.controls(paused=1):
        waits, _ = emulator.count(
            "waits", lambda: wc.unseal_many(sealed, key, out=wc.Rows(out), status=status)
        )
    assert waits == 0
    assert (arrays.read(out), bytes(status)) == ([b"\3" * 40, bytes(40), b"\1" * 40], b"\0\1\0")


@pytest.mark.emulated
def test_it_follows_the_work_on_each_items_stream(key):
    streams, source = [emulator.new_stream() for _ in range(2)], gpu.Array(b"late")
    items = [gpu.Array(bytes(4), stream=stream) for stream in streams]
    with emulator.controls(paused=1):
        for item in items:
            emulator.queue_copy(item.address, source.address, 4, item.stream)
        sealed = wc.seal_many(items, key)
        assert [wc.unseal(item, key, out=bytearray(4)) for item in sealed] == [b"late"] * 2


@pytest.mark.emulated
def test_a_gpu_that_fails_does_not_send_its_plaintext_through_the_host(arrays, key, choices):
    rows = wc.Rows(arrays.rows(gpu.Array, [bytes(40)] * 2))

    def job():
        return len(wc.seal_many(rows, key, out=[bytearray(112), bytearray(112)]))

    check_each_gpu_call(job, job())
    assert {choice["device"] for choice in choices} == {"cuda:0"}


@pytest.mark.emulated
@pytest.mark.parametrize("device", ["auto", "cuda:1"])
def test_items_on_two_gpus(key, device):
    texts = [b"first", b"second", b"third"]
    items = [gpu.Array(text, gpu=number % 2) for number, text in enumerate(texts)]
    sealed, status = wc.seal_many(items, key, device=device), gpu.Array(b"\xcc" * 3)
    assert [item.__dlpack_device__()[1] for item in sealed] == [0, 1, 0]
    assert list(map(bytes, wc.unseal_many(sealed, key, status=status, device=device))) == texts
    assert bytes(status) == bytes(3)
    with pytest.raises(wc.InvalidArgument, match="lies on cuda:1, and the items on cuda:0"):
        wc.unseal_many(sealed, key, status=gpu.Array(bytes(3), gpu=1))


@pytest.mark.emulated
@pytest.mark.parametrize("place", [gpu.pinned, host])
def test_windows_take_turns_on_two_streams(rng, key, place):
    """An item with a long context runs alone, and so ends a window."""
    texts, contexts = [rng.randbytes(50) for _ in range(7)], [b"", bytes(16385)] * 3 + [b""]
    store = [place(bytes(122)) for _ in texts]

    def job():
        items, status = [gpu.Array(text) for text in texts], bytearray(7)
        wc.seal_many(items, key, contexts=contexts, out=store)
        opened = wc.unseal_many(store, key, contexts=contexts, status=status, device="cuda")
        return opened, status

    with emulator.controls(paused=1):
        assert job() == (texts, bytes(7))


@pytest.mark.real_gpu
@pytest.mark.parametrize("place", [gpu.Array, gpu.pinned, host])
@pytest.mark.parametrize(
    ("count", "width"), [(150_000, 21), (9000, 1 << 15), (70, (2 << 20) + 3), (2, 130 << 20)]
)
def test_more_than_a_window(rng, key, arrays, place, count, width):
    plain, room = rng.randbytes(count * width), wc.sealed_size(width, key)
    ids, order = np.arange(count).reshape(-1, 1), np.random.default_rng(1).permutation(count)
    store = arrays.rows(place, [bytes(room)] * count)
    wc.seal_many(
        wc.Rows(gpu.Array(plain, shape=(count, width))), key, contexts=ids, out=wc.Rows(store, order)
    )
    sealed = arrays.read(store)
    assert len({item[:24] for item in sealed}) == count
    assert (
        b"".join(wc.unseal_many([sealed[slot] for slot in order], key, contexts=ids, device="cpu")) == plain
    )

    back, status = gpu.Array(bytes(len(plain)), shape=(count, width)), bytearray(count)
    ids[-1] += 1
    source = wc.Rows(store, arrays.numbers(gpu.Array, order))
    wc.unseal_many(source, key, contexts=ids, out=wc.Rows(back), status=status)
    assert (bytes(back) == plain[:-width] + bytes(width), status) == (True, bytes(count - 1) + b"\1")
