"""The weights of a Hugging Face model in a sealed folder, read as a library asks for them."""

import posixpath
import threading
from collections.abc import Iterable
from typing import Any

from .. import _core
from .._errors import InvalidArgument
from .._folders.reading import Folder
from .._models import frameworks, tensors
from .._models.checkpoint import Checkpoint
from .._models.layout import TensorInfo
from .._models.read_ahead import MAX_BYTES_AHEAD
from .._storage.groups import in_groups
from .libraries import find

WEIGHTS, ADAPTER_WEIGHTS = "model.safetensors", "adapter_model.safetensors"


def _with_variant(name: str, variant: str | None) -> str:
    stem, _, suffix = name.rpartition(".")
    return name if variant is None else f"{stem}.{variant}.{suffix}"


def names_of_weights(name: str, variant: str | None) -> tuple[str, str]:
    """That of the one file, and that of the index which takes its place if there are shards."""
    return _with_variant(name, variant), _with_variant(f"{name}.index.json", variant)


def find_weights(folder: Folder, subfolder: str, name: str, variant: str | None = None) -> str | None:
    """The member that holds those weights, or else their index."""
    wanted = (posixpath.normpath(posixpath.join(subfolder, each)) for each in names_of_weights(name, variant))
    return next(filter(folder.names().__contains__, wanted), None)


def require_weights(folder: Folder, path: str, subfolder: str, name: str, variant: str | None = None) -> str:
    """As `find_weights`. `path` is the folder's, for the error."""
    if found := find_weights(folder, subfolder, name, variant):
        return found
    whole, index = names_of_weights(name, variant)
    raise InvalidArgument(
        f"{path} lists neither {whole} nor {index}. Check the path. Weights in another format must be saved "
        "as safetensors before they are sealed."
    )


def open_weights(folder: Folder, name: str) -> Checkpoint:
    with folder.open(name) as member:
        return Checkpoint(member, folder._options)


class TensorGroups:
    """Gives tensors one at a time, but decrypts them in large groups.

    transformers asks from a pool of threads, none of which keeps to an order that `ReadAhead` could follow.
    A group goes to the device for which its first tensor is wanted. A tensor is not kept once it is taken.
    """

    def __init__(self, checkpoint: Checkpoint, names: Iterable[str]) -> None:
        """`names` are in the order in which they will probably be taken."""
        self._checkpoint = checkpoint
        groups = in_groups(names, lambda name: checkpoint.entry(name).size, MAX_BYTES_AHEAD)
        self._unread = {name: group for group in groups for name in group}
        self._ready: dict[str, tuple[int | None, Any]] = {}  # the GPU, and the tensor
        self._lock = threading.Lock()

    def take(self, name: str, device: Any) -> Any:
        """`device` is a `torch.device`. For a kind other than CUDA, the tensor is on the CPU."""
        framework = frameworks.choose("pt", device if device.type == "cuda" else "cpu")
        with self._lock:
            if group := self._unread.get(name):
                for each, tensor in tensors.read_whole(self._checkpoint, framework, group).items():
                    del self._unread[each]
                    self._ready[each] = framework.gpu, tensor
            gpu, tensor = self._ready.pop(name, (None, None))
        if tensor is None or gpu != framework.gpu:
            return tensors.Slice(self._checkpoint, framework, self._checkpoint.entry(name))[...]
        return tensor


class LazyTensor(tensors.Slice):
    """Stands in for the safetensors library's slice, from which transformers takes `slice[...].to(device)`.

    Only that `to` tells where a tensor belongs, so nothing is read before it.
    """

    def __init__(self, checkpoint: Checkpoint, entry: TensorInfo, groups: TensorGroups) -> None:
        on_cpu = frameworks.Torch(_core.CPU)
        super().__init__(checkpoint, on_cpu, entry)
        self.dtype = on_cpu.dtype(entry)
        self._groups = groups

    def is_floating_point(self) -> bool:
        return bool(self.dtype.is_floating_point)

    def __getitem__(self, index: Any) -> Any:
        return self if index is ... else super().__getitem__(index)

    def to(self, device: Any, dtype: Any = None) -> Any:
        device = find("torch:device")(device)
        return self._groups.take(self._entry.name, device).to(device=device, dtype=dtype)


def lazy_state_dict(checkpoint: Checkpoint) -> dict[str, LazyTensor]:
    """In the plain loader's order, since a model with no dtype in its config takes its first tensor's."""
    order = sorted(checkpoint.entries, key=find("transformers.core_model_loading:dot_natural_key"))
    groups = TensorGroups(checkpoint, order)
    entries = (entry for shard in checkpoint.shards for entry in sorted(shard.entries))
    return {entry.name: LazyTensor(checkpoint, entry, groups) for entry in entries}
