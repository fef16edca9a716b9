"""Plain folders in memory, for libraries that read and write their small files only by path."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from .._errors import Error
from .._folders.reading import Folder
from .._libc import call_libc

MAX_SMALL_FILE_BYTES = 128 << 20
_SHARED_MEMORY = "/dev/shm"
_MFD_CLOEXEC = 1
_WEIGHT_SUFFIXES = {
    *(".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf"),
    *(".h5", ".msgpack", ".ot", ".onnx", ".onnx_data", ".tflite"),
}


def small_files(folder: Folder, subfolder: str = ".") -> list[str]:
    """The members that may be configs or vocabularies. A processor keeps some of them one folder down."""
    return [
        name
        for name in folder.names()
        if (path := PurePosixPath(name)).is_relative_to(subfolder)
        and len(path.relative_to(subfolder).parts) <= 2
        and path.suffix not in _WEIGHT_SUFFIXES
        and (entry := folder._entry(os.fsencode(name))) is not None
        and entry.size <= MAX_SMALL_FILE_BYTES
    ]


def _anonymous_file() -> int:
    """A Python that was built for a glibc before 2.27, as conda's is, has no `os.memfd_create`."""
    return call_libc("memfd_create", b"warpcipher", _MFD_CLOEXEC)


@contextmanager
def unsealed_in_memory(folder: Folder, names: Iterable[str]) -> Iterator[str]:
    """A private folder of links to anonymous memory, so that not even a killed process leaves plaintext.

    It is only for reading: a library that saves a file replaces the link, and so writes to the disk.
    """
    with ExitStack() as stack:
        root = stack.enter_context(tempfile.TemporaryDirectory(prefix="warpcipher-"))
        for name in names:
            memory = stack.enter_context(open(_anonymous_file(), "wb"))
            with folder.open(name) as member:
                shutil.copyfileobj(member, memory, 1 << 20)
            memory.flush()
            link = Path(root, name)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(f"/proc/self/fd/{memory.fileno()}")
        yield root


@contextmanager
def scratch_in_memory() -> Iterator[str]:
    """A private, empty folder that a library may write to."""
    mounts = (line.split() for line in Path("/proc/self/mounts").read_bytes().splitlines())
    kinds = {os.fsdecode(place): kind for _, place, kind, *_ in mounts}
    if kinds.get(os.path.realpath(_SHARED_MEMORY)) not in (b"tmpfs", b"ramfs"):
        raise Error(
            f"{_SHARED_MEMORY} is not in memory, so configs and tokenizers would pass through a disk in the "
            "clear. Mount a tmpfs there."
        )
    with tempfile.TemporaryDirectory(prefix="warpcipher-", dir=_SHARED_MEMORY) as root:
        yield root


def contents_of(root: str) -> dict[str, bytes]:
    """Each file at or below a plain folder, by its path from there."""
    files = (path for path in Path(root).rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in files}
