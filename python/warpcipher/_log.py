"""Tells the "warpcipher" logger, at level DEBUG, what each job chose and why."""

from __future__ import annotations

import sys

from ._options import device_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from logging import Logger

DEBUG = 10

# The logger keeps the answers of `isEnabledFor` here, until a level changes. Asking it, or even calling
# `explainer`, takes a tenth of the time of a short job. A logger that kept no answers would just be asked.
_answers: dict[int, bool] = {}
last_answer = _answers.get


class _Log:
    def __init__(self) -> None:
        self.logger: Logger | None = None

    def explainer(self) -> Callable[[int, int, str, int, str], None] | None:
        """What the core should report to, if anyone is listening."""
        if not last_answer(DEBUG, True):
            return None
        if self.logger is None:
            if "logging" not in sys.modules:
                return None
            import logging

            self.logger = logging.getLogger("warpcipher")
            vars(self.logger)["_cache"] = _answers
        return self.explain if self.logger.isEnabledFor(DEBUG) else None

    def explain(self, size: int, device: int, path: str, threads: int, reason: str) -> None:
        assert self.logger is not None
        self.logger.debug(
            "%(size)d bytes on %(device)s (path %(path)s, threads %(threads)d): %(reason)s",
            {"size": size, "device": device_name(device), "path": path, "threads": threads, "reason": reason},
        )


explainer = _Log().explainer
