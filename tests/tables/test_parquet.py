import datetime
import decimal
import io
import json
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warpcipher import InvalidArgument

TYPED = pa.table(
    {
        "id": pa.array(["007", None]).dictionary_encode(),
        "data": pa.array([b"\xfb\xff", None], pa.binary(2)),
        "day": [datetime.date(2026, 1, 2), None],
        "price": [decimal.Decimal("1.50"), None],
        "level": [-1.5, float("nan")],
        "text": pa.array(['"\\\n\x01é', None], pa.large_string()),
        "nested": [{"list": [[1, None], None], "raw": b"\x01"}, None],
        "map": pa.array([[("k", True)], None], pa.map_(pa.string(), pa.bool_())),
    }
)


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


@pytest.mark.parametrize("count", [0, 2])
def test_types_pass_through(convert, count):
    table = TYPED.drop_columns("level").slice(0, count)
    written = pq.read_table(io.BytesIO(convert(parquet(table, row_group_size=1), "parquet")))
    assert written.to_pylist() == table.to_pylist()
    assert written.schema.types == table.schema.types


def test_every_type_has_a_form_in_json(convert):
    first, second = map(json.loads, convert(parquet(TYPED), "jsonl", "base64").splitlines())
    assert first == {
        "id": "007",
        "data": "+/8=",
        "day": "2026-01-02",
        "price": 1.5,
        "level": -1.5,
        "text": '"\\\n\x01é',
        "nested": {"list": [[1, None], None], "raw": "AQ=="},
        "map": [{"key": "k", "value": True}],
    }
    assert second == dict.fromkeys(TYPED.column_names)


def test_every_type_has_a_form_in_csv(convert):
    assert convert(parquet(TYPED), "csv").decode() == (
        "id,data,day,price,level,text,nested,map\n"
        '007,fbff,2026-01-02,1.50,-1.5,"""\\\n\x01é","{""list"":[[1,null],null],""raw"":""01""}",'
        '"[{""key"":""k"",""value"":true}]"\n'
        ",,,,nan,,,\n"
    )


def test_a_duration_has_its_unit_in_text(convert):
    content = parquet(pa.table({"id": ["a", "b"], "data": pa.array([1500, None], pa.duration("ms"))}))
    assert convert(content, "csv") == b"id,data\na,1500 ms\nb,\n"
    assert convert(content, "jsonl") == b'{"id":"a","data":"1500 ms"}\n{"id":"b","data":null}\n'


def test_json_keeps_its_types_where_a_column_has_one(convert):
    lines = (
        '{"id":"007","data":"","n":1,"x":1,"b":true,"long":18446744073709551617,"mixed":1}\n'
        '{"id":"7","data":null,"n":null,"x":2.5,"mixed":"a"}\n'
    )
    assert pq.read_table(io.BytesIO(convert(lines, "parquet"))).to_pydict() == {
        "id": ["007", "7"],
        "data": ["", None],
        "n": [1, None],
        "x": [1.0, 2.5],
        "b": [True, None],
        "long": ["18446744073709551617", None],
        "mixed": ["1", "a"],
    }


@pytest.mark.parametrize("number", ["0.1234567890123456789012", "1e999"])
def test_a_json_number_that_a_float_would_change_stays_text(convert, number):
    written = pq.read_table(io.BytesIO(convert(f'{{"id":"a","data":"","x":{number}}}\n', "parquet")))
    assert written["x"].to_pylist() == [number]


def int96(**columns):
    table = pa.table({"id": ["a", "b"], "data": [b"", b""], **columns})
    return table, parquet(table, use_deprecated_int96_timestamps=True, store_schema=False, row_group_size=1)


FAR = pa.array([datetime.datetime(1969, 12, 31, 1, 2, 3, 4), datetime.datetime(9999, 12, 31)])
FINE = pa.array([-1, 1_700_000_000_123_456_789], pa.timestamp("ns"))


@pytest.mark.parametrize(
    ("times", "unit"),
    [(FAR, "us"), (FINE, "ns"), (pa.array([None, {"in": [None, datetime.datetime(1, 1, 1)]}]), "us")],
)
def test_int96_times_are_kept(convert, times, unit):
    table, content = int96(time=times)
    written = pq.ParquetFile(io.BytesIO(convert(content, "parquet")), coerce_int96_timestamp_unit=unit)
    assert written.read().equals(table)
    assert written.schema.column(2).physical_type == "INT96"


