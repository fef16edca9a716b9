"""What a search prints. Keys go to standard output; progress and notes go to standard error."""

import json
import time

from ..._search.rate import RateMeter, format_duration
from ..._search.run import Run
from .._terminal import ProgressBar, say, write_error_line

_RATE_WINDOW_SECONDS = 30
_LINE_EVERY_SECONDS = 1


class Report:
    def __init__(self, search: Run, as_json: bool, quiet: bool) -> None:
        self._search, self._as_json, self._quiet = search, as_json, quiet
        self._meter = RateMeter(_RATE_WINDOW_SECONDS)
        self.bar = ProgressBar(search.space.cipher, quiet or as_json, self._status)
        self._keys_printed = 0
        self._line_at = float("-inf")

    def note(self, message: str) -> None:
        if self._quiet:
            return
        self.bar.clear()
        if self._as_json:
            write_error_line(json.dumps({"note": message}))
        else:
            say(message)

    def update(self) -> None:
        search = self._search
        self._meter.update(search.tested_in_run)
        if not self._as_json:
            self._print_new_keys()
            self.bar(search.tested, search.total)
        elif not self._quiet and self._meter.rate and time.monotonic() - self._line_at >= _LINE_EVERY_SECONDS:
            self._line_at = time.monotonic()
            fields = {"tested": search.tested, "total": search.total, "found": len(search.keys)}
            seconds_left = search.left / self._meter.rate
            write_error_line(json.dumps({**fields, "rate": self._meter.rate, "seconds_left": seconds_left}))

    def finish(self) -> None:
        """Also after an interruption or a failure, so that no key is lost."""
        search = self._search
        if self._as_json:
            keys = [key.hex() for key in search.keys]
            print(
                json.dumps({"keys": keys, "tested": search.tested, "exhausted": search.exhausted}), flush=True
            )
        else:
            self._print_new_keys()

    def _print_new_keys(self) -> None:
        for key in self._search.keys[self._keys_printed :]:
            self.bar.clear()
            print(key.hex(), flush=True)
            self._keys_printed += 1

    def _status(self) -> str:
        rate, left = self._meter.rate, self._search.left
        return (
            "starting"
            if rate is None
            else f"{rate / 1e6:,.0f} million keys/s, at most {format_duration(left / rate)} left"
        )
