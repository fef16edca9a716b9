import io
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.table({"id": ["a"] * 4, "data": [b"x"] * 4}), file, row_group_size=1)
    return file.getvalue()


def cut(path):
    os.truncate(path, 28)


def rewrite(path):
    path.write_bytes(path.read_bytes())
    os.utime(path, ns=(0, 0))  # the clock may not have ticked


@pytest.mark.parametrize("change", [cut, rewrite])
@pytest.mark.parametrize(
    "content", ["id,data\n" + "a,00\n" * 20, '{"id":"a","data":"0000000"}\n' * 4, parquet()], ids=len
)
def test_a_table_that_changes_while_it_is_read_is_refused(opened, part_size, tmp_path, content, change):
    part_size(28)
    with opened(content) as table, pytest.raises(OSError, match="changed while it was being read"):
        table.each(lambda rows: change(tmp_path / "table"))
