"""warpcipher search."""

import json
import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

from ..._errors import AuthenticationError
from ..._keys.key_file import make_private
from ..._search.rate import format_duration, measure_rate
from ..._search.run import Run
from .._cluster import add_scheduler_option, connect
from .options import add_space_options, parse_count, read_space
from .report import Report

# With fewer bits to spare than this, the chance of a wrong key gets a note.
_NEGLIGIBLE_RISK_BITS = 20


def configure(parser: ArgumentParser) -> None:
    add_space_options(parser)
    parser.add_argument("--skip", metavar="N", help="start at candidate N, such as 1000, 0x400 or 2^40")
    parser.add_argument("--limit", metavar="N", help="test at most N candidates")
    parser.add_argument(
        "--checkpoint", metavar="FILE", help="resume from FILE if it exists, and keep it current"
    )
    parser.add_argument(
        "--estimate", action="store_true", help="measure the rate and print the time needed; do not search"
    )
    add_scheduler_option(parser)
    parser.epilog = (
        "Exit status: 0 a key was found; 1 none was; 2 bad usage or input; 3 file or device trouble."
    )


def run(arguments: Namespace) -> None:
    space = read_space(arguments)
    search = Run(
        space,
        device=arguments.device,
        threads=arguments.threads,
        skip=parse_count(arguments.skip, "--skip") or 0,
        limit=parse_count(arguments.limit, "--limit"),
        checkpoint=arguments.checkpoint,
    )
    report = Report(search, arguments.json, arguments.quiet)
    with report.bar, connect(arguments) as client:
        warnings.showwarning = lambda message, *_, **__: report.note(str(message))
        if not space.identifies_key:
            report.note(space.too_few_pairs())
        if search.tested:
            report.note(f"resuming after {search.tested:,} candidates.")
        if client is not None and not client.nthreads():
            report.note("the cluster has no workers. Waiting for one.")
        if arguments.estimate:
            return _estimate(search, arguments, client)
        make_private(1, "standard output")
        try:
            search.execute(report.update, client)
        except BaseException:
            if search.tested:
                way = "the same command" if arguments.checkpoint else f"--skip {search.skip + search.tested}"
                report.note(f"stopped after {search.tested:,} candidates. Go on with {way}.")
            raise
        finally:
            report.finish()
        if search.keys and space.identifies_key and space.spare_bits < _NEGLIGIBLE_RISK_BITS:
            report.note(
                f"there is a chance of about 1 in {2**space.spare_bits:,} that a wrong key matches too. "
                "Another pair would rule that out."
            )
    if not search.keys:
        remedy = (
            "Check the pairs, the known bits and their byte order."
            if search.tested == space.size
            else f"The space has {space.size:,}."
        )
        raise AuthenticationError(f"no key matches among {search.tested:,} candidates. {remedy}")
    return None


def _estimate(search: Run, arguments: Namespace, client: Any) -> None:
    space, left = search.space, search.left
    rate = measure_rate(space, arguments.device, arguments.threads, client)
    if arguments.json:
        fields = {"bits": space.bits, "rate": rate, "seconds": space.size / rate, "seconds_left": left / rate}
        print(json.dumps(fields))
        return
    print(f"{space.cipher}, {space.bits} unknown bits: {rate:,.0f} keys a second")
    print(f"the whole space: {format_duration(space.size / rate)}")
    if left != space.size:
        print(f"the {left:,} candidates left of this search: {format_duration(left / rate)}")
