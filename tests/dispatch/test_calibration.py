"""The stored cost model. A process reads it once, so each case is a new process with a file of its own."""

import json
import os
import re

import pytest

import warpcipher as wc
from support import gpu
from support.commands import python, warpcipher
from warpcipher import _calibration
from warpcipher.cli._info import describe_devices

_PRELUDE = """
import json, logging
from support import emulator
from warpcipher import _calibration, hazmat
choices = []
handler = logging.Handler()
handler.emit = lambda record: choices.append(record.args)
logging.getLogger("warpcipher").addHandler(handler)
logging.getLogger("warpcipher").setLevel(logging.DEBUG)
def choose(size, name="aes-128-ecb", **options):
    hazmat.Cipher(name, bytes(16), threads=1, **options).encrypt(bytes(size))
    return choices[-1]["device"], choices[-1]["reason"]
"""

# On the portable path, the built-in model gives this 67 ms: enough to look at a calibration.
LONG = 16 << 20


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch, _uncapped_paths):
    monkeypatch.setenv("WARPCIPHER_CALIBRATION", str(tmp_path / "calibration"))
    monkeypatch.setenv("WARPCIPHER_CPU", "portable")
    return tmp_path / "calibration"


def text(**figures):
    """In the layout of docs/bench.md, and not by the library's own writer."""
    cpu, *gpus = wc.devices()
    fields = {
        "warpcipher-calibration": 1,
        "library": wc.__version__,
        "cpu": cpu.model,
        "path": "portable",
        "threads": describe_devices()[0]["threads"],
        "gpu": gpus[0].model if gpus else "",
    }
    lines = fields | {name.replace("__", "-"): value for name, value in figures.items()}
    return "".join(f"{name} {value}\n" for name, value in lines.items()) + "end\n"


def evaluate(expression, **environment):
    return json.loads(python(f"{_PRELUDE}\nprint(json.dumps(({expression})))", **environment))


def test_with_no_file_the_estimates_are_the_built_in_ones():
    (device, reason), state = evaluate(f"choose({LONG}), _calibration.state()")
    assert (device, state) == ("cpu", "none")
    assert reason == (
        "the estimate is 67.1 ms on the CPU and 601 ms through a GPU, with starting CUDA (calibration: none)"
    )


def test_a_calibration_sets_the_estimates_of_long_jobs_only(file):
    file.write_text(text(aes__128__ecb=1e9, cuda_start_seconds=0.3, link_rate=1e8, pipeline_seconds=0.1))
    long, unmeasured, short, state = evaluate(
        f"choose({LONG}), choose({2 * LONG}, 'lea-128-ecb'), choose(4096), _calibration.state()"
    )
    assert re.search(r"16.8 ms on the CPU and 568 ms .* \(calibration: in use\)", long[1])
    assert re.search(r"0.0164 ms on the CPU and 600 ms .* \(calibration: kept for longer jobs\)", short[1])
    assert re.search(r"69.9 ms on the CPU .*in use", unmeasured[1])
    assert state == "in use"


SPOILED = {
    "another library": (lambda: text(library="0.0.1"), "stale, made by another version"),
    "a later layout": (lambda: text(warpcipher__calibration=2, new=1), "stale, made by another version"),
    "another CPU": (lambda: text(cpu="Z80"), "stale, made for another CPU"),
    "another path": (lambda: text(path="sse9"), "stale, made for another code path"),
    "empty": (lambda: "", "damaged"),
    "cut short": (lambda: text(link_rate=28000)[:-6], "damaged"),
    "binary": (lambda: "\0\xff" * 999, "damaged"),
    "huge": (lambda: text() + "end\n" * 20_000, "damaged"),
    "an unknown name": (lambda: text(lunk_rate=1e9), "damaged"),
    **{
        f"a rate of {value}": (lambda value=value: text(link_rate=value), "damaged")
        for value in ("0", "-1e9", "nan", "inf", "1e9x", "")
    },
}


@pytest.mark.parametrize("case", SPOILED)
def test_a_file_that_does_not_hold_gives_way_to_the_built_in_model(file, case):
    make, expected = SPOILED[case]
    file.write_text(make().replace("end\n", "aes-128-ecb 1e9\nend\n", 1))
    (_, reason), state = evaluate(f"choose({LONG}), _calibration.state()")
    assert "67.1 ms on the CPU and 601 ms" in reason
    assert reason.endswith(f"(calibration: {expected})")
    assert state == expected


