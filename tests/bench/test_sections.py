"""What the sections time, check and leave out. No test here judges a speed."""

import os
import shutil

import pytest

import warpcipher as wc
from bench.full_bench import FullBench
from bench.peers.cryptopp import Cryptopp
from bench.targets import TARGETS, Target, pattern_of
from support import emulator, gpu, s3
from support.commands import python
from warpcipher import _calibration, _core
from warpcipher._arrays.views import view_of
from warpcipher._bench import calibrate, sections
from warpcipher._bench.cuda import GpuArray
from warpcipher._bench.harness import Bench
from warpcipher._bench.libcrypto import Libcrypto
from warpcipher._bench.rows import Row, Skipped
from warpcipher._bench.sections import SECTIONS, Section
from warpcipher._bench.workloads import Workload


class EmulatedDriver:
    """The benchmarks' own way to CUDA, which the emulator does not answer."""

    def gpu_array(self, size):
        memory = gpu.Array(bytes(size))
        array = GpuArray(memory.address, size)
        array.memory = memory
        return array

    def pinned(self, size):
        return emulator.pinned(size)

    def copy(self, *pairs):
        for pair in pairs:
            to, source = (view_of(side, "a side") for side in pair)
            emulator.queue_copy(to.address, source.address, min(to.size, source.size), 1)
        self.wait()

    def wait(self):
        _core.wait(0, 1)


@pytest.fixture
def small_bench():
    """Makes a Bench with so little data, and so few runs, that its figures mean nothing."""

    def make(device, *patterns, kind=Bench):
        bench = kind(False, device, 2, patterns)
        bench.size = bench.gpu_size = 64 << 10
        bench.sustained_calls = 2
        timed = bench.seconds
        bench.seconds = lambda *works, runs=1, **options: timed(*works, runs=1, **options)
        if emulator.is_loaded():
            bench.driver = EmulatedDriver()
        return bench

    return make


def rows_of(section, bench):
    return {row.name: row for row in bench.run(section) if isinstance(row, Row)}


def target_of(section, row):
    return TARGETS.get(section, {}).get(pattern_of(section, row))


def test_the_cpu_races_libcrypto_in_xts_and_has_a_limit(small_bench):
    if Libcrypto.find() is None:
        pytest.skip("libcrypto is not installed")
    bench = small_bench("cpu", "XTS*1 cpu")
    rows = rows_of("cpu", bench)
    assert list(rows) == ["aes-256-xts encrypt, 1 CPU thread", "aes-256-xts decrypt, 1 CPU thread"]
    for row in rows.values():
        assert target_of("cpu", row) == Target(0.9, 1.1, is_ratio=True)
        assert row.limit.name == "copy in host memory, 1 CPU thread"
        assert row.share == row.value / row.limit.value


def test_only_a_checkout_races_cryptopp_and_the_rows_keep_their_names(small_bench):
    if Cryptopp.find() is None:
        pytest.skip("Crypto++ is not installed")
    alone, raced = (
        rows_of("cpu-ciphers", small_bench("cpu", "lea", "cham", kind=kind)) for kind in (Bench, FullBench)
    )
    assert (list(alone), len(alone)) == (list(raced), 12)
    assert {target_of("cpu-ciphers", row) for row in alone.values()} == {None}
    assert {target_of("cpu-ciphers", row).floor for row in raced.values()} == {2}
    assert {row.baseline_name.split()[0] for row in raced.values()} == {"Crypto++"}


def test_rows_that_were_not_asked_for_are_not_timed(small_bench):
    bench = small_bench("cpu", "nothing has this name")
    bench.seconds = lambda *_, **__: pytest.fail("it was timed")
    assert not any(
        rows_of(section, bench) for section in ("limits", "cpu", "pages", "batch", "calls", "file", "start")
    )


@pytest.mark.parametrize("section", ["cpu", "file"])
def test_a_wrong_output_stops_the_run(small_bench, monkeypatch, section):
    honest = Workload.call

    def under_another_key(self, *arguments):
        return honest(Workload(self.name), *arguments)

    monkeypatch.setattr(Workload, "call", under_another_key)
    with pytest.raises(wc.DeviceError, match="gave a wrong result"):
        rows_of(section, small_bench("cpu"))


def test_files_race_each_program_that_is_installed(small_bench):
    peers = {row.baseline_name for row in rows_of("file", small_bench("cpu")).values()}
    assert peers - {None} == {name for name in ("cp", "openssl enc", "age") if shutil.which(name.split()[0])}


