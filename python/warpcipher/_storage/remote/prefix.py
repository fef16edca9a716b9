"""Filling a folder in an object store, which cannot rename one.

A run writes each object under its own name, and never over another. Before that it *claims* the name, in an
object under `.warpcipher-partial/`. So the next run can tell what a killed one has left, and removes only
that. A run also has a *marker* there, which the next one removes first. Without it a run cannot finish.
"""

import errno
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self

from ..._errors import InvalidArgument
from ..output import LIST_NAME, PARTIAL_NAME, SPARE_NAME
from .output import HIDDEN, new_part, refuse_to_write
from .url import Url

_CLAIMS = PARTIAL_NAME + b"/"
_MARKER = b".run"


class NewPrefix:
    """As a context manager, it removes what is not published. A pickled one can `claim`."""

    def __init__(self, root: Url) -> None:
        self.root, self.name = root, root.name
        self._run = _CLAIMS + os.urandom(8).hex().encode()
        self._is_published = False
        refuse_to_write(root)
        self._left_over()
        self._put(self._run + _MARKER, b"")
        try:
            self._remove(path for path in self._left_over() if path.endswith(_MARKER) and _is_claim(path))
            self._remove(self._left_over())  # which fails if that run has written its list meanwhile
        except BaseException:
            with suppress(OSError):
                self._remove([self._run + _MARKER])
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._is_published:
            return
        try:
            if self._run + _MARKER in (found := set(self.root.objects())):
                self._remove(found & {LIST_NAME, SPARE_NAME})
                self._remove(self._claimed(found))
        except OSError:
            if error is not None:
                error.add_note(f"the unfinished files in {self.name} are left. The next run removes them.")

    def claim(self, paths: Iterable[bytes]) -> None:
        """Comes before these are written."""
        if any(map(_is_claim, paths := list(paths))):
            raise InvalidArgument(f"{self.root / PARTIAL_NAME} marks an unfinished run. Use another name.")
        self._require_marker()
        self._put(self._run + b"-" + os.urandom(8).hex().encode(), b"\0".join(paths))

    def publish(self, files: Iterable[bytes], write_list: Callable[[], list[Url]] | None = None) -> None:
        """Checks that the folder holds just these files. `write_list` returns what it has written."""
        self._require_marker()
        claims = set(filter(_is_claim, found := self.root.objects()))
        for path in sorted((found.keys() - claims) ^ set(files)):
            cause = "It appeared or vanished while the folder was written. Run this again"
            raise OSError(errno.EBUSY, cause, (self.root / path).name)
        lists = [] if write_list is None else write_list()
        try:
            self._require_marker()
        except OSError:
            for place in lists:
                place.remove()
            raise
        self._is_published = True
        with suppress(*[OSError] if lists else []):  # beside a list, claims are passed over
            self._remove(claims)
            if not self.root.is_in_bucket:
                with suppress(FileNotFoundError), self.root.client() as fs:
                    fs.rmdir((self.root / PARTIAL_NAME).path)

    def _require_marker(self) -> None:
        try:
            (self.root / (self._run + _MARKER)).details()
        except FileNotFoundError:
            raise OSError(
                errno.EBUSY, "Another run has taken it over, or this one has ended", self.name
            ) from None

    def _left_over(self) -> set[bytes]:
        """What other runs have left. It is an error if there is anything else."""
        found = self.root.objects().keys() - {self._run + _MARKER}
        if found != self._claimed(found):
            raise FileExistsError(
                errno.EEXIST, "The folder is not empty. Name a new or an empty one", self.name
            )
        return found

    def _claimed(self, found: set[bytes]) -> set[bytes]:
        """The claims among these, and what they claim."""
        claims = set(filter(_is_claim, found))
        texts = self.root.in_parallel(lambda path: (self.root / path).fetch(), claims)
        hidden = {path for path in found if claims and HIDDEN in os.fsdecode(path.rpartition(b"/")[2])}
        return claims | hidden | (found & {path for text in texts if text for path in text.split(b"\0")})

    def _put(self, path: bytes, data: bytes) -> None:
        with new_part(self.root / path) as output:
            output.write(data)

    def _remove(self, paths: Iterable[bytes]) -> None:
        """The claims go last."""
        claims = set(filter(_is_claim, paths := set(paths)))
        for group in (paths - claims, claims):
            list(self.root.in_parallel(lambda path: (self.root / path).remove(), group))


def _is_claim(path: bytes) -> bool:
    return (path + b"/").startswith(_CLAIMS)
