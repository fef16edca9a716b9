"""The record of which files an unfinished run has done (docs/folders.md)."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import Error
from .._keys.folder import earlier_keys
from .._keys.interface import SealingKey
from .._sealed.memory import seal, unseal
from .list_files import LIST_CONTEXT, NewList
from .new_tree import JOURNAL_NAME, NewTree

_CONTEXT = b"warpcipher/journal/v2\0"
_SYNC_SECONDS = 30
_Keys = tuple[SealingKey, SealingKey]  # as `_folder_keys` gives them


class Finished(NamedTuple):
    state: str  # of the file and of its source
    detail: bytes  # as in its entry
    unset: list[str]  # what could not be restored


def _boot_id() -> str:
    """Differs once the machine has restarted, and so may have lost what it had not synced."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return os.urandom(16).hex()


class Journal:
    """`done` has the earlier runs' files, by path. A journal that this key cannot open counts as empty.

    `new_list` has the same data key as those files, or else a fresh one.
    """

    def __init__(self, tree: NewTree, key: SealingKey, context: bytes, sync: bool) -> None:
        self._tree, self._sync = tree, sync
        self._path = Path(os.fsdecode(os.path.join(tree.partial, JOURNAL_NAME)))
        self._context = _CONTEXT + key._fingerprint() + context
        self._boot = _boot_id()
        self._synced_at = time.monotonic()
        self._unsynced: list[bytes] = []
        self.done: dict[bytes, Finished] = {}
        unsynced: dict[bytes, Finished] = {}
        keys = None
        tree.keep = self._path.exists()
        for keys, record in self._records(key, LIST_CONTEXT + context):  # noqa: B007
            for path, state, detail, unset in record["files"]:
                unsynced[bytes.fromhex(path)] = Finished(state, bytes.fromhex(detail), unset)
            if record["synced"] or record["boot"] == self._boot:
                self.done.update(unsynced)
                unsynced.clear()
        self.new_list = NewList(keys or key._folder_keys(None), context)

    def _records(self, key: SealingKey, list_context: bytes) -> Iterator[tuple[_Keys, Any]]:
        with suppress(FileNotFoundError, Error), self._path.open("rb") as file:  # a kill can cut one short

            def next_part() -> bytes:
                return file.read(min(int.from_bytes(file.read(4), "little"), self._path.stat().st_size))

            keys = earlier_keys(key, next_part(), list_context)
            while sealed := next_part():
                yield keys, json.loads(unseal(sealed, keys[1], context=self._context, device="cpu"))

    def restart(self, kept: dict[bytes, Finished]) -> None:
        """Forgets all other files. This comes before any of those is written again."""
        self._path.unlink(missing_ok=True)
        if kept:
            self.add(kept, sync=True)

    def add(self, finished: dict[bytes, Finished], *, sync: bool = False) -> None:
        synced = self._sync and (sync or time.monotonic() - self._synced_at > _SYNC_SECONDS)
        self._unsynced += finished
        if synced:
            self._tree.sync(os.path.join(self._tree.root, path) for path in self._unsynced)
            self._unsynced.clear()
            self._synced_at = time.monotonic()
        files = [
            (path.hex(), state, detail.hex(), unset) for path, (state, detail, unset) in finished.items()
        ]
        record = json.dumps({"boot": self._boot, "synced": synced, "files": files})
        sealed = seal(record.encode(), self.new_list.members.key, context=self._context, device="cpu")
        with self._path.open("ab") as file:
            parts = [sealed] if file.tell() else [self.new_list.key.stored, sealed]
            file.write(b"".join(len(part).to_bytes(4, "little") + part for part in parts))
