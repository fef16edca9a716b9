"""A bad row fails alone, and bad offsets are refused."""

import contextlib
import threading

import numpy as np
import pyarrow as pa
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

import warpcipher
from support import oracle
from support.rows import Status, cells, integers, ragged, statuses
from warpcipher import hazmat

KEY, NONCE, IV = oracle.KEY, bytes(12), bytes(16)
LONGEST = 2**20


@pytest.mark.parametrize("size", [1, 40, 3000])
@pytest.mark.parametrize("mode", ["gcm", "ccm"])
def test_a_forged_row_is_zeroed_and_its_neighbours_are_not(backend, place, rng, mode, size):
    text = rng.randbytes(size)
    good = getattr(oracle, mode)(KEY, NONCE, text, b"aad")
    messages = [good, oracle.flip(good, 0), oracle.flip(good, -1), good, good, good, good]
    batch = hazmat.Batch(f"aes-128-{mode}", [KEY, bytes(16)], device=backend.device)
    result = batch.decrypt(
        ragged(place, messages),
        [NONCE] * 3 + [oracle.flip(NONCE, 11)] + [NONCE] * 3,
        aad=[b"aad"] * 4 + [b"aae"] + [b"aad"] * 2,
        key_index=[0] * 5 + [1, 0],
    )
    assert statuses(result) == [Status.OK, *[Status.BAD_TAG] * 5, Status.OK]
    assert cells(result.data) == [text, *[bytes(size)] * 5, text]


@pytest.mark.parametrize("size", [0, 5, 16, 21, 40])
def test_any_changed_byte_of_a_short_siv_or_cmac_row_fails_that_row(backend, place, rng, size):
    key, text = rng.randbytes(32), rng.randbytes(size)
    good = AESSIV(key).encrypt(text, [b""])
    messages = [row for at in range(len(good)) for row in (good, good, oracle.flip(good, at))]
    result = hazmat.Batch("aes-128-siv", [key], device=backend.device).decrypt(ragged(place, messages), None)
    assert statuses(result) == [Status.OK, Status.OK, Status.BAD_TAG] * len(good)
    assert cells(result.data) == [text, text, bytes(size)] * len(good)

    good = oracle.cmac(key, text) + text
    rows = [row for at in range(len(good)) for row in (good, good, oracle.flip(good, at))]
    batch = hazmat.Batch("aes-256-cmac", [key], device=backend.device)
    result = batch.verify(ragged(place, [row[16:] for row in rows]), [row[:16] for row in rows])
    assert statuses(result) == [Status.OK, Status.OK, Status.BAD_TAG] * len(good)


def test_each_status_names_its_cause(backend, place):
    good = oracle.gcm(KEY, NONCE, b"text")
    rows = [
        (good, NONCE, 0, None, Status.OK, b"text"),
        (good[:15], NONCE, 0, None, Status.BAD_LENGTH, b""),
        (good, NONCE, 0, bytes(65537), Status.BAD_LENGTH, bytes(4)),
        (good, b"", 0, None, Status.BAD_IV, bytes(4)),
        (good, None, 0, None, Status.NULL, bytes(4)),
        (good, NONCE, None, None, Status.NULL, bytes(4)),
        *((good, NONCE, index, None, Status.BAD_KEY_INDEX, bytes(4)) for index in (1, -1, 2**32, 2**70)),
        (good, NONCE, 0, b"", Status.OK, b"text"),
    ]
    messages, ivs, index, aad, status, expected = map(list, zip(*rows, strict=True))
    batch = hazmat.Batch("aes-128-gcm", [KEY], device=backend.device)
    result = batch.decrypt(ragged(place, messages), ivs, key_index=index, aad=aad)
    assert (statuses(result), cells(result.data)) == (status, expected)


def test_an_empty_table_fails_every_row(backend, place):
    result = hazmat.Batch("aes-128-cmac", [], device=backend.device).tag(ragged(place, [b"a"]), key_index=[0])
    assert (statuses(result), cells(result.data)) == ([Status.BAD_KEY_INDEX], [bytes(16)])


def test_rows_past_the_limit_fail_alone(backend, place):
    """The longer ones would not fit the buffers that carry rows to another device."""
    batch = hazmat.Batch("aes-128-ctr", [KEY], device=backend.device)
    messages = [b"a", bytes(LONGEST + 1), bytes(9 * LONGEST), b"b", b"c"]
    result = batch.encrypt(ragged(place, messages), ragged(place, [IV, IV, IV, bytes(9 * LONGEST), IV]))
    assert statuses(result) == [Status.OK, Status.BAD_LENGTH, Status.BAD_LENGTH, Status.BAD_IV, Status.OK]
    assert cells(result.data) == [oracle.ctr(KEY, IV, b"a"), b"", b"", b"\0", oracle.ctr(KEY, IV, b"c")]


