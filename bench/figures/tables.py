"""Each block of figures in the manual, as Markdown."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence

from warpcipher._bench import wording
from warpcipher._bench.plots import grouped
from warpcipher._bench.rows import Row

from .. import floors
from .stored_run import AMENDMENT, StoredRun

_ABSENT = "The run did not measure this."
_MODES = {"CTR": "ctr", "ECB": "ecb", "CBC": "cbc", "CFB": "cfb", "XTS": "xts"}
_SHORT_KEYS = {"des": (40, 56), "present-80": (40, 56, 64, 80), "aes-128": (40, 56, 64, 80)}
_ROWS_IN = {"through the GPU": "host memory", "GPU memory": "GPU memory"}
_FLEETS = 1, 8, 1000
_SECONDS_IN = {"years": 365.25 * 86400, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}

# In the others, a baseline is not a rival for the same work.
_RACES = "cpu cpu-ciphers pages batch lorawan search calls file models postgres"


def _with_times_signs(text: str) -> str:
    return re.sub(r"(?<=\d)x\b", "\N{MULTIPLICATION SIGN}", text)


def _table(heads: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """Empty columns are dropped."""
    if not lines:
        return _ABSENT
    kept = [column for column in range(len(heads)) if any(line[column] for line in lines)]
    cells = ([line[column] for column in kept] for line in (heads, ["---"] * len(heads), *lines))
    return _with_times_signs("\n".join(f"| {' | '.join(line)} |" for line in cells))


def _paragraph(text: str) -> str:
    return textwrap.fill(_with_times_signs(text), 116, break_on_hyphens=False)


def _values(rows: Iterable[Row]) -> str:
    return "/".join(wording.number(row.value) for row in rows)


def _with_ratio(row: Row) -> str:
    return wording.number(row.value) + f" ({wording.ratio(row)})" * (row.baseline is not None)


def _in_plain_words(text: str) -> str:
    return text.replace("issue slots", "instruction issue").replace("pinned cop", "PCIe, pinned cop")


def _amendment(stored: StoredRun) -> list[str]:
    if (later := stored.amendment) is None:
        return []
    sections = ", ".join(f"`{name}`" for name in later.sections)
    return [
        f"The sections {sections} are from [a run of their own](figures/{AMENDMENT}), on {later.machine()}."
    ]


def machine(stored: StoredRun) -> str:
    run, cpu = stored.run, stored.run.devices[0]
    sentences = [
        f"Version {run.version} ran on {run.date}, on an {stored.gpu()} and {cpu['threads']} threads of an",
        f"{cpu['model']} (code path `{cpu['path']}`).",
        *_amendment(stored),
        *(f"It left out {reason}." for reason in run.left_out),
        *(f"It failed in {failure}" for failure in run.failures),
    ]
    return _paragraph(" ".join(sentences))


def durations(stored: StoredRun) -> str:
    each = ", ".join(f"`{name}` {times['all']:.0f}" for name, times in stored.run.seconds.items())
    return _paragraph(f"The stored run took {stored.run.duration():,.0f} seconds: {each}.")


def targets(stored: StoredRun) -> str:
    """Each missed floor; and for each goal, the row that is furthest from it."""
    judged = floors.verdicts(stored.run)
    with_goals = grouped(
        (each for each in judged if each.target.goal), lambda each: each.section + each.pattern
    )
    shown = [each for each in judged if not each.holds]
    shown += [min(some, key=lambda each: each.progress or 0) for some in with_goals.values()]
    lines = [
        [each.row.name, *each.cells(), _in_plain_words(stored.busiest(each.row))]
        for each in dict.fromkeys(shown)
    ]
    profile = (
        f"The busiest units are from a profile on an {stored.profile['gpu']}, of {stored.profile['date']}."
    )
    absent = ", ".join(dict.fromkeys(f"`{section}`" for section, _ in floors.unmeasured(judged)))
    tally = floors.tally(judged) + f" The floors of {absent} were not measured." * bool(absent)
    return f"{tally}\n{profile}\n\n{_table(['work', *floors.HEADS, 'busiest unit'], lines)}"


def losses(stored: StoredRun) -> str:
    races = stored.rows(_RACES) + stored.rows("loading", "^load_file, first")
    rows = [row for row in races if row.baseline is not None and row.score < 0.995]
    return _races(rows) if rows else "No peer was faster in this run."


def _against(row: Row) -> str:
    return f"{wording.ratio(row)} {row.baseline_name}" if row.baseline else ""


def _races(rows: Iterable[Row]) -> str:
    return _table(
        ["work", "result", "against the peer"],
        [[row.name, wording.figure(row), _against(row)] for row in rows],
    )


def _wins(sections: str, pattern: str = "") -> Callable[[StoredRun], str]:
    """The others stand under "Where we lose"."""
    return lambda stored: _races(
        row
        for row in stored.rows(sections, pattern)
        if row.baseline is None or row.is_time or row.score >= 0.995
    )


def _speed(sections: str, pattern: str = "", on_gpu: bool = True) -> Callable[[StoredRun], str]:
    """For a feature's own page."""

    def block(stored: StoredRun) -> str:
        rows = stored.rows(sections, pattern)
        lines = [[row.name, wording.figure(row), _in_plain_words(_against(row))] for row in rows]
        return _table(["work", f"on an {stored.gpu(sections)}" if on_gpu else "on the CPU", "against"], lines)

    return block


