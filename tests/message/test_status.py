"""`status=` of Aead.decrypt and unseal, and AAD that lies on a GPU."""

from functools import partial

import pytest

import warpcipher as wc
from support import emulator, gpu, oracle
from support.backends import host
from support.oracle import CHUNK, KEY, flip
from warpcipher import hazmat

NONCE = bytes(12)
PLACES = [host, pytest.param(gpu.Array, marks=pytest.mark.gpu)]


def streamed(content):
    return gpu.Array(content, stream=1)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("algorithm", "tag_size"), [("aes-128-gcm", 16), ("lea-128-gcm", 13), ("aes-128-ccm", 8)]
)
@pytest.mark.backends(where=lambda backend: backend.cap in ("", "portable"))
def test_a_status_stands_for_the_error(backend, rng, algorithm, tag_size, place):
    aead = backend.cipher(algorithm, KEY, tag_size=tag_size)
    for size in (0, 21 if "ccm" in algorithm else CHUNK + 21):
        text = rng.randbytes(size)
        good = aead.encrypt(text, nonce=NONCE, aad=b"aad")
        for given, verdict in ((good, 0), (flip(good, 0), 1), (flip(good, -1), 1)):
            status = place(b"\xcc")
            options = {"nonce": NONCE, "aad": b"aad", "status": status}
            out = backend.run(aead.decrypt, given, size, misalign=(3, 5), **options)
            assert (out, bytes(status)) == (bytes(size) if verdict else text, bytes([verdict]))
            assert bytes(aead.decrypt(backend.place_input(given), **options)) == out
            aead.decrypt(data := backend.place_input(given), out=data, **options)
            assert bytes(data) == (given if verdict else text + given[size:])
    assert (bytes(aead.decrypt(backend.place_input(b"short"), **options)), bytes(status)) == (b"", b"\1")


@pytest.mark.parametrize("status_place", PLACES)
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_so_it_does_for_unseal(rng, key, place, status_place, is_wrapped):
    text, key = rng.randbytes(CHUNK + 5), [key] if is_wrapped else key
    good = wc.seal(text, key, context=b"c")
    for given, verdict in ((good, 0), (flip(good, -1), 1), (flip(good, -len(text) - 40), 1), (good[:9], 1)):
        status, out = status_place(b"\xcc"), place(b"\xcc" * len(text))
        assert wc.unseal(place(given), key, context=b"c", out=out, status=status) is out
        assert (bytes(out), bytes(status)) == (bytes(len(text)) if verdict else text, bytes([verdict]))
        result = bytes(wc.unseal(place(given), key, context=b"c", status=status))
        assert result == (bytes(len(result)) if verdict else text)


@pytest.mark.emulated
@pytest.mark.parametrize("seals", [False, True])
def test_on_a_gpu_it_does_not_wait(key, seals):
    aead, out, status = hazmat.Aead("aes-128-gcm", KEY), streamed(b"\xcc" * 4), streamed(b"\xcc")
    data = streamed(flip(wc.seal(b"text", key) if seals else oracle.gcm(KEY, NONCE, b"text"), -1))

    def call():
        if seals:
            return wc.unseal(data, key, out=out, status=status)
        return aead.decrypt(data, nonce=NONCE, out=out, status=status)

    with emulator.controls(paused=1):
        assert emulator.count("waits", call) == (0, out)
    assert (bytes(out), bytes(status)) == (bytes(4), b"\1")


def test_a_status_has_one_byte(key):
    with pytest.raises(wc.InvalidArgument, match="status has 2 bytes"):
        wc.unseal(wc.seal(b"", key), key, status=bytearray(2))
    with pytest.raises(wc.InvalidArgument, match="status is read-only"):
        hazmat.Aead("aes-128-gcm", KEY).decrypt(bytes(16), nonce=NONCE, status=b"\0")


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["auto", "cpu"])
@pytest.mark.parametrize("place", [bytes, gpu.Array])
@pytest.mark.parametrize(("mode", "size"), [("gcm", 2 * CHUNK), ("gcm", 5 * CHUNK + 7), ("ccm", 2 * CHUNK)])
def test_long_aad_on_a_gpu(rng, mode, size, place, device):
    aead, aad = hazmat.Aead(f"aes-128-{mode}", KEY, device=device), rng.randbytes(size + 1)
    there, right = gpu.Array(aad)[1:], getattr(oracle, mode)(KEY, NONCE, b"text", aad[1:])
    assert bytes(aead.encrypt(place(b"text"), nonce=NONCE, aad=there)) == right
    assert bytes(aead.decrypt(place(right), nonce=NONCE, aad=there)) == b"text"
    with pytest.raises(wc.AuthenticationError):
        aead.decrypt(place(right), nonce=NONCE, aad=gpu.Array(aad)[:-1])


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("call", ["unseal", "wrapped", "decrypt"])
def test_a_status_inside_the_input_or_the_output_is_refused(key, place, call):
    aead, key = hazmat.Aead("aes-128-gcm", KEY), [key] if call == "wrapped" else key
    good = aead.encrypt(b"x" * 100, nonce=NONCE) if call == "decrypt" else wc.seal(b"x" * 100, key)
    run = partial(aead.decrypt, nonce=NONCE) if call == "decrypt" else partial(wc.unseal, key=key)
    data, out = place(good), place(b"\xcc" * 100)
    for status in data[:1], data[-1:], out[:1], out[99:]:
        with pytest.raises(wc.InvalidArgument, match="overlap"):
            run(data, out=out, status=status)
        assert (bytes(data), bytes(out)) == (good, b"\xcc" * 100)
