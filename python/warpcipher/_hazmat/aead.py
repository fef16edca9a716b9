"""One message in a mode that authenticates, with its arrays anywhere."""

from __future__ import annotations

from .._arrays.job import Job
from .._arrays.status import set_status, status_of_job
from .._arrays.views import view_of
from .._errors import AuthenticationError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .. import _core
    from .._types import Data, Result, Stream

# Shorter AAD is copied to the host, which hashes it sooner than a kernel could start.
_SHORTEST_AAD_ON_GPU = 32 << 10


def run_aead(
    cipher: _core.Cipher,
    operation: int,
    data: Data,
    out: Data | None,
    stream: Stream | None,
    nonce: Data | None,
    aad: Data | None,
    status: Data | None,
) -> Result:
    job = Job(data, out, stream)
    iv = b"" if nonce is None else job.argument(nonce, "the IV or nonce")
    verdict = None if status is None else status_of_job(status, job)
    arrays, aad_address, aad_size, status_address = [], 0, 0, 0
    if aad is not None and type(aad) is not bytes:
        view = view_of(aad, "aad", job.given)
        if view.gpu is not None and view.size >= _SHORTEST_AAD_ON_GPU:
            arrays.append(view)
            aad, aad_address, aad_size = None, view.address, view.size
    if verdict is not None and verdict.gpu is not None:
        arrays.append(verdict)
        status_address = verdict.address
    on_host = b"" if aad is None else job.argument(aad, "aad")
    job.add_arrays(arrays)
    on_gpu = (aad_address, aad_size, status_address) if arrays else None
    try:
        result = job.run(cipher, operation, iv, on_host, on_gpu=on_gpu)
    except AuthenticationError:
        if verdict is None:
            raise
        set_status(verdict, 1, stream)
        return job.discarded_result()
    if verdict is not None and verdict.gpu is None:
        set_status(verdict, 0, stream)
    return result
