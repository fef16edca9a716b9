"""Tables come back equal, from each library."""

import datetime as dt
import io
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.tables import JOINABLE, OTHERS, random_table
from warpcipher import columns
from warpcipher._columns import plans

KINDS = {"names": JOINABLE + OTHERS, "deterministic": JOINABLE}


def through_parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return pq.read_table(file)


@pytest.mark.parametrize("count", [0, 1, 40])
@pytest.mark.parametrize("kind", KINDS)
def test_every_flat_type(rng, key, kind, count):
    table = random_table(rng, KINDS[kind], count)
    names = table.column_names[1:]
    secret = columns.encrypt(
        table, key, **{kind: names}, context=b"x", bind="id" if kind == "names" else None
    )
    assert secret.schema.types == [pa.int32(), *[pa.binary()] * len(names)]
    for name in names:
        assert secret[name].is_null().equals(table[name].is_null()), name
    for stored in secret, through_parquet(secret):
        back = columns.decrypt(stored, key, context=b"x")
        back.validate(full=True)
        assert back.schema.equals(table.schema, check_metadata=True)
        assert [name for name in table.column_names if not back[name].equals(table[name])] == []


def test_chunks_parts_and_rows_in_another_order(rng, key, monkeypatch):
    monkeypatch.setattr(plans, "_PART_ROWS", 16)
    whole = random_table(rng, [pa.string(), pa.float32(), JOINABLE[-2]], 100)
    table = pa.concat_tables([whole[:7], whole[7:7], whole[7:]])
    secret = columns.encrypt(table, key, names=table.column_names[1:], bind="id")
    order = rng.sample(range(100), 60)
    assert columns.decrypt(secret.take(order), key).equals(whole.take(order))
    assert secret["id"].chunk(0).buffers()[1].address == whole["id"].chunk(0).buffers()[1].address


def test_without_metadata_each_value_has_its_usual_type(rng, key, monkeypatch):
    monkeypatch.setattr(plans, "_PART_ROWS", 2)
    table = random_table(rng, [kind for kind in JOINABLE + OTHERS if kind != pa.uuid()], 9)
    names = table.column_names[1:]
    secret = columns.encrypt(table, key, names=names)
    back = columns.decrypt(
        pa.table(dict(zip(secret.column_names, secret.columns, strict=True))), key, names=names
    )
    usual = {"int8": "int64", "halffloat": "double", "timestamp[s]": "timestamp[us]", "uint64": "uint64"}
    assert {name: str(back[name].type) for name in usual} == usual
    for name in set(names) - {"null"}:
        assert back[name].equals(table[name].cast(back[name].type)), name


def test_dictionaries_that_together_outgrow_their_indices(key):
    kind = pa.dictionary(pa.int8(), pa.string())
    chunks = [pa.array([f"{chunk} {row}" for row in range(100)], kind) for chunk in range(2)]
    table = pa.table({"a": pa.chunked_array(chunks)})
    assert columns.decrypt(columns.encrypt(table, key, names=["a"]), key).to_pylist() == table.to_pylist()


def test_cells_too_long_for_a_batch(rng, key):
    table = pa.table(
        {"id": [1, 2, 3], "a": [b"x", rng.randbytes(3 << 20), None], "b": ["y" * 2**20, "", "z"]}
    )
    secret = columns.encrypt(table, key, names=["a"], deterministic=["b"], bind="id")
    assert columns.decrypt(secret, key).equals(table)


def test_some_columns_now_and_others_later(key):
    table = pa.table({"a": [1], "b": ["x"]})
    secret = columns.encrypt(columns.encrypt(table, key, names=["a"]), key, deterministic=["b"])
    half = columns.decrypt(secret.rename_columns(["a", "b"]), key, deterministic=["b"])
    assert half["a"].equals(secret["a"])
    assert columns.decrypt(half, key).equals(table, check_metadata=True)


def test_a_record_batch_and_any_capsule(key):
    batch = pa.record_batch({"a": [1, None]})
    assert columns.decrypt(columns.encrypt(batch, key, names=["a"]), key).equals(batch)
    secret = columns.encrypt(duckdb.sql("select 7::int as a"), key, names=["a"])
    assert columns.decrypt(secret, key).equals(pa.table({"a": pa.array([7], pa.int32())}))


def test_pandas(rng, key):
    frame = pd.DataFrame(
        {
            "text": ["a", None, "é"],
            "objects": pd.Series(["a", None, "b"], dtype=object),
            "numbers": pd.Series([2**62 + 1, None, 3], dtype=object),
            "small": pd.Series([1, 2, 3], dtype="int8"),
            "masked": pd.Series([1, None, 3], dtype="UInt16"),
            "floats": [1.5, float("nan"), 2.0],
            "flags": [True, False, True],
            "level": pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True),
            "when": pd.to_datetime(["2020-01-01", None, "1960-05-05"]).tz_localize("Europe/Oslo"),
            "month": pd.period_range("2020-01", periods=3, freq="M"),
            "arrow": pd.Series([1, None, 2], dtype="int32[pyarrow]"),
            "id": [5, 6, 7],
            3: [{"mixed": 1}, "objects", 2],
        }
    ).set_axis(["x", "x", "z"])
    frame.attrs["source"] = "crm"
    before = frame.copy()
    secret = columns.encrypt(frame, key, names=frame.columns[1:-2], deterministic=["text"], bind="id")
    pd.testing.assert_frame_equal(frame, before)
    assert isinstance(secret["small"].iloc[0], bytes)
    back = columns.decrypt(secret, key)
    pd.testing.assert_frame_equal(back, frame)
    assert back.attrs == frame.attrs == {"source": "crm"}
    secret.drop(columns=3).to_parquet(file := io.BytesIO())
    pd.testing.assert_frame_equal(
        columns.decrypt(pd.read_parquet(file)[1:], key), frame.drop(columns=3)[1:], check_column_type=False
    )
    secret.attrs = {}
    assert columns.decrypt(secret, key, names=["numbers"], bind="id")["numbers"].iloc[0] == 2**62 + 1


