"""What was changed, moved or misspelt is an error that names it."""

import base64
import datetime as dt

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import warpcipher as wc
from warpcipher import columns
from warpcipher._columns import plans

TABLE = pa.table({"id": [1, 2, 3], "email": ["a", "b", "c"], "ssn": [4, 5, 6], "name": ["d", "e", "f"]})


@pytest.fixture
def secret(key):
    return columns.encrypt(TABLE, key, names=["email", "name"], deterministic=["ssn"], bind="id")


def with_cells(table, name, cells):
    return table.set_column(
        table.column_names.index(name), table.field(name), pa.array(cells, table[name].type)
    )


@pytest.mark.parametrize("name", ["email", "ssn"])
@pytest.mark.parametrize(
    "change",
    [
        lambda cell: cell[:-1] + bytes([cell[-1] ^ 1]),
        lambda cell: cell[:9],
        lambda _: b"",
        lambda cell: cell + bytes(2 << 20),
    ],
)
def test_a_changed_cell(key, secret, name, change):
    cells = secret[name].to_pylist()
    with pytest.raises(wc.AuthenticationError, match=f"column '{name}', row 2,"):
        columns.decrypt(with_cells(secret, name, [*cells[:2], change(cells[2])]), key)


def test_a_cell_in_another_row_or_column(key, secret):
    first, second, third = secret["email"].to_pylist()
    for moved in with_cells(secret, "email", [first, third, second]), with_cells(secret, "id", [1, 9, 3]):
        with pytest.raises(wc.AuthenticationError, match="column 'email', row 1,"):
            columns.decrypt(moved, key)
    with pytest.raises(wc.AuthenticationError, match="column 'name', row 0,"):
        columns.decrypt(with_cells(secret, "name", secret["email"].to_pylist()), key)


def test_another_key_or_context(key, secret):
    bare = pa.table({"ssn": secret["ssn"]})
    for other, context in (wc.Key.generate(), b""), (key, b"other"):
        with pytest.raises(wc.AuthenticationError, match="column 'email' was encrypted with another key"):
            columns.decrypt(secret, other, context=context)
        with pytest.raises(wc.AuthenticationError, match="column 'ssn', row 0,"):
            columns.decrypt(bare, other, deterministic=["ssn"], context=context)


def test_metadata_cannot_be_made_to_drop_the_bound_column(key, secret):
    field = secret.field("email")
    for old, new, error in (
        (b'"id"', b"null", wc.AuthenticationError),
        (b'"version": 1', b'"version": 2', wc.InvalidArgument),
    ):
        changed = field.with_metadata({"warpcipher": field.metadata[b"warpcipher"].replace(old, new)})
        with pytest.raises(error, match="column 'email'"):
            columns.decrypt(secret.set_column(1, changed, secret["email"]), key)


def test_cells_as_text(key, secret):
    texts = [base64.b64encode(cell).decode() for cell in secret["ssn"].to_pylist()]
    table = pa.table({"renamed": [texts[0], "'" + texts[1], ""]})
    assert columns.decrypt(table, key, deterministic=["renamed"])["renamed"].to_pylist() == [4, 5, None]
    with pytest.raises(wc.AuthenticationError, match="row 1, is not base64"):
        columns.decrypt(pa.table({"ssn": [texts[0], "not base64!"]}), key, deterministic=["ssn"])


