"""Giving a sealed file to other keys. No plaintext leaves memory."""

from .._arrays.views import view_of
from .._keys.header import KEY_HEADER_SIZE, Header
from .._keys.rewrapping import require_each_opens, rewrap
from .._keys.slots import FILE_ALIGNMENT
from .._storage.copying import copy_rest
from .._storage.output import Output
from .._types import Progress
from .engine import Options
from .sealer import Sealer
from .unsealer import Unsealer


def copy_rewrapped(sealed: Unsealer, output: Output, new: Options, progress: Progress | None = None) -> None:
    """Writes a wrapped file with new slots, and its chunks as they are. Only the last is checked."""
    sealed.check_end()
    rest_of_block = sealed.source.read(FILE_ALIGNMENT - KEY_HEADER_SIZE)  # which the salt starts
    output.write(rewrap(sealed.header, new.key, new.context) + rest_of_block)
    copy_rest(sealed.source, output, progress)


def copy_reencrypted(
    sealed: Unsealer, output: Output, new: Options, progress: Progress | None = None
) -> Header:
    """Writes all of the plaintext under a new header, and returns that."""
    sealer = Sealer(output, new)
    require_each_opens(new.key, sealer.header.stored, new.context)
    if sealed.seekable:
        sealer.reserve(sealed.size)
    sealed.feed(lambda plaintext: sealer.write(view_of(plaintext, "data")), progress)
    sealer.finish([])
    return sealer.header
