import codecs
import csv
import gzip
import io

import pytest

from warpcipher import InvalidArgument

PLAIN = "id,data,note\n007,0a0b,café\n7,0c,two\n"
ROWS = [{"id": "007", "data": "0a0b", "note": "café"}, {"id": "7", "data": "0c", "note": "two"}]
SAVED = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 with no bom": PLAIN.encode("utf-16-le"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + PLAIN.encode("utf-16-be"),
    "utf-32": PLAIN.encode("utf-32"),
    "utf-32 with no bom": PLAIN.encode("utf-32-be"),
    "capitals": PLAIN.replace("id,data", "ID , Data"),
    "spaces": PLAIN.replace(",", ", "),
    "quotes after spaces": '"id", "data", "note"\n"007", "0a0b" , "café"\n"7", "0c", "two"\n',
    "empty rows": PLAIN.replace("\n", '\n\n  \n,,\n"","",""\n'),
    "title": 'Export of "site 4", id list\n\nsep=,\n' + PLAIN,
    "title in cells": "Exported,2026-01-02,Nordwestmecklenburg\n" + PLAIN,
    "title in quotes": '"Two\nlines";;\n' + PLAIN.replace(",", ";"),
    "separators at the ends": PLAIN.replace("\n", ",,\n"),
    "separator at one end": PLAIN.replace("two", "two,"),
}


@pytest.mark.parametrize("size", [5, 1000])
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, part_size, way, size):
    part_size(size)
    assert list(read(SAVED[way]).values()) == ROWS


def test_another_character_set_is_named_and_not_guessed(read):
    with pytest.raises(InvalidArgument, match=r"line 2 of table is not UTF-8.*--charset"):
        read(PLAIN.encode("cp1252"))
    with pytest.raises(InvalidArgument, match="line 1 of table or a later one cannot be read as text"):
        read("id,data\n", charset="utf-16")
    assert list(read(PLAIN.encode("cp1252"), charset="cp1252").values()) == ROWS


@pytest.mark.parametrize("way", ["bom", "utf-16"])
def test_a_file_that_is_marked_as_unicode_ignores_the_named_character_set(read, way):
    assert list(read(SAVED[way], charset="cp1252").values()) == ROWS


@pytest.mark.parametrize("size", [1, 1000])
def test_line_numbers_count_what_an_editor_shows(read, part_size, size):
    part_size(size)
    rows = read('title\r\nid,data\r\n\r\na,"x\r\ny"\r\nb,a 5" disk\r\nc,"""q"""\r\n')
    assert {number: row["data"] for number, row in rows.items()} == {4: "x\r\ny", 6: 'a 5" disk', 7: '"q"'}