@pytest.mark.parametrize("make", [pa.table, pa.Table.to_pandas, pl.DataFrame])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["name", "Email"]}, "no column 'Email'. The nearest is 'email'"),
        ({"deterministic": ["snn"]}, "no column 'snn'"),
        ({"names": ["email"], "bind": "key"}, "no column 'key'"),
        ({}, "nothing would be encrypted"),
        ({"names": ["ssn"], "deterministic": ["ssn"]}, "both"),
        ({"names": ["id"], "bind": "id"}, "must stay in the clear"),
        ({"deterministic": ["ssn"], "bind": "id"}, "only randomized columns are bound"),
    ],
)
def test_names_that_cannot_be_meant(key, make, options, message):
    with pytest.raises(wc.InvalidArgument, match=message):
        columns.encrypt(make(TABLE), key, **options)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pa.table({"a": [[1]]}), {"names": ["a"]}, "'a' is list.*only flat types"),
        (pa.table({"a": [1.5]}), {"deterministic": ["a"]}, "'a' is double, and one that is deterministic"),
        (pa.table({"a": [1], "b": [True]}), {"names": ["a"], "bind": "b"}, "'b' is bool"),
        (pa.table({"a": [1, 2], "b": [1, None]}), {"names": ["a"], "bind": "b"}, "row 1 has no value in 'b'"),
        (
            pa.table({"a": [1], "b": ["x" * 65536]}),
            {"names": ["a"], "bind": "b"},
            "64 KiB, which is the limit",
        ),
        (pa.table({"a": pa.array([1]).view(pa.date64())}), {"names": ["a"]}, "a date has a time of day"),
        (pa.table({"a": pa.array([b"SECRET\xff"]).view(pa.string())}), {"names": ["a"]}, "Invalid UTF8"),
        (pa.table([[1], [2]], ["a", "a"]), {"names": ["a"]}, "several columns called 'a'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {"names": ["a"]}, "several columns called 'a'"),
        (pd.DataFrame({"a": [1]}).set_index("a", drop=False), {"names": ["a"]}, "in the index"),
        (pd.DataFrame({"b": [1, 2], "a": [1, "SECRET"]}), {"names": ["b", "a"]}, "'a' has no type in Arrow"),
        (
            pd.DataFrame({"a": pd.period_range("2020", periods=1)}, dtype="category"),
            {"names": ["a"]},
            "cannot store",
        ),
        (
            pa.Table.from_pandas(pd.DataFrame({"a": ["SECRET"]}).set_index("a", drop=False)),
            {"names": ["a"]},
            "'__index_level_0__' is pandas' index, and a copy of 'a'",
        ),
    ],
)
def test_columns_that_cannot_serve(key, table, options, message):
    with pytest.raises(wc.InvalidArgument, match=message) as caught:
        columns.encrypt(table, key, **options)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    "objects",
    [
        [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 5)],
        [dt.date(2020, 1, 1), 5],
        [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 1, tzinfo=dt.UTC)],
        [dt.time(1, tzinfo=dt.UTC)],
        [pd.Timestamp(1)],
        ["a", b"b"],
    ],
)
def test_objects_that_arrow_would_change(key, objects):
    with pytest.raises(wc.InvalidArgument, match="holds all its values as they are"):
        columns.encrypt(pd.DataFrame({"a": objects}, dtype=object), key, names=["a"])


def test_dictionaries_share_their_room_and_an_order_is_never_lost(key, monkeypatch):
    monkeypatch.setattr(plans, "_DICTIONARIES_SIZE", 150)
    values = pa.DictionaryArray.from_arrays([1], ["x" * 50, "y" * 50], ordered=True)
    table = pa.table({"a": values, "b": values})
    assert columns.decrypt(columns.encrypt(table, key, names=["a"]), key).equals(table)
    with pytest.raises(wc.InvalidArgument, match="too many categories"):
        columns.encrypt(table, key, names=["a", "b"])


def test_calls_that_would_do_nothing_or_the_wrong_thing(key, secret):
    for call, table, options, message in [
        (columns.decrypt, TABLE, {}, "nothing would be decrypted"),
        (columns.decrypt, TABLE, {"names": ["id"]}, "is not encrypted"),
        (columns.decrypt, secret, {"names": ["ssn"]}, "'ssn' is deterministic, not randomized"),
        (columns.decrypt, secret.drop_columns("id"), {}, "no column 'id'"),
        (columns.encrypt, secret, {"names": ["email"]}, "encrypted already"),
        (columns.encrypt, secret, {"deterministic": ["id"]}, "'email' is bound to 'id'"),
    ]:
        with pytest.raises(wc.InvalidArgument, match=message):
            call(table, key, **options)
    with pytest.raises(wc.AuthenticationError, match="'mail' was encrypted as 'email'"):
        columns.decrypt(secret.rename_columns({"email": "mail"}), key)
    with pytest.raises(TypeError, match="is one column"):
        columns.encrypt(pl.Series([1]), key, names=["a"])
    with pytest.raises(TypeError, match="lone Key"):
        columns.encrypt(TABLE, wc.Passphrase("a long passphrase"), names=["email"])
    with pytest.raises(TypeError, match="LazyFrame"):
        columns.encrypt(pl.LazyFrame({"a": [1]}), key, names=["a"])


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [(pa.array([1], pa.int8()), 300), (pa.array([1], pa.float32()), 0.1), (pa.array([1]), "x")],
)
def test_joined_tables_never_lose_a_value_to_the_firsts_type(key, narrow, wide):
    both = pa.concat_tables(columns.encrypt(pa.table({"a": a}), key, names=["a"]) for a in (narrow, [wide]))
    with pytest.raises(wc.InvalidArgument, match="do not fit one type"):
        columns.decrypt(both, key)
