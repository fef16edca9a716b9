"""A warp's tile in each form of AES: counters that share rounds 1 and 2, and data at any address."""

from functools import cache

import pytest

from support import gpu, oracle
from support.backends import Backend
from support.cases import Case, first_difference
from support.oracle import CHUNK, KEY
from warpcipher import _core
from warpcipher._arrays.job import Job
from warpcipher._options import parse_device

pytestmark = pytest.mark.gpu

# A counter's last 32 bits. Runs of 256 start in every part of a step, and carry into each byte.
STARTS = [0, 1, 31, 32, 33, 224, 225, 255, 2**16 - 257, 2**24 - 700, 2**32 - 1025, 2**32 - 256, 2**32 - 1]


@pytest.fixture(params=["tables", "small-tables", "no-tables", "mixed", "small-tables,mixed"])
def form(request, monkeypatch):
    monkeypatch.setenv("WARPCIPHER_GPU", request.param)
    return Backend("cuda", request.param, gpu.Array, gpu.Array)


def many_tiles(rng, tail):
    """Too many for the kernels of short jobs."""
    _, _, _, multiprocessors, *_ = _core.describe_devices()[1]
    return rng.randbytes(CHUNK) * 4 * multiprocessors + rng.randbytes(tail)


def multiply(a, b):
    """In GHASH's field."""
    product = 0
    for bit in reversed(range(128)):
        product ^= b * (a >> bit & 1)
        b = b >> 1 ^ (0xE1 << 120) * (b & 1)
    return product


@cache
def inverse_of_subkey():
    power, inverse = int.from_bytes(oracle.ecb(KEY, bytes(16))), 1 << 127
    for _ in range(127):
        power = multiply(power, power)
        inverse = multiply(inverse, power)
    return inverse


def nonce_for(counter):
    """The 16 bytes from which GCM under KEY derives that first counter block."""
    return multiply(multiply(counter, inverse_of_subkey()) ^ 128, inverse_of_subkey()).to_bytes(16)


def test_ctr_from_any_counter(form, rng):
    """The last carries reach bytes 10, 5 and 0, which share a column with the last byte."""
    for start in STARTS:
        key, data = rng.randbytes(rng.choice([16, 24, 32])), many_tiles(rng, rng.randrange(CHUNK))
        upper = rng.getrandbits(96) | 2 ** rng.choice([8, 48, 88]) - 1
        options = {"iv": (upper << 32 | start).to_bytes(16), "offset": rng.choice([0, 0, rng.randrange(16)])}
        cipher = form.cipher(f"aes-{8 * len(key)}-ctr", key)
        result = form.run(cipher.encrypt, data, len(data), **options)
        assert first_difference(result, oracle.ctr(key, data=data, **options)) is None, start


def test_gcm_from_any_counter(form, rng):
    """Its counter wraps inside a tile."""
    aead = form.cipher("aes-128-gcm", KEY)
    for start in STARTS:
        upper, data = rng.getrandbits(96) << 32, many_tiles(rng, rng.randrange(CHUNK))
        nonce = nonce_for(upper | (start - 1) % 2**32)
        expected = oracle.gcm(KEY, nonce, data)
        assert expected[:16] == oracle.ctr(KEY, (upper | start).to_bytes(16), data[:16])
        result = form.run(aead.encrypt, data, len(expected), nonce=nonce)
        assert first_difference(result, expected) is None, start


@pytest.mark.parametrize("first", [253, 2**16 - 3, 2**32 - 3])
def test_chunk_numbers_carry_into_byte_ten_and_beyond(form, rng, first):
    key, nonce, data = rng.randbytes(32), rng.randbytes(12), many_tiles(rng, 4096 - 32)
    cipher = _core.Cipher("aes-256-gcm", key, parse_device(form.device), 0, 0)
    sealed = Job(form.place_input(data), None, None).run(cipher, _core.SEAL_CHUNKS, nonce, position=first)
    assert first_difference(bytes(sealed), oracle.chunks(key, nonce, first, data)) is None


@pytest.mark.parametrize("mode", ["ecb", "ctr", "gcm"])
def test_whole_tiles_at_every_address(form, rng, mode):
    data, iv = many_tiles(rng, 0), rng.randbytes(16)
    options = {"ecb": {}, "ctr": {"iv": iv}, "gcm": {"nonce": iv}}[mode]
    case = Case(f"aes-128-{mode}", KEY, {}, options, data, getattr(oracle, mode)(KEY, data=data, **options))
    cipher = case.cipher(form)
    for excess in range(16):
        misalign = excess, (5 * excess + 3) % 16
        result = form.run(cipher.encrypt, data, len(case.encrypted), misalign=misalign, **options)
        assert first_difference(result, case.encrypted) is None, misalign
    case.check_in_place(form, 13)
