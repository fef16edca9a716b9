"""LoRaWAN frames a second, against a loop over pyca/cryptography."""

import itertools
import struct
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from ..._tables.arrays import from_records
from ...lorawan import Sessions
from ..buffers import random_bytes
from ..harness import Bench, check
from ..rows import Row

_PAYLOAD_SIZE = 24
_FRAMES_A_DEVICE = 16
_LOOPED = 5000
_REPEATS = 20


def rows(bench: Bench) -> Iterator[Row]:
    def matrix(count: int, width: int) -> Any:
        return np.frombuffer(random_bytes(count * width), np.uint8).reshape(count, width)

    count = bench.size >> 12
    devices, random = count // _FRAMES_A_DEVICE, np.random.default_rng()
    fleet = random.choice(2**32, devices, replace=False), matrix(devices, 16), matrix(devices, 16)
    payloads, order = from_records(matrix(count, _PAYLOAD_SIZE)), random.permutation(count)
    keys = {int(address): (bytes(nwk), bytes(app)) for address, nwk, app in zip(*fleet, strict=True)}

    places: dict[str, Any] = {"one core": {"device": "cpu", "threads": 1}}
    if bench.threads > 1:
        places[f"{bench.threads} threads"] = {"device": "cpu", "threads": bench.threads}
    if bench.gpu is not None:
        places[bench.gpu] = {"device": bench.gpu}
    for place, options in places.items():
        sessions = Sessions(*fleet, **options)
        build = _builder(sessions, order % devices, payloads, order // devices)
        frames = build()["frame"]
        loop = partial(_loop, frames[:_LOOPED].to_pylist(), keys)
        check(sessions.decrypt(frames)["payload"].combine_chunks().equals(payloads), "LoRaWAN")
        check(loop() == payloads[:_LOOPED].to_pylist(), "LoRaWAN")
        decrypting, building, looping = bench.seconds(partial(sessions.decrypt, frames), build, loop, runs=5)
        baseline = _LOOPED / looping / 1e6
        yield Row(f"LoRaWAN frames decrypted, {place}", count / decrypting / 1e6, "M/s", baseline, "pyca")
        if options.get("threads", 1) > 1:
            yield _many_frames(bench, sessions, frames, payloads, place)
        yield Row(f"LoRaWAN downlinks built, {place}", count / building / 1e6, "M/s")


def _many_frames(bench: Bench, sessions: Sessions, frames: Any, payloads: Any, place: str) -> Row:
    """Enough to give every thread several parts."""
    many = pa.concat_arrays(frames.chunks * _REPEATS)
    check(sessions.decrypt(many)["payload"].equals(pa.chunked_array([payloads] * _REPEATS)), "LoRaWAN")
    (seconds,) = bench.seconds(partial(sessions.decrypt, many), runs=5)
    return Row(f"LoRaWAN frames decrypted, {place}, {len(many):,} frames", len(many) / seconds / 1e6, "M/s")


def _builder(sessions: Sessions, chosen: Any, payloads: Any, counters: Any) -> Callable[[], Any]:
    """Each call takes new counters, since a downlink with a used one fails."""
    offsets = itertools.count(0, int(counters.max()) + 1)
    return lambda: sessions.build_downlinks(chosen, payloads, fcnt=counters + next(offsets), fport=1)


def _loop(frames: list[bytes], keys: dict[int, tuple[bytes, bytes]]) -> list[bytes]:
    """It knows that these are downlinks with no FOpts, which favours it."""
    ciphers = import_module("cryptography.hazmat.primitives.ciphers")
    cmac = import_module("cryptography.hazmat.primitives.cmac")
    payloads = []
    for frame in frames:
        address, fcnt = struct.unpack_from("<xIxH", frame)
        network, application = keys[address]
        mic = cmac.CMAC(ciphers.algorithms.AES(network))
        mic.update(struct.pack("<B4xBIIxB", 0x49, 1, address, fcnt, len(frame) - 4) + frame[:-4])
        if mic.finalize()[:4] == frame[-4:]:
            mode = ciphers.modes.CTR(struct.pack("<B4xBIIxB", 0x01, 1, address, fcnt, 1))
            payloads.append(
                ciphers.Cipher(ciphers.algorithms.AES(application), mode).decryptor().update(frame[9:-4])
            )
    return payloads