@pytest.mark.parametrize("size", [97, 100_000])
def test_awkward_cells_agree_with_the_csv_module(read, convert, part_size, size, rng):
    part_size(size)
    rows = [
        [
            f"r{row}",
            *("x" * rng.randrange(2) + "".join(rng.choices('a ,;"\né\0', k=rng.randrange(6))) for _ in "12"),
        ]
        for row in range(300)
    ]
    text = io.StringIO()
    csv.writer(text).writerows([["id", "data", "note"], *rows])
    assert [list(row.values()) for row in read(text.getvalue()).values()] == rows
    written = convert(text.getvalue(), "csv").decode()
    assert list(csv.reader(io.StringIO(written, newline="")))[1:] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,data\na,00\nb,00,more\n", r"line 3 of table has 3 cells, and the header has 2\. Put quotes"),
        ("id,data,note\na,00,x\n\nTotal\n", "line 4 of table has 1 cell, and the header has 3"),
        ('id,data\na,00\nb,"00\nc,00\n', "line 3 of table opens a quote that is never closed"),
        ('id,data,note\na,00,"open\nb,00,"x"\n', "line 2 of table has text after a closing quote"),
        ("Title\nid,date\na,00\n", "line 2 of table, if that is the header, has no column `data`"),
        ("Title\n7,0a0b0c0d\nid,data\nz,00\n", "line 2 of table looks like a row, and is above the header"),
        ("7;aGVsbG8sIHdvcmxkIQ==\nid;data\n", "line 1 of table looks like a row"),
        ("id,data,ID\n", "line 1 of table names columns 1 and 3 alike"),
        ("title\n" * 101 + "id,data\n", "has no column `id` or `data`"),
        (" \n\n", "table is empty"),
        ("id,data," + "x" * 100_000, "line 1 of table is a header of more than 100,000 characters"),
        ('[{"id":"a"}]', "table is a JSON array"),
        (b"", "table is empty"),
        (b"PK\x03\x04...", "table is a zip archive.*save a workbook's sheet as CSV"),
        (b"\xd0\xcf\x11\xe0\0\nid,data\n", "table is an Office document"),
        (
            gzip.compress(b"\nid,data\n", 0, mtime=0),
            "table is a gzip file.*pipe a compressed file in through `zcat`",
        ),
        (b"age-encryption.org/v1\n-> X25519 abc\n", "table is an age file"),
        (b"PARE\x30\0\0\0" + bytes(range(128, 256)), "table is an encrypted Parquet file"),
        (b"ARROW1\0\0\xff\xff\xff\xff", "table is an Arrow IPC"),
        ("PARENT,ID\na,b\n", "has no column `data`"),
        ("007,00ff\nid,data\na,00\n", "line 1 of table looks like a row"),
        ("007;00ff\nid,data\na,00\n", "line 1 of table looks like a row"),
        ("007,0a:ff\nid,data,note\na,00,x\n", "line 1 of table looks like a row"),
        ("id,data\na,00\n".encode("utf-16")[:-1], "line 2 of table or a later one cannot be read as text"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_what_is_ambiguous_is_refused_with_its_line(read, content, message):
    with pytest.raises(InvalidArgument, match=message):
        read(content)


def test_bad_lines_can_be_left_out(read):
    skipped = []
    rows = read(b"id,data\na,00\nb\nc,00\nd,\xff\ne,00\n", skip=lambda place, _: skipped.append(place))
    assert (list(rows), skipped) == ([2, 4, 6], ["line 3 of table", "line 5 of table"])


def test_a_bom_below_the_header_is_text(read):
    assert read("id,data\n\ufeffa,00\n") == {2: {"id": "\ufeffa", "data": "00"}}
    with pytest.raises(InvalidArgument, match="line 2 of table has 1 cell"):
        read("id,data\n\ufeff\na,00\n")


def test_a_column_with_no_name_is_kept(convert):
    assert convert(",,id,data,column 5\n0,1,a,00,\n", "csv") == b",,id,data,column 5\n0,1,a,00,\n"
    assert convert(",id,data\n0,a,00\n", "jsonl") == b'{"column 1":"0","id":"a","data":"00"}\n'


def test_a_name_may_have_two_lines(read):
    assert read('"site\nname";id;data\nx;a;00\n') == {3: {"site\nname": "x", "id": "a", "data": "00"}}


def test_a_header_alone_gives_a_header(convert):
    assert convert("id;data;note\n", "csv") == b"id,data,note\n"


def test_formulas_are_guarded_and_read_back_as_they_were(read, convert):
    guarded = [
        "=1+1",
        "+cmd|x",
        "-2+3",
        "@SUM(A1)",
        "\tx",
        " =1",
        "'=1",
        "+1-2",
        "\uff1d1",
        "'+44 20 7946 0958",
    ]
    untouched = [
        "-70",
        "+1.5e3",
        "-",
        "'quoted'",
        "'-70",
        "a=b",
        "007",
        "+44 20 7946 0958",
        "+1 (555) 010-9999",
    ]
    lines = "".join(f'{{"id":"a","data":"","=name":"{text}"}}\n' for text in guarded + untouched)
    written = convert(lines.replace("\t", "\\t"), "csv")
    cells = [row[2] for row in csv.reader(io.StringIO(written.decode()))]
    assert cells == ["'=name", *("'" + text for text in guarded), *untouched]
    assert [row["=name"] for row in read(written).values()] == guarded + untouched


def test_a_guarded_phone_number_is_read_without_its_guard(read):
    assert read("id,data\n'+44 20 7946 0958,\n")[2]["id"] == "+44 20 7946 0958"


def test_a_short_base64_row_is_not_a_title(read):
    with pytest.raises(InvalidArgument, match="line 1 of table looks like a row"):
        read("007,aGk=\nid,data\n", encoding="base64")
