"""Pools, bounded memory, and running out of it."""

import itertools

import pytest

import warpcipher
from support import emulator, gpu, oracle
from support.commands import python
from support.oracle import KEY
from warpcipher import DeviceError, hazmat

pytestmark = pytest.mark.emulated


def test_repeated_calls_allocate_nothing(key):
    data, on_gpu = bytes(3 << 20), gpu.Array(bytes(100_000))

    def work():
        warpcipher.seal(data, key, device="cuda", threads=1)
        warpcipher.unseal(warpcipher.seal(on_gpu, key), key)

    work()
    before = emulator.get("allocations")
    work()
    assert emulator.get("allocations") == before


@pytest.mark.parametrize("short", ["gpu_room", "pinned_room"])
def test_little_memory_means_fewer_slots_and_none_a_clear_error(short):
    script = f"""
        from support import emulator
        import warpcipher as wc
        key, data = wc.Key.generate(), bytes(range(256)) * (20 << 12)
        with emulator.controls({short}=1 << 20):
            try:
                wc.seal(data, key, device="cuda")
            except wc.DeviceError as error:
                print(error)
            sealed = wc.seal(data, key, threads=1)
            print(wc.unseal(sealed, key, device="cpu") == data, emulator.get("launches"))
        with emulator.controls({short}=9 << 20):
            print(wc.unseal(wc.seal(data, key, device="cuda"), key, device="cpu") == data)
    """
    error, auto, larger_than_the_gpu = python(script, WARPCIPHER_CPU="portable").splitlines()
    assert "has run out" in error
    assert auto == "True 4", "only the self-test's four trials were launched"
    assert larger_than_the_gpu == "True"


def test_a_result_that_does_not_fit_is_a_clear_error():
    script = """
        from support import emulator, gpu
        import warpcipher as wc
        key, data = wc.Key.generate(), gpu.Array(bytes(1 << 20))
        with emulator.controls(gpu_room=1000):
            try:
                wc.seal(data, key)
            except wc.DeviceError as error:
                print(error)
            gpu.Array(bytes(100))
        gpu.Array(bytes(2 << 20))  # which the pool keeps, and must give up
        with emulator.controls(gpu_room=1000):
            print(len(wc.seal(data, key)))
    """
    error, size = python(script).splitlines()
    assert "out of memory" in error
    assert size == "1049672"


def test_a_long_task_is_several_launches():
    data = bytes((64 << 20) + 16)
    aead = hazmat.Aead("aes-128-gcm", KEY)
    aead.encrypt(gpu.Array(b"for the self-test"), nonce=bytes(12))
    before = emulator.get("launches")
    result = aead.encrypt(gpu.Array(data), nonce=bytes(12))
    assert emulator.get("launches") == before + 2
    assert bytes(result) == oracle.gcm(KEY, bytes(12), data)


@pytest.mark.parametrize("place", [bytearray, gpu.Array], ids=["host", "gpu"])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_failure_at_any_call_releases_no_forged_byte(place, in_place):
    aead, size = hazmat.Aead("aes-128-gcm", KEY, device="cuda", threads=1), 1100 << 10
    good = oracle.gcm(KEY, bytes(12), b"P" * size)
    forged = oracle.flip(good, -1)
    for failing_call in itertools.count(1):
        data = place(forged)
        out = data if in_place else place(bytes(size))
        with emulator.controls(fail_in=failing_call):
            with pytest.raises((DeviceError, warpcipher.AuthenticationError)):
                aead.decrypt(data, nonce=bytes(12), out=out)
            reached = emulator.get("fail_in") == 0
        assert bytes(out)[:size] in (bytes(size), forged[:size])
        if not reached:
            break
    assert failing_call > 5
    assert bytes(aead.decrypt(place(good), nonce=bytes(12))) == b"P" * size


def test_with_no_pinned_memory_no_plaintext_leaks_and_auto_still_decrypts():
    script = """
        from support import emulator, gpu
        import warpcipher as wc
        from warpcipher.hazmat import Cipher
        data, out = b"secret" * 16384, bytearray(100_000)
        encrypted = gpu.Array(Cipher("aes-128-cbc", bytes(16)).encrypt(data, iv=bytes(16)))
        with emulator.controls(pinned_room=0):
            try:
                Cipher("aes-128-ecb", bytes(16), device="cuda").encrypt(data, padding="pkcs7", out=out)
            except wc.DeviceError:
                print(any(out))
            print(Cipher("aes-128-cbc", bytes(16)).decrypt(encrypted, iv=bytes(16), out=out).startswith(data))
    """
    assert python(script).split() == ["False", "True"]


def test_unpadding_starts_only_the_gpu_that_holds_the_output():
    script = """
        from support import emulator, gpu
        from warpcipher.hazmat import Cipher
        cipher, out = Cipher("aes-128-ecb", bytes(16)), gpu.Array(bytes(20), gpu=1)
        cipher.decrypt(cipher.encrypt(b"x" * 20, padding="pkcs7"), padding="pkcs7", out=out)
        print(bytes(out).decode(), emulator.get("contexts"))
    """
    assert python(script) == "x" * 20 + " 1"
