"""The short ways to seal and unseal under a lone key, in which one call of the core does the header too."""

from __future__ import annotations

from .._arrays.job import Job
from .._arrays.status import status_view
from .._arrays.tensor_job import tensor_job
from .._log import explainer
from .chunks import size_with_header, text_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._keys.key import Key
    from .._types import Data, Result, Stream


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
    """None if `out` is too small, if the key did not seal the data alone or, with a status, if that or the
    data is not on a GPU.
    """
    core = key._in_core()
    is_queued = seals or status is not None  # or else the core waits for its verdict
    if stream is None and out is None and status is None:  # plain buffers need no Job
        if (result := core.run_whole(seals, data, context, where, limit, explainer())) is not None:
            return result
    elif stream is None and type(context) is bytes and (places := tensor_job(data, out, status, is_queued)):
        return out if core.run_whole_at(seals, places, context, where, limit, explainer()) else None

    job, verdict = Job(data, out, stream), 0
    source = job.source
    if status is not None:
        view = status_view(status, 1, job.given)
        if source.gpu is None or view.gpu is None:
            return None
        job.add_arrays([view])
        verdict = view.address
    context = job.argument(context, "context")
    target = job.target or job.make_output((size_with_header if seals else text_size)(source.size))
    places = job.flags, source.address, source.size, target.address, target.size, verdict, job.stream, job
    try:
        return job.result if core.run_whole_at(seals, places, context, where, limit, explainer()) else None
    finally:
        if is_queued or out is None:
            job.end()
