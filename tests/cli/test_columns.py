"""warpcipher columns."""

import base64
import csv
import io
import json

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warpcipher as wc
from support.commands import warpcipher
from support.tables import JOINABLE, OTHERS, deterministic_cell, random_table
from warpcipher import columns

KEY = wc.Key.from_bytes(bytes(range(32)))
CHOICE = "--names", "email", "--deterministic", "ssn", "--bind", "id"
CSV = 'id,email,ssn,Note\n1,"a,b@x.org",007,é\n2,,007,\n3,c@x.org,8,"two\nlines"\n'.encode()


@pytest.fixture
def run(tmp_path):
    KEY.save(tmp_path / "table.key")
    return lambda *words, **options: warpcipher("columns", "-k", "table.key", *words, cwd=tmp_path, **options)


def test_csv_comes_back_byte_for_byte(run):
    secret = run("encrypt", *CHOICE, input=CSV).stdout
    rows = list(csv.DictReader(io.StringIO(secret.decode())))
    assert [row["Note"] for row in rows] == ["é", "", "two\nlines"]
    assert (rows[1]["email"], base64.b64decode(rows[1]["ssn"])) == ("", deterministic_cell(KEY, b"\x01007"))
    assert run("decrypt", *CHOICE, input=secret).stdout == CSV


@pytest.mark.parametrize("table", [b'email\na@x.org\n""\nb@x.org\n""\n', b",email\n,\n1,a@x.org\n,\n"])
def test_a_row_of_nulls_is_kept_and_a_blank_line_is_none(run, table):
    secret = run("encrypt", "--names", "email", input=table + b"\n").stdout
    assert run("decrypt", "--names", "email", input=secret).stdout == table


def test_a_lone_cell_of_spaces_is_not_written_as_a_blank_line(run):
    table = b'email\n" "\n"   "\n"\t"\n a\n'
    secret = run("encrypt", "--names", "email", "--exact-csv", input=table).stdout
    assert run("decrypt", "--names", "email", "--exact-csv", input=secret).stdout == table


def test_json_lines_keep_each_values_type_and_spelling(run):
    values = [
        '"é\\""',
        "1.50",
        "-7",
        "18446744073709551615",
        "1e400",
        "true",
        '{"a":[1,null]}',
        '""',
        "null",
        "-0",
    ]
    lines = [f'{{"id":{row},"email":{value},"ssn":7}}\n' for row, value in enumerate(values)]
    given = "".join([*lines, '{"id":"x"}\n']).encode()
    secret = run("encrypt", *CHOICE, input=given).stdout
    objects = [*map(json.loads, secret.splitlines())]
    assert base64.b64decode(objects[0]["ssn"]) == deterministic_cell(KEY, b"\3\7" + bytes(8))
    assert len(objects[1]["email"]) == len(objects[4]["email"])
    assert (objects[8]["email"], objects[-1]) == (None, {"id": "x"})
    assert run("decrypt", *CHOICE, input=secret).stdout == given


def test_parquet_of_every_type_comes_back_with_its_schema(run, rng, tmp_path):
    kinds = [kind for kind in JOINABLE + OTHERS if kind != pa.month_day_nano_interval()]
    pq.write_table(random_table(rng, kinds), tmp_path / "given.parquet", row_group_size=25)
    table = pq.read_table(tmp_path / "given.parquet")
    names = ",".join(f'"{name}"' for name in table.column_names[1:])
    run("encrypt", "--names", names, "--bind", "id", "--context", "é", "-o", "secret", "given.parquet")
    run("decrypt", "--context", "é", "-o", "back", "secret")
    secret = pq.read_table(tmp_path / "secret")
    for back in pq.read_table(tmp_path / "back"), columns.decrypt(secret, KEY, context="é".encode()):
        assert back.schema.equals(table.schema, check_metadata=True)
        for name, kind in zip(table.column_names, table.schema.types, strict=True):
            values = getattr(kind, "value_type", kind)
            assert back[name].cast(values).equals(table[name].cast(values)), name


@pytest.mark.parametrize("name", ["note", "at"])
def test_a_time_keeps_its_zone(run, tmp_path, name):
    duckdb.sql(f"copy (select 'x' note, '12:00:00+00'::timetz as \"at\") to '{tmp_path}/given.parquet'")
    run("encrypt", "--names", name, "-o", "secret.parquet", "given.parquet")
    run("decrypt", "-o", "back.parquet", "secret.parquet")
    assert duckdb.sql(f"select \"at\"::text from '{tmp_path}/back.parquet'").fetchall() == [("12:00:00+00",)]
    assert not pq.read_schema(tmp_path / "back.parquet").metadata


def test_a_bound_table_survives_a_change_of_format(run, tmp_path):
    table = pa.table({"id": [1, 2], "email": ["a", None], "ssn": [3, 4]})
    pq.write_table(table, tmp_path / "given.parquet")
    run("encrypt", *CHOICE, "-o", "secret.csv", "given.parquet")
    run("decrypt", *CHOICE, "-o", "back.parquet", "secret.csv")
    assert pq.read_table(tmp_path / "back.parquet").drop_columns("id").equals(table.drop_columns("id"))


