"""Every row equals what pyca and the single-message calls give."""

import pytest
from cryptography.hazmat.primitives import ciphers
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from support import oracle, reference
from support.rows import MODES, Sample, cells, integers, ragged
from warpcipher import hazmat

SIZES = [0, 1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 63, 64, 65, 80, 127, 128, 129]
LONG_SIZES = [255, 256, 257, 511, 512, 513, 1023, 1040, 4097]


def by_pyca(sample, tag_size=16):
    def row(key, message, iv, aad):
        if sample.mode == "cbc":
            cipher = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(iv))
            return cipher.encryptor().update(reference.pkcs7(message, 16))
        if sample.mode == "gcm":
            return oracle.gcm(key, iv, message, aad)[: len(message) + tag_size]
        if sample.mode == "siv":
            return AESSIV(key).encrypt(message, [aad, iv] if iv else [aad])
        if sample.mode == "ccm":
            return oracle.ccm(key, iv, message, aad, tag_size)
        return oracle.ctr(key, iv, message) if sample.mode == "ctr" else oracle.cmac(key, message)[:tag_size]

    if sample.mode == "gcm":
        sample.ivs = [iv.ljust(8, b"n") for iv in sample.ivs]  # pyca takes none shorter
    return list(map(row, sample.keys, sample.messages, sample.ivs, sample.aad))


