"""A generator's state, the arrays that it takes, and what it refuses."""

import array
import copy
import ctypes
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from math import inf, nan

import ml_dtypes
import numpy as np
import pytest

import warpcipher as wc
from support.commands import python
from support.draws import SEED, keystream
from warpcipher.random import Generator


def test_with_no_seed_nothing_repeats():
    first = Generator()
    generators = [first, first, Generator(), copy.copy(first), pickle.loads(pickle.dumps(first))]
    assert len({generator.bytes(16) for generator in generators}) == 5
    assert len({generator.normal(np.empty(4)).tobytes() for generator in generators}) == 5


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, pickle.dumps, lambda g: pickle.dumps(g, 0)])
def test_a_seeded_generator_cannot_be_copied(clone):
    with pytest.raises(TypeError, match="same numbers"):
        clone(Generator(SEED))


def test_after_a_fork_a_seeded_generator_refuses_and_one_with_no_seed_goes_its_own_way():
    script = """
        import os, warpcipher.random
        seeded, fresh = warpcipher.random.Generator(bytes(32)), warpcipher.random.Generator()
        fresh.bytes(1)
        if child := os.fork():
            os.wait()
        try:
            print(seeded.bytes(4).hex(), fresh.bytes(16).hex(), flush=True)
        except warpcipher.InvalidArgument as error:
            print("fork" in str(error), fresh.bytes(16).hex(), flush=True)
    """
    refused, childs, drawn, parents = python(script).split()
    assert (refused, drawn) == ("True", keystream(4, seed=bytes(32)).hex())
    assert childs != parents


def test_threads_share_out_the_keystream():
    generator = Generator(SEED)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(generator.bytes, [4090] * 400))
    whole = keystream(4096 * 400)
    assert sorted(parts) == sorted(whole[start : start + 4090] for start in range(0, len(whole), 4096))


def test_no_call_reuses_the_keystream_of_another():
    generator, out = Generator(SEED), np.empty(2049, np.uint64)
    generator.bytes(1)
    assert generator.integers(out).tobytes() == keystream(out.nbytes, 1024)
    generator.add_noise([np.zeros(1025, np.float32), np.zeros(1)], 1)
    generator.permutation(out)
    assert generator.bytes(16) == keystream(16, 8 * 1024)


def test_the_number_of_threads_changes_nothing():
    one, many = (Generator(SEED, threads=count).normal(np.empty(300_000)) for count in (1, 4))
    assert (one == many).all()


def test_the_seed_is_never_shown():
    assert repr(Generator(SEED)) == "<warpcipher.random.Generator with a seed>"


class OnlyDlpack:
    def __init__(self, inner):
        self.__dlpack__, self.__dlpack_device__ = inner.__dlpack__, inner.__dlpack_device__


@pytest.mark.parametrize("code", "bBhHiIlLqQfd")
def test_every_kind_of_array_gives_its_dtype(code):
    def drawn(out):
        generator = Generator(SEED)
        return generator.normal(out) if code in "fd" else generator.integers(out, -(code.islower()), 100)

    expected = drawn(np.empty((2, 3), code)).tobytes()
    assert drawn(array.array(code, [0] * 6)).tobytes() == expected
    assert bytes(drawn((np.ctypeslib.as_ctypes_type(code) * 6)())) == expected
    assert bytes(drawn(memoryview(bytearray(len(expected) + 1))[1:].cast(code))) == expected
    drawn(OnlyDlpack(inner := np.zeros(6, code)))
    assert inner.tobytes() == expected


def test_arrays_may_be_empty_or_have_no_axes():
    generator = Generator(SEED)
    assert generator.bytes(0) == b""
    assert generator.normal(np.empty((0, 3))).size == generator.permutation(np.empty(0, int)).size == 0
    generator.add_noise([], 1)
    assert generator.integers(np.array(0), 7, 8) == 7