def limits(stored: StoredRun) -> str:
    rows = stored.rows("limits", "^(?!logic and|shuffles|regist|pageable)")
    return _table(["limit", "measured"], [[_in_plain_words(row.name), wording.figure(row)] for row in rows])


def aes(stored: StoredRun) -> str:
    """What the table of modes has no place for."""
    rows = stored.rows("gpu pages", "(seal|gcm.*|-tables|sustained|131,072 pages), GPU memory")
    works = grouped(rows, lambda row: re.sub(r"^un| (en|de)crypt|, GPU memory", "", row.name))
    lines = [
        [name.replace("131,072", "8 KiB"), _values(some), wording.share(some[0])]
        for name, some in works.items()
    ]
    return _table(["work", "GB/s", "share of its limit"], lines)


def modes(stored: StoredRun) -> str:
    rows = stored.rows("gpu ciphers", r"^\S+-(ctr|ecb|cbc|cfb|xts)( \w+)?, GPU memory")
    ciphers = dict.fromkeys(re.sub(r"-\w+[ ,].*", "", row.name) for row in rows)

    def of_mode(cipher: str, mode: str) -> list[Row]:
        return [row for row in rows if row.name.startswith(f"{cipher}-{mode}")]

    lines = [
        [
            f"`{cipher}`",
            *(_values(of_mode(cipher, mode)) for mode in _MODES.values()),
            "".join(map(wording.share, of_mode(cipher, "ctr"))),
        ]
        for cipher in sorted(
            ciphers, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(3), name)
        )
    ]
    return _table(["cipher", *_MODES, "CTR's share of its limit"], lines)


def search(stored: StoredRun) -> str:
    lines = []
    for row in stored.rows("search", r"lowest \d+ bits$"):
        cipher = row.name.split()[0]
        others = stored.rows("search", f"^{cipher} search, (highest|scattered)")
        on_cpu = "".join(
            wording.number(each.value / 1000)
            for each in stored.rows("cpu-search", f"^{cipher} search, lowest")
        )
        lines.append([f"`{cipher}`", _values([row]), wording.share(row), _values(others), on_cpu])
    table = _table(["cipher", "GPU", "share of its limit", "highest/random bits", "CPU"], lines)
    races = (f"In DES that is {wording.against_baseline(row)}." for row in stored.rows("search", "hashcat"))
    return "\n\n".join([table, *map(_paragraph, races)])


def _duration(seconds: float) -> str:
    unit = next((unit for unit, length in _SECONDS_IN.items() if seconds >= 2 * length), "seconds")
    rounded = float(f"{seconds / _SECONDS_IN[unit]:.2g}")
    return "under 0.1 seconds" if seconds < 0.1 else f"{rounded:,.{int(rounded < 10)}f} {unit}"


def short_keys(stored: StoredRun) -> str:
    lines = [
        [f"`{cipher}`", str(bits), *(_duration(2**bits / (row.value * 1e9 * gpus)) for gpus in _FLEETS)]
        for cipher, sizes in _SHORT_KEYS.items()
        for row in stored.rows("search", rf"^{cipher} search, lowest \d+ bits$")
        for bits in sizes
    ]
    return _table(["cipher", "unknown bits", *(f"{gpus:,} GPU{'s' * (gpus > 1)}" for gpus in _FLEETS)], lines)


def batches(stored: StoredRun) -> str:
    lines = []
    for row in stored.rows("batch", r"^\S+ batch, GPU memory"):
        algorithm = row.name.split()[0]
        on_cpu = stored.rows("batch", f"^{algorithm} batch, (CPU|Arrow columns, cpu)")
        lines.append([f"`{algorithm}`", _values([row]), _in_plain_words(wording.share(row)), _values(on_cpu)])
    return _table(["algorithm", "GPU memory", "share of its limit", "CPU"], lines)


