"""Batches as data frames want them: IVs in front, one AAD, and other libraries' columns."""

import os

import pyarrow as pa
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

import warpcipher
from support.commands import python
from support.reference import XAES, key_size
from support.rows import Status, cells, ragged, statuses
from warpcipher import hazmat

IV_SIZES = {
    "aes-256-gcm": 12,
    XAES: 24,
    "lea-128-ccm": 12,
    "aes-128-ctr": 16,
    "aes-128-cbc": 16,
    "des-cbc": 8,
}
KEY = bytes(range(32))


@pytest.mark.parametrize(("algorithm", "size"), IV_SIZES.items())
def test_drawn_ivs_lie_in_front(backend, rng, algorithm, size):
    batch = hazmat.Batch(algorithm, [rng.randbytes(key_size(algorithm))], device=backend.device)
    messages = [rng.randbytes(length) for length in [*range(35), 700, 5000]]
    options = {"ctr": {}, "cbc": {"padding": "pkcs7"}}.get(algorithm[-3:], {"aad": b"for all rows"})
    sent = batch.encrypt(ragged(backend.place_input, messages), None, **options)
    rows = cells(sent.data)
    ivs = [row[:size] for row in rows]
    assert len(set(ivs)) == len(messages)
    assert [row[size:] for row in rows] == batch.encrypt(messages, ivs, **options).data
    assert cells(batch.decrypt(sent.data, None, **options).data) == messages


def test_a_row_is_nonce_ciphertext_tag_as_in_spark_and_tink():
    batch, nonce = hazmat.Batch("aes-256-gcm", [KEY]), os.urandom(12)
    (row,) = batch.encrypt([b"Spark"], None, aad=b"a").data
    assert AESGCM(KEY).decrypt(row[:12], row[12:], b"a") == b"Spark"
    assert batch.decrypt([nonce + AESGCM(KEY).encrypt(nonce, b"Tink", b"")], None).data == [b"Tink"]


def test_bad_rows_fail_alone_and_hold_no_iv(backend):
    batch, place = hazmat.Batch("aes-256-gcm", [KEY], device=backend.device), backend.place_input
    sent = batch.encrypt(ragged(place, [b"good", b"bad"]), None, key_index=[0, 1])
    good, bad = cells(sent.data)
    assert (statuses(sent), bad) == ([Status.OK, Status.BAD_KEY_INDEX], bytes(12 + 3 + 16))
    received = batch.decrypt([good, good[:11], good[:27], b"", None, bytes(12) + good[12:]], None)
    assert received.data == [b"good", *[None] * 5]
    assert statuses(received)[1:] == [*[Status.BAD_LENGTH] * 3, Status.NULL, Status.BAD_TAG]


def test_a_forked_child_draws_other_nonces():
    printed = python("""
        import os
        from warpcipher import hazmat
        batch = hazmat.Batch("aes-256-gcm", [bytes(32)], device="cpu")
        batch.encrypt([b""], None)
        child = os.fork()
        os.write(1, batch.encrypt([b""], None).data[0][:12].hex().encode() + b" ")
        os.waitpid(child, 0) if child else os._exit(0)
    """)
    assert len(set(printed.split())) == 2


def test_counters_of_64_bits_are_not_drawn():
    with pytest.raises(warpcipher.InvalidArgument, match="would soon collide"):
        hazmat.Batch("gift-64-ctr", [KEY[:16]]).encrypt([b"x"], None)


@pytest.mark.parametrize("algorithm", ["aes-256-gcm", "aes-128-siv", "lea-256-ccm"])
@pytest.mark.parametrize("size", [0, 21, 3000])
def test_one_aad_is_every_rows(backend, rng, algorithm, size):
    batch, aad = hazmat.Batch(algorithm, [KEY], device=backend.device), rng.randbytes(size)
    messages, nonces = [rng.randbytes(length) for length in range(9)], [rng.randbytes(12) for _ in range(9)]
    expected = [
        backend.cipher(algorithm, KEY).encrypt(m, nonce=n, aad=aad)
        for m, n in zip(messages, nonces, strict=True)
    ]
    assert cells(batch.encrypt(ragged(backend.place_input, messages), nonces, aad=aad).data) == expected


def test_one_aad_has_a_rows_limit():
    batch = hazmat.Batch("aes-256-gcm", [KEY])
    assert statuses(batch.encrypt([b""], None, aad=bytes(65536))) == [Status.OK]
    with pytest.raises(warpcipher.InvalidArgument, match="at most 65536 bytes"):
        batch.encrypt([b""], None, aad=bytes(65537))


class Capsule:
    def __init__(self, array):
        self.__arrow_c_array__ = array.__arrow_c_array__


def test_other_libraries_columns_and_dictionaries():
    import pandas as pd
    import polars as pl

    words = ["red", None, "green", "red", ""]
    batch = hazmat.Batch("aes-128-siv", pl.Series([bytes(32), KEY]))
    raw = [word and word.encode() if word != "" else b"" for word in words]
    expected = batch.encrypt(raw, key_index=[1] * 5, aad=raw).data
    for column in (
        pl.Series(words),
        pl.Series(words, dtype=pl.Categorical),
        pd.Series(words),
        pd.Series(words, dtype="category"),
        Capsule(pa.array(words)),
        pa.opaque(pa.string(), "colour", "shop").wrap_array(pa.array(words)),
        pa.array(["other", *words]).dictionary_encode()[1:],
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (words[:2], words[2:])]),
    ):
        assert batch.encrypt(column, key_index=pl.Series([1] * 5), aad=column).data.to_pylist() == expected
    for text in pl.Series(["0" * 32]), pa.array(["0" * 32], pa.json_()):
        with pytest.raises(TypeError, match="keys must be bytes"):
            batch.add_keys(text)
