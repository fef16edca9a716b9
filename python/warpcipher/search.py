"""Finds a key of which some bits are unknown, from known plaintext and ciphertext.

result = find_key("present-80", pairs=[(plaintext, ciphertext)], key=known, unknown=mask)
"""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ._options import require_progress
from ._search.run import Run
from ._search.space import Space
from ._types import Data, Path

__all__ = ["SearchResult", "find_key"]


@dataclass(frozen=True)
class SearchResult:
    """What `find_key` returns. It is the same on every device and on a cluster, and after resuming.

    Attributes:
        keys: The keys that match all the pairs, from the lowest to the highest. Empty if none does.
        tested: How many candidates were tested, from `skip` on with no gap. To go on, add it to `skip`.
        exhausted: Whether no candidate is left after those. False if `limit` or a match ended the
            search sooner.
    """

    keys: list[bytes] = field(repr=False)
    tested: int
    exhausted: bool


def find_key(
    cipher: str,
    pairs: Iterable[tuple[Data, Data]],
    key: Data,
    unknown: Data,
    *,
    device: str = "auto",
    threads: int | None = None,
    skip: int = 0,
    limit: int | None = None,
    checkpoint: Path | None = None,
    client: Any = None,
    progress: Callable[[int, int], object] | None = None,
) -> SearchResult:
    """Tries every value of a key's unknown bits, from the lowest key to the highest.

    The search stops at a match, unless the pairs are too few to tell the right key from a wrong one.
    Then it warns first, and returns every key that matches.

    Args:
        cipher: A cipher's name with no mode, such as "aes-128", "present-80" or "des".
        pairs: One or more (plaintext, ciphertext), each a single block, as ECB would encrypt it.
        key: The known bits, in bytes of the cipher's key size. Its unknown bits may hold anything.
        unknown: A mask of the same size, in which each unknown bit is set.
        device: "auto", "cpu", "cuda" or "cuda:N". "cuda" uses all the GPUs, and so does "auto" unless
            the search is small.
        threads: The most CPU threads to use. By default all, or one for each task on a cluster.
        skip: The index of the first candidate to test.
        limit: The most candidates to test. By default, all the rest.
        checkpoint: A file to resume from, if it exists. It is saved each second, with mode 0600, and
            holds the unknown bits of each key found.
        client: A `dask.distributed.Client` to run on. Each worker uses one device. The scheduler and the
            workers see the pairs and the key.
        progress: Called in this thread as `progress(tested, total)`, a few times a second. An exception
            from it stops the search, as Ctrl-C does.

    Returns:
        A `SearchResult`. Finding no key is not an error: its `keys` are then empty.

    Raises:
        InvalidArgument: The cipher is unknown, a size or a number is wrong, two pairs contradict each
            other, or the checkpoint is damaged or belongs to another search.
        TypeError: An argument has the wrong type.
        DeviceError: A device is not usable, fails or misses its test key, or the cluster fails.
        OSError: The checkpoint cannot be read or written.
    """
    require_progress(progress)
    space = Space(cipher, pairs, key, unknown)
    run = Run(space, device=device, threads=threads, skip=skip, limit=limit, checkpoint=checkpoint)
    if not space.identifies_key:
        warnings.warn(space.too_few_pairs(), stacklevel=2)
    run.execute(lambda: None if progress is None else progress(run.tested, run.total), client)
    return SearchResult(run.keys, run.tested, run.exhausted)
