"""A sealed folder that a program writes, member by member, with no plain copy."""

import errno
import hashlib
import os
import stat
import threading
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, Self

from .._arrays.views import View, host_bytes
from .._errors import Error, InvalidArgument
from .._sealed.engine import Options
from .._sealed.files import SEALED_MODE, UNSEALED_MODE
from .._sealed.sealer import Sealer
from .._sealed.writer import Writer
from .._storage.input import errors_about, on_failure
from .._storage.opening import is_url
from .._storage.output import NewFile, Output
from .._storage.remote.url import Url
from .._types import Data, Path
from .creation import new_file
from .list_files import NewList
from .listing import CLEAR, FOLDER, LIST_NAME, LONGEST_PATH, SEALED, SPARE_NAME, Entry, is_plain_name, shown
from .new_tree import NewTree, publish
from .remote import Upload, with_folders
from .walk import Tree, tree_at


class MemberWriter(Writer):
    """A writer that enters its file in the list once that is complete."""

    def __init__(self, sealer: Sealer, path: bytes, on_complete: Callable[[Entry], None]) -> None:
        self._path, self._on_complete = path, on_complete
        super().__init__(sealer)

    def _write_views(self, views: list[View]) -> None:
        """For a saver: as `write`, in one transfer. The views' bytes must be ready."""
        self._or_discard(lambda: self._sealer.write_all(views))

    def _finish(self) -> None:
        super()._finish()
        size, salt = self._sealer.size, self._sealer.header.salt
        self._on_complete(Entry(self._path, SEALED, UNSEALED_MODE, size, salt))


class Members:
    """Writes the members of a new folder. A pickled one, which holds only the data key, serves another
    process that sees the same paths. That sends what its `finish` returns to `NewFolder._adopt`.
    """

    def __init__(self, tree: Tree | Upload, shown_as: Tree, options: Options, sync: bool = False) -> None:
        self._tree, self._shown_as, self._options, self._sync = tree, shown_as, options, sync
        self._lock = threading.Lock()
        self._written: dict[bytes, Entry] = {}
        self._writers: dict[bytes, Writer] = {}
        self._is_closed = False
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        # The process that publishes cannot sync another machine's cache.
        return Members, (self._tree, self._shown_as, self._options, True)

    def open(self, name: Path) -> MemberWriter:
        with self._lock:
            output = self._create(path := os.fsencode(name))
            with on_failure(output.discard):
                sealer = Sealer(output, self._options)
            self._writers[path] = writer = MemberWriter(sealer, path, self._enter)
        return writer

    def write_readable(self, name: Path, data: Data) -> None:
        contents, path = host_bytes(data, "data"), os.fsencode(name)
        with self._lock:
            with self._create(path) as output:
                output.write(contents)
            digest = hashlib.sha256(contents).digest()
            self._written[path] = Entry(path, CLEAR, UNSEALED_MODE, len(contents), digest)

    def finish(self) -> list[Entry]:
        """The entries of what was written. It is an error if a member is still open."""
        if unfinished := self.abort():
            raise Error(
                f"{shown(self._shown_as.root)} was discarded, since {unfinished[0]} was still open. "
                "Write each file inside a `with` block of its own."
            )
        return list(self._written.values())

    def abort(self) -> list[str]:
        """Discards the members that are still open, and returns their names."""
        with self._lock:
            self._is_closed = True
            return [writer.name for writer in list(self._writers.values()) if writer._discard()]

    def _enter(self, entry: Entry) -> None:
        """Its writer is let go, since that still holds the file's last bytes."""
        self._written[entry.path] = entry
        self._writers.pop(entry.path, None)

    def _create(self, path: bytes) -> Output:
        name = shown(self._shown_as[path])
        if self._is_closed or os.getpid() != self._process:
            raise InvalidArgument(f"{name} must be written inside the folder's `with` block, by its process.")
        steps = path.split(b"/")
        if (
            not all(map(is_plain_name, steps))
            or len(path) > LONGEST_PATH
            or steps[0] in (LIST_NAME, SPARE_NAME)
        ):
            raise InvalidArgument(
                f"{shown(path[:80])!r} cannot name a file in a folder. Give a relative path of at most "
                f'{LONGEST_PATH:,} bytes, with no "." or "..", that is not the list\'s own.'
            )
        remedy = "A folder's file is written once."
        is_there = path in self._written if isinstance(self._tree, Upload) else self._tree.exists(path)
        if is_there or ((writer := self._writers.get(path)) is not None and not writer._is_settled):
            raise FileExistsError(errno.EEXIST, f"File exists. {remedy}", name)
        if isinstance(self._tree, Upload):
            self._tree.claim([path])
            return new_file(self._tree.root / path)
        with errors_about(name):
            os.stat(self._tree.root)  # which is gone once the folder is published or discarded
            os.makedirs(os.path.dirname(self._tree[path]), exist_ok=True)
        return NewFile(os.fsdecode(self._tree[path]), name, SEALED_MODE, remedy, self._sync)


