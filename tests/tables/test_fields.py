from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from warpcipher._tables.fields import Fields
from warpcipher._tables.rows import Rows


def fields_of(name, cells):
    return Fields(Rows({name: pa.array(cells)}, np.arange(len(cells)), "table"), "hex")


def test_a_number_is_read_only_if_it_is_whole_and_unambiguous():
    good = {
        "12": 12,
        " 012 ": 12,
        "12.0": 12,
        "1.2E+03": 1200,
        "1e5": 100_000,
        "4294967295": 2**32 - 1,
        "": -1,
    }
    bad = ["4294967296", "1.000", "1,000", "1.5", "1.25e1", "-1", "0x10", "NaN", "9" * 400]
    fields = fields_of("n", [*good, *bad])
    assert fields.numbers("n", 2**32 - 1).tolist() == [*good.values(), *[-1] * len(bad)]
    assert fields.statuses.column().to_pylist() == ["ok"] * len(good) + ["bad_value"] * len(bad)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("007", "007"),
        (7, "7"),
        (7.0, "7"),
        (12345678901.0, "12345678901"),
        (7.5, "7.5"),
        (Decimal("7.00"), "7"),
        ("7.0", "7.0"),
        (b"A7", "A7"),
        (" a\xa0b\t", "a b"),
        ("\uff17", "\uff17"),
    ],
)
def test_an_id_is_text(cell, text):
    assert fields_of("id", [cell]).ids().to_pylist() == [text]


def test_an_id_has_one_normal_form():
    composed, decomposed = fields_of("id", ["\xe9", "e\u0301"]).ids().to_pylist()
    assert composed == decomposed
