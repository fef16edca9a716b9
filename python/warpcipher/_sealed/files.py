"""Sealing files and pipes, and the rules for an output."""

from __future__ import annotations

import os

from .._options import require_progress
from .._storage.opening import is_path, locate, open_for_reading, open_for_writing
from .engine import Options
from .sealer import Sealer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._keys.interface import AnyKey
    from .._storage.input import Input
    from .._storage.output import Output
    from .._types import Data, Path, Progress, StorageOptions

SEALED_MODE = 0o666  # less the umask
UNSEALED_MODE = 0o600


def seal_file(
    src: Path,
    dst: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    allow_empty: bool = False,
    progress: Progress | None = None,
    device: str = "auto",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Seals a file or a pipe of any size, in bounded memory.

    Args:
        src: The path or URL to read. A file must not change during the call.
        dst: The path or URL to write. A file appears, or is replaced, only when it is complete and synced.
        key: A `Key`, `Passphrase`, `Recipient`, `Identity` or `KeyProvider`, or a list.
        context: Bytes that say what the data is for. They are not stored, and unsealing needs the same.
        allow_empty: Seal a pipe even if it is empty, as it is when the program that writes it fails.
        progress: Called as `progress(done, total)` with bytes of input, on the caller's thread. `total` is
            None for a pipe.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None. The sealed file is at `dst`.

    Raises:
        InvalidArgument: `src` is an empty pipe. Or `dst` is `src`, holds the key or lies in a sealed folder.
        OSError: A file could not be read or written, `src` changed meanwhile, or `dst` is read-only.
        DeviceError: The GPU failed.
    """
    options = Options(key, context, device, threads)
    require_progress(progress)
    target = locate(os.fspath(dst), storage_options)
    with (
        open_for_reading(locate(os.fspath(src), storage_options)) as source,
        output_for(target, options, SEALED_MODE, source=source) as output,
    ):
        source.allow_empty = allow_empty
        Sealer(output, options).copy_from(source, progress)


def output_for(
    file: Any,
    options: Options,
    mode: int,
    *,
    source: Input | None = None,
    if_exists: str | None = None,
    sync: bool = True,
) -> Output:
    """It is never the source, nor a file that holds the key."""
    protected = [] if source is None else [("the input", source.status)]
    if is_path(file) and options.key._is_stored_at(file):
        protected.append(("the key", os.stat(file)))
    return open_for_writing(
        file, mode=mode, if_exists=if_exists, sync=sync, protected=protected, source=source
    )
