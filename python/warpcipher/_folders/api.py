"""Sealed folders in Python."""

from collections.abc import Iterable
from typing import Any

from .._keys.interface import AnyKey
from .._sealed.engine import Options
from .._storage.opening import locate
from .._types import Data, Path, Progress, StorageOptions
from .reading import Folder
from .run import FolderRun
from .walk import tree_at
from .writing import NewFolder


def seal_folder(
    src: Path,
    dst: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    follow_links: bool = False,
    keep_links: bool = False,
    exclude: Iterable[str] = (),
    readable: Iterable[str] = (),
    progress: Progress | None = None,
    device: str = "auto",
    threads: int | None = None,
    client: Any = None,
    storage_options: StorageOptions = None,
) -> None:
    """Seals each file of a folder under its own name, and adds a sealed list of them all.

    `dst` is filled only when everything is complete and synced to disk. After an interruption, the same
    call keeps the files that were finished.

    Args:
        src: The folder to read. It must not change during the call.
        dst: A new or an empty folder, outside `src` and any sealed folder.
        key: Any key, or a list of them.
        context: Bytes that the folder is bound to, such as its version. Opening needs the same.
        follow_links: Seal what each link leads to. Otherwise links are kept, and must stay inside `src`.
        keep_links: Also keep the links that lead outside `src`. They are stored in the list alone.
        exclude: Globs of what to leave out, such as "*.tmp" for a name or "logs/old" for a path.
        readable: Globs of files to leave in the clear, for anyone to read. The list holds their SHA-256.
        progress: Called as `progress(done, total)` with bytes of plaintext, on the caller's thread.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        client: A `dask.distributed.Client`. Its workers are sent the data key, and need the same paths.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None. The sealed folder is at `dst`.

    Raises:
        InvalidArgument: `src` is sealed already, or holds a link that leads outside, a pipe, a socket or a
            device. Or `dst` lies where it may not.
        FileExistsError: `dst` is not an empty folder.
        OSError: A file appeared, vanished or changed in `src`, or could not be read or written.
        DeviceError: The GPU or the Dask cluster failed.
    """
    run = FolderRun(locate(src, storage_options), Options(key, context, device, threads), progress, client)
    run.seal(locate(dst, storage_options), follow_links, keep_links, exclude, readable)


def unseal_folder(
    src: Path,
    dst: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    only: Iterable[Path] | None = None,
    privileged: bool = False,
    progress: Progress | None = None,
    device: str = "auto",
    threads: int | None = None,
    client: Any = None,
    storage_options: StorageOptions = None,
) -> None:
    """Checks a sealed folder, and restores its files, links and metadata.

    `dst` is filled only when everything is authentic and synced to disk. An interruption leaves the finished
    files, as plaintext, in a private folder that a note on the exception names. The same call resumes there.
    A `RuntimeWarning` names what this user may not set, such as another owner.

    Args:
        src: A folder from `seal_folder`.
        dst: A new or an empty folder, outside any sealed folder.
        key: A key that opens it.
        context: The bytes that it was sealed with.
        only: Paths within the folder. Only these, and what lies below them, are checked and restored.
        privileged: Also restore files' set-ID bits, and attributes such as capabilities.
        progress: Called as `progress(done, total)` with bytes of plaintext, on the caller's thread.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        client: A `dask.distributed.Client`. Its workers are sent the data key, and need the same paths.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None. The restored folder is at `dst`.

    Raises:
        AuthenticationError: As for `verify_folder`. Nothing is written.
        InvalidArgument: As for `verify_folder`, or `dst` lies in a sealed folder, or the list lacks a
            path in `only`.
        FileExistsError: `dst` is not an empty folder.
        OSError: A file could not be read or written.
        DeviceError: The GPU or the Dask cluster failed.
    """
    run = FolderRun(locate(src, storage_options), Options(key, context, device, threads), progress, client)
    run.unseal(locate(dst, storage_options), only, privileged)


def verify_folder(
    src: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    progress: Progress | None = None,
    device: str = "auto",
    threads: int | None = None,
    client: Any = None,
    storage_options: StorageOptions = None,
) -> None:
    """Checks every byte of a sealed folder against its list, and writes nothing.

    Args:
        src: A folder from `seal_folder`.
        key: A key that opens it.
        context: The bytes that it was sealed with.
        progress: Called as `progress(done, total)` with bytes of plaintext, on the caller's thread.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use, or None for all.
        client: A `dask.distributed.Client`. Its workers are sent the data key, and need the same paths.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None, if the folder is authentic.

    Raises:
        AuthenticationError: The key or context is wrong. Or files, which the message names, are damaged,
            swapped, from another run, missing or added. Or the list's spare is missing or differs.
        InvalidArgument: `src` comes from `warpcipher pg encrypt`, or from a newer warpcipher.
        OSError: A file could not be read.
        DeviceError: The GPU or the Dask cluster failed.
    """
    FolderRun(locate(src, storage_options), Options(key, context, device, threads), progress, client).verify()


def new_folder(
    path: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    sync: bool = True,
    device: str = "auto",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> NewFolder:
    """Writes a sealed folder, file by file, with no plain copy.

        with new_folder("shards.sealed", key) as folder, folder.open("0.bin") as file:
            file.write(tensor)

    Args:
        path: A new or an empty folder, outside any sealed folder.
        key: Any key, or a list of them.
        context: Bytes that the folder is bound to, such as its version. Opening needs the same.
        sync: Whether the files are on the disk before the folder gets its name.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use for each file, or None for all.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        A context manager with `open(name)` and `write_readable(name, data)`. The folder appears, with its
        list, on a clean exit from `with`. An exception discards it.

    Raises:
        FileExistsError: On entering, `path` is not an empty folder.
        InvalidArgument: On entering, `path` lies in a sealed folder.
        Error: On leaving, a file is still open. The folder is discarded.
        OSError: It could not be written.
    """
    return NewFolder(
        tree_at(locate(path, storage_options)).root, Options(key, context, device, threads), sync
    )


def open_folder(
    path: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    device: str = "auto",
    threads: int | None = None,
    storage_options: StorageOptions = None,
) -> Folder:
    """Opens a sealed folder's list, to read its files one by one. Each is checked against the list.

    Args:
        path: A folder from `seal_folder` or `new_folder`.
        key: A key that opens it.
        context: The bytes that it was sealed with.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The most CPU threads to use for each file, or None for all.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        An object with `names()` and `open(name)`, which may be used in `with`.

    Raises:
        AuthenticationError: The key or context is wrong, or the list is missing or damaged.
        InvalidArgument: The list comes from a newer warpcipher.
        OSError: It could not be read.
    """
    return Folder(locate(path, storage_options), Options(key, context, device, threads))
