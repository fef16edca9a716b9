"""Many tasks in flight at once, on threads or on Dask's workers."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from .._core import usable_threads
from .._errors import DeviceError
from .._extras import require
from .._threads import start_thread
from .._types import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_IN_FLIGHT = 16  # beyond which threads only queue for Python's lock
_MOST_SUBMITTED = 1024
_REPORT_SECONDS = 0.1


def share_threads(threads: int | None, tasks: int = _MOST_IN_FLIGHT) -> tuple[int, int]:
    """How many tasks run at once, and how many threads each may use."""
    usable = threads or usable_threads()
    in_flight = max(1, min(usable, tasks, _MOST_IN_FLIGHT))
    return in_flight, usable // in_flight


class ProgressMeter:
    """Counts bytes from any thread, and reports them on the caller's."""

    def __init__(self, progress: Progress | None, total: int) -> None:
        self._progress = progress
        self._total = total
        self._done = 0
        self._lock = threading.Lock()
        self.stopped = False

    def advance(self, size: int) -> None:
        """Also ends a task that is no longer wanted."""
        if self.stopped:
            raise InterruptedError
        with self._lock:
            self._done += size

    def report(self) -> None:
        if self._progress is not None:
            self._progress(self._done, self._total)


def on_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], count: int, meter: ProgressMeter
) -> Generator[Result, None, None]:
    """Yields the results in any order. Close the generator: that stops the threads, and waits for them."""
    waiting = iter(tasks)
    taking = threading.Lock()
    ended: SimpleQueue[list[Result] | BaseException] = SimpleQueue()  # an empty list is a thread's last

    def take() -> Task | None:
        with taking:
            return None if meter.stopped else next(waiting, None)

    def serve() -> None:
        try:
            while (task := take()) is not None:
                ended.put([work(task)])
            ended.put([])
        except BaseException as error:
            ended.put(error)

    threads: list[threading.Thread] = []
    try:
        while len(threads) < count and (thread := start_thread(serve)):
            threads.append(thread)
        if not (count := len(threads)):
            for task in waiting:
                yield work(task)
                meter.report()
        while count:
            try:
                result = ended.get(timeout=_REPORT_SECONDS)
            except Empty:
                meter.report()
                continue
            if isinstance(result, BaseException):
                raise result
            count -= not result
            yield from result
            meter.report()
    finally:
        meter.stopped = True
        for thread in threads:
            thread.join()


def on_workers(
    work: Callable[[Task], Result], tasks: Iterable[Task], client: Any
) -> Generator[Result, None, None]:
    """As `on_threads`. Dask runs a task again if its worker dies."""
    distributed = require("distributed", "dask")
    waiting = iter(tasks)
    ended = distributed.as_completed(loop=client.loop)
    pending = set()

    def submit(count: int) -> None:
        for task in islice(waiting, count):
            # Dask would search bare arguments for futures, and name the task by a hash of the key.
            future = client.submit(partial(work, task), key=f"warpcipher-folder-{os.urandom(16).hex()}")
            pending.add(future)
            ended.add(future)

    try:
        submit(_MOST_SUBMITTED)
        for future in ended:
            pending.remove(future)
            result = future.result()
            future.release()  # or Dask would run it again if its worker died
            yield result
            submit(1)
    except (distributed.KilledWorker, distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise DeviceError(
            f"the Dask cluster gave up a task ({type(error).__name__}). Check its logs, and run this again."
        ) from error
    finally:
        for future in pending:
            future.release()