def against_polars(stored: StoredRun) -> str:
    rows = stored.rows("tables", "against polars$")
    works = grouped(rows, lambda row: row.name.rsplit(", ", 2)[0])
    heads = dict.fromkeys(row.name.split(", ")[2] for row in rows)
    lines = [
        [name, *(f"{wording.figure(row)} ({wording.ratio(row)})" for row in some)]
        for name, some in works.items()
    ]
    return _table(["work", *heads], lines)


def batch_crossovers(stored: StoredRun) -> str:
    times: dict[str, dict[float, float]] = {}
    for row in stored.rows("batch"):
        if row.point:
            times.setdefault(row.point.line, {})[row.point.x] = row.value
    if not (on_cpu := times.pop("CPU", None)) or not times:
        return _ABSENT
    counts = sorted(on_cpu)
    lines = []
    for place, time in times.items():
        last_loss = max((count for count in counts if time[count] >= on_cpu[count]), default=0)
        wins = [count for count in counts if count > last_loss]
        lines.append(
            [_ROWS_IN[place], f"{wins[0]:,.0f} rows" if wins else f"no size up to {counts[-1]:,.0f} rows"]
        )
    return _table(["the rows lie in", "the GPU is ahead from"], lines)


def _by_place(rows: Iterable[Row], last_head: str = "", last: Callable[[Row], str] = lambda _: "") -> str:
    """A row's name is "work, place". Decryption is left out where encryption stands for it."""
    works: dict[str, dict[str, Row]] = {}
    for row in rows:
        work, place = row.name.rsplit(", ", 1)
        works.setdefault(re.sub("^un", "", work.replace("decrypt", "encrypt")), {}).setdefault(place, row)
    places = list(dict.fromkeys(place for some in works.values() for place in some))
    lines = []
    for some in works.values():
        first = next(iter(some.values()))
        cells = (_with_ratio(some[place]) if place in some else "" for place in places)
        lines.append([first.name.rsplit(", ", 1)[0].replace(" encrypt", ""), *cells, last(first)])
    return _table(["work", *places, last_head], lines)


def cpu(stored: StoredRun) -> str:
    rows = stored.rows(
        "cpu pages cpu-ciphers", r"^(?!lea-192|lea-256|cham-128-256|des-ede3-c[bf]).*\d CPU threads?$"
    )
    return _by_place(rows, "peer", lambda row: row.baseline_name or "")


def pcie(stored: StoredRun) -> str:
    if not (scores := stored.rows("auto")):
        return _ABSENT
    worst = wording.ratio(min(scores, key=lambda row: row.score))
    auto = f"From 64 bytes to 1 GiB, `auto` reached at least {worst} the speed of the better device."
    return f"{_by_place(stored.rows('link'))}\n\n{_paragraph(auto)}"


def headline(stored: StoredRun) -> str:
    claims = (
        ("seals data in GPU memory at {} GB/s", 1, "gpu", "^seal, GPU"),
        ("loads a sealed model from the page cache at {} GB/s", 1, "loading", "^load_file, repeated"),
        (
            "encrypts {} billion 64-byte messages a second, each under its own key",
            1000,
            "batch",
            "^aes-128-gcm batch, GPU",
        ),
        ("tries {} billion DES keys a second", 1, "search", r"^des search, lowest \d+ bits$"),
    )
    items = [
        f"- {text.format(wording.number(row.value / scale))}"
        + f", on an {stored.gpu(section)}" * (stored.gpu(section) != stored.gpu())
        for text, scale, section, pattern in claims
        for row in stored.rows(section, pattern)
    ]
    return f"On an {stored.gpu()}, called from Python, it\n\n" + ";\n".join(items) + "."


BLOCKS: dict[str, Callable[[StoredRun], str]] = {
    "headline": headline,
    "machine": machine,
    "durations": durations,
    "targets": targets,
    "losses": losses,
    "limits": limits,
    "aes": aes,
    "modes": modes,
    "search": search,
    "short keys": short_keys,
    "batches": batches,
    "batch crossovers": batch_crossovers,
    "tables": _wins("batch lorawan", "one CPU core|Arrow columns, cuda|decrypted, .*(core|threads)"),
    "against polars": against_polars,
    "columns": _speed("columns", on_gpu=False),
    "cpu": cpu,
    "pcie": pcie,
    "files": _wins("file models postgres", "^(?!load_file)"),
    "calls": _wins("calls start"),
    "loading": _speed("loading transformers"),
    "objects": _speed("objects"),
    "shapes": _speed("shapes"),
    "random": _speed("random", "^(?!a user's|the example's)"),
    "kernels": _speed("random", "^(a user's|the example's)"),
}
