"""Opening the file that an entry names."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress

from .._arrays.views import view_of
from .._errors import AuthenticationError
from .._keys.key import Key
from .._sealed.engine import Options
from .._sealed.sealer import Sealer
from .._sealed.unsealer import Unsealer
from .._storage.file_objects import ObjectInput, ObjectOutput
from .._storage.input import Input
from .._types import Progress
from .listing import CLEAR, Entry, not_as_listed

_PIECE = 1 << 19


def open_member(source: Input, entry: Entry, options: Options) -> Unsealer:
    """The list has opened, so a header that the members' key and context do not open is another file's."""
    if entry.kind == CLEAR:
        return _open_readable(source, entry, options)
    sealed = None
    with suppress(AuthenticationError):
        sealed = Unsealer(source, options)
    if sealed is not None and sealed.header.salt == entry.detail:
        if sealed.size == entry.size:
            return sealed
        sealed.check_end()  # which names a cut as such
    raise not_as_listed(source.name)


def _open_readable(source: Input, entry: Entry, options: Options) -> Unsealer:
    """Keeps the bytes that were checked, sealed in memory under a passing key, to be read as any member."""
    if source.size != entry.size:
        raise not_as_listed(source.name)
    options, copy = options.under(Key.generate(), b""), io.BytesIO()
    sealer = Sealer(ObjectOutput(copy, source.name), options)
    if read_clear(source, lambda piece: sealer.write(view_of(piece, "data"))) != entry.detail:
        raise not_as_listed(source.name)
    sealer.finish([])
    source.close()
    copy.seek(0)
    return Unsealer(ObjectInput(copy, source.name), options)


def read_clear(source: Input, write: Callable[[bytes], object], progress: Progress | None = None) -> bytes:
    """Gives `write` all the bytes, and returns their SHA-256."""
    digest = hashlib.sha256()
    while piece := source.read(min(_PIECE, (source.size or 0) + 1)):
        digest.update(piece)
        write(piece)
        if progress is not None:
            progress(source.consumed, source.size)
    return digest.digest()