def test_more_threads_or_another_gpu_make_it_stale(file):
    file.write_text(text(gpu="Voodoo 2"))
    assert evaluate("_calibration.state()") == "stale, made for another GPU"
    if describe_devices()[0]["threads"] > 1:
        file.write_text(text(threads=1))
        assert evaluate("_calibration.state()") == "stale, made with fewer threads"


def test_a_pipe_in_its_place_does_not_block(file):
    os.mkfifo(file)
    assert evaluate("_calibration.state()") == "none"


def test_a_small_call_does_not_read_the_file(file):
    file.write_text(text())
    script = """
        import os, warpcipher as wc
        from warpcipher import _calibration
        wc.seal(bytes(1 << 20), wc.Key.generate())
        os.unlink(_calibration.path())
        print(_calibration.state())
    """
    assert python(script) == "none"


def test_verbose_names_a_damaged_file_and_otherwise_it_is_silent(file, tmp_path, key):
    file.write_text("nonsense")
    key.save(tmp_path / "key")
    words, data = ("seal", "-k", tmp_path / "key"), bytes(1000)
    assert warpcipher(*words, input=data).stderr == ""
    assert "(calibration: damaged)" in warpcipher(*words, "-v", input=data).stderr


@pytest.mark.parametrize(("cache", "folder"), [("{}/xdg", "xdg"), ("", ".cache"), ("relative", ".cache")])
def test_writer_and_reader_agree_on_the_place(tmp_path, cache, folder):
    expected = tmp_path / folder / "warpcipher/calibration"
    expected.parent.mkdir(parents=True)
    expected.write_text(text())
    places = {"WARPCIPHER_CALIBRATION": "", "HOME": str(tmp_path), "XDG_CACHE_HOME": cache.format(tmp_path)}
    assert evaluate("_calibration.path(), _calibration.state()", **places) == [str(expected), "in use"]


def test_the_command_stores_a_file_that_the_library_takes(file, monkeypatch):
    monkeypatch.delenv("WARPCIPHER_CPU")
    file.write_text("an older one")
    report = json.loads(warpcipher("bench", "--calibrate", "--quick", "--json").stdout)
    assert report["file"] == str(file)
    assert ("link_rate" in report["figures"]) == gpu.is_present()
    assert report["figures"]["aes-128-ctr"] > report["figures"]["des-ede3-ctr"]
    assert evaluate("_calibration.state()") == "in use"


def test_the_command_refuses_what_would_skew_it(file):
    assert "Drop --threads" in warpcipher("bench", "--calibrate", "--threads", 1, status=2).stderr
    assert "Drop --only" in warpcipher("bench", "--calibrate", "--only", "cpu", status=2).stderr
    assert not file.exists()


FREE_GPU = {"cuda_start_seconds": 0, "pipeline_seconds": 0, "aes__128__ecb": 1e3}


@pytest.mark.emulated
def test_no_calibration_can_start_cuda_for_a_small_job(file):
    file.write_text(text(**FREE_GPU))
    small, contexts, long = evaluate(f"choose(4 << 20), emulator.get('contexts'), choose({LONG})")
    assert (small[0], contexts, long[0]) == ("cpu", 0, "cuda:0")


@pytest.mark.emulated
def test_another_gpus_calibration_does_not_start_this_one(file):
    file.write_text(text(**FREE_GPU, gpu="Voodoo 2"))
    (device, reason), contexts = evaluate(f"choose({LONG}), emulator.get('contexts')")
    assert (device, contexts) == ("cpu", 0)
    assert re.search(r"67.1 ms on the CPU .*stale, made for another GPU", reason)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("figures", "size", "built_in", "calibrated"),
    [
        ({"pageable_rate_per_thread": 1e6}, 1 << 18, "cuda:0", "cpu"),
        ({"pipeline_seconds": 1}, 1 << 18, "cuda:0", "cpu"),
        ({"aes__128__ecb": 1e4}, 1024, "cpu", "cuda:0"),
    ],
)
def test_with_cuda_started_a_calibration_turns_the_choice(file, figures, size, built_in, calibrated):
    once_started = f"choose(16, device='cuda') and choose({size})[0]"
    assert evaluate(once_started) == built_in
    file.write_text(text(**figures))
    assert evaluate(once_started) == calibrated


def test_the_writer_gives_the_documented_layout():
    cpu, *gpus = wc.devices()
    written = _calibration.encode(
        cpu, describe_devices()[0]["threads"], next(iter(gpus), None), {"link_rate": 25e9}
    )
    assert written.decode() == text(link_rate="2.5e+10").replace("gpu \n", "gpu\n")
