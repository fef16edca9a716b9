"""Starting a thread, in a process that may have room for none."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import Thread

_THREAD_ADDRESS_SPACE = 96 << 20  # a stack of 8 MiB, a malloc arena of 64, and room to work


def start_thread(target: Callable[[], None], *, daemon: bool = True) -> Thread | None:
    """None if the process is exiting, or is short of threads or memory.

    Thread.start waits for ever for a thread that gets its stack and then runs out of memory.
    """
    import mmap
    import sys
    import threading

    handled = sys.exception()
    thread = threading.Thread(target=target, name="warpcipher", daemon=daemon)
    try:
        mmap.mmap(-1, _THREAD_ADDRESS_SPACE, mmap.MAP_PRIVATE).close()
        thread.start()
    except (OSError, RuntimeError) as error:
        # A signal's exception can leave a lock of Thread.start's released, and is then hidden by that error.
        if (hidden := error.__context__) and hidden is not handled:
            raise hidden from None
        return None
    return thread
