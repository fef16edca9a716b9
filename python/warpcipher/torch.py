"""Sealed folders for `torch.distributed.checkpoint` (docs/models.md).

    dcp.save(state, storage_writer=SealedWriter("step-1000", key))
    dcp.load(state, storage_reader=SealedReader("step-1000", key))

Unsealed, the folder is an ordinary checkpoint. Tested with PyTorch 2.11 and 2.16.
"""

import dataclasses
import os
from contextlib import ExitStack
from typing import Any

from ._errors import InvalidArgument
from ._folders.api import open_folder
from ._integrations import distributed
from ._integrations.distributed import Assignment, MemberFiles, RankResult
from ._integrations.libraries import find
from ._integrations.saving import create
from ._keys.interface import AnyKey
from ._sealed.engine import Options
from ._types import Data, Path, StorageOptions

__all__ = ["SealedReader", "SealedWriter"]

# The only path that PyTorch is told. Should it ever go around its file system, it can write nothing there.
_NOWHERE = os.devnull


class SealedWriter(find("torch.distributed.checkpoint:FileSystemWriter")):  # type: ignore[misc]
    """The `storage_writer` of `dcp.save` and `dcp.async_save`. It writes one sealed folder from all ranks.

    The folder appears only when every rank has finished. The ranks must see it at one path, as one user.
    A failure to save is raised by PyTorch, as a `CheckpointException` with the cause.

    Args:
        path: A folder that is new or empty, or its URL. A `checkpoint_id` takes its place.
        key: What to seal it with, the same on every rank.
        context: Any bytes, such as the step. They are not stored, and loading needs the same ones.
        thread_count: How many files each rank writes at once.
        cache_staged_state_dict: Whether `async_save` keeps its host copy of the state for the next save.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Raises:
        TypeError: `key` is not a key.
        Error: This version of PyTorch lacks something that is needed.
    """

    def __init__(
        self,
        path: Path,
        key: AnyKey,
        *,
        context: Data = b"",
        thread_count: int = 1,
        cache_staged_state_dict: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        super().__init__(
            _NOWHERE,
            sync_files=False,  # the folder does that
            thread_count=thread_count,
            cache_staged_state_dict=cache_staged_state_dict,
        )
        distributed.replace_file_system(self, MemberFiles())
        self._path, self._key, self._storage_options = path, key, storage_options
        self._context = Options(key, context, "auto", None).context

    @property
    def checkpoint_id(self) -> str:
        """The folder's path."""
        return os.fsdecode(self._path)

    def reset(self, checkpoint_id: Path | None = None) -> None:
        super().reset()
        self._path = checkpoint_id or self._path

    def prepare_global_plan(self, plans: list[Any]) -> list[Any]:
        if not self.use_collectives:
            raise InvalidArgument("one list covers all ranks' files, so use_collectives must be True.")
        plans = super().prepare_global_plan(plans)
        self._unfinished = ExitStack()
        self._folder = self._unfinished.enter_context(
            create(self._path, self._key, self._context, self._storage_options)
        )
        members = distributed.pack_members(self._folder._members, self._key)
        return [
            dataclasses.replace(plan, storage_data=Assignment(members, plan.storage_data)) for plan in plans
        ]

    def write_data(self, plan: Any, planner: Any) -> Any:
        try:
            members = distributed.unpack_members(plan.storage_data.members, self._key)
            self.fs = MemberFiles(members.open)
            own_plan = dataclasses.replace(plan, storage_data=plan.storage_data.storage_data)
            results = super().write_data(own_plan, planner).wait()
            report = RankResult(members.finish(), None)
        except Exception as error:
            results, report = [], RankResult([], error)
        finally:
            self.fs = MemberFiles()
        future = find("torch.futures:Future")()
        future.set_result([*results, report])
        return future

    def finish(self, metadata: Any, results: list[list[Any]]) -> None:
        folder, unfinished = self._folder, self._unfinished
        del self._folder, self._unfinished
        with unfinished:
            for rank, (*_, report) in enumerate(results):
                if report.failure is not None:
                    report.failure.add_note(f"Rank {rank} met this, so {self.checkpoint_id} was discarded.")
                    raise report.failure
                folder._adopt(report.entries)
            self.fs = MemberFiles(folder.open)
            unfinished.callback(setattr, self, "fs", MemberFiles())
            super().finish(metadata, [of_rank[:-1] for of_rank in results])


class SealedReader(find("torch.distributed.checkpoint:FileSystemReader")):  # type: ignore[misc]
    """The `storage_reader` of `dcp.load`, for any number of ranks. It opens the folder's list at once.

    PyTorch's checkpoints hold pickles. Only authentic bytes reach them, but whoever can seal under the key
    can then run code here. For an `Identity`, that is anyone who knows its recipient and the context.

    Args:
        path: A sealed folder, or its URL. A `checkpoint_id` takes its place.
        key: What it was sealed with.
        context: The bytes that it was sealed with as its context.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Raises:
        AuthenticationError: The key or context is wrong, or the list or the metadata is missing or damaged.
            Damage to another file is raised by PyTorch, as a `CheckpointException` with the cause.
        FileNotFoundError: There is no such folder, or it is not a distributed checkpoint.
        Error: This version of PyTorch lacks something that is needed.
    """

    def __init__(
        self, path: Path, key: AnyKey, *, context: Data = b"", storage_options: StorageOptions = None
    ) -> None:
        super().__init__(_NOWHERE)
        self._key, self._context, self._storage_options = key, context, storage_options
        self._open(path)

    @property
    def checkpoint_id(self) -> str:
        """The folder's path."""
        return os.fsdecode(self._path)

    def reset(self, checkpoint_id: Path | None = None) -> None:
        super().reset()
        if checkpoint_id:
            self._open(checkpoint_id)

    def read_metadata(self) -> Any:
        """Takes no rank, so that after a failure PyTorch does not look for a rank's own metadata."""
        return super().read_metadata()

    def _open(self, path: Path) -> None:
        folder = open_folder(path, self._key, context=self._context, storage_options=self._storage_options)
        with folder.open(".metadata") as metadata:
            metadata.read()  # PyTorch may hide the cause of a failure to read this
        distributed.replace_file_system(self, MemberFiles(folder.open))
        self._path = path
