"""Opening sealed files, which may lie in a sealed folder, and file objects over them."""

from __future__ import annotations

import os

from ._errors import InvalidArgument
from ._folders.lookup import Lookup
from ._options import require_progress
from ._sealed.engine import Options
from ._sealed.files import SEALED_MODE, UNSEALED_MODE, output_for
from ._sealed.reader import Reader
from ._sealed.sealer import Sealer
from ._sealed.writer import Writer
from ._storage.input import on_failure
from ._storage.opening import locate, open_for_reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._keys.interface import AnyKey
    from ._types import Data, Path, Progress, StorageOptions


def unseal_file(
    src: Path,
    dst: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    alone: bool = False,
    progress: Progress | None = None,
    device: str = "auto",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Checks and decrypts a sealed file or pipe of any size, in bounded memory.

    Args:
        src: The path or URL of the sealed data.
        dst: The path or URL to write. A file appears, or is replaced, only when it is authentic and synced,
            and only its owner can read it. A pipe gets each chunk once that is authentic.
        key: A `Key`, `Passphrase`, `Identity` or `KeyProvider` that opens it, or a list to try.
        context: The bytes that it was sealed with.
        alone: Open a file of a sealed folder with no check against the folder's list.
        progress: Called as `progress(done, total)` with bytes of input, on the caller's thread. `total` is
            None for a pipe.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None. The plaintext is at `dst`.

    Raises:
        AuthenticationError: The key or context is wrong, or the data is damaged or cut short. Or it is a
            sealed folder's file that no list vouches for. A file at `dst` is then as it was.
        InvalidArgument: `dst` is `src`, holds the key or lies in a sealed folder.
        OSError: A file could not be read or written, `src` changed meanwhile, or `dst` is read-only.
        DeviceError: The GPU failed.
    """
    options = Options(key, context, device, threads)
    require_progress(progress)
    target = locate(os.fspath(dst), storage_options)
    with (
        open_for_reading(locate(os.fspath(src), storage_options)) as source,
        output_for(target, options, UNSEALED_MODE, source=source) as output,
    ):
        Lookup(options, alone=alone).unsealer(source).copy_to(output, progress)


def open(  # noqa: A001
    file: Any,
    mode: str,
    key: AnyKey,
    *,
    context: Data = b"",
    alone: bool = False,
    device: str = "auto",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Opens sealed data as a binary file object.

    A written file is complete only after a clean exit from `with` or, outside `with`, after `close()`.
    An exception, `abort()` or garbage collection discards it. So does `close()` while an exception is
    being handled, and it then raises `Error`.

    Args:
        file: A path, a URL, or a binary file object, which is used from its position and stays open.
        mode: "rb" to read, "wb" to write, or "xb" to write where there is no file yet.
        key: A `Key`, `Passphrase`, `Recipient`, `Identity` or `KeyProvider`, or a list.
        context: Bytes that say what the data is for. They are not stored, and reading needs the same.
        alone: Read a file of a sealed folder with no check against the folder's list.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        An `io.BufferedIOBase`. A reader seeks if the file does, and decrypts only the chunks that it needs.
        A writer writes in order. Their `readinto` and `write` take GPU arrays too.

    Raises:
        AuthenticationError: For reading, the key or context is wrong, the file is cut short, or it is a
            sealed folder's file that no list vouches for.
        InvalidArgument: `mode` is unknown, or the path to write holds the key or lies in a sealed folder.
        OSError: The file cannot be opened, is read-only for "wb", or exists for "xb".
        TypeError: `file` is neither a path nor a binary file object, or `key` is not a key.
    """
    if not isinstance(mode, str):
        raise TypeError(f'mode must be a string such as "rb", not {type(mode).__name__}.')
    if mode not in ("rb", "wb", "xb"):
        raise InvalidArgument(
            'mode must be "rb", "wb" or "xb". Sealed data cannot be changed or added to, '
            "and for text there is io.TextIOWrapper."
        )
    options = Options(key, context, device, threads)
    file = locate(file, storage_options)
    if mode == "rb":
        return Reader(Lookup(options, alone=alone).open(file).whole())
    remedy = 'Open it with "wb" to replace it.' if mode == "xb" else None
    output = output_for(file, options, SEALED_MODE, if_exists=remedy)
    with on_failure(output.discard):
        return Writer(Sealer(output, options))
