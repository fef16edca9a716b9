"""The generated S-box circuits of PRESENT and GIFT are right, and are what their program prints."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "include/warpcipher/detail/ciphers/nibble/sboxes.hpp"

# Each S-box as its paper prints it, and the bits of a nibble that the round key meets.
CIPHERS = {
    "Present": ("c56b90ad3ef84712", 0b1111),
    "Gift64": ("1a4c6f392db7508e", 0b0011),
    "Gift128": ("1a4c6f392db7508e", 0b0110),
}


def evaluate(circuit, x, k):
    wires = {f"{name}[{i}]": value >> i & 1 for name, value in (("x", x), ("k", k)) for i in range(4)}
    for wire, table, a, b, c in re.findall(r"(\S+) = lut3<(\w+)>\((\S+), (\S+), (\S+)\);", circuit):
        wires[wire] = int(table, 16) >> (4 * wires[a] + 2 * wires[b] + wires[c]) & 1
    return sum(wires[f"y[{i}]"] << i for i in range(4))


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("cipher", CIPHERS)
def test_a_circuit_matches_its_table_under_every_key(cipher, inverse):
    digits, keyed = CIPHERS[cipher]
    table = [digits.index(f"{x:x}") if inverse else int(digits[x], 16) for x in range(16)]
    name = cipher + ("InverseSbox" if inverse else "Sbox")
    circuit = HEADER.read_text().partition(f"struct {name} {{")[2].partition("};")[0]
    inputs, outputs = (int(bits, 16) for bits in re.findall(r"kKeyed\w+ = (\w+)", circuit))
    assert (inputs | outputs, inputs & outputs) == (keyed, 0)
    for x, k in itertools.product(range(16), repeat=2):
        assert evaluate(circuit, x, k) == table[x ^ (k & inputs)] ^ (k & outputs)


@pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")
def test_the_header_is_current(tmp_path):
    program = tmp_path / "nibble_search"
    build = ["g++", "-std=c++20", "-O3", "-Iinclude", "tools/nibble_search.cpp", "-o", program]
    subprocess.run(build, cwd=ROOT, check=True)
    assert subprocess.check_output([program], text=True) == HEADER.read_text()
