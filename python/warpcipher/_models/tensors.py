"""Reading whole tensors and slices."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from .._arrays.views import view_of
from .._storage.groups import in_groups
from .checkpoint import Checkpoint
from .frameworks import Framework
from .layout import TensorInfo

# A tensor's bytes, or a run of them, and the shape of the array that takes them.
Request = tuple[TensorInfo, tuple[int, ...]]


def read(checkpoint: Checkpoint, framework: Framework, requests: Iterable[Request]) -> list[Any]:
    """Decrypts each request into a new tensor."""
    tensors = []
    for group in in_groups(requests, lambda request: request[0].size, framework.max_pending_bytes):
        buffers = [framework.empty(entry, shape) for entry, shape in group]
        checkpoint.fill(
            (entry, view_of(memory, "a tensor"))
            for (entry, _), memory in zip(group, buffers, strict=True)
            if entry.size
        )
        buffers.reverse()  # so that each is freed in turn
        tensors += [framework.finish(buffers.pop(), entry, shape) for entry, shape in group]
    return tensors


def read_whole(checkpoint: Checkpoint, framework: Framework, names: list[str]) -> dict[str, Any]:
    requests = [(entry, entry.array_shape) for entry in map(checkpoint.entry, names)]
    return dict(zip(names, read(checkpoint, framework, requests), strict=True))


class Slice:
    """A tensor that has not been read. Index it, while its file is open, to read a part of it."""

    def __init__(self, checkpoint: Checkpoint, framework: Framework, entry: TensorInfo) -> None:
        self._checkpoint = checkpoint
        self._framework = framework
        self._entry = entry

    def get_shape(self) -> list[int]:
        """Returns the whole tensor's shape, as the file gives it."""
        return list(self._entry.shape)

    def get_dtype(self) -> str:
        """Returns the format's name for the tensor's type, such as "BF16"."""
        return self._entry.dtype

    def __getitem__(self, index: Any) -> Any:
        """Reads a part of the tensor. Only the rows that the leading indices span are decrypted.

        Args:
            index: Anything that the framework's own tensors take. With a list or a mask, or with
                `[:, a:b]`, the whole tensor is decrypted and a part is kept.

        Returns:
            A new tensor, which holds only that part.

        Raises:
            IndexError: The index lies outside the tensor.
            InvalidArgument: The file is closed, or the framework cannot hold the tensor's type or values.
            AuthenticationError: The bytes that were needed are damaged.
        """
        parts = () if index is ... else index if isinstance(index, tuple) else (index,)
        entry, shape, rest = _rows_to_read(self._entry, parts)
        [tensor] = read(self._checkpoint, self._framework, [(entry, shape)])
        if len(rest) <= len(shape) and all(isinstance(part, slice) and part == slice(None) for part in rest):
            return tensor
        return self._framework.select(tensor, rest)


def _is_integer(part: Any) -> bool:
    """Having __index__ is not enough: a tensor that is a mask has it too."""
    return isinstance(part, Integral) and not isinstance(part, bool)


def _rows_to_read(
    entry: TensorInfo, index: tuple[Any, ...]
) -> tuple[TensorInfo, tuple[int, ...], tuple[Any, ...]]:
    """The bytes that hold what the index selects, their shape, and the index that then selects it."""
    shape = entry.array_shape
    if not all(part is None or part is ... or isinstance(part, slice) or _is_integer(part) for part in index):
        return entry, shape, index  # with a list or a mask, axes cannot be taken one at a time

    def rows(first: int, count: int) -> TensorInfo:
        row = entry.size // max(shape[0], 1)
        return entry._replace(start=entry.start + first * row, size=count * row)

    while shape and index and _is_integer(index[0]):
        if not -shape[0] <= (row := int(index[0])) < shape[0]:
            raise IndexError(f"index {row} is outside an axis of {shape[0]} in tensor {entry.name!r}.")
        entry, shape, index = rows(row % shape[0], 1), shape[1:], index[1:]
    if shape and index and isinstance(index[0], slice):
        chosen = range(shape[0])[index[0]]
        first, count = (min(chosen[0], chosen[-1]), abs(chosen[-1] - chosen[0]) + 1) if chosen else (0, 0)
        within = slice(None) if chosen.step == 1 else slice(None, None, chosen.step)
        entry, shape, index = rows(first, count), (count, *shape[1:]), (within, *index[1:])
    return entry, shape, index
