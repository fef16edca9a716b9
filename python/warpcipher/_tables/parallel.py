"""Working on several parts at once, with the results of working on them one after another."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from typing import Any

from .._threads import start_thread

_MOST_THREADS = 16  # beyond which they only queue for the GIL
_current = threading.local()


class _Turn:
    """One part's progress."""

    def __init__(self, earlier: "list[_Turn]") -> None:
        self.earlier = earlier  # those that were unfinished when it began
        self.passed: dict[object, Future[None]] = {}
        self.ended = Future[None]()
        self.is_kept = False


@contextmanager
def in_order(step: object) -> Iterator[None]:
    """Parts take this step one at a time, in their order. None takes it after an earlier one has failed."""
    turn = getattr(_current, "turn", None) or _Turn([])
    for earlier in reversed(turn.earlier):
        passed = earlier.passed.setdefault(step, Future())
        if not (passed.done() or passed in wait([passed, earlier.ended], None, FIRST_COMPLETED).done):
            earlier.ended.result()
    yield
    if not turn.is_kept:
        turn.passed.setdefault(step, Future()).set_result(None)


def keep_turn() -> None:
    """For a part that is done in pieces, which each take the steps. Later parts wait for its end."""
    getattr(_current, "turn", _Turn([])).is_kept = True


def in_parallel(
    work: Callable[[Any], object],
    parts: Iterator[Any],
    threads: int,
    stop_reading: Callable[[], None] = lambda: None,
) -> None:
    """The threads take turns to read a part, and each works on its own. The earliest error is raised."""
    unfinished: list[_Turn] = []  # a failed one stays
    starting, stopped = threading.Lock(), threading.Event()

    def serve() -> None:
        while not stopped.is_set():
            with starting:
                unfinished.append(turn := _Turn(unfinished.copy()))
            _current.turn = turn
            try:
                with in_order(parts):
                    part = next(parts, None)
                stopped.set() if part is None else work(part)
            except BaseException as error:
                stopped.set()
                stop_reading()
                turn.ended.set_exception(error)
            else:
                turn.earlier = []
                unfinished.remove(turn)
                turn.ended.set_result(None)

    try:
        workers = [start_thread(serve) for _ in range(min(threads, _MOST_THREADS) if threads > 1 else 0)]
        for worker in filter(None, workers):
            worker.join()
    finally:  # a signal does not wait for them, since one may be writing to a full pipe
        stopped.set()
    for turn in unfinished:
        turn.ended.result()
    for part in () if any(workers) else parts:
        work(part)