@pytest.mark.parametrize(
    ("method", "dtype", "arguments", "why"),
    [
        ("integers", "i4", (5, 5), "high, for int32"),
        ("integers", "u1", (0, 257), "high, for uint8"),
        ("integers", "u8", (-1, 5), "low, for uint64"),
        ("integers", "i8", (0, 2**63 + 1), "high, for int64"),
        ("integers", "?", (0, 3), "high, for bool"),
        ("integers", "i4", (10,), "high=10 alone"),
        ("integers", "f4", (0, 5), "array of integers"),
        ("permutation", "i1", (), "does not fit int8"),
        ("permutation", "f8", (), "one of integers"),
        ("uniform", "i4", (), "one of floats"),
        ("uniform", "f4", (1, 1), "below high"),
        ("uniform", "f4", (2, 1), "below high"),
        ("uniform", "f4", (nan, 1), "below high"),
        ("uniform", "f8", (0, inf), "fit float64"),
        ("uniform", "f8", (-1e308, 1e308), "fit float64"),
        ("uniform", "f2", (0, 70_000), "fit float16"),
        ("uniform", ml_dtypes.bfloat16, (1001, 1003), "no bfloat16 lies"),
        ("uniform", "f8", (0, 10**400), "too large"),
        ("normal", "u1", (), "one of floats"),
        ("normal", "c8", (), "dtype complex64"),
        ("normal", ">f4", (), "byte order"),
        ("normal", "g", (), "dtype float128"),
        ("normal", "M8[s]", (), "dtype"),
        ("normal", "f4,f4", (), "dtype"),
        ("normal", "f4", (0, -1), "not negative"),
        ("normal", "f4", (0, nan), "finite"),
        ("normal", "f4", (inf, 1), "finite"),
        ("normal", "f2", (0, 10_000), "overflow float16"),
        ("normal", "f4", (0, 1e-50), "lost in float32"),
    ],
)
def test_a_bad_call_writes_nothing_and_uses_no_keystream(method, dtype, arguments, why):
    generator, out = Generator(SEED), np.zeros(200, dtype)
    with pytest.raises(wc.InvalidArgument, match=why):
        getattr(generator, method)(out, *arguments)
    assert not any(out.tobytes())
    assert generator.bytes(16) == keystream(16)


def test_one_bad_array_leaves_all_without_noise():
    good = np.zeros(100)
    for other, std, why in [
        (np.zeros(3, int), 1, "one of floats"),
        (np.zeros(3, "f2"), 5000, "overflow float16"),
        (np.zeros(3), -1, "not negative"),
        (np.zeros(3), inf, "finite"),
        (good[99:], 1, "arrays 0 and 1 overlap"),
        (np.zeros(4)[::2], 1, r"arrays\[1\] is not C-contiguous"),
        (np.frombuffer(bytes(8)), 1, "read-only"),
    ]:
        with pytest.raises(wc.InvalidArgument, match=why):
            Generator().add_noise([good, other], std)
    assert not good.any()


@pytest.mark.parametrize(
    "call",
    [
        lambda g: g.add_noise(np.zeros((2, 2)), 1),
        lambda g: g.add_noise([None], 1),
        lambda g: g.normal(np.zeros(2), std="1"),
        lambda g: g.normal(np.zeros(2), std=np.complex64(1j)),
        lambda g: g.normal(np.zeros(2), std=np.True_),
        lambda g: g.normal(np.zeros(2), std=np.ones(2)),
        lambda g: g.integers(np.zeros(2, int), 0, 2.5),
        lambda g: g.bytes(1.0),
        lambda g: Generator(1234),
        lambda g: Generator(SEED.hex()),
    ],
)
def test_a_wrong_type_is_a_type_error(call):
    with pytest.raises(TypeError):
        call(Generator())


@pytest.mark.parametrize("shape", [5, (2, 3)])
def test_a_shape_is_not_taken_for_an_array(shape):
    with pytest.raises(TypeError, match=r"numpy\.empty"):
        Generator().normal(shape)


@pytest.mark.parametrize("std", [2, np.float16(2), np.array(2.0), ml_dtypes.bfloat16(2)])
def test_a_float_may_be_of_any_library(std):
    drawn, expected = (Generator(SEED).normal(np.empty(4), std=each) for each in (std, 2.0))
    assert np.array_equal(drawn, expected)


@pytest.mark.parametrize("size", [0, 16, 33])
def test_a_seed_has_32_bytes(size):
    with pytest.raises(wc.InvalidArgument, match="32 bytes"):
        Generator(os.urandom(size))


def test_c_refuses_a_range_that_python_never_passes():
    generator, out = wc._core.random.Generator(b"", False, 0, 0), (ctypes.c_int8 * 4)()
    for least, greatest in [(5, 4), (0, 128), (2**64 - 129, 0)]:
        with pytest.raises(wc.InvalidArgument, match="passes that of int8"):
            generator.generate(2, 0, [(ctypes.addressof(out), 4, 2, False)], least, greatest, 0, 0, 0, None)
    assert not any(out)


@pytest.mark.parametrize("kind", [np.asarray, memoryview, np.ctypeslib.as_ctypes, OnlyDlpack])
def test_fill_gives_fair_bools(kind):
    Generator(SEED).fill(kind(flags := np.empty(40_000, bool)))
    assert np.bincount(flags.view(np.uint8)) == pytest.approx([20_000, 20_000], abs=400)


def test_noise_follows_the_order_of_an_array_in_memory():
    expected, turned = np.zeros((2, 3, 4)), np.zeros((2, 3, 4))
    Generator(SEED).add_noise([expected], 1)
    Generator(SEED).add_noise([turned.transpose(2, 0, 1)], 1)
    assert expected.all()
    assert np.array_equal(turned, expected)
    with pytest.raises(wc.InvalidArgument, match="contiguous"):
        Generator().add_noise([turned.T[::2]], 1)
