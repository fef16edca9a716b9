"""One sealed safetensors file."""

import io
from collections.abc import Iterable
from typing import Any

from .. import _core
from .._arrays.views import View
from .._errors import AuthenticationError, InvalidArgument
from .._folders.lookup import Lookup
from .._sealed.chunks import CHUNK_SIZE
from .._sealed.extents import wait_for
from .._storage.input import on_failure
from .._storage.opening import name_of
from . import layout
from .layout import TensorInfo

_MAX_NAMES_SHOWN = 8
JSON_PROBE_BYTES = 56  # sealed data starts with at least this many random bytes


class Shard:
    """An open file whose header and last chunk are authentic."""

    def __init__(self, file: Any, lookup: Lookup) -> None:
        start = file.tell() if isinstance(file, io.IOBase) and file.seekable() else None
        try:
            self._sealed = lookup.open(file)
        except AuthenticationError:
            if start is not None:
                file.seek(start)
                _refuse_index(name_of(file, "read"), file.read(JSON_PROBE_BYTES))
            raise
        self.name = self._sealed.name
        with on_failure(self.close):
            if not self._sealed.seekable:
                raise InvalidArgument(f"{self.name} cannot seek. Load tensors from a file.")
            self.entries, self.metadata = self._read_layout()
            try:
                self._sealed.check_end()
            except AuthenticationError as error:
                raise _with_tensor_names(error, self.entries) from None

    def close(self) -> None:
        self._sealed.close()

    def fill(self, targets: Iterable[tuple[TensorInfo, View]]) -> None:
        """Decrypts each tensor's bytes into its view, on the device where that lies."""
        by_gpu: dict[int | None, list[tuple[TensorInfo, View]]] = {}
        for entry, view in sorted(targets, key=lambda target: target[0].start):
            assert entry.size == view.size
            if entry.size:
                by_gpu.setdefault(view.gpu, []).append((entry, view))
        for group in by_gpu.values():
            wait_for(view for _, view in group)
            try:
                extents = [(entry.start, view.address, view.size, view.gpu) for entry, view in group]
                self._sealed.unseal(extents, _core.AUTO)
            except AuthenticationError as error:
                raise _with_tensor_names(error, [entry for entry, _ in group]) from None

    def _read_layout(self) -> tuple[list[TensorInfo], dict[str, str] | None]:
        sealed = self._sealed
        try:
            length = layout.header_length(sealed.read(0, layout.LENGTH_BYTES), sealed.size)
            return layout.parse(sealed.read(layout.LENGTH_BYTES, length), sealed.size)
        except AuthenticationError as error:
            raise AuthenticationError(f"{error} That holds the names of its tensors.") from None
        except layout.MalformedHeader as fault:
            reason = str(fault)
        sealed.check_end()  # so that a cut file is reported as cut, not as malformed
        _refuse_index(self.name, sealed.read(0, JSON_PROBE_BYTES))
        raise InvalidArgument(f"{self.name} is authentic, but is not a valid safetensors file: {reason}.")


def quoted(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_MAX_NAMES_SHOWN])) + more


def starts_as_json(start: bytes) -> bool:
    """Neither sealed data nor a safetensors file, whose length has zero bytes, starts so."""
    return start.lstrip().startswith(b"{") and start.isascii() and b"\0" not in start


def _refuse_index(name: str, start: bytes) -> None:
    if starts_as_json(start):
        raise InvalidArgument(
            f"{name} holds JSON, not tensors. An index of shards must be sealed, and given as a path with "
            '".index.json" in its name, since the shards are looked for beside it.'
        ) from None


def _with_tensor_names(error: AuthenticationError, entries: list[TensorInfo]) -> AuthenticationError:
    if error._chunk is None:
        return error
    start, end = error._chunk * CHUNK_SIZE, (error._chunk + 1) * CHUNK_SIZE
    names = [entry.name for entry in entries if max(start, entry.start) < min(end, entry.start + entry.size)]
    if not names:
        return error
    return AuthenticationError(f"{error} That holds bytes of tensor{'s' * (len(names) > 1)} {quoted(names)}.")
