"""The short ways to seal and unseal under a lone key, in which one call of the core does the header too."""

from __future__ import annotations

from .. import _core
from .._arrays.job import Job
from .._arrays.status import status_view
from .._arrays.tensor_job import tensor_job
from .._log import explainer
from .chunks import size_with_header, text_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._keys.key import Key
    from .._types import Data, Result, Stream

_ON_GPU = _core.IN_ON_GPU | _core.OUT_ON_GPU


def run_whole(
    seals: bool,
    data: Data,
    key: Key,
    context: Data,
    out: Data | None,
    status: Data | None,
    where: int,
    limit: int,
    stream: Stream | None,
) -> Result:
    """None if the key did not seal the data alone or, with a status, if that or the data is not on a GPU."""
    core, size_for = key._in_core(), size_with_header if seals else text_size
    is_queued = seals or status is not None  # or else the core waits for its verdict
    if stream is None and out is None and status is None:  # plain buffers need no Job
        if (result := core.run_whole(seals, data, context, where, limit, explainer())) is not None:
            return result
    elif stream is None and type(context) is bytes and (tensors := tensor_job(data, out, status, is_queued)):
        source, size, target, room, verdict, handle, _ = tensors
        if room >= size_for(size):
            has_run = core.run_whole_at(
                seals,
                _ON_GPU,
                source,
                size,
                target,
                room,
                context,
                verdict,
                where,
                limit,
                handle,
                explainer(),
            )
            return out if has_run else None

    job, verdict = Job(data, out, stream), 0
    if status is not None:
        view = status_view(status, 1, job.given)
        if job.source.gpu is None or view.gpu is None:
            return None
        job.add_arrays([view])
        verdict = view.address
    source, size = job.source.address, job.source.size
    if not is_queued and job.target is not None and job.target.size < size_for(size):
        return None  # a wrapped header is longer, so its plaintext may fit
    context, output = job.argument(context, "context"), job.make_output(size_for(size))
    try:
        has_run = core.run_whole_at(
            seals,
            job.flags,
            source,
            size,
            output.address,
            output.size,
            context,
            verdict,
            where,
            limit,
            job.stream,
            explainer(),
        )
    finally:
        if is_queued or out is None:
            job.end()
    return job.result if has_run else None
