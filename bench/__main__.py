"""python -m bench. README.md says what each command is for."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

import warpcipher
from warpcipher._bench import runs
from warpcipher._options import parse_device, parse_threads
from warpcipher.cli import _bench as bench_command

from . import floors, regressions, sweep
from .experiments.plots import plots_in
from .experiments.running import TOPICS, run_topics
from .figures import rewriting
from .full_bench import FullBench
from .kernels import profile

_ROOT = Path(__file__).resolve().parents[1]


def _run(arguments: Namespace) -> None:
    """`warpcipher bench`, with Crypto++, hashcat and the kernels' limits"""
    parse_device(arguments.device)
    parse_threads(arguments.threads)
    bench_command.run(arguments, FullBench)


def _check(arguments: Namespace) -> None:
    """check a saved run against the floors and goals"""
    sys.exit(not floors.check(floors.load_full_run(arguments.run)))


def _compare(arguments: Namespace) -> None:
    """find the rows that a new build made slower"""
    old, new = ([runs.load(path) for path in paths] for paths in (arguments.old, arguments.new))
    sys.exit(not regressions.compare(old, new, arguments.noise / 100))


def _sweep(arguments: Namespace) -> None:
    """find the calls and shapes that are furthest from their limit"""
    sweep.report(arguments.largest, arguments.only, arguments.count)


def _figures(arguments: Namespace) -> None:
    """rewrite the manual's tables and plots from the stored run"""
    if arguments.run is not None:
        rewriting.adopt(_ROOT, arguments.run, amends=arguments.amend)
    for path in rewriting.outdated(_ROOT, rewrite=True):
        print(f"rewrote {path.relative_to(_ROOT)}")


def _profile(arguments: Namespace) -> None:
    """record what each GPU row's kernels do, with Nsight Compute"""
    sys.path.append(str(_ROOT / "tools"))  # for the scripts there that read ncu's output and machine code
    from .kernels import profiler

    if arguments.notes is None:
        profiler.record_profile(arguments.device, arguments.output, arguments.log)
    else:
        profiler.run_rows(arguments.device, arguments.notes)


def _experiments(arguments: Namespace) -> None:
    """run the experiments, and write a JSON file for each topic"""
    run_topics(arguments.program, arguments.folder, arguments.only, arguments.small)


def _plot(arguments: Namespace) -> None:
    """draw each experiment beside its JSON file"""
    for path, plot in plots_in(arguments.folder).items():
        plot.save(path)
        print(path)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("python -m bench")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, action: Callable[[Namespace], None]) -> ArgumentParser:
        added = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
        added.set_defaults(action=action)
        return added

    bench_command.configure(run := command("run", _run))
    run.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    run.add_argument("--threads", type=int, metavar="N", help="use at most N CPU threads")
    run.set_defaults(json=False, quiet=False)

    command("check", _check).add_argument("run", help="what `run -o` or `warpcipher bench -o` wrote")

    compare = command("compare", _compare)
    compare.add_argument("--old", nargs="+", required=True, metavar="RUN", help="the old build's runs")
    compare.add_argument("--new", nargs="+", required=True, metavar="RUN", help="the new build's runs")
    compare.add_argument("--noise", type=float, default=3, metavar="PERCENT", help="a row's least noise (3)")

    sweeping = command("sweep", _sweep)
    sweeping.add_argument("--only", nargs="+", default=[], metavar="TEXT", help="a part of a line's name")
    sweeping.add_argument(
        "--largest", type=int, default=sweep.SIZES[-1], metavar="BYTES", help="the last size"
    )
    sweeping.add_argument("--count", type=int, default=40, metavar="N", help="how many lines to print (40)")

    figures = command("figures", _figures)
    figures.add_argument("run", nargs="?", help="what `run -o` wrote, to replace the stored run")
    figures.add_argument("--amend", action="store_true", help="let it replace only the sections that it has")

    profiling = command("profile", _profile)
    profiling.add_argument(
        "-o", "--output", type=Path, default=profile.FILE, help="if not the stored profile"
    )
    profiling.add_argument("--device", default="cuda", help="cuda or cuda:N")
    profiling.add_argument("--log", type=Path, help="keep ncu's own table there")
    profiling.add_argument("--notes", type=Path, help=SUPPRESS)  # given to the run under ncu

    experiments = command("experiments", _experiments)
    experiments.add_argument("program", type=Path, help="what `make experiments` built, on any machine")
    experiments.add_argument("folder", type=Path, help="where to write")
    experiments.add_argument("--only", nargs="+", choices=TOPICS, default=TOPICS, help="the topics to run")
    experiments.add_argument("--small", action="store_true", help="only check each variant, on a little data")

    command("plot", _plot).add_argument("folder", type=Path, help="what `experiments` wrote")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        arguments.action(arguments)
    except (OSError, warpcipher.Error) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