@pytest.mark.parametrize(("mode", "iv", "options"), [("gcm", NONCE, {}), ("cbc", IV, {"padding": "pkcs7"})])
def test_the_longest_row_comes_back(mode, iv, options):
    batch = hazmat.Batch(f"aes-128-{mode}", [KEY])
    encrypted = batch.encrypt([bytes(LONGEST), bytes(LONGEST + 1)], [iv] * 2, **options)
    assert statuses(encrypted) == [Status.OK, Status.BAD_LENGTH]
    assert batch.decrypt(encrypted.data, [iv] * 2, **options).data == [bytes(LONGEST), None]


def test_ccm_keeps_to_its_nonces_and_their_lengths():
    messages, sizes = [b"", b"", bytes(65535), bytes(65536), bytes(65536)], (6, 14, 13, 13, 12)
    result = hazmat.Batch("aes-128-ccm", [KEY]).encrypt(messages, [bytes(size) for size in sizes])
    assert statuses(result) == [Status.BAD_IV, Status.BAD_IV, Status.OK, Status.BAD_LENGTH, Status.OK]
    assert result.data[2] == oracle.ccm(KEY, bytes(13), bytes(65535))


@pytest.mark.parametrize(("algorithm", "block"), [("aes-128-cbc", 16), ("gift-64-cbc", 8)])
def test_bad_padding_and_partial_blocks(backend, place, algorithm, block):
    batch, front = hazmat.Batch(algorithm, [KEY], device=backend.device), b"x" * (2 * block)
    ends = [b"\0", bytes([block + 1]), b"\2\3\3", b"\1", bytes([block]) * block]
    ivs = [bytes(block)] * 7
    texts = [(front + end)[-2 * block :] for end in ends] + [b"", b"abc"]
    encrypted = batch.encrypt(ragged(place, texts), ivs)
    assert statuses(encrypted) == [Status.OK] * 6 + [Status.BAD_LENGTH]
    result = batch.decrypt(ragged(place, [*cells(encrypted.data)[:6], b"abc"]), ivs, padding="pkcs7")
    assert statuses(result) == [Status.BAD_PADDING] * 3 + [Status.OK] * 2 + [Status.BAD_LENGTH] * 2
    assert cells(result.data) == [b"", b"", b"", front[:-1], front[:block], b"", b""]


def test_verify_takes_only_the_whole_right_tag(backend, place):
    tag = oracle.cmac(KEY, b"frame")
    tags = [tag[:4], oracle.flip(tag[:4], 3), tag[:3], tag, b"", None]
    batch = hazmat.Batch("aes-128-cmac", [KEY], tag_size=4, device=backend.device)
    result = batch.verify(ragged(place, [b"frame"] * 6), tags)
    assert (result.data, statuses(result)) == (None, [Status.OK, *[Status.BAD_TAG] * 4, Status.NULL])


@pytest.mark.parametrize("name", ["messages", "ivs", "aad"])
@pytest.mark.parametrize(
    ("offsets", "code", "row"),
    [
        ([0, 12, 8, 24], "i", 1),
        ([0, 12, 24, 37], "i", 2),
        ([-1, 0, 0, 0], "i", 0),
        ([0, 2**32, 12, 12], "q", 0),
    ],
)
def test_bad_offsets_are_refused(backend, place, name, offsets, code, row):
    columns = {column: ragged(place, [NONCE] * 3) for column in ("messages", "ivs", "aad")}
    columns[name] = hazmat.Ragged(integers(place, offsets, code), place(bytes(36)))
    message = f"row {row} of {name} runs from byte {offsets[row]} to {offsets[row + 1]}"
    with pytest.raises(warpcipher.InvalidArgument, match=message):
        hazmat.Batch("aes-128-gcm", [KEY], device=backend.device).encrypt(**columns)


def test_the_first_bad_offset_of_many_rows_is_named(backend, place):
    offsets = list(range(70001))
    offsets[40000] = offsets[69000] = 0
    messages = hazmat.Ragged(integers(place, offsets), place(bytes(70000)))
    with pytest.raises(warpcipher.InvalidArgument, match="row 39999 of messages"):
        hazmat.Batch("aes-128-cmac", [KEY], device=backend.device).tag(messages)


def test_offsets_that_another_thread_changes_never_spoil_those_of_the_result():
    """Arrow and lists trust a result's offsets. This many rows are measured in two passes."""
    rows, done = 70000, threading.Event()
    offsets, batch = np.arange(rows + 1), hazmat.Batch("aes-128-ctr", [KEY], device="cpu", threads=2)
    ivs, messages = hazmat.Ragged(offsets, bytes(rows)), pa.array([b"a"] * rows)

    def change():
        flips = np.tile([-1, 100], 50000)
        while not done.is_set():
            np.copyto(np.lib.stride_tricks.as_strided(offsets[100:], flips.shape, (0,)), flips)

    changer = threading.Thread(target=change)
    changer.start()
    try:
        for _ in range(60):
            with contextlib.suppress(warpcipher.InvalidArgument):
                result = batch.encrypt(messages, ivs).data
                assert np.array_equal(np.frombuffer(result.buffers()[1], np.int32), np.arange(rows + 1))
    finally:
        done.set()
        changer.join()
