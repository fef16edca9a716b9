"""Kernels that read and write pinned host memory themselves."""

import pytest

from support import gpu
from warpcipher import hazmat

pytestmark = pytest.mark.gpu

KEY, IV = bytes(range(32)), bytes(range(16))
BOTH, OUTPUT = "read and wrote pinned", "wrote to pinned"


def crossing(choices):
    return next((way for way in (BOTH, OUTPUT) if way in choices[-1]["reason"]), None)


@pytest.mark.parametrize(
    ("algorithm", "size", "way"),
    [
        ("aes-256-ctr", 2047, BOTH),
        ("aes-128-xts", 2048, BOTH),
        ("aes-256-cfb", 2047, OUTPUT),
        ("aes-256-ctr", 2049, OUTPUT),
        ("aes-256-cbc", 600 << 10, OUTPUT),
        ("lea-256-ctr", (4 << 20) + 1, None),
        ("lea-256-ctr", (32 << 20) + 5, None),
    ],
)
def test_the_way_depends_on_size_and_mode(algorithm, size, way, choices, rng):
    data = (rng.randbytes(4099) * (size // 4099 + 1))[:size]
    right = hazmat.Cipher(algorithm, KEY, device="cpu").decrypt(data, iv=IV)
    source, out = gpu.pinned(data), gpu.pinned(b"\xee" * (size + 16))
    hazmat.Cipher(algorithm, KEY, device="cuda").decrypt(source, iv=IV, out=out)
    assert (bytes(source), bytes(out)) == (data, right + b"\xee" * 16)
    assert crossing(choices) == way


@pytest.mark.parametrize(
    ("start", "out_start", "way"), [(0, 0, None), (1, 1024, OUTPUT), (0, 1025, None), (16, 1040, BOTH)]
)
def test_in_place_and_odd_addresses_are_copied(start, out_start, way, choices, rng):
    memory = gpu.pinned(rng.randbytes(2048))
    source, out = memory[start : start + 512], memory[out_start : out_start + 512]
    right = hazmat.Cipher("aes-256-ecb", KEY, device="cpu").encrypt(source)
    hazmat.Cipher("aes-256-ecb", KEY, device="cuda").encrypt(source, out=out)
    assert (bytes(out), crossing(choices)) == (right, way)