@pytest.mark.parametrize(
    "values",
    [
        pd.array(["a", None], "string[python]"),
        pd.array(["a", None], pd.ArrowDtype(pa.string())),
        pd.array([Decimal("1.5")], pd.ArrowDtype(pa.decimal128(5, 2))),
        pd.arrays.ArrowExtensionArray(pa.array(["a", None]).dictionary_encode()),
        pd.Categorical(["a"], pd.Index(["b", "a"], dtype=object)),
        pd.Categorical(pd.array([1, None], "Int8")),
        pd.Categorical(pd.to_datetime(["2020-01-01"]).tz_localize("Asia/Seoul")),
        pd.Series([dt.date(2020, 1, 1), None], dtype=object),
    ],
    ids=lambda values: str(values.dtype)[:20],
)
def test_each_of_pandas_dtypes_comes_back(key, values):
    frame = pd.DataFrame({"a": values})
    pd.testing.assert_frame_equal(columns.decrypt(columns.encrypt(frame, key, names=["a"]), key), frame)


def test_cells_may_be_bound_to_pandas_index(key):
    frame = pd.DataFrame({"id": [4, 2], "a": ["x", "y"]}).set_index("id")
    secret = columns.encrypt(frame, key, names=["a"], bind="id")
    assert columns.decrypt(secret.sort_index(), key).equals(frame.sort_index())
    assert columns.decrypt(secret.reset_index(), key).equals(frame.reset_index())


def test_rows_of_nulls_from_an_outer_join_decrypt_and_round_no_integer(key):
    frame = pd.DataFrame({"id": ["x"], "a": [2**62 + 1]})
    secret = columns.encrypt(frame, key, names=["a"], bind="id").reindex([0, 1])
    assert columns.decrypt(secret, key)["a"].tolist() == [2**62 + 1, pd.NA]
    empty = pd.read_csv(io.StringIO("id,a\nx,\n"))
    assert columns.decrypt(empty, key, names=["a"])["a"].isna().all()


def test_a_record_that_has_outlived_its_cells(key):
    frame = pd.DataFrame({"a": [1, 2]})
    replaced = columns.encrypt(frame, key, names=["a"]).assign(a=frame["a"])
    assert columns.decrypt(columns.encrypt(replaced, key, names=["a"]), key).equals(frame)


def test_arrows_copy_of_a_pandas_frame(key):
    frame = pd.DataFrame({"a": pd.Series([1, None], dtype="Int8"), "b": pd.Categorical(["x", "y"])})
    table = pa.Table.from_pandas(frame)
    secret = columns.encrypt(table, key, names=["a", "b"])
    assert secret.to_pandas()["a"][0] == secret["a"][0].as_py()
    assert columns.decrypt(secret, key).equals(table, check_metadata=True)


def test_polars(rng, key):
    kinds = [
        kind
        for kind in JOINABLE + OTHERS
        if not any(word in str(kind) for word in ("256", "month", "values=int"))
    ]
    frame = pl.DataFrame(random_table(rng, kinds, 12)).with_columns(
        level=pl.Series(["lo", "hi", None] * 4, dtype=pl.Enum(["lo", "mid", "hi"])), nested=pl.lit([1, 2])
    )
    secret = columns.encrypt(frame, key, names=frame.columns[1:-1], bind="id")
    assert set(secret.dtypes[1:-1]) == {pl.Binary}
    polars.testing.assert_frame_equal(columns.decrypt(secret, key), frame)
    back = columns.decrypt(secret.reverse(), key, names=["int8"], bind="id")
    assert back["int8"].to_list() == frame["int8"].reverse().to_list()


def test_deterministic_cells_join_in_duckdb_across_tables_and_libraries(key):
    people = pd.DataFrame({"ssn": pd.Series([7, -8, 9], dtype="int32"), "town": ["a", "b", "c"]})
    claims = pl.DataFrame(
        {"holder": [9, 9, -8, 1], "town": pl.Series(["c", "c", "b", "a"], dtype=pl.Categorical)}
    )
    with duckdb.connect() as database:
        database.register("people", columns.encrypt(people, key, deterministic=["ssn", "town"]))
        database.register("claims", columns.encrypt(claims, key, deterministic=["holder", "town"]))
        query = "select ssn from people p join claims c on ssn = holder and p.town = c.town"
        joined = columns.decrypt(database.sql(query), key, deterministic=["ssn"])
    assert sorted(joined["ssn"].to_pylist()) == [-8, 9, 9]
