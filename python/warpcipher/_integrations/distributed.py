"""A file system for `torch.distributed.checkpoint`, and what its ranks send each other."""

import io
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

from .._errors import AuthenticationError, Error
from .._folders.listing import Entry
from .._folders.writing import Members
from .._keys.key import Key
from .._sealed.memory import seal, unseal

_PROOF_CONTEXT = b"warpcipher/rank\0"


class MemberFiles:
    """PyTorch's `FileSystemBase`, over the members of one folder. That is new, and appears all at once."""

    def __init__(self, open_member: Callable[[str], Any] | None = None) -> None:
        self._open_member = open_member

    def create_stream(self, name: str, _mode: str) -> Any:
        assert self._open_member is not None
        return self._open_member(name.removesuffix(".tmp"))  # so there is nothing to rename

    def concat_path(self, _folder: object, name: str) -> str:
        return name

    def exists(self, _name: object) -> bool:
        return False

    def mkdir(self, _folder: object) -> None:
        pass

    def rename(self, _old: str, _new: str) -> None:
        pass


def replace_file_system(storage: Any, files: MemberFiles) -> None:
    if not hasattr(storage, "fs"):
        raise Error("this PyTorch's checkpoints have no `fs`, which warpcipher needs. Install 2.11 or 2.16.")
    storage.fs = files


class Assignment(NamedTuple):
    """From the coordinator to a rank, in its plan."""

    members: bytes  # from `pack_members`
    storage_data: Any  # PyTorch's own


class RankResult(NamedTuple):
    """From a rank to the coordinator, which has to hear of a failure too if it is to discard the folder."""

    entries: list[Entry]
    failure: Exception | None


def pack_members(members: Members, key: object) -> bytes:
    """A lone `Key` is also the data key, and every rank has it. So only a proof of it is sent."""

    class Packer(pickle.Pickler):
        def persistent_id(self, thing: object) -> bytes | None:
            if isinstance(thing, Key) and thing is key:
                return bytes(seal(b"", thing, context=_PROOF_CONTEXT, device="cpu"))
            return None

    Packer(packed := io.BytesIO()).dump(members)
    return packed.getvalue()


def unpack_members(packed: bytes, key: Any) -> Members:
    """`packed` came over the process group, which carries nothing but pickles. It is never stored."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, proof: bytes) -> Any:
            try:
                unseal(proof, key, context=_PROOF_CONTEXT, device="cpu")
            except AuthenticationError:
                raise AuthenticationError(
                    "this rank's key is not the coordinator's. Give all one key."
                ) from None
            return key

    members: Members = Unpacker(io.BytesIO(packed)).load()
    return members