@pytest.mark.parametrize("mode", MODES)
def test_random_ragged_rows_agree_with_pyca(backend, place, rng, mode):
    for bits in (128, 192, 256):
        sizes = SIZES + LONG_SIZES + [rng.randrange(100) for _ in range(70)]
        rng.shuffle(sizes)
        sample = Sample(rng, f"aes-{bits}-{mode}", sizes)
        sample.check(by_pyca(sample), backend.device, place, lead=bits // 64 - 1)


@pytest.mark.parametrize("mode", MODES)
def test_every_cipher_agrees_with_its_single_message_call(backend, place, rng, choices, mode):
    for name in backend.ciphers(mode):
        sample = Sample(rng, f"{name}-{mode}", [*SIZES, 300, 1100])
        made = len(choices)
        expected = sample.one_by_one()
        del choices[made:]
        sample.check(expected, backend.device, place)


@pytest.mark.parametrize("bits", [128, 256])
@pytest.mark.parametrize(("mode", "iv_size"), [("gcm", 12), ("siv", 0), ("ctr", 16), ("cmac", 0)])
def test_short_rows_with_the_usual_iv(backend, place, rng, bits, mode, iv_size):
    """A CPU takes these side by side, and keeps their keys while those stay the same."""
    sizes = [*SIZES, *range(50), *[32] * 8, *[37] * 8, 600, *(rng.randrange(440) for _ in range(40))]
    sample = Sample(rng, f"aes-{bits}-{mode}", sizes)
    sample.ivs = [rng.randbytes(iv_size) for _ in sizes]
    sample.check(by_pyca(sample), backend.device, place, lead=1)

    index = [row // 9 % 3 for row in range(len(sizes))]
    batch = hazmat.Batch(sample.algorithm, sample.keys[:3], device=backend.device)
    sample.keys = [sample.keys[key] for key in index]
    given = {} if mode == "cmac" else {"ivs": sample.ivs, "aad": None if mode == "ctr" else sample.aad}
    call = batch.tag if mode == "cmac" else batch.encrypt
    assert cells(call(ragged(place, sample.messages), key_index=index, **given).data) == by_pyca(sample)


@pytest.mark.parametrize("size", [16, 64, 600, 5000])
@pytest.mark.parametrize("mode", ["gcm", "cbc"])
def test_rows_all_of_one_size(backend, place, rng, mode, size):
    sample = Sample(rng, f"aes-128-{mode}", [size] * 35)
    sample.ivs = [rng.randbytes(12 if mode == "gcm" else 16) for _ in sample.ivs]
    sample.check(by_pyca(sample), backend.device, place)


@pytest.mark.parametrize(
    ("mode", "tag_size"), [("gcm", 12), ("gcm", 15), ("ccm", 4), ("ccm", 10), ("cmac", 4)]
)
def test_short_tags(backend, place, rng, mode, tag_size):
    sample = Sample(rng, f"aes-128-{mode}", [*SIZES, 700])
    sample.check(by_pyca(sample, tag_size), backend.device, place, tag_size=tag_size)


@pytest.mark.parametrize("mode", ["gcm", "ccm"])
def test_long_aad(backend, place, rng, mode):
    sample = Sample(rng, f"aes-128-{mode}", [0, 20, 20, 20])
    sample.aad = [rng.randbytes(size) for size in (300, 0xFEFF, 0xFF00, 65536)]
    sample.check(by_pyca(sample), backend.device, place)


@pytest.mark.parametrize("size", [48, 2000])
def test_counters_carry_and_wrap(backend, place, choices, size):
    ivs = [bytes(16 - ones) + b"\xff" * ones for ones in (3, 4, 8, 16) for _ in range(4)]
    messages = ragged(place, [bytes(size)] * len(ivs))
    result = hazmat.Batch("aes-128-ctr", [oracle.KEY], device=backend.device).encrypt(messages, ivs)
    assert cells(result.data) == [oracle.ctr(oracle.KEY, iv, bytes(size)) for iv in ivs]

    ivs = [iv[8:] for iv in ivs]
    result = hazmat.Batch("gift-64-ctr", [oracle.KEY], device=backend.device).encrypt(messages, ivs)
    assert cells(result.data) == [
        reference.encrypt("gift-64-ctr", oracle.KEY, bytes(size), iv=iv) for iv in ivs
    ]

    nonce = bytes.fromhex("6b13c33c29085d535674de654c39d3f0")  # its 32-bit counter wraps
    result = hazmat.Batch("aes-128-gcm", [oracle.KEY], device=backend.device).encrypt(messages, [nonce] * 16)
    assert cells(result.data) == [oracle.gcm(oracle.KEY, nonce, bytes(size))] * 16


def test_cbc_without_padding(backend, place, rng):
    sample = Sample(rng, "aes-256-cbc", [0, 16, 48, 1024])
    expected = [row[:-16] for row in by_pyca(sample)]
    batch = hazmat.Batch("aes-256-cbc", sample.keys, device=backend.device)
    assert cells(batch.encrypt(ragged(place, sample.messages), sample.ivs).data) == expected
    assert cells(batch.decrypt(ragged(place, expected), sample.ivs).data) == sample.messages


@pytest.mark.parametrize("code", ["i", "q"])
def test_key_index_picks_each_rows_key(backend, place, rng, code):
    keys, index = [rng.randbytes(16) for _ in range(5)], [rng.randrange(5) for _ in range(50)]
    messages = [rng.randbytes(20) for _ in index]
    batch = hazmat.Batch("aes-128-cmac", keys, device=backend.device)
    result = batch.tag(ragged(place, messages), key_index=integers(place, index, code))
    assert cells(result.data) == [oracle.cmac(keys[i], row) for i, row in zip(index, messages, strict=True)]


@pytest.mark.backends(where=lambda backend: backend.cap in ("", "avx512", "armv8") or backend.is_route)
def test_a_batch_of_many_pieces(backend, place, rng):
    """It outgrows a thread's piece, a slot, and a piece of GPU rows on the CPU."""
    sizes = [rng.randrange(4) for _ in range(70000)]
    sizes[1000] = sizes[1001] = sizes[-1] = 2**20
    keys = rng.randbytes(16 * len(sizes))
    sample = Sample(rng, "aes-128-ctr", [])
    sample.keys = list(reference.blocks(keys, 16))
    sample.messages, sample.ivs = [rng.randbytes(size) for size in sizes], sample.keys[::-1]
    batch = hazmat.Batch("aes-128-ctr", sample.keys, device=backend.device)
    result = cells(batch.encrypt(ragged(place, sample.messages), ragged(place, sample.ivs)).data)
    assert list(map(len, result)) == sizes
    for row in [*range(0, len(sizes), 37), 1000, 1001, len(sizes) - 1]:
        assert result[row] == oracle.ctr(sample.keys[row], sample.ivs[row], sample.messages[row]), row
