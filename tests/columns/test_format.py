"""Cells are what docs/formats.md says, and nothing else in a file tells of their values."""

import datetime as dt
import io
import struct
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warpcipher as wc
from support.native import ROOT
from support.tables import deterministic_cell, randomized_cell
from warpcipher import columns
from warpcipher._columns.values import encode
from warpcipher._tables.cells import JSON_TEXT

GOLDEN = ROOT / "tests/golden"
MOMENT = dt.datetime(1969, 12, 31, 23, 59, 58, 500_000)
PLAINTEXTS = [
    ("é", [pa.string(), pa.large_string(), pa.string_view()], b"\1\xc3\xa9"),
    (b"ab", [pa.binary(), pa.binary(2)], b"\2ab"),
    (-2, [pa.int8(), pa.int64()], b"\3\xfe" + b"\xff" * 8),
    (2**64 - 2, [pa.uint64()], b"\3\xfe" + b"\xff" * 7 + b"\0"),
    (dt.date(1970, 1, 3), [pa.date32(), pa.date64()], struct.pack("<Bq", 4, 2)),
    (True, [pa.bool_()], b"\5\1"),
    (1.5, [pa.float32(), pa.float64()], struct.pack("<Bd", 6, 1.5)),
    (Decimal("-0.01"), [pa.decimal32(5, 2), pa.decimal128(30, 2)], b"\7\2\0\0\0" + b"\xff" * 32),
    (dt.time(0, 1), [pa.time32("s"), pa.time64("ns")], struct.pack("<BqI", 8, 60, 0)),
    (dt.timedelta(seconds=3), [pa.duration("s"), pa.duration("us")], struct.pack("<BqI", 9, 3, 0)),
    (MOMENT, [pa.timestamp("ms"), pa.timestamp("ns")], struct.pack("<BqI", 10, -2, 500_000_000)),
    (MOMENT, [pa.timestamp("us", "Asia/Seoul")], struct.pack("<BqI", 11, -2, 500_000_000)),
    (pa.MonthDayNano([1, 2, 3]), [pa.month_day_nano_interval()], struct.pack("<Biiq", 12, 1, 2, 3)),
]


@pytest.mark.parametrize(("value", "kinds", "plaintext"), PLAINTEXTS, ids=lambda item: str(item)[:12])
def test_each_value_has_one_encoding(key, value, kinds, plaintext):
    for kind in kinds:
        table = pa.table({"näme": pa.array([value], kind), "id": [-12]})
        (cell,) = columns.encrypt(table, key, names=["näme"], bind="id", context=b"c")["näme"].to_pylist()
        assert cell == randomized_cell(key, cell[:24], plaintext, "näme", b"-12", b"c")
        if plaintext[0] <= 4:
            (cell,) = columns.encrypt(table, key, deterministic=["näme"], context=b"c")["näme"].to_pylist()
            assert cell == deterministic_cell(key, plaintext, b"c")


@pytest.mark.parametrize(
    ("value", "text"), [("é", "é".encode()), (b"\0", b"\0"), (dt.date(2020, 2, 3), b"2020-02-03")]
)
def test_a_bound_value_counts_as_its_text(key, value, text):
    (cell,) = columns.encrypt(pa.table({"a": ["x"], "id": [value]}), key, names=["a"], bind="id")[
        "a"
    ].to_pylist()
    assert cell == randomized_cell(key, cell[:24], b"\1x", "a", text)


@pytest.mark.parametrize("number", [0, -1, 10**18 - 1, 10**19 - 1])
def test_an_integer_of_json_is_an_integer(number):
    cells = encode(JSON_TEXT.wrap_array(pa.array([str(number), "null", None])))
    assert cells.to_pylist() == [b"\3" + number.to_bytes(9, "little", signed=True), None, None]


def test_the_golden_file_still_opens():
    secret, key = pq.read_table(GOLDEN / "columns-v1.parquet"), wc.Key.load(GOLDEN / "key-256.key")
    table = columns.decrypt(secret, key, context=b"golden")
    assert table.to_pylist() == [
        {"id": 1, "email": "ada@example.org", "born": dt.date(1815, 12, 10), "ssn": 7, "level": "low"},
        {"id": 2, "email": None, "born": dt.date(1906, 12, 9), "ssn": 7, "level": None},
    ]
    assert table.schema.types[2:] == [pa.date32(), pa.int32(), pa.dictionary(pa.int8(), pa.string(), True)]
    assert table["level"].chunk(0).dictionary.to_pylist() == ["high", "low"]
    assert table.schema.metadata == {b"about": b'{"born": "at most 1906"}'}


def frame_with_attrs():
    frame = pd.DataFrame({"a": ["SECRET"]})
    frame.attrs = {"bounds": {"a": ["SECRET"]}, "source": "crm"}
    return frame


def test_pandas_attrs_that_name_a_column_are_encrypted_with_it(key):
    secret = columns.encrypt(frame := frame_with_attrs(), key, names=["a"])
    assert list(secret.attrs) == ["source", "warpcipher"]
    assert columns.decrypt(secret, key).attrs == frame.attrs == frame_with_attrs().attrs


def test_a_field_keeps_its_id_and_hides_its_other_metadata(key):
    field = pa.field("a", pa.int8(), metadata={"PARQUET:field_id": "7", "max": "SECRET"})
    secret = columns.encrypt(pa.table([[1]], schema=pa.schema([field])), key, names=["a"])
    assert secret.field("a").metadata.keys() == {b"PARQUET:field_id", b"warpcipher"}


def test_no_statistic_dictionary_or_metadata_holds_plaintext(key):
    values, unused = ["SECRET-b", "SECRET-a"], "SECRET-unused"
    from_pandas = pa.Table.from_pandas(pd.DataFrame({"a": pd.Categorical(values, [*values, unused])}))
    from_polars = pa.table(pl.DataFrame({"a": pl.Series(values, dtype=pl.Enum([*values, unused]))}))
    items = {"geo": '{"columns": {"a": {"bbox": "SECRET"}}}', "max_A": "SECRET", "s": "{'a': 'SECRET'}"}
    described = pa.table({"a": values}, metadata=items | {"b": "at last"})
    for table in from_pandas, pa.Table.from_pandas(frame_with_attrs()), from_polars, described:
        for kind in "names", "deterministic":
            secret = columns.encrypt(table, key, **{kind: ["a"]})
            pq.write_table(secret, file := io.BytesIO(), compression="none")
            assert b"SECRET" not in file.getvalue() + secret.schema.serialize().to_pybytes()
            assert columns.decrypt(pq.read_table(file), key).equals(table, check_metadata=True)
    assert secret.schema.metadata == {b"b": b"at last"}
