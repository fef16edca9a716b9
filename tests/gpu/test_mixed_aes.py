"""Jobs that are large enough for AES by tables and slices at once. The CPU gives the answers."""

from functools import cache

import pytest

import warpcipher as wc
from support import cases, gpu
from support.backends import Backend
from support.commands import python
from support.oracle import CHUNK, flip
from warpcipher import _core, hazmat

pytestmark = pytest.mark.gpu

GPU, CPU = Backend("cuda", "", gpu.Array, gpu.Array), Backend("cpu", "")
IV = bytes(range(16))


@pytest.fixture(params=["tables", "small-tables"])
def each_size_of_tables(request, monkeypatch):
    monkeypatch.setenv("WARPCIPHER_GPU", request.param)


@cache
def units():
    """Each warp gets its first unit, and draws more."""
    _, _, _, multiprocessors, *_ = _core.describe_devices()[1]
    return 60 * multiprocessors


def noise(size):
    return hazmat.Cipher("aes-128-ctr", IV, device="cpu").encrypt(bytes(size), iv=IV)


def case_of(rng, algorithm, tail, **options):
    key, plain = rng.randbytes(_core.Algorithm(algorithm).key_size), noise(units() * CHUNK + tail)
    return cases.Case(
        algorithm, key, {}, options, plain, CPU.cipher(algorithm, key).encrypt(plain, **options)
    )


@pytest.mark.parametrize(
    ("algorithm", "tail", "options"),
    [
        ("aes-128-ecb", 0, {}),
        ("aes-192-cbc", 4112, {"iv": IV}),
        ("aes-256-cfb", 9001, {"iv": IV}),
        ("aes-256-xts", 37, {"iv": IV}),
        ("aes-192-ctr", 1, {"iv": IV}),
        ("aes-128-gcm", 4097, {"nonce": IV, "aad": b"aad"}),
    ],
)
def test_each_mode_apart_and_in_place(each_size_of_tables, rng, algorithm, tail, options):
    case = case_of(rng, algorithm, tail, **options)
    case.check(GPU, chained=False)
    case.check_in_place(GPU, 0, chained=False)


def test_a_counter_that_starts_inside_a_block_and_carries(rng):
    iv = (2**64 - units() * CHUNK // 16 + 70001).to_bytes(16)
    case_of(rng, "aes-256-ctr", 5, iv=iv, offset=3).check(GPU, (3, 3))


def test_sealing_finds_the_first_bad_chunk(each_size_of_tables, key):
    plain = noise(units() * CHUNK + 777)
    sealed = bytes(wc.seal(gpu.Array(plain), key))
    assert cases.first_difference(wc.unseal(sealed, key, device="cpu"), plain) is None
    assert cases.first_difference(bytes(wc.unseal(gpu.Array(sealed), key)), plain) is None
    for chunk in (units() // 3, units() - 1):  # a first unit for slices, and one that is drawn
        damaged = flip(flip(sealed, -1), wc.sealed_size(chunk * CHUNK, key))
        with pytest.raises(wc.AuthenticationError, match=f"damaged at chunk {chunk} "):
            wc.unseal(gpu.Array(damaged), key)


@pytest.mark.parametrize(
    ("algorithm", "size", "clear"),
    [
        ("aes-256-xts", 8192, 0),
        ("aes-128-cbc", 4112, 16),
        ("aes-192-gcm", 4096, 0),
        ("aes-128-gcm", 12312, 24),
    ],
)
def test_pages_that_are_whole_tiles_of_less_than_a_unit(rng, algorithm, size, clear):
    key, plain = rng.randbytes(_core.Algorithm(algorithm).key_size), noise(units() * size)
    on_gpu, on_cpu = (
        hazmat.Pages(algorithm, key, page_size=size, clear_prefix=clear, device=device)
        for device in ("cuda", "cpu")
    )
    options = {"ivs": noise(12 * units()), "tags": bytearray(16 * units())} if "gcm" in algorithm else {}
    data = gpu.Array(plain)
    encrypted = bytes(on_gpu.encrypt(data, out=data, **options))
    assert cases.first_difference(on_cpu.decrypt(encrypted, **options), plain) is None
    assert cases.first_difference(bytes(on_gpu.decrypt(data, out=data, **options)), plain) is None


@pytest.mark.emulated
@pytest.mark.parametrize(("mode", "options"), [("ecb", {}), ("ctr", {"iv": IV}), ("gcm", {"nonce": IV})])
def test_only_large_jobs_take_those_kernels(monkeypatch, mode, options):
    """They alone need more shared memory than the tables."""
    cipher, data = GPU.cipher(f"aes-128-{mode}", IV), gpu.Array(bytes(units() * CHUNK))
    cipher.encrypt(data[:16], **options)  # the self-test takes both kinds
    monkeypatch.setenv("EMULATED_SHARED_KIB", "160")
    cipher.encrypt(data[: 3 * CHUNK], **options)
    with pytest.raises(wc.DeviceError, match="a bad launch shape"):
        cipher.encrypt(data, **options)
    monkeypatch.setenv("WARPCIPHER_GPU", "mixed")
    with pytest.raises(wc.DeviceError, match="a bad launch shape"):
        GPU.cipher(f"aes-128-{mode}", IV).encrypt(data[:16], **options)


@pytest.mark.emulated
@pytest.mark.parametrize(("shared_kib", "is_mixed"), [(64, False), (99, True)])
def test_small_tables_get_bitsliced_warps_only_where_the_counter_fits(shared_kib, is_mixed):
    script = """
        import os, warpcipher as wc
        from warpcipher import hazmat
        cipher = hazmat.Cipher("aes-128-ecb", bytes(16), device="cuda")
        print(cipher.encrypt(bytes(16)).hex())
        os.environ["EMULATED_SHARED_KIB"] = "64"
        try:
            cipher.encrypt(bytes(16))
        except wc.DeviceError as error:
            print(error)
    """
    output = python(script, WARPCIPHER_GPU="mixed", EMULATED_SHARED_KIB=str(shared_kib))
    assert output.startswith("66e94bd4ef8a2c3b884cfa59ca342b2e")
    assert ("a bad launch shape" in output) == is_mixed
