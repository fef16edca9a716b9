"""`rekey`: what is read, and what is replaced."""

import os
from collections.abc import Callable

from .._errors import InvalidArgument
from .._folders.rekeying import rekey_folder
from .._folders.run import FolderRun
from .._keys.interface import AnyKey, SealingKey, require_key
from .._keys.rewrapping import open_for_rekey
from .._options import require_progress
from .._sealed.engine import Options
from .._sealed.files import SEALED_MODE, output_for
from .._sealed.rekeying import copy_reencrypted, copy_rewrapped
from .._sealed.unsealer import Unsealer
from .._storage.copying import copy_rest, open_replacement
from .._storage.input import Input, changed
from .._storage.opening import locate, open_for_reading
from .._storage.output import Output, sealed_folders_above
from .._storage.places import is_folder
from .._types import Data, Path, Progress, StorageOptions


def rekey(
    path: Path,
    old: AnyKey,
    new: AnyKey,
    *,
    context: Data = b"",
    out: Path | None = None,
    reencrypt: bool = False,
    progress: Progress | None = None,
    device: str = "auto",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Gives a sealed file or folder to other keys, with no plaintext on disk.

    What is wrapped gets new slots for its data key. What lies under a lone key is encrypted again. Nothing is
    replaced until each new key that can open has done so. After a kill, the data opens under the old keys or
    the new, and the same call finishes the job.

    Args:
        path: The path or URL of the sealed file or folder.
        old: A key that opens it, or a list of keys to try.
        new: All the keys that are to open it from now on. No old one is kept.
        context: The bytes that it was sealed with. They stay the same.
        out: Where to write the result. By default it replaces `path`.
        reencrypt: Change the data key too, which shuts out a reader who has kept that.
        progress: Called as `progress(done, total)` with bytes of input, on the caller's thread.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None. The result is synced to disk.

    Raises:
        AuthenticationError: `old` or `context` is wrong, or data that is encrypted again is damaged.
        InvalidArgument: `path` is a pipe and there is no `out`. Or the path to write holds a key, or lies
            in a sealed folder. Or a folder cannot be re-encrypted in place, and needs `out`.
        Error: A KMS failed, or a new key does not open what it sealed.
        OSError: A file could not be read or written, is read-only, or changed meanwhile.
    """
    options, new_key = Options(old, context, device, threads), require_key(new)
    require_progress(progress)
    place = locate(os.fspath(path), storage_options)
    target = None if out is None else locate(os.fspath(out), storage_options)
    if is_folder(place):
        return rekey_folder(FolderRun(place, options, progress, None), new_key, target, reencrypt)

    def create(source: Input) -> Output:
        both = Options([options.key, new_key], context, device, threads)
        return output_for(target, both, SEALED_MODE, source=source)

    with open_for_reading(place) as source:
        return rekey_file(source, options, new_key, None if out is None else create, reencrypt, progress)


def rekey_file(
    source: Input,
    old: Options,
    new: SealingKey,
    create: Callable[[Input], Output] | None,
    reencrypt: bool,
    progress: Progress | None,
    sync: bool = True,
) -> None:
    """With no `create`, it replaces the source."""
    for folder in sealed_folders_above(os.fsencode(os.path.abspath(source.path))) if source.path else ():
        raise InvalidArgument(
            f"{source.name} is in the sealed folder {os.fsdecode(folder)}. Rekey that as a whole, with -r."
        )
    with open_replacement(source, sync) if create is None else create(source) as output:
        header = open_for_rekey(old.key, new, source.peek, old.context, source.name, reencrypt)
        if header is None:
            copy_rest(source, output, progress)
        else:
            copy = copy_rewrapped if header.is_wrapped and not reencrypt else copy_reencrypted
            copy(Unsealer(source, old, header), output, old.under(new, old.context), progress)
        if create is None and source.path and not os.path.samestat(os.stat(source.path), source.status):
            raise changed(source.name)  # a newer file has taken its place
