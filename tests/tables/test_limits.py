import json
from types import SimpleNamespace

import pytest

from warpcipher import InvalidArgument

LONGEST_LINE = 16 << 20


def test_the_longest_line_is_read_and_a_longer_one_refused(read):
    line = "a," + "0" * (LONGEST_LINE - 3) + "\n"
    assert len(read("id,data\n" + line)[2]["data"]) == LONGEST_LINE - 3
    with pytest.raises(InvalidArgument, match="line 2 of table is longer than 16 MiB"):
        read("id,data\na" + line)


def test_an_open_quote_does_not_hold_the_whole_file(read):
    with pytest.raises(InvalidArgument, match=r"line 2 of table is longer than 16 MiB.*quote left open"):
        read('id,data\na,"' + ("b," + "0" * 1000 + "\n") * 20_000)


def nested(depth):
    return '{"id":"a","data":"[[[","x":' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"


@pytest.mark.parametrize("depth", [65, 200_000])
def test_json_nests_64_deep(read, depth):
    assert len(read(nested(64))) == 1
    with pytest.raises(InvalidArgument, match="line 2 of table nests more than 64 deep"):
        read(nested(2) + nested(depth))


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_table_has_1000_columns(read, form):
    def table(width):
        names = ["id", "data", *map(str, range(width - 2))]
        return json.dumps(dict.fromkeys(names)) if form == "jsonl" else f"{','.join(names)}\n{'x,' * width}"

    assert [len(row) for row in read(table(1000)).values()] == [1000]
    with pytest.raises(InvalidArgument, match="line 1 of table has more than 1,000"):
        read(table(1001))


def test_a_new_key_on_each_line_does_not_square_the_memory(parts):
    lines = "".join(f'{{"id":"a","data":"","key {number}":1}}\n' for number in range(3000))
    shapes = [(len(rows), len(rows.columns)) for rows in parts(lines)]
    assert sum(count for count, _ in shapes) == 3000
    assert max(width for _, width in shapes) <= 1000


def test_long_names_do_not_multiply_a_part(opened):
    sizes = []
    output = SimpleNamespace(write=lambda data: sizes.append(len(data)))
    with opened("id,data," + "n" * 20_000 + "\n" + "a,,\n" * 1000) as table:
        table.write(output, "jsonl")
    assert sum(sizes) == 1000 * (20_000 + len('{"id":"a","data":"","":""}\n'))
    assert max(sizes) < 9 << 20
