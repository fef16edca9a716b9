import base64

import pyarrow as pa
import pytest

from warpcipher._tables.cells import as_bytes, as_text

ENCODERS = {"hex": bytes.hex, "base64": lambda data: base64.b64encode(data).decode()}


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize("part", [slice(None), slice(7, 150), slice(0)])
def test_columns_agree_with_the_standard_library(encoding, part, rng):
    rows = [None if rng.random() < 0.1 else rng.randbytes(rng.randrange(12)) for _ in range(200)]
    texts = [row if row is None else ENCODERS[encoding](row) for row in rows]
    assert as_text(pa.array(rows)[part], encoding).to_pylist() == texts[part]
    assert as_bytes(pa.array(texts)[part], encoding).to_pylist() == rows[part]


@pytest.mark.parametrize(
    ("encoding", "text", "data"),
    [
        *[
            ("hex", text, b"\x0a\xff")
            for text in ("0AFF", " 0aff ", "0x0aff", "0x0A 0xFF", "0a:ff", "0a-ff", "0a\xa0ff", "\\x0aff")
        ],
        *[("hex", text, None) for text in ("0af", "0afg", "1.2E+31", "a00xff", "\uff11\uff12")],
        *[
            ("hex", text, None)
            for text in ("0x1 0x2", "a:f", "0af f", "1-2-2026", "2026-01-15", "15-01-2026 10:30", "-12")
        ],
        *[("base64", text, b"\xfb\xff") for text in ("+/8=", "+/8", "-_8", " +/\n8= ")],
        *[
            ("base64", text, None)
            for text in ("A", "AA=A", "====", "AA===", "AAA*", "AA==AA==", "AB", "AAB=")
        ],
    ],
)
def test_a_cell_is_read_as_people_write_it_or_fails_alone(encoding, text, data):
    good = ENCODERS[encoding](b"neighbour")
    assert as_bytes(pa.array([good, text, good]), encoding).to_pylist() == [b"neighbour", data, b"neighbour"]


def test_two_odd_cells_do_not_pair_up():
    assert as_bytes(pa.array(["abc", "d", "ef"]), "hex").to_pylist() == [None, None, b"\xef"]


@pytest.mark.parametrize(("encoding", "text"), [("hex", "10:30"), ("hex", "0x10"), ("base64", "aGk h")])
def test_a_plain_cell_has_no_separators(encoding, text):
    assert as_bytes(pa.array([text, "0aFF"]), encoding, plain=True).is_valid().to_pylist() == [False, True]
