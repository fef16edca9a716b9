from contextlib import contextmanager

import pytest

from warpcipher._storage.output import Output
from warpcipher._tables.cells import as_text
from warpcipher._tables.rows import Layout, Notation
from warpcipher._tables.table import Table
from warpcipher._tables.table_input import TableInput

LAYOUT = Layout(("id", "data"), ("aad",))


@pytest.fixture
def opened(tmp_path):
    """A table with that content."""

    @contextmanager
    def open_table(content, skip=None, **notation):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with TableInput.from_path(path) as source:
            source.name = "table"
            yield Table(source, LAYOUT, Notation(**notation), skip)

    return open_table


@pytest.fixture
def parts(opened):
    def read(content, **options):
        found = []
        with opened(content, **options) as table:
            table.each(found.append)
        return found

    return read


@pytest.fixture
def read(parts):
    """Gives each row's cells as text, by the number of its line."""

    def read(content, **options):
        found = {}
        for rows in parts(content, **options):
            cells = zip(*(as_text(column).to_pylist() for column in rows.columns.values()), strict=True)
            for number, row in zip(rows.numbers.tolist(), cells, strict=True):
                found[number] = dict(zip(rows.columns, row, strict=True))
        return found

    return read


@pytest.fixture
def convert(opened, tmp_path):
    def convert(content, form, encoding="hex", threads=1):
        with (
            opened(content, encoding=encoding) as table,
            Output.to_path(tmp_path / "converted", mode=0o600, sync=False) as output,
        ):
            table.write(output, form, threads=threads)
        return (tmp_path / "converted").read_bytes()

    return convert


@pytest.fixture
def part_size(monkeypatch):
    return lambda size: monkeypatch.setattr("warpcipher._tables.table_input.PART_SIZE", size)
