"""Saving without a stall: a checkpoint is sealed into host memory, and a thread writes that out."""

from __future__ import annotations

import logging
import mmap
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from .. import _core
from .._arrays.views import View
from .._errors import DeviceError, escaped
from .._sealed.engine import Options
from .._sealed.sealer import Sealer
from .._storage.input import on_failure
from .._storage.output import Output
from .._threads import start_thread

if TYPE_CHECKING:
    from .._storage.input import Span


class _Saver:
    """The process's one buffer, which only ever holds ciphertext, and the write that is using it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.memory = memoryview(b"")
        self.writing: list[Future[None]] = []

    def make_room(self, size: int, gpu: int | None) -> None:
        if size <= len(self.memory):
            return
        self.memory = memoryview(b"")  # so that the two are never held at once
        if gpu is not None:
            with suppress(DeviceError):  # pageable memory is only slower
                self.memory = memoryview(_core.transfer.Pinned(gpu, size))
        self.memory = self.memory or memoryview(mmap.mmap(-1, size, mmap.MAP_PRIVATE))


_saver = _Saver()
os.register_at_fork(after_in_child=lambda: _Saver.__init__(_saver))


class _InMemory(Output):
    is_direct = True

    def __init__(self, name: str, gpu: int | None) -> None:
        super().__init__(-1, name)
        self._gpu = gpu

    def reserve(self, size: int) -> None:
        _saver.make_room(size, self._gpu)

    def write(self, data: bytes | memoryview) -> None:
        _saver.memory[self.written : self.written + len(data)] = data
        self.written += len(data)

    def next_span(self, size: int) -> Span:
        return _saver.memory[self.written : self.written + size]

    def append(self, span: Span, size: int) -> None:
        self.written += size


def wait_for_last() -> None:
    """Or an older checkpoint could be committed over a newer one."""
    wait(_saver.writing)


@cache
def _wait_before_executors_stop() -> None:
    """Exit stops those before it waits for threads, and a URL's client needs one to look up its host.

    No public hook runs before that: `atexit`'s come after both.
    """
    import_module("concurrent.futures.thread")  # whose hook then runs after ours
    with suppress(RuntimeError):  # exit has just begun
        threading._register_atexit(wait_for_last)  # type: ignore[attr-defined]


def save(views: list[View], options: Options, open_output: Callable[[], Output]) -> Future[None]:
    """Returns once the views have been sealed. Their bytes must be ready."""
    with _saver.lock:
        wait_for_last()
        output = open_output()
        with on_failure(output.discard):
            sealed = _InMemory(output.name, next((view.gpu for view in views if view.gpu is not None), None))
            Sealer(sealed, options).finish(views)
        future = Future[None]()
        future.set_running_or_notify_cancel()
        _saver.writing = [future]

        def write() -> None:
            try:
                with output:
                    output.reserve(sealed.written)
                    output.write(_saver.memory[: sealed.written])
            except BaseException as error:
                # Nobody may ever ask the future, and a lost checkpoint must not go unnoticed.
                logging.getLogger("warpcipher").error("%s", escaped(f"{output.name} was not saved: {error}"))
                future.set_exception(error)
                if not isinstance(error, Exception):
                    raise
            else:
                future.set_result(None)

        # Exit waits for a thread that is no daemon, unless it has begun already.
        if not (threading.main_thread().is_alive() and start_thread(write, daemon=False)):
            write()
        elif not output.is_direct:
            _wait_before_executors_stop()
        return future
