"""The keys of a folder that is being written. They take one KMS call, and one run of scrypt."""

from .._errors import AuthenticationError
from .header import Header
from .interface import SealingKey, open_header


class ListKey(SealingKey):
    """Seals one list, under a header that is made beforehand.

    So a KMS that is down stops a run at its start, and a journal can hold `stored`, from which
    `earlier_keys` gets the data key back.
    """

    def __init__(self, key: SealingKey, context: bytes) -> None:
        header = key._new_file_header(context)
        self.stored, self._unused = header.stored, {context: header}

    def _new_header(self, context: bytes) -> Header:
        return self._unused.pop(context)


def earlier_keys(key: SealingKey, stored: bytes, context: bytes) -> tuple[SealingKey, SealingKey]:
    """`_folder_keys` as the run had them whose `ListKey` made this header.

    Anyone with a public key can forge a header. Trust it only once data that is sealed with
    `key._fingerprint()` in its context has opened under the data key.
    """
    header = open_header(key, lambda size: stored[:size], context, "the journal")
    if header.is_wrapped != bool(key._fingerprint()):
        raise AuthenticationError("the journal is of other keys.")
    return key._folder_keys(header)
