"""Short AES jobs, in which a block of threads takes each unit. The bulk kernels must give the same."""

import pytest

import warpcipher as wc
from support import emulator, gpu, oracle
from support.backends import Backend
from support.commands import python
from support.faults import check_each_gpu_call
from support.oracle import CHUNK, KEY, flip
from warpcipher import hazmat

pytestmark = pytest.mark.gpu

GPU = Backend("cuda", "", gpu.Array, gpu.Array)
SIZES = [0, 1, 16, 511, 513, CHUNK - 1, CHUNK, 2 * CHUNK + 17]


@pytest.fixture(params=["", "no-clmad", "bulk"])
def form(request, monkeypatch):
    monkeypatch.setenv("WARPCIPHER_GPU", request.param)


def on_stream(content):
    return gpu.Array(content, stream=1)


def unseal_with_status(sealed, key, size, **options):
    out, status = on_stream(b"\xcc" * size), on_stream(b"\xcc")
    assert wc.unseal(on_stream(sealed), key, out=out, status=status, **options) is out
    return bytes(out), bytes(status)


@pytest.mark.usefixtures("form")
@pytest.mark.parametrize("size", SIZES)
def test_ctr_and_gcm(rng, size):
    secret, data, nonce = rng.randbytes(16 + size % 3 * 8), rng.randbytes(size), rng.randbytes(12)
    ctr, gcm = (GPU.cipher(f"aes-{8 * len(secret)}-{mode}", secret) for mode in ("ctr", "gcm"))
    iv, encrypted = (2**64 - 40).to_bytes(16), oracle.gcm(secret, nonce, data, b"aad")
    for offset, skew in ((0, (0, 0)), (5, (8, 3))):
        assert GPU.run(ctr.encrypt, data, size, iv=iv, offset=offset, misalign=skew) == oracle.ctr(
            secret, iv, data, offset
        )
        assert GPU.run(gcm.encrypt, data, size + 16, nonce=nonce, aad=b"aad", misalign=skew) == encrypted
        assert GPU.run(gcm.decrypt, encrypted, size, nonce=nonce, aad=b"aad", misalign=skew) == data


@pytest.mark.usefixtures("form")
@pytest.mark.parametrize("size", SIZES)
def test_sealing(rng, size):
    secret, data = rng.randbytes(16 if size % 2 else 32), rng.randbytes(size)
    key = wc.Key.from_bytes(secret)
    sealed = GPU.run(wc.seal, data, wc.sealed_size(size, key), key, misalign=(size % 5, size % 3))
    assert oracle.unseal(secret, sealed) == data
    assert GPU.run(wc.unseal, sealed, size, key) == data
    assert unseal_with_status(sealed, key, size) == (data, b"\0")
    assert oracle.unseal(secret, bytes(wc.seal_many([on_stream(data)], key)[0])) == data


@pytest.mark.parametrize("size", [38, 39, 54, 55, 56, 102, 103, 118, 119, 120, 300])
def test_contexts_that_end_around_the_edge_of_a_block_of_the_hash(rng, key, size):
    context = rng.randbytes(size)
    sealed = oracle.seal(key.to_bytes(), b"text", context)
    assert unseal_with_status(sealed, key, 4, context=context) == (b"text", b"\0")


@pytest.mark.parametrize("at", [0, 23, 24, 43, 44, 55, 56, 56 + CHUNK, -1])
def test_damage_in_any_part_leaves_zeros_and_spoils_no_later_call(key, at):
    data = b"\7" * (CHUNK + 5)
    sealed = oracle.seal(key.to_bytes(), data)
    assert unseal_with_status(flip(sealed, at), key, len(data)) == (bytes(len(data)), b"\1")
    with pytest.raises(wc.AuthenticationError):
        wc.unseal(on_stream(flip(sealed, at)), key)
    assert unseal_with_status(sealed, key, len(data)) == (data, b"\0")
    assert bytes(wc.unseal(on_stream(sealed), key)) == data


@pytest.mark.emulated
def test_each_takes_one_launch(key):
    data, status, ctr = on_stream(bytes(40_000)), on_stream(b"\xcc"), hazmat.Cipher("aes-128-ctr", KEY)
    sealed = wc.seal(data, key)
    calls = {
        "ctr": (lambda: ctr.encrypt(data, iv=KEY, out=data), 0),
        "seal": (lambda: wc.seal(data, key, out=sealed), 0),
        "unseal": (lambda: wc.unseal(sealed, key, out=data), 2),
        "status": (lambda: wc.unseal(sealed, key, out=data, status=status), 0),
        "many": (lambda: wc.seal_many([data], key, out=[sealed]), 0),
    }
    for name, (call, waits) in calls.items():
        assert (emulator.count("launches", call)[0], emulator.count("waits", call)[0]) == (1, waits), name


@pytest.mark.emulated
def test_each_call_of_an_unseal_with_a_status_fails_in_turn(key):
    sealed, status = on_stream(oracle.seal(key.to_bytes(), b"text", b"context")), on_stream(b"\xcc")
    check_each_gpu_call(lambda: bytes(wc.unseal(sealed, key, context=b"context", status=status)), b"text")


@pytest.mark.emulated
def test_unsealing_needs_no_pinned_memory():
    script = """
        import warpcipher as wc
        from support import emulator, gpu
        key = wc.Key.generate()
        with emulator.controls(pinned_room=0):
            print(bytes(wc.unseal(wc.seal(gpu.Array(b"text"), key), key)))
    """
    assert python(script) == "b'text'"


@pytest.mark.emulated
def test_what_is_left_in_shared_memory_does_not_depend_on_a_secret():
    def left(seed):
        key = wc.Key.from_bytes(bytes([seed]) * 32)
        sealed = bytes(wc.seal(gpu.Array(bytes([seed]) * 100), key))
        after_sealing = emulator.get("shared_sum")
        unseal_with_status(sealed, key, 100)
        return after_sealing, emulator.get("shared_sum")

    assert left(1) == left(2)
