"""The circuits of DES and AES compute the standards' tables, and the search program makes them again."""

import re
import shutil
import subprocess
from functools import reduce
from operator import xor
from pathlib import Path

import pytest

from support.block_ciphers import rol

ROOT = Path(__file__).resolve().parents[2]
SEARCH = ROOT / "tools/circuit_search"
HEADER = (ROOT / "include/warpcipher/detail/ciphers/des/sboxes.hpp").read_text()
RECIPES = re.findall(r"\b[1-8]:\d+:\d+\b", HEADER)
AES_HEADER = (ROOT / "include/warpcipher/detail/ciphers/aes/sbox_gates.hpp").read_text()


def fips_entry(box, x):
    text = (SEARCH / "des_tables.hpp").read_text()
    table = re.findall(r"\{((?:\s*\d+,){63}\s*\d+)\}", text)[box - 1].split(",")
    row, column = (x >> 4 & 2) | (x & 1), x >> 1 & 15
    return int(table[16 * row + column])


def source_of(box, header):
    return re.search(rf"^// S{box}: .*?^}};$", header, re.MULTILINE | re.DOTALL)[0]


def gates_of(source):
    return re.findall(r"(\w+) = lut3<(0x\w+)>\((\S+), (\S+), (\S+)\);", source)


def run_gates(source, bits):
    for name, table, a, b, c in gates_of(source):
        bits[name] = int(table, 16) >> (4 * bits[a] + 2 * bits[b] + bits[c]) & 1


def mix(source, x, y):
    bits = {f"x[{i}]": x >> (5 - i) & 1 for i in range(6)} | {f"y{i}": y >> (3 - i) & 1 for i in range(4)}
    run_gates(source, bits)
    return sum(bits[f"y{i}"] << (3 - i) for i in range(4))


def assert_computes_its_table(box, source):
    truths = [int(truth, 16) for truth in re.findall(r"0x\w{16}", source)]
    for x in range(64):
        entry = fips_entry(box, x)
        assert [mix(source, x, y) for y in (0, 15)] == [entry, entry ^ 15], x
        assert sum((truths[i] >> x & 1) << (3 - i) for i in range(4)) == entry, x


def aes_table():
    """FIPS 197, 5.1.1: the inverse in the field, and then an affine map."""
    powers = [1]
    while len(powers) < 255:
        powers.append(powers[-1] ^ powers[-1] << 1 ^ (powers[-1] >> 7) * 0x11B)
    inverses = [0] + [powers[-powers.index(x)] for x in range(1, 256)]
    return [reduce(xor, (rol(y, bits, 8) for bits in range(5)), 0x63) for y in inverses]


def assert_computes_the_aes_tables(header):
    def substitute(source, x):
        bits = {f"x[{i}]": x >> i & 1 for i in range(8)}
        run_gates(source, bits)
        return sum(bits[name] << int(i) for i, name in re.findall(r"x\[(\d)\] = (\w+);", source))

    table = aes_table()
    assert (table[0], table[0x53], table[0xFF]) == (0x63, 0xED, 0x16)
    forward, inverse = header.split("struct AesSbox<true>")
    assert [substitute(forward, x) for x in range(256)] == table
    assert [substitute(inverse, y) for y in table] == list(range(256))


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("building the search program needs g++")
    program = tmp_path_factory.mktemp("circuits") / "circuit_search"
    subprocess.run(
        ["g++", "-std=c++20", "-O3", "-march=native", SEARCH / "main.cpp", "-o", program], check=True
    )
    return lambda *words: subprocess.run([program, *words], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("box", range(1, 9))
def test_each_circuit_computes_its_table(box):
    assert_computes_its_table(box, source_of(box, HEADER))


def test_the_circuits_stay_small():
    assert len(gates_of(HEADER)) <= 199
    assert f"in {len(gates_of(HEADER))} three-input gates" in HEADER


def test_the_shortest_recorded_walks_give_the_same_text(search):
    assert [recipe[0] for recipe in RECIPES] == list("12345678")
    shortest = sorted(RECIPES, key=lambda recipe: int(recipe.split(":")[2]))[:3]
    replayed = search("replay", *shortest).stdout
    for recipe in shortest:
        assert source_of(recipe[0], replayed) == source_of(recipe[0], HEADER)
    surroundings = r"#pragma once.*?(?=// S\d)"
    assert re.search(surroundings, replayed, re.DOTALL)[0] in HEADER


def test_a_race_finds_a_correct_circuit_that_replays(search):
    found = search("race", "3", "2000", "5")
    assert_computes_its_table(5, source_of(5, found.stdout))
    assert search("replay", found.stderr.split()[0]).stdout == found.stdout


def test_the_aes_circuits_compute_the_table_and_its_inverse():
    assert_computes_the_aes_tables(AES_HEADER)
    assert len(gates_of(AES_HEADER)) <= 134


def test_the_recorded_aes_walks_give_the_same_header(search):
    assert search("aes", "replay", *re.findall(r"\b[12]:\d+:\d+\b", AES_HEADER)).stdout == AES_HEADER


def test_an_aes_race_finds_correct_circuits(search):
    assert_computes_the_aes_tables(search("aes", "race", "2", "500").stdout)


@pytest.mark.parametrize(
    "words", ["", "aes", "aes race 1 1 3", "race 0 1", "race 1 1 9", "replay 1:1", "replay 1:x:1"]
)
def test_bad_arguments_are_refused(search, words):
    done = search(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("circuit_search: ")
