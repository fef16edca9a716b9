"""The plots of the stored run."""

from typing import Any

from warpcipher._bench import wording
from warpcipher._bench.plots import draw_sweeps, name_bars
from warpcipher._bench.rows import Row

from ..storing import Plot
from .stored_run import StoredRun

_OURS, _BEHIND, _ROOM, _INK = "#2166ac", "#d6604d", "#d1e5f0", "#222222"
_TIMES = "\N{MULTIPLICATION SIGN}"

# Each bar's name, and the start of its row's.
_IN_GPU_MEMORY = {
    "seal (AES-256-GCM)": "seal, GPU",
    "AES-128-CTR": "aes-128-ctr, GPU",
    "AES-256-CTR": "aes-256-ctr, GPU",
    "AES-256-XTS, 8 KiB pages": "aes-256-xts encrypt, 131,072 pages, GPU",
    "LEA-128-CTR": "lea-128-ctr,",
    "CHAM-128-CTR": "cham-128-128-ctr,",
    "GIFT-64-CTR": "gift-64-ctr,",
    "PRESENT-CTR": "present-80-ctr,",
    "DES-CTR": "des-ctr,",
    "3DES-CTR": "des-ede3-ctr,",
}
_AGAINST_PEERS = {
    "3DES-ECB, one core": "des-ede3-ecb encrypt, 1 CPU",
    "a batch of small messages, one core": "aes-128-gcm batch, one CPU",
    "loading a sealed model onto the GPU": "load_file, to GPU",
    "LEA-128-CTR, one core": "lea-128-ctr, 1 CPU",
    "sealing a file": "seal a cached file of .*against age",
    "warpcipher enc on a file": "enc a cached file",
    "AES-256-GCM, one core": "aes-256-gcm encrypt, 1 CPU",
    "DES key search on the GPU": "des search.*hashcat",
    "one AES-256-GCM call on 64 bytes": "aes-256-gcm encrypt, 64 bytes",
    "a process's first load of a model": "load_file, first",
}


def _named(stored: StoredRun, sections: str, starts: dict[str, str]) -> dict[str, Row]:
    return {name: row for name, start in starts.items() for row in stored.rows(sections, f"^{start}")}


def _draw_limits(axes: Any, rows: dict[str, Row], copies: list[Row]) -> None:
    places, values = range(len(rows)), [row.value for row in rows.values()]
    limits = [row.limit.value if row.limit else row.value for row in rows.values()]
    axes.barh(places, limits, 0.7, color=_ROOM, label="the most that the GPU\nallows this code")
    ours = axes.barh(places, values, 0.7, color=_OURS, label="warpcipher")
    axes.bar_label(ours, list(map(wording.number, values)), label_type="center", color="white")
    for copy in copies:
        axes.axvline(
            copy.value, color=_INK, linestyle="--", lw=1, label=f"a plain copy: {wording.figure(copy)}"
        )
    name_bars(axes, list(rows), "GB/s, with the data in GPU memory")
    axes.set_title("Beside the hardware's limits", loc="left", weight="bold")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)


def _draw_peers(axes: Any, rows: dict[str, Row]) -> None:
    """Each bar starts at the peer's speed."""
    scores = [row.score for row in rows.values()]
    colours = [_OURS if score >= 1 else _BEHIND for score in scores]
    axes.barh(range(len(rows)), [score - 1 for score in scores], 0.7, left=1, color=colours)
    for place, row in enumerate(rows.values()):
        text = f"{wording.ratio(row).replace('x', _TIMES)} {row.baseline_name}"
        axes.annotate(text, (max(1, row.score), place), (4, 0), textcoords="offset points", va="center")
    axes.axvline(1, color=_INK, lw=1)
    axes.set(xscale="log", xlim=(0.5, 4 * max(scores, default=1)))
    axes.set_xticks(ticks := (0.5, 1, 2, 5, 10, 20, 50, 100), [f"{tick:g}{_TIMES}" for tick in ticks])
    axes.minorticks_off()
    name_bars(axes, list(rows), "our speed over the peer's, on a log scale")
    axes.set_title("Beside peers", loc="left", weight="bold")


def _draw_overview(figure: Any, data: tuple[dict[str, Row], list[Row], dict[str, Row]]) -> None:
    in_gpu_memory, copies, against_peers = data
    figure.set_figheight(6.2)
    upper, lower = figure.subplots(2)
    _draw_limits(upper, in_gpu_memory, copies)
    _draw_peers(lower, against_peers)


def plots(stored: StoredRun) -> dict[str, Plot]:
    """By file name."""
    gpu, cpu = stored.gpu(), stored.run.devices[0]
    races = _named(stored, "cpu cpu-ciphers batch models loading file search calls", _AGAINST_PEERS)
    overview = (
        _named(stored, "gpu ciphers pages", _IN_GPU_MEMORY),
        stored.rows("limits", "copy in GPU memory"),
        {name: row for name, row in races.items() if row.baseline is not None},
    )
    return {
        "overview.png": Plot(
            f"warpcipher on an {gpu} and {cpu['threads']} CPU threads", _draw_overview, overview
        ),
        "pages.png": Plot(
            f"Pages in one call, {gpu}", draw_sweeps, stored.rows("pages", r"pages?, (CPU|thr|GPU)")
        ),
        "batches.png": Plot(f"Messages in one call, {gpu}", draw_sweeps, stored.rows("batch", "a call on")),
    }
