import json

import pytest

from warpcipher import InvalidArgument
from warpcipher._tables import json_reader

GOOD = '{"id":"a","data":"00"}\n'


@pytest.mark.parametrize("size", [16, 1000])
def test_values_pass_through_exactly(convert, part_size, size):
    part_size(size)
    lines = (
        '{"id":"007","data":"00","at":"2026-01-02T03:04:05Z","n":18446744073709551617,"x":1.50}\n'
        '{"id":7,"data":null,"n":"text","x":{"a": [1, {"b":"}],:\\"\\\\"}],"a":null}}\n'
        '{"id":"\\u00e9","data":"\\\\"}\n'
    )
    assert convert(lines, "jsonl").decode() == lines


def test_random_values_agree_with_the_json_module(convert, rng):
    def text():
        return "".join(rng.choices('a"\\{}[],: \né\U0001f600', k=rng.randrange(5)))

    def value(depth):
        kinds = [text, rng.random, lambda: None, lambda: True]
        kinds += [lambda: [value(depth - 1) for _ in range(rng.randrange(3))]] * depth
        kinds += [lambda: {text(): value(depth - 1) for _ in range(rng.randrange(3))}] * depth
        return rng.choice(kinds)()

    rows = [{"id": value(0), "data": value(3), text(): value(2)} for _ in range(300)]
    lines = "".join(json.dumps(row, ensure_ascii=rng.random() < 0.5) + "\n" for row in rows)
    assert [json.loads(line) for line in convert(lines, "jsonl").splitlines()] == rows


def test_cells_are_read_as_text(read):
    lines = '\ufeff\r\n{ "ID" : 7 , "Data":"a\\u00e9\\ud800"},\r\n\r\n{"data":null,"id":"007"}\r\n{}\n'
    assert read(lines.encode("utf-8")) == {
        2: {"id": "7", "data": "aé?"},
        4: {"id": "007", "data": None},
        5: {"id": None, "data": None},
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id":"a","data":"00', "is not JSON: unterminated string at column 18"),
        ('{"id":"a","data":00,}', "is not JSON"),
        ('{"id":"a",\n"data":"00"}', "is not JSON"),
        ('{"id":"a"},{"id":"b"}', "is not one JSON object"),
        ('[{"id":"a"}]', "is not one JSON object.*jq -c"),
        ("5", "is not one JSON object"),
        (",", "is not"),
        ('{"id":"a","ID":"b"}', "has the same key twice"),
    ],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(InvalidArgument, match=f"line 4 of table {message}"):
        read(GOOD * 3 + line + "\n" + GOOD * 2)


def test_the_first_line_is_not_taken_for_csv_with_an_open_quote(read):
    assert read('{"id":"a","data":"x,"}') == {1: {"id": "a", "data": "x,"}}


def test_lines_that_all_lack_a_needed_key_are_refused(read):
    with pytest.raises(InvalidArgument, match="line 1 of table has no column `data`"):
        read('{"id":"a","date":"00"}\n')


def test_a_late_key_is_not_dropped_from_csv(convert, part_size):
    part_size(len(GOOD))
    with pytest.raises(InvalidArgument, match="line 3 of table has the key 'late'"):
        convert(GOOD * 2 + '{"id":"a","data":"00","late":1}\n', "csv")


@pytest.mark.parametrize("line", [GOOD[5:], "{'id': 'a', 'data': '00'}\n", "online\n", '"a,"\n', '"cut\n'])
def test_a_bad_first_line_is_not_taken_for_a_title(read, line):
    with pytest.raises(InvalidArgument, match="line 1 of table is not one JSON object"):
        read(line + GOOD)
    skipped = []
    assert list(read(line + GOOD, skip=lambda place, _: skipped.append(place))) == [2]
    assert skipped == ["line 1 of table"]


@pytest.mark.parametrize(
    "odd",
    [
        '{"id":"\\u0061","data":"00","n":1.50,"x":{"a":[1]}}',
        '{"id":"a","data":"00","n":1e2,"x":{"a": [1]}}',
        '{"id":"a","data":"00","n":0.1234567890123456789012,"x":{"a":[1],"b":2}}',
        '{"id":"a","data":"00","n":9007199254740993,"x":{}}',
        '{"id":"a","data":null,"n":-0.0,"x":{"a":[]},"late":"2026-01-02"}',
        '{"id":7,"data":"00","n":"text","x":[]}',
        '{"id":"a"}',
    ],
)
def test_a_line_that_arrow_would_change_passes_through_among_many_that_it_would_not(convert, odd):
    lines = '{"id":"a","data":"00","n":1.5,"x":{"a":[1]}}\n' * 40
    assert convert(f"{lines}{odd}\n{lines}", "jsonl").decode() == f"{lines}{odd}\n{lines}"


@pytest.mark.parametrize("line", ["null", '{"id":"a"} null', '{"id":"a"}{"id":"b"}', '{"x":1,"x":1}'])
def test_a_bad_line_among_many_is_named(read, line):
    with pytest.raises(InvalidArgument, match="line 41 of table"):
        read(GOOD * 40 + line + "\n" + GOOD * 40)


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_arrow_reads_what_programs_write(read, monkeypatch, separators):
    seen, pairs = [], json_reader._pairs
    monkeypatch.setattr(json_reader, "_pairs", lambda line: seen.append(line) or pairs(line))
    rows = [
        {"id": n, "data": 'a"\n', "at": "2026-01-02", "x": n / 4, "up": n % 2 == 0 or None}
        for n in range(100)
    ]
    assert len(read("".join(json.dumps(row, separators=separators) + "\r\n" for row in rows))) == 100
    assert len(seen) == 16


@pytest.mark.parametrize(
    "line",
    ['{"id":"\\ud800","data":"","\\ud800":1e999}', '{"id":"a","data":[1,"2026-01-02"],"2026-01-02":{}}'],
)
def test_first_lines_that_give_arrow_no_types_are_read(read, line):
    assert [len(row) for row in read(f"{line}\n" * 20).values()] == [3] * 20


def test_an_indented_object_is_a_row(read):
    indented = json.dumps({"id": "a", "data": "00", "x": {"n": [1]}}, indent=4) + "\n"
    assert read(indented + GOOD + indented) == {
        1: {"id": "a", "data": "00", "x": '{ "n": [ 1 ] }'},
        10: {"id": "a", "data": "00", "x": None},
        11: {"id": "a", "data": "00", "x": '{ "n": [ 1 ] }'},
    }
    assert list(read(indented.replace("\n", "\n \n"))) == [1]
    with pytest.raises(InvalidArgument, match="line 10 of table opens a brace that is never closed"):
        read(indented + indented[:-2])