class NewFolder:
    """A sealed folder that is being written, from `warpcipher.new_folder`. Use it in a `with` block.

    It appears, with its list, when the block ends cleanly. An exception discards it. Threads may share it.
    """

    def __init__(self, target: bytes | Url, options: Options, sync: bool) -> None:
        self._target, self._options, self._sync = target, options, sync
        self._entered: Members | None = None
        self._adopted: list[Entry] = []

    def __repr__(self) -> str:
        return f"<warpcipher new folder {shown(self._target)!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a new folder cannot be pickled or copied. Write it from threads of one process.")

    def __enter__(self) -> Self:
        if self._entered is not None:
            raise InvalidArgument(f"{shown(self._target)} has had its `with` block. Call new_folder again.")
        self._list = NewList(self._options.key._folder_keys(None), self._options.context)
        target = self._target
        self._tree = tree = Upload(target) if is_url(target) else NewTree(target, {}, sync=self._sync)
        self._entered = Members(
            tree if isinstance(tree, Upload) else Tree(tree.root),
            tree_at(target),
            self._options.under(*self._list.members),
        )
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if os.getpid() != self._members._process:  # the folder is the parent's
            return
        with self._tree:
            if error is None:
                self._publish([*self._members.finish(), *self._adopted])
                return
            self._members.abort()
        if isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code):
            raise Error(f"{shown(self._target)} was discarded, since its `with` block was never left.")

    def open(self, name: Path) -> MemberWriter:
        """Starts a sealed file. Write it in a `with` block of its own.

        Args:
            name: Its path within the folder, such as "shards/0.bin". Folders on the way are made.

        Returns:
            A binary file object, as from `warpcipher.open`. The savers of `warpcipher.safetensors` take it.

        Raises:
            InvalidArgument: `name` is absolute, has "." or "..", or is the list's own. Or the folder is not
                inside its `with` block.
            FileExistsError: The folder has a file of that name.
        """
        return self._members.open(name)

    def write_readable(self, name: Path, data: Data) -> None:
        """Writes a file in the clear, for programs that have no key. The list holds its SHA-256.

        Args:
            name: Its path within the folder, such as "config.json".
            data: All its bytes. Anyone can read them.

        Returns:
            None. The file is complete.

        Raises:
            InvalidArgument: As for `open`.
            OSError: The folder has a file of that name, or it cannot be written.
        """
        self._members.write_readable(name, data)

    @property
    def _members(self) -> Members:
        if self._entered is None:
            raise InvalidArgument("a new folder is written inside `with new_folder(path, key) as folder:`.")
        return self._entered

    def _adopt(self, entries: Iterable[Entry]) -> None:
        """Takes in the files that another process wrote through a pickled `_members`."""
        self._adopted += entries

    def _publish(self, files: list[Entry]) -> None:
        if isinstance(self._tree, Upload):
            self._tree.finish(with_folders(files), self._list)
            return
        self._tree.shut_out_workers()
        tree = Tree(self._tree.root)
        found = tree.walk()
        folders = [
            Entry(path, FOLDER, 0o700) for path, status in found.items() if stat.S_ISDIR(status.st_mode)
        ]
        entries = {entry.path: entry for entry in (*folders, *files)}
        for path in sorted(entries.keys() ^ found.keys()):
            state = "is missing" if path in entries else "was written by a process that did not report it"
            raise Error(f"{shown(self._target)} was discarded, since {shown(path)} {state}.")
        self._list.write(tree, entries.values())
        publish({self._tree: {}})