def test_with_no_peers_files_are_still_timed(small_bench, monkeypatch, here):
    monkeypatch.setenv("PATH", str(here))
    results = list(small_bench("cpu").run("file"))
    assert [result.reason.split("`")[1] for result in results if isinstance(result, Skipped)] == [
        "cp",
        "openssl enc",
        "age",
    ]
    assert [result.baseline for result in results if isinstance(result, Row)] == [None, None]


def test_a_section_that_lacks_a_package_is_left_out(small_bench, monkeypatch, here):
    (here / "needy.py").write_text("import absent_package.part")
    package = sections
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(here)])
    monkeypatch.setitem(SECTIONS, "needy", Section("needy.rows", ""))
    (result,) = small_bench("cpu").run("needy")
    assert "for want of the package absent_package" in result.reason


def test_a_section_that_lacks_a_program_is_left_out(small_bench, monkeypatch, here):
    monkeypatch.setenv("PATH", str(here))
    (result,) = small_bench("cpu").run("postgres")
    assert "for want of the program cp" in result.reason


def test_pages_are_swept(small_bench):
    rows = rows_of("pages", small_bench("cpu", "cbc*page, CPU")).values()
    assert [(row.point.plot, row.point.line, row.point.x) for row in rows] == [
        ("aes-128-cbc encrypt", "CPU", 1)
    ]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("section", "pattern", "floor", "limit"),
    [
        ("limits", "pinned copy up", None, None),
        ("gpu", "aes-256-gcm decrypt", 450, "copy in GPU memory"),
        ("gpu", "seal, sustained", 661, "copy in GPU memory"),
        ("ciphers", "aes-128-cbc decrypt", 660, "copy in GPU memory"),
        ("ciphers", "aes-256-ecb decrypt", 471, "copy in GPU memory"),
        ("ciphers", "aes-256-xts encrypt", None, "copy in GPU memory"),
        ("ciphers", "aes-128-cfb", None, "copy in GPU memory"),
        ("pages", "cbc*GPU memory", None, None),
        ("pages", "gcm decrypt, pages of 512", 350, "copy in GPU memory"),
        ("batch", "aes-128-gcm batch, GPU memory", 1000, "copy in GPU memory"),
        ("link", "des-ede3-ctr, pinned", 0.85, "pinned copies both ways at once"),
        ("auto", "seal, pinned, 1 CPU", 0.8, None),
    ],
)
def test_gpu_rows_pass_their_checks(small_bench, monkeypatch, section, pattern, floor, limit):
    (row,) = rows_of(section, small_bench("cuda", pattern)).values()
    target = target_of(section, row)
    assert (target and target.floor, row.limit and row.limit.name) == (floor, limit)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("work", "path", "floor"),
    [("aes-128-ctr", "no-tables", 600), ("seal", "no-tables", 330), ("seal", "small-tables", 540)],
)
def test_a_code_paths_row_runs_that_path_and_leaves_the_setting(small_bench, choices, work, path, floor):
    row, *_ = rows_of("gpu", small_bench("cuda", f"{work}, {path}")).values()
    assert target_of("gpu", row).floor == floor
    timed = [choice for choice in choices if choice["size"] and choice["device"] != "cpu"]
    assert {choice["path"].split(",")[0] for choice in timed} == {path}
    assert "WARPCIPHER_GPU" not in os.environ


@pytest.mark.gpu
def test_the_gpus_calibration_is_one_that_the_library_takes(small_bench):
    figures = calibrate.measure(small_bench("cuda"))
    assert {"cuda_start_seconds", "link_rate", "pipeline_seconds_per_thread"} <= set(figures)
    cpu, first_gpu, *_ = wc.devices()
    with _calibration.create() as output:
        output.write(_calibration.encode(cpu, os.cpu_count(), first_gpu, figures))
    script = """
        from warpcipher import _calibration, hazmat
        hazmat.Cipher("aes-128-ecb", bytes(16), device="cuda").encrypt(bytes(16))
        print(_calibration.state())
    """
    assert python(script) == "in use"


def test_a_model_from_s3_races_a_plain_download(small_bench, monkeypatch):
    pytest.importorskip("s3fs")
    with s3.Proxy(None) as unused:  # the section must name its own server
        for name, value in s3.environment(unused.endpoint).items():
            monkeypatch.setenv(name, value)
        (row,) = rows_of("objects", small_bench("cpu")).values()
    assert target_of("objects", row) == Target(0.8, 1, is_ratio=True)


@pytest.mark.gpu
def test_each_row_of_random_numbers_has_a_floor(small_bench):
    rows = rows_of("random", small_bench("cuda", "fill", "normal"))
    assert [target_of("random", row).floor for row in rows.values()] == [0.95, 90, 1, 1]
