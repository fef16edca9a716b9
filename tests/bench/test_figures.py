"""bench/figures, which writes the manual's figures from the stored run."""

import json
import re
import shutil
from pathlib import Path

import pytest

from bench.figures import rewriting as figures
from bench.figures import tables
from bench.figures.stored_run import StoredRun
from support.native import ROOT
from warpcipher import InvalidArgument


def test_the_manual_has_the_stored_runs_figures():
    assert figures.outdated(ROOT, rewrite=False) == [], "run `python -m bench figures`"


def test_each_block_stands_once():
    text = "".join(page.read_text() for page in figures.pages(ROOT))
    assert sorted(re.findall("<!-- figures: (.*) -->", text)) == sorted(tables.BLOCKS)


def test_a_new_run_rewrites_what_it_changes_and_its_missed_floors_are_listed(here):
    pytest.importorskip("matplotlib")
    shutil.copytree(ROOT / "docs", "docs")
    Path("bench").mkdir()
    for page in "README.md", "bench/README.md":
        shutil.copy(ROOT / page, page)
    figures.adopt(here, "docs/figures/results.json")  # without any amendment that the manual has
    figures.outdated(here, rewrite=True)
    record = json.loads(Path("docs/figures/results.json").read_text())
    (row,) = (row for row in record["rows"] if row["section"] == "gpu" and row["name"].startswith("seal, Py"))
    row["value"] = 12.3
    Path("new.json").write_text(json.dumps(record))
    amendment = Path("docs/figures/amendment.json")
    shutil.copy("new.json", amendment)
    figures.adopt(here, "new.json")
    assert not amendment.exists()
    rewritten = [str(path.relative_to(here)) for path in figures.outdated(here, rewrite=True)]
    assert rewritten == ["README.md", "bench/README.md", "docs/performance.md", "docs/figures/overview.png"]
    assert figures.outdated(here, rewrite=False) == []
    assert "at 12.3 GB/s" in Path("README.md").read_text()
    assert "| seal | 12.3/" in Path("docs/performance.md").read_text()
    assert re.search(r"\| seal, [^|]*\| 12.3 GB/s \|.*\| MISSED \|", Path("bench/README.md").read_text())

    Path("new.json").write_text(json.dumps(record | {"quick": True}))
    with pytest.raises(InvalidArgument, match="--quick run"):
        figures.adopt(here, "new.json")


def test_an_amendment_replaces_its_own_sections_and_is_named(here):
    Path("docs/figures").mkdir(parents=True)
    record = json.loads((ROOT / "docs/figures/results.json").read_text())
    Path("old.json").write_text(json.dumps(record | {"failures": ["`calls`: stopped.", "`file`: stopped."]}))
    row = next(row for row in record["rows"] if row["section"] == "calls")
    Path("new.json").write_text(json.dumps(record | {"rows": [row | {"value": 7.5}], "failures": []}))
    figures.adopt(here, "old.json")
    figures.adopt(here, "new.json", amends=True)
    results = StoredRun(Path("docs/figures"))
    assert [row.value for row in results.rows("calls")] == [7.5]
    assert len(results.rows("gpu")) == sum(row["section"] == "gpu" for row in record["rows"])
    assert results.run.failures == ["`file`: stopped."]
    assert "The sections `calls` are from" in tables.machine(results)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.09, "under 0.1 seconds"),
        (1.16, "1.2 seconds"),
        (119, "120 seconds"),
        (609_000, "7.0 days"),
        (4e13, "1,300,000 years"),
    ],
)
def test_a_computed_time_has_two_digits(seconds, text):
    assert tables._duration(seconds) == text
