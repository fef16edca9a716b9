"""A sealed WAL archive, for archive_command and restore_command."""

import errno
import os
import re

from .._errors import AuthenticationError, InvalidArgument
from .._keys.interface import AnyKey, require_key
from .._sealed.engine import Options
from .._sealed.files import SEALED_MODE, UNSEALED_MODE
from .._sealed.memory import seal
from .._sealed.sealer import Sealer
from .._sealed.unsealer import Unsealer
from .._storage.input import Input
from .._storage.opening import open_for_reading, open_for_writing
from .._storage.output import Output, Protected, sync_folder
from .holes import SEGMENT, is_hole

_MARKER = "warpcipher.marker"
_MARKER_TEXT = b"warpcipher WAL archive, version 1\n"
_NEVER_REPLACED = "A file in the archive is never replaced."
_HOLE = (
    "It is missing, but the archive goes on after it. Put it back, or copy all of it into pg_wal. "
    "To give up all that follows it, recover from a copy of the archive without the later files"
)


def _context(name: str) -> bytes:
    return b"warpcipher/wal/v1\0" + os.fsencode(name)


class Archive:
    def __init__(self, folder: str, key: AnyKey, device: str, threads: int | None, sync: bool) -> None:
        if not os.path.isdir(folder):
            raise FileNotFoundError(
                errno.ENOENT, "The archive folder is not there. Create or mount it", folder
            )
        self._folder, self._key = folder, require_key(key)
        if not self._key._can_open():
            raise InvalidArgument(
                "the WAL archive needs a key that can also open, to check its marker and a file that is "
                "archived twice. Give one with -k, beside any public keys."
            )
        self._device, self._threads, self._sync = device, threads, sync

    def initialize(self) -> None:
        """Makes the folder this key's archive, unless it is that already."""
        if not self._has(_MARKER):
            self._leave_marker()
        self._check_marker()

    def store(self, path: str) -> None:
        """Once this returns, the archive holds the file, on disk."""
        name = _checked(os.path.basename(path))
        with open_for_reading(path, regular=True) as source:
            self.initialize()
            if self._has(name):
                self._require_identical(name, source)
            else:
                with self._create(name) as output:
                    Sealer(output, self._options(name)).copy_from(source)

    def fetch(self, name: str, path: str, protected: list[Protected]) -> bool:
        """False only if this is the key's archive, and it ends before the file."""
        present = self._has(_checked(name))
        self._check_marker()
        has_hole = not present and is_hole(self, name, os.path.dirname(path))
        if not present and not self._has(name):  # asked again, since it may have arrived or been mounted
            if has_hole:
                raise FileNotFoundError(errno.ENOENT, _HOLE, self._place(name))
            return False
        with self._open(name) as sealed:
            protected = [("the archived file", sealed.source.status), *protected]
            with open_for_writing(path, mode=UNSEALED_MODE, sync=self._sync, protected=protected) as output:
                sealed.copy_to(output)
        return True

    def names(self) -> list[str]:
        return os.listdir(self._folder)

    def size(self, name: str) -> int:
        """Of a file's plaintext."""
        with self._open(name, "cpu").whole() as sealed:
            return sealed.size

    def read(self, name: str) -> bytes:
        """The plaintext of a small file."""
        with self._open(name, "cpu").whole() as sealed:
            return sealed.read(0, sealed.size)

    def _place(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _has(self, name: str) -> bool:
        """Unlike os.path.lexists, this does not take an error for an absence."""
        try:
            os.lstat(self._place(name))
        except FileNotFoundError:
            return False
        return True

    def _open(self, name: str, device: str | None = None) -> Unsealer:
        return Unsealer.open(self._place(name), self._options(name, device), regular=True)

    def _create(self, name: str) -> Output:
        return open_for_writing(
            self._place(name), mode=SEALED_MODE, if_exists=_NEVER_REPLACED, sync=self._sync
        )

    def _options(self, name: str, device: str | None = None) -> Options:
        return Options(self._key, _context(name), device or self._device, self._threads)

    def _leave_marker(self) -> None:
        """If the marker was lost, the newest segment says whose archive this is."""
        if segments := list(filter(SEGMENT.fullmatch, self.names())):
            self._open(max(segments)).close()
        try:
            with self._create(_MARKER) as output:
                output.write(seal(_MARKER_TEXT, self._key, context=_context(_MARKER), device="cpu"))
        except FileExistsError:
            pass  # another call was quicker

    def _check_marker(self) -> None:
        if not self._has(_MARKER):
            cause = f"It has no {_MARKER}, so it is not a sealed archive. Is it mounted?"
            cause += " If it is new, run `warpcipher pg init`"
            raise FileNotFoundError(errno.ENOENT, cause, self._folder)
        try:
            with self._open(_MARKER, "cpu") as marker:
                marker.feed(None)
        except AuthenticationError as error:
            raise AuthenticationError(
                f"wrong key for the archive {self._folder}, or its {_MARKER} is damaged.\n  {error}"
            ) from None

    def _require_identical(self, name: str, source: Input) -> None:
        """The server tries again if it crashed after we stored the file, perhaps before we synced it."""
        with self._open(name) as stored:
            agreed: list[bool] = []
            stored.feed(lambda plaintext: agreed.append(source.read(len(plaintext)) == bytes(plaintext)))
            if not all(agreed) or source.read(1):
                cause = "It is archived already, with other contents. Does another cluster use this archive?"
                raise FileExistsError(errno.EEXIST, cause, stored.name)
        if self._sync:
            with open(stored.name, "rb") as file:
                os.fsync(file.fileno())
            sync_folder(self._folder)


def _checked(name: str) -> str:
    if name == _MARKER or not re.fullmatch(r"[0-9A-Za-z][0-9A-Za-z._-]*", name):
        raise InvalidArgument(f"{name!r} is not the name of a WAL file. Check the order of %f and %p.")
    return name
