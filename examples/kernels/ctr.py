"""AES-128-CTR in a CuPy kernel of your own, checked against the library."""

import os
from pathlib import Path

import cupy

import warpcipher as wc
from warpcipher import hazmat

kernels = cupy.RawModule(
    code=Path(__file__).with_suffix(".cu").read_text(), options=("-std=c++20", f"-I{wc.get_include()}")
)


def on_gpu(data: bytes) -> cupy.ndarray:
    return cupy.frombuffer(data, cupy.uint8)


def set_key(key: bytes) -> None:
    kernels.get_function("set_key")((1,), (1,), (on_gpu(key),))


def encrypt(iv: cupy.ndarray, data: cupy.ndarray, out: cupy.ndarray) -> None:
    count, rest = divmod(data.nbytes, 16)
    if rest or out.nbytes != data.nbytes:
        raise ValueError("data must be whole blocks of 16 bytes, and out as long.")
    kernels.get_function("ctr")((count // 1024 + 1,), (128,), (iv, data, out, cupy.uint64(count)))


if __name__ == "__main__":
    key, iv, text = os.urandom(16), os.urandom(16), os.urandom(16 * 100_000)
    out = cupy.empty(len(text), cupy.uint8)
    set_key(key)
    encrypt(on_gpu(iv), on_gpu(text), out)
    print("agrees:", out.tobytes() == hazmat.Cipher("aes-128-ctr", key).encrypt(text, iv=iv))
