"""The choice of device."""

import re

import pytest

import warpcipher
from support import gpu, oracle
from support.commands import python
from support.planted import Planted
from warpcipher import hazmat
from warpcipher._options import parse_device
from warpcipher._search.space import Space


def milliseconds_on_the_cpu(reason):
    return float(re.search(r"(\S+) ms on the CPU", reason)[1])


def test_small_host_data_stays_on_the_cpu_and_says_why(choices, key):
    for size in (64, 1000):
        warpcipher.seal(bytes(size), key)
    assert [choice["device"] for choice in choices] == ["cpu"] * 2
    assert "so little" in choices[0]["reason"]
    assert "ms on the CPU and" in choices[1]["reason"]


def test_single_des_is_costed_below_3des_in_messages_and_in_batches(choices):
    for name, key in (("des-ctr", bytes(range(8))), ("des-ede3-ctr", bytes(range(24)))):
        hazmat.Cipher(name, key, threads=1).encrypt(bytes(512), iv=bytes(8))
        hazmat.Batch(name, [key], threads=1).encrypt([bytes(512)], [bytes(8)])
    message, batch, triple_message, triple_batch = (
        milliseconds_on_the_cpu(choice["reason"]) for choice in choices
    )
    assert (triple_message / message, triple_batch / batch) == pytest.approx((2.5, 2.5), rel=0.02)


def test_single_des_is_costed_below_3des_in_a_search():
    reasons = []
    for name in ("des", "des-ede3"):
        planted = Planted(name, 8, 0)
        space = Space(name, planted.pairs, planted.known, planted.mask)
        space.test(range(256), parse_device("auto"), 1, lambda *choice: reasons.append(choice[-1]))
    single, triple = map(milliseconds_on_the_cpu, reasons)
    assert triple / single == pytest.approx(2.5, rel=0.02)


@pytest.mark.gpu
def test_work_runs_where_gpu_data_lies(choices, key):
    assert isinstance(warpcipher.seal(gpu.Array(b"abc"), key), warpcipher.DeviceBuffer)
    warpcipher.seal(b"abc", key, out=gpu.Array(bytes(75)))
    assert [choice["device"] for choice in choices] == ["cuda:0", "cuda:0"]
    assert "data is on that GPU" in choices[0]["reason"]


@pytest.mark.gpu
def test_a_started_gpu_beats_one_slow_core(choices, monkeypatch):
    monkeypatch.setenv("WARPCIPHER_CPU", "portable")
    gpu.Array(b"starts it")
    data = bytes(1 << 20)
    assert hazmat.Cipher("aes-128-ecb", oracle.KEY, threads=1).encrypt(data) == oracle.ecb(oracle.KEY, data)
    assert choices[0]["device"] == "cuda:0"


@pytest.mark.gpu
def test_pinned_data_goes_to_the_gpu_when_threads_are_few(choices):
    data = gpu.pinned(bytes(8 << 20))
    gpu.Array(b"starts it")
    hazmat.Cipher("aes-128-ecb", oracle.KEY, threads=1).encrypt(data, out=data)
    assert choices[0]["device"] == "cuda:0"


@pytest.mark.emulated
def test_a_cold_gpu_is_started_only_when_that_repays():
    script = """
        from support import emulator
        import warpcipher as wc
        for size in (100, 8 << 20):
            wc.seal(bytes(size), wc.Key.generate(), threads=1)
        print(emulator.get("contexts"))
        wc.seal(bytes(160 << 20), wc.Key.generate(), threads=1)
        print(emulator.get("contexts"))
    """
    assert python(script, WARPCIPHER_CPU="portable").split() == ["0", "1"]


@pytest.mark.gpu
def test_only_keystream_crosses_the_link_for_pageable_ctr(choices, rng):
    data, iv = rng.randbytes(100_001), rng.randbytes(16)
    cipher = hazmat.Cipher("aes-128-ctr", oracle.KEY, device="cuda")
    pinned = gpu.pinned(data)
    assert (
        cipher.encrypt(data, iv=iv)
        == cipher.encrypt(pinned, iv=iv, out=pinned)
        == oracle.ctr(oracle.KEY, iv, data)
    )
    assert ["only keystream" in choice["reason"] for choice in choices] == [True, False]
