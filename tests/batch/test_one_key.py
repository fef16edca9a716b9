"""Batches under one key, which is expanded once. On a GPU, AES-GCM has a kernel of its own for them."""

import pytest

from support import oracle
from support.backends import GUARD
from support.rows import MODES, Sample, Status, cells, ragged, statuses, table
from warpcipher import hazmat

# Around a block, each size of team, and the 256 counters that share a prefix.
SIZES = [0, 1, 15, 16, 17, 127, 128, 129, 200, 256, 257, 512, 513, 1000, 1025, 2048, 2049, 4064, 4065, 4097]
WRAPPING_NONCE = bytes.fromhex("6b13c33c29085d535674de654c39d3f0")  # under oracle.KEY, its counter wraps


def by_pyca(key, nonces, messages, aad=None):
    return list(map(oracle.gcm, [key] * len(nonces), nonces, messages, aad or [b""] * len(nonces)))


def crowded(backend, rng, sizes):
    """With enough short rows that each warp of a GPU takes several."""
    many = 300 if backend.is_slow or backend.device == "cpu" else 20000
    sizes = [*sizes, *(rng.randrange(40) for _ in range(many))]
    rng.shuffle(sizes)
    return sizes


@pytest.mark.parametrize("bits", [128, 192, 256])
def test_ragged_gcm_rows_agree_with_pyca(backend, place, rng, bits):
    """The longest is left to a second launch."""
    sample = Sample(rng, f"aes-{bits}-gcm", crowded(backend, rng, [*SIZES, 70001 if bits == 256 else 9000]))
    sample.keys, sample.ivs = sample.keys[:1], [iv.ljust(8, b"n") for iv in sample.ivs]
    expected = by_pyca(sample.keys[0], sample.ivs, sample.messages, sample.aad)
    sample.check(expected, backend.device, place, lead=bits // 64 - 1)


@pytest.mark.parametrize("lead", [0, 1, 8, 15])
def test_a_few_rows_at_any_address_write_nothing_else(backend, place, rng, lead):
    batch = hazmat.Batch("aes-128-gcm", [oracle.KEY], device=backend.device)
    for sizes in ([1], [16], [512, 1024], [31, 4100, 0, 33], [30000, 5, 70001]):
        messages, nonces = [rng.randbytes(size) for size in sizes], [WRAPPING_NONCE] * len(sizes)
        sent = by_pyca(oracle.KEY, nonces, messages)
        for call, given, wanted in ((batch.encrypt, messages, sent), (batch.decrypt, sent, messages)):
            whole = place(GUARD[: 32 + lead] + bytes(sum(map(len, wanted))) + GUARD)
            call(ragged(place, given, lead=3 * lead), nonces, out=whole[32 + lead : -len(GUARD)])
            assert bytes(whole) == GUARD[: 32 + lead] + b"".join(wanted) + GUARD


@pytest.mark.parametrize("size", [64, 200, 1000])
def test_rows_of_one_size_with_nonces_in_front_and_one_aad(backend, place, rng, size):
    key, messages = rng.randbytes(32), [rng.randbytes(size) for _ in range(70)]
    batch = hazmat.Batch("aes-256-gcm", [key], tag_size=13, device=backend.device)
    sent = cells(batch.encrypt(table(place, messages), aad=b"context").data)
    expected = by_pyca(key, [row[:12] for row in sent], messages, [b"context"] * 70)
    assert [row[12:] for row in sent] == [row[:-3] for row in expected]
    assert cells(batch.decrypt(ragged(place, sent), aad=b"context").data) == messages


def test_bad_rows_among_many_fail_alone_and_leave_zeros(backend, place, rng):
    messages = [rng.randbytes(size) for size in crowded(backend, rng, [*SIZES, 40000, 40001])]
    nonces = [rng.randbytes(12) for _ in messages]
    sent, status = by_pyca(oracle.KEY, nonces, messages), [Status.OK] * len(messages)
    index = [0] * len(messages)
    for row, text in enumerate(messages):
        if len(text) == 40000 or row % 3 == 0:
            sent[row], status[row] = oracle.flip(sent[row], rng.randrange(len(sent[row]))), Status.BAD_TAG
        elif row % 7 == 0:
            nonces[row], status[row] = None, Status.NULL
        elif row % 11 == 0:
            index[row], status[row] = 1, Status.BAD_KEY_INDEX
    batch = hazmat.Batch("aes-128-gcm", [oracle.KEY], device=backend.device)
    out = place(b"\xcc" * sum(map(len, messages)))
    result = batch.decrypt(ragged(place, sent), nonces, key_index=index, out=out)
    assert statuses(result) == status
    assert cells(result.data) == [
        bytes(len(m)) if bad else m for m, bad in zip(messages, status, strict=True)
    ]


@pytest.mark.backends(where=lambda backend: backend.cap in ("", "no-tables") and not backend.is_route)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cipher", ["aes-256", "lea-128"])
def test_a_lane_keeps_the_key_for_its_next_rows(backend, place, rng, choices, cipher, mode):
    sample = Sample(rng, f"{cipher}-{mode}", [rng.randrange(40) for _ in range(50)])
    sample.keys = sample.keys[:1] * 50
    times = 6 if backend.is_slow else 1500  # more rows than the GPU has lanes
    expected = sample.one_by_one() * times
    choices.clear()
    del sample.keys[1:]
    sample.messages, sample.ivs, sample.aad = sample.messages * times, sample.ivs * times, sample.aad * times
    sample.check(expected, backend.device, place)


def test_a_replaced_key_takes_effect(backend, place, rng):
    batch, key = hazmat.Batch("aes-128-gcm", [oracle.KEY], device=backend.device), rng.randbytes(16)
    batch.encrypt(ragged(place, [b"text"]), [bytes(12)])
    batch.replace_keys([0], [key])
    assert cells(batch.encrypt(ragged(place, [b"text"]), [bytes(12)]).data) == by_pyca(
        key, [bytes(12)], [b"text"]
    )
