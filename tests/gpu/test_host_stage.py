"""The CPU takes data that lies on a GPU in parts, on several threads, through pinned memory."""

import numpy as np
import pytest

import warpcipher as wc
from support import emulator, gpu, oracle
from support.faults import check_each_gpu_call
from warpcipher import hazmat

KEY, IV = bytes(range(32)), bytes(range(16))
SIZE, ROW = 5 << 19, 2048  # three parts


def rows(place, data, width):
    if place is gpu.Array:
        return gpu.Array(data, shape=(len(data) // width, width))
    return np.frombuffer(bytearray(data), "u1").reshape(-1, width)


def message(algorithm):
    def job(place, data):
        cipher = hazmat.Cipher(algorithm, KEY, device="cpu")
        encrypted = cipher.encrypt(place(data), iv=IV, out=place(bytes(len(data))))
        return bytes(encrypted), bytes(cipher.decrypt(encrypted, iv=IV, out=encrypted))

    return job


def gcm(place, data):
    aead = hazmat.Aead("aes-256-gcm", KEY, device="cpu")
    encrypted = aead.encrypt(place(data), nonce=IV, aad=b"beside")
    return bytes(encrypted), bytes(aead.decrypt(encrypted, nonce=IV, aad=b"beside"))


def pages(place, data):
    cipher, tags = hazmat.Pages("aes-256-gcm", KEY, page_size=ROW, device="cpu"), len(data) // ROW * 16
    beside = {"ivs": data[: tags * 3 // 4], "tags": bytearray(tags)}
    encrypted = cipher.encrypt(place(data), **beside)
    return bytes(encrypted) + beside["tags"], bytes(cipher.decrypt(encrypted, **beside))


def batch(place, data):
    table = hazmat.Batch("aes-256-gcm", [KEY], device="cpu")
    ivs = rows(place, data[: len(data) // ROW * 12], 12)
    encrypted = rows(place, bytes(len(data) // ROW * (ROW + 16)), ROW + 16)
    table.encrypt(rows(place, data, ROW), ivs, out=encrypted)
    table.decrypt(encrypted, ivs, out=(decrypted := rows(place, bytes(len(data)), ROW)))
    return bytes(encrypted), bytes(decrypted)


def many(place, data):
    """The sealed rows are in reverse, so those cross one by one, and the plain ones together."""
    key, count = wc.Key.from_bytes(KEY), len(data) // ROW
    width = wc.sealed_size(ROW, key)
    sealed = wc.Rows(rows(place, bytes(count * width), width), range(count - 1, -1, -1))
    wc.seal_many(wc.Rows(rows(place, data, ROW)), key, out=sealed, device="cpu")
    wc.unseal_many(sealed, key, out=wc.Rows(out := rows(place, bytes(len(data)), ROW)), device="cpu")
    return oracle.unseal(KEY, bytes(sealed.array)[:width]), bytes(out)


JOBS = {
    **{
        mode: message(f"aes-128-{mode}" if mode == "xts" else f"aes-256-{mode}")
        for mode in ("ctr", "cbc", "xts")
    },
    **{job.__name__: job for job in (gcm, pages, batch, many)},
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", JOBS)
def test_parts_give_what_host_memory_does(rng, name):
    data = rng.randbytes(SIZE)
    encrypted, decrypted = JOBS[name](gpu.Array, data)
    assert decrypted == data
    assert encrypted == JOBS[name](bytearray, data)[0]


@pytest.mark.gpu
def test_the_first_bad_chunk_is_named_whichever_thread_meets_it(rng, key):
    sealed = oracle.flip(oracle.flip(wc.seal(rng.randbytes(SIZE), key), 56 + 70 * 16400), 56 + 130 * 16400)
    out = gpu.Array(b"\xcc" * SIZE)
    with pytest.raises(wc.AuthenticationError, match="chunk 70 "):
        wc.unseal(gpu.Array(sealed), key, out=out, device="cpu")
    assert bytes(out) == bytes(SIZE)


@pytest.mark.emulated
@pytest.mark.parametrize("name", JOBS)
def test_no_plaintext_stays_in_pinned_memory_whichever_call_fails(rng, name):
    data = rng.randbytes(16 * ROW)
    check_each_gpu_call(lambda: JOBS[name](gpu.Array, data), JOBS[name](bytearray, data))
    assert not emulator.pinned_holds(data[-64:])
