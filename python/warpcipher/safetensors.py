"""Sealed safetensors files, loaded into and saved from PyTorch, NumPy, CuPy and JAX (docs/models.md).

    save_file(tensors, "model.safetensors", key)
    tensors = load_file("model.safetensors", key, device="cuda")

This mirrors the safetensors library. A file is an ordinary safetensors file, sealed whole. Tensors on a
GPU are encrypted and decrypted there, so only ciphertext passes through host memory.
"""

from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, Self

from ._arrays.views import view_of
from ._errors import InvalidArgument
from ._folders.writing import MemberWriter
from ._keys.interface import AnyKey
from ._models import background, frameworks, layout
from ._models import tensors as _tensors
from ._models.checkpoint import Checkpoint
from ._models.read_ahead import ReadAhead
from ._sealed.engine import Options
from ._sealed.extents import wait_for
from ._sealed.files import SEALED_MODE, output_for
from ._sealed.sealer import Sealer
from ._storage.opening import is_path, is_url, locate
from ._types import Data, StorageOptions

__all__ = ["load_file", "load_model", "safe_open", "save_file", "save_model"]


class safe_open:
    """Opens a sealed checkpoint, and reads each tensor only when it is asked for.

    Use it in a `with` block, which closes its files. Threads may share it.

    Args:
        path: The path or URL of a sealed file, of the sealed index of a sharded checkpoint, or of a folder
            that holds either. Or a binary file object that can seek, which is left open. Or a folder from
            `open_folder`, or one of its files.
        key: A `Key`, `Passphrase`, `Identity` or `KeyProvider` that opens it, or a list to try.
        framework: "pt" for PyTorch, "np" for NumPy, "cupy" or "jax".
        device: Where the tensors are put and decrypted: "cpu", "cuda", "cuda:N", a GPU's number or a
            `torch.device`. NumPy has only the CPU. For CuPy, "cpu" stands for the current GPU.
        context: The bytes that it was sealed with as its context.
        threads: The most CPU threads to use. None lets warpcipher choose.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Raises:
        AuthenticationError: The key or context is wrong, or a file is damaged, cut short or not the one
            that its sealed folder lists.
        InvalidArgument: An argument cannot work, a file is not in the safetensors format, or an index is
            not sealed or does not match its shards.
        DeviceError: The GPU is not usable.
        OSError: A file cannot be read.
    """

    def __init__(
        self,
        path: Any,
        key: AnyKey,
        framework: str = "pt",
        device: object = "cpu",
        *,
        context: Data = b"",
        threads: int | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        self._framework = frameworks.choose(framework, device)
        path = locate(path, storage_options)
        self._checkpoint = Checkpoint(path, Options(key, context, self._framework.device, threads))
        self._read_ahead = ReadAhead(self._checkpoint, self._framework)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._read_ahead.drop()
        self._checkpoint.close()

    def keys(self) -> list[str]:
        """Returns the tensors' names, sorted."""
        return sorted(self._checkpoint.entries)

    def offset_keys(self) -> list[str]:
        """Returns the tensors' names, in the order in which they are stored."""
        return list(self._checkpoint.entries)

    def metadata(self) -> dict[str, str] | None:
        """Returns the metadata of all the shards as one dict, or None if there is none.

        Raises:
            InvalidArgument: Two shards have different values for one name.
        """
        return self._checkpoint.metadata()

    def get_tensor(self, name: str) -> Any:
        """Reads one tensor, and only the chunks that hold it.

        On a GPU, a loop in the order of `keys()` or `offset_keys()` is read ahead, by up to 512 MiB.

        Args:
            name: One of `keys()`.

        Returns:
            A new tensor of the framework, on the device.

        Raises:
            KeyError: There is no such tensor. The error is also an `InvalidArgument`.
            InvalidArgument: The file is closed, or the framework cannot hold the tensor's type or values.
            AuthenticationError: The tensor's bytes are damaged.
        """
        if self._framework.gpu is not None:
            return self._read_ahead.get(name)
        return _tensors.read_whole(self._checkpoint, self._framework, [name])[name]

    def get_tensors(self) -> dict[str, Any]:
        """Reads every tensor, in one pass.

        Returns:
            A dict of names to new tensors, in the order of `offset_keys()`.

        Raises:
            InvalidArgument: The file is closed, or the framework cannot hold a tensor's type or values.
            AuthenticationError: A tensor's bytes are damaged. The message names it.
        """
        return _tensors.read_whole(self._checkpoint, self._framework, self.offset_keys())

    def get_slice(self, name: str) -> _tensors.Slice:
        """Finds a tensor without reading it, so that a part of it can be read.

        Args:
            name: One of `keys()`.

        Returns:
            An object to index, as in `file.get_slice("weight")[100:200]`. It also has `get_shape()` and
            `get_dtype()`.

        Raises:
            KeyError: There is no such tensor. The error is also an `InvalidArgument`.
        """
        return _tensors.Slice(self._checkpoint, self._framework, self._checkpoint.entry(name))


def load_file(
    path: Any,
    key: AnyKey,
    framework: str = "pt",
    device: object = "cpu",
    *,
    context: Data = b"",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> dict[str, Any]:
    """Reads every tensor of a sealed checkpoint.

    Args:
        path: The path or URL of a sealed file, of the sealed index of a sharded checkpoint, or of a folder
            that holds either. Or a binary file object that can seek, which is left open. Or a folder from
            `open_folder`, or one of its files.
        key: A `Key`, `Passphrase`, `Identity` or `KeyProvider` that opens it, or a list to try.
        framework: "pt" for PyTorch, "np" for NumPy, "cupy" or "jax".
        device: Where the tensors are put and decrypted: "cpu", "cuda", "cuda:N", a GPU's number or a
            `torch.device`. NumPy has only the CPU. For CuPy, "cpu" stands for the current GPU.
        context: The bytes that it was sealed with as its context.
        threads: The most CPU threads to use. None lets warpcipher choose.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        A dict of names to new tensors, in the order in which they are stored.

    Raises:
        AuthenticationError: The key or context is wrong, or a file is damaged, cut short or not the one
            that its sealed folder lists.
        InvalidArgument: An argument cannot work, a file is not in the safetensors format, an index is not
            sealed or does not match its shards, or the framework cannot hold a tensor.
        DeviceError: The GPU is not usable.
        OSError: A file cannot be read.
    """
    with safe_open(
        locate(path, storage_options), key, framework, device, context=context, threads=threads
    ) as file:
        return file.get_tensors()


def load_model(
    model: Any,
    path: Any,
    key: AnyKey,
    *,
    strict: bool = True,
    context: Data = b"",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> tuple[list[str], list[str]]:
    """Loads a sealed checkpoint into a PyTorch module, as `safetensors.torch.load_model` loads a plain one.

    The module's load hooks run. A tensor that no pre-hook sees is decrypted straight into the module's own
    memory, on whichever device that lies. Each error says whether the module is untouched or partly loaded.
    Either way, it holds no bytes that were not authenticated.

    Args:
        model: A `torch.nn.Module` whose tensors have memory, so not one on the "meta" device.
        path: The path or URL of a sealed file, of the sealed index of a sharded checkpoint, or of a folder
            that holds either. Or a binary file object that can seek.
        key: A `Key`, `Passphrase`, `Identity` or `KeyProvider` that opens it, or a list to try.
        strict: Whether a missing or unexpected name is an error. If False, a missing tensor keeps the
            values that it had, so check the result.
        context: The bytes that it was sealed with as its context.
        threads: The most CPU threads to use. None lets warpcipher choose.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        Two lists: the module's names that the checkpoint lacks, and the checkpoint's that the module
        lacks. Of tied tensors, a checkpoint needs only one.

    Raises:
        InvalidArgument: Names or shapes do not match, tied tensors have different values, or `load_file`
            would refuse the checkpoint.
        AuthenticationError: The key or context is wrong, or a file is damaged, cut short or not the one
            that its sealed folder lists.
        TypeError: `model` is not a module.
        OSError: A file cannot be read.
    """
    from ._models.modules import load_module  # which imports PyTorch

    return load_module(model, locate(path, storage_options), key, strict, context, threads)


def save_file(
    tensors: Mapping[str, Any],
    path: Any,
    key: AnyKey,
    metadata: Mapping[str, str] | None = None,
    *,
    context: Data = b"",
    sync: bool = True,
    wait: bool = True,
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> Future[None] | None:
    """Writes tensors as a sealed safetensors file. A tensor on a GPU is encrypted there.

    Args:
        tensors: Names with contiguous arrays, of any frameworks and on any devices.
        path: A path or URL, where the file appears or is replaced only once it is complete. Or a binary
            file object, which is left open. One from `new_folder` is sealed once, under that folder's key.
        key: A `Key`, `Passphrase`, `Recipient`, `Identity` or `KeyProvider`, or a list.
        metadata: Strings to store with the tensors, by name. They are sealed too.
        context: Any bytes, such as a version's name. They are not stored, and loading needs the same ones.
        sync: Whether the file is on the disk before it gets its name. False is faster, but a crash soon
            after can leave an empty file in place of the old one.
        wait: False returns once the ciphertext is in host memory, and the tensors may then be changed.
            A thread writes the file, which must be named by a path or URL. The next save waits for that,
            and so does exit. The process keeps that memory for the next checkpoint.
        threads: The most CPU threads to use. None lets warpcipher choose.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None or, with `wait=False`, a future. It is done when the file is, and has any error of the write.

    Raises:
        InvalidArgument: A tensor is not contiguous, or has a type that the format lacks.
        TypeError: A name or metadata is not a string, or a value is not an array.
        DeviceError: A GPU failed.
        OSError: The file cannot be written. An older file at the path stays.
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"tensors must be a dict of names to tensors, not {type(tensors).__name__}.")
    described = [frameworks.describe(name, tensor) for name, tensor in tensors.items()]
    # The widest types come first, so that every tensor is aligned.
    described.sort(key=lambda pair: (-layout.DTYPES[pair[0].dtype][0], pair[0].name))
    header = layout.serialize((entry for entry, _ in described), metadata)
    views = [view_of(header, "the header"), *(view for _, view in described)]
    wait_for(views)
    options = Options(key, context, "auto", threads)
    path = locate(path, storage_options)
    open_output = partial(output_for, path, options, SEALED_MODE, sync=sync)
    if not wait:
        if not (is_path(path) or is_url(path)):
            raise InvalidArgument(
                "wait=False needs a path or a URL, since a file object could be closed too soon."
            )
        return background.save(views, options, open_output)
    background.wait_for_last()
    if isinstance(path, MemberWriter):
        path._write_views(views)
        return None
    with open_output() as output:
        Sealer(output, options).finish(views)
    return None


def save_model(
    model: Any, path: Any, key: AnyKey, metadata: Mapping[str, str] | None = None, **options: Any
) -> Future[None] | None:
    """Saves a PyTorch module's state for `load_model`, with each tied weight stored once.

    Args:
        model: A `torch.nn.Module`. A tensor of it that is not contiguous is copied first.
        path: As in `save_file`.
        key: As in `save_file`.
        metadata: Strings to store with the tensors, by name.
        **options: Those of `save_file`, such as `context` and `wait`.

    Returns:
        None or, with `wait=False`, a future.

    Raises:
        TypeError: `model` is not a module, or has extra state that is not a tensor.
        InvalidArgument, DeviceError, OSError: As in `save_file`.
    """
    from ._models.modules import state_to_save  # which imports PyTorch

    return save_file(state_to_save(model), path, key, metadata, **options)