def test_int96_times_are_right_as_text_or_are_refused(convert):
    assert b"b,,9999-12-31 00:00:00.000000\n" in convert(int96(time=FAR)[1], "csv")
    with pytest.raises(InvalidArgument, match="Arrow cannot hold both"):
        convert(int96(far=FAR, fine=FINE)[1], "csv")


def test_the_schema_and_the_codecs_are_kept(convert):
    item = pa.field("element", pa.int8(), False, {"PARQUET:field_id": "5"})
    fields = [
        pa.field("ID", pa.string(), False, {"PARQUET:field_id": "1"}),
        pa.field("Data", pa.large_binary(), metadata={"unit": "bytes"}),
        pa.field("list", pa.list_(item)),
        pa.field("time", pa.time64("us")),
    ]
    table = pa.table([["a"], [b"x"], [[1]], [1]], pa.schema(fields))
    codecs = {"ID": "none", "Data": "zstd", "list.list.element": "gzip", "time": "lz4"}
    content = io.BytesIO()
    with pq.ParquetWriter(
        content, table.schema, compression=codecs, write_time_adjusted_to_utc=True
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"owner": "billing", "org.apache.spark.sql.parquet.row.metadata": "{}"})
    written = pq.ParquetFile(io.BytesIO(convert(content.getvalue(), "parquet")))
    assert written.schema.equals(pq.ParquetFile(content).schema)
    assert all(
        map(partial(pa.Field.equals, check_metadata=True), written.schema_arrow, pq.read_schema(content))
    )
    assert written.schema_arrow.metadata == {b"owner": b"billing"}
    group = written.metadata.row_group(0)
    assert [group.column(n).compression for n in range(4)] == ["UNCOMPRESSED", "ZSTD", "GZIP", "LZ4"]


def test_a_type_that_arrow_would_change_is_refused(convert):
    table = pa.table({"id": ["a"], "data": [b""], "tail": pa.array(["{}"], pa.json_())})
    # The annotation JSON, as a converted type and as a logical type, becomes BSON.
    content = parquet(table, store_schema=False).replace(b"tail%\x26L\xcc", b"tail%\x28L\xdc")
    with pytest.raises(InvalidArgument, match="column 'tail' of table has the Parquet type BSON"):
        convert(content, "parquet")


def test_a_late_change_of_type_is_refused(convert, part_size):
    part_size(30)
    with pytest.raises(InvalidArgument, match="line 2 of table has a 'n' that is not int64"):
        convert('{"id":"a","data":"","n":1}\n{"id":"a","data":"","n":1.5}\n', "parquet")


@pytest.mark.parametrize("form", [pa.array, lambda cells: pa.array(cells).dictionary_encode()])
def test_a_large_row_group_comes_in_small_parts(parts, form):
    table = pa.table(
        {"id": ["a"] * 100, "data": form([bytes(200_000)] * 100)}
    )  # stored once, in a dictionary
    sizes = [len(rows) for rows in parts(parquet(table))]
    assert (sum(sizes), max(sizes)) == (100, 20)


@pytest.mark.parametrize("kind", [pa.binary(), pa.binary_view()])
def test_a_row_holds_16_mib(read, kind):
    with pytest.raises(InvalidArgument, match="row 2 of table holds more than 16 MiB"):
        read(parquet(pa.table({"id": ["a", "b"], "data": pa.array([b"", bytes(16 << 20)], kind)})))


def one_row(data, **options):
    return parquet(
        pa.table({"id": ["a"], "data": data}), compression="none", data_page_version="1.0", **options
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (parquet(TYPED)[:-9], "table is damaged or incomplete Parquet"),
        (b"PAR1" + b"\xff" * 40 + parquet(TYPED)[44:], "table is damaged or incomplete Parquet"),
        (parquet(TYPED.drop_columns("data")), "table has no column `data`"),
        (one_row(["text"]).replace(b"text", b"t\xffxt"), "damaged or incomplete Parquet.*UTF8"),
        (one_row(["text"], write_page_checksum=True).replace(b"text", b"test"), "Parquet.*checksum"),
        # The data pages get a type that Arrow passes over.
        (one_row(["text"]).replace(b"a\x15\x00\x15", b"a\x15\x02\x15"), "it has 0 rows, and should have 1"),
    ],
    ids=["cut", "damaged", "lacking", "not text", "checksum", "rows lost"],
)
def test_a_bad_file_is_refused(read, content, message):
    with pytest.raises(InvalidArgument, match=message):
        read(content)
