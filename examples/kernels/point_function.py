"""A distributed point function on fixed-key AES: two shares that add up to zero at every point but one."""

import secrets
from pathlib import Path
from typing import NamedTuple

import cupy

import warpcipher as wc
from warpcipher import hazmat

FIXED_KEY = b"a public AES key"
TABLE_BYTES, THREADS, LEAVES_PER_THREAD = 65536, 512, 256

kernels = cupy.RawModule(
    code=Path(__file__).with_suffix(".cu").read_text(), options=("-std=c++20", f"-I{wc.get_include()}")
)
kernels.get_function("set_key")((1,), (1,), (cupy.frombuffer(FIXED_KEY, cupy.uint8),))
kernel = kernels.get_function("evaluate")
kernel.max_dynamic_shared_size_bytes = TABLE_BYTES


class Share(NamedTuple):
    root: cupy.ndarray
    corrections: cupy.ndarray
    last_correction: int
    bits: int


def on_gpu(nodes: list[int]) -> cupy.ndarray:
    return cupy.frombuffer(b"".join(node.to_bytes(16, "little") for node in nodes), cupy.uint8)


def split(point: int, value: int, bits: int) -> list[Share]:
    """Two shares of the function that is `value` at `point`, modulo 2**64."""
    if bits < 8 or not 0 <= point < 2**bits:
        raise ValueError("bits must be 8 or more, and the point below 2**bits.")
    aes = hazmat.Cipher("aes-128-ecb", FIXED_KEY)

    def child(node: int, side: int) -> int:
        seed = node & ~1 | side
        return int.from_bytes(aes.encrypt(seed.to_bytes(16, "little")), "little") ^ seed

    nodes = roots = [secrets.randbits(127) << 1 | party for party in (0, 1)]
    corrections = []
    for level in range(bits):
        keep = point >> level & 1
        differences = [child(nodes[0], side) ^ child(nodes[1], side) for side in (0, 1)]
        # Off the path the parties' nodes become equal. On it their control bits differ.
        pair = [differences[1 - keep] & ~1 | differences[side] & 1 ^ (side == keep) for side in (0, 1)]
        nodes = [child(node, keep) ^ (node & 1) * pair[keep] for node in nodes]
        corrections += pair
    last = (value - (nodes[0] >> 64) + (nodes[1] >> 64)) * (-1 if nodes[1] & 1 else 1) % 2**64
    return [Share(on_gpu([root]), on_gpu(corrections), last, bits) for root in roots]


def evaluate(share: Share) -> cupy.ndarray:
    out = cupy.empty(2**share.bits, cupy.uint64)
    blocks = -(-len(out) // (THREADS * LEAVES_PER_THREAD))
    arguments = (
        share.root,
        share.corrections,
        cupy.uint64(share.last_correction),
        cupy.uint32(share.bits),
        out,
    )
    kernel((blocks,), (THREADS,), arguments, shared_mem=TABLE_BYTES)
    return out


if __name__ == "__main__":
    first, second = map(evaluate, split(point=123_456, value=42, bits=20))
    total = first + second
    print({int(point): int(total[point]) for point in total.nonzero()[0]})
