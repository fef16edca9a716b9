import io
import json
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warpcipher import InvalidArgument
from warpcipher._tables.parallel import in_order, in_parallel, keep_turn


def test_results_and_ordered_steps_keep_the_order_of_the_parts(rng):
    pauses, taken = [rng.random() / 1000 for _ in range(60)], []

    def work(part):
        if part % 3 > 1:
            keep_turn()
        for piece in range(part % 3):
            time.sleep(pauses[part])
            with in_order("take"):
                taken.append((part, piece))

    in_parallel(work, iter(range(60)), 5)
    assert taken == [(part, piece) for part in range(60) for piece in range(part % 3)]


def test_the_earliest_error_is_raised_and_no_later_part_takes_a_step():
    def work(part):
        time.sleep(0.02 * (part == 7))
        if part in (7, 8):
            raise ZeroDivisionError if part == 7 else KeyError
        with in_order("take"):
            taken.append(part)

    before, taken, parts = threading.active_count(), [], iter(range(10**9))
    with pytest.raises(ZeroDivisionError):
        in_parallel(work, parts, 4)
    assert (taken, threading.active_count()) == (list(range(7)), before)
    assert next(parts) <= 12


def test_ctrl_c_is_not_lost_while_a_thread_starts(monkeypatch):
    def start(_thread):
        with (waiting := threading.Condition(threading.Lock())):  # as in Thread.start's wait
            waiting.release()
            raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", start)
    with pytest.raises(KeyboardInterrupt):
        in_parallel(print, iter(range(3)), 2)


def test_with_no_thread_the_caller_works_even_while_it_handles_an_error(monkeypatch):
    def start(_thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", start)
    taken = []
    try:
        raise KeyError
    except KeyError:
        in_parallel(taken.append, iter(range(3)), 2)
    assert taken == [0, 1, 2]


CSV = "id,data,note\r\n" + "".join(
    f'{n},00,"two\r\nlines, ""{n}"""\r\n\r\nb,,a 5" disk\r\n' for n in range(60)
)
JSON = "".join(json.dumps({"id": n, "data": "00", "x": [n / 4]}) + "\n" for n in range(60))
INDENTED = "".join(json.dumps({"id": n, "data": "00", "x": {"n": n}}, indent=1) + "\n" for n in range(60))


@pytest.mark.parametrize("content", [CSV, JSON, INDENTED], ids=["csv", "jsonl", "indented"])
def test_threads_and_the_size_of_parts_change_nothing(convert, part_size, content):
    expected = convert(content, "jsonl")
    assert expected.count(b"\n") in (60, 120)
    part_size(100)
    assert convert(content, "jsonl", threads=4) == expected


def test_the_first_bad_line_is_the_one_that_is_named(convert, part_size):
    part_size(100)
    with pytest.raises(InvalidArgument, match="line 242 of table has 1 cell"):
        convert(CSV + "short\n" * 100, "csv", threads=4)


def test_row_groups_from_several_threads_make_one_file(convert, monkeypatch):
    monkeypatch.setattr("warpcipher._tables.parquet._ROW_GROUP_SIZE", 1)
    columns = {f"n{n}": [[n, row] for row in range(200)] for n in range(15)}
    table = pa.table({"id": [f"{row % 7}" for row in range(200)], "data": [b"x" * 50] * 200, **columns})
    pq.write_table(table, content := io.BytesIO(), row_group_size=10)
    written = pq.ParquetFile(io.BytesIO(convert(content.getvalue(), "parquet", threads=4)))
    assert written.read().equals(table)
    assert (written.metadata.num_rows, written.num_row_groups) == (200, 20)
    assert written.metadata.row_group(19).column(2).statistics.max == 199