def test_two_files_join_in_duckdb(run, tmp_path):
    run("encrypt", "--deterministic", "ssn", "-o", "people.parquet", input=CSV)
    run("encrypt", "--deterministic", "who", "-o", "claims.parquet", input=b'{"who":"8"}\n{"who":"9"}\n')
    query = f"select id from '{tmp_path}/people.parquet' join '{tmp_path}/claims.parquet' on ssn = who"
    assert duckdb.sql(query).fetchall() == [("3",)]


def test_a_moved_cell_far_down_is_named_and_leaves_no_output(run, tmp_path):
    given = "id,email,ssn\n" + "".join(f"{row},user{row}@example.org,{row}\n" for row in range(60_000))
    secret = run("encrypt", *CHOICE, input=given.encode()).stdout
    (tmp_path / "secret.csv").write_bytes(secret.replace(b"\n59000,", b"\n59001,"))
    done = run("decrypt", *CHOICE, "-o", "back.csv", "secret.csv", status=1)
    assert "column 'email', line 59,002 of secret.csv," in done.stderr
    assert not (tmp_path / "back.csv").exists()


@pytest.mark.parametrize(
    ("words", "given", "message"),
    [
        (["encrypt", "--names", "email,nmae"], CSV, "has no column 'nmae'"),
        (["encrypt", "--names", "note"], CSV, "has no column 'note'. The nearest is 'Note'"),
        (["encrypt", "--names", "a"], b'{"a":1}\n{"A ":2}\n', "line 2 of standard input has the key 'A '"),
        (
            ["encrypt", "--deterministic", "a"],
            b'{"a":1}\n{"a":1.5}\n',
            "line 2 of standard input has a determ",
        ),
        (
            ["encrypt", "--names", "ssn", "--bind", "email"],
            CSV,
            "line 3 of standard input has no value in 'email'",
        ),
        (["decrypt"], CSV, "nothing would be decrypted"),
    ],
)
def test_refusals_leave_no_output(run, tmp_path, words, given, message):
    assert message in run(*words, "-o", "out", input=given, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_row_that_would_be_too_long_to_read_again(run):
    done = run("encrypt", "--names", "a", "-o", "out", input=b"a\n%b\n" % (b"x" * (13 << 20)), status=2)
    assert "line 2 of standard input would hold more than 16 MiB" in done.stderr


def test_the_key_is_a_lone_one(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TABLE_KEY", KEY.to_bytes().hex())
    words = "encrypt", "--deterministic", "ssn"
    assert (
        warpcipher("columns", "-k", "env:TABLE_KEY", *words, input=CSV).stdout
        == run(*words, input=CSV).stdout
    )
    wc.Key.generate().save(tmp_path / "other")
    assert "one secret key" in run(*words, "-k", "other", input=CSV, status=2).stderr


@pytest.fixture
def data_set(tmp_path):
    frame = pd.DataFrame(
        {"id": [1, 2, 3], "email": pd.Categorical(["SECRET-a", "SECRET-b", None]), "ssn": [7, 8, 9]}
    )
    found = []
    table = pa.Table.from_pandas(frame.assign(**{"home town": ["a", "b", "a"]}), preserve_index=False)
    pq.write_to_dataset(table, tmp_path / "set", ["home town"], metadata_collector=found, compression="none")
    pq.write_metadata(table.drop_columns("home town").schema, tmp_path / "set/_metadata", found)
    (tmp_path / "set/_SUCCESS").touch()
    return tmp_path / "set"


def test_a_data_set(run, data_set, tmp_path):
    report = json.loads(run("encrypt", *CHOICE, "--json", "-o", "secret", "set").stdout)
    assert (report["rows"], report["files"], report["left_out"]) == (3, 2, ["_metadata"])
    files = [path for path in (tmp_path / "secret").rglob("*") if path.is_file()]
    assert len(files) == 3
    assert b"SECRET" not in b"".join(path.read_bytes() for path in files)
    run("decrypt", "-o", "back", "secret")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "back"), pd.read_parquet(data_set))


def test_a_data_set_appears_whole_or_not_at_all(run, data_set, tmp_path):
    assert "partition column" in run("encrypt", "--names", "home town", "-o", "out", "set", status=2).stderr
    (stale := data_set / "email=SECRET").mkdir()
    assert "'email' is a partition column" in run("encrypt", *CHOICE, "-o", "out", "set", status=2).stderr
    stale.rmdir()
    pq.write_table(pa.table({"id": [4], "Email": ["x"], "ssn": [1]}), data_set / "z.parquet")
    assert "z.parquet has no column 'email'" in run("encrypt", *CHOICE, "-o", "out", "set", status=2).stderr
    (data_set / "z.parquet").write_bytes(CSV)
    assert "z.parquet is not Parquet" in run("encrypt", *CHOICE, "-o", "out", "set", status=2).stderr
    (data_set / "_delta_log").mkdir()
    assert "_delta_log is no part" in run("encrypt", *CHOICE, "-o", "out", "set", status=2).stderr
    assert list(tmp_path.glob("*out*")) == []
