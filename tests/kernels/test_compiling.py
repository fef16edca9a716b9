"""The header needs nothing but itself, under both of NVIDIA's compilers. Neither needs a GPU."""

import shutil
import subprocess
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import pytest

import warpcipher as wc
from support import nvrtc
from support.native import ROOT

# Every family's key schedules, which are host code in the library, and the tables.
EVERY_FAMILY = """
    #include <warpcipher/device.cuh>
    using namespace warpcipher::device;
    template <class... Ciphers> __device__ void make(const char* bytes, void** out) {
      ((*static_cast<BulkKey<Ciphers>*>(*out++) = BulkKey<Ciphers>(bytes)), ...);
    }
    __global__ void kernel(const char* bytes, void** out, Block* block) {
      make<Aes192, Lea128, Cham64_128, Cham128_256_2017, Present80, Gift64, DesEde3>(bytes, out);
      extern __shared__ Block shared[];
      *block = Tables<4>(shared).apply(TableKey<Aes256, 4>(bytes), Key<Des>(bytes).keystream(*block, 3));
    }
"""
IN_THE_MANUAL = (ROOT / "docs/kernels.md").read_text().partition("```cuda")[2].partition("```")[0]
EXAMPLES = sorted(ROOT.glob("examples/kernels/*.cu"))
OPTIONS = ["-std=c++20", f"-I{wc.get_include()}", "-arch=compute_75"]


@pytest.mark.parametrize(
    "source",
    [EVERY_FAMILY, IN_THE_MANUAL, *map(Path.read_text, EXAMPLES)],
    ids=["every family", "manual", *(p.stem for p in EXAMPLES)],
)
def test_nvrtc_compiles_it_with_no_warning(source):
    assert nvrtc.compile_source(source, *OPTIONS, "--device-as-default-execution-space") == (True, "")


def nvcc():
    try:
        return distribution("nvidia-cuda-nvcc").locate_file("nvidia/cu13/bin/nvcc")
    except PackageNotFoundError:
        return shutil.which("nvcc") or pytest.skip("nvcc is not installed")


def test_nvcc_compiles_it_with_no_warning(tmp_path):
    on_host = "".join(
        f"auto make_{name}() {{ char bytes[{name}::kKeyBytes] = {{}}; return BulkKey<{name}>(bytes); }}"
        for name in ("Aes128", "Lea128", "Present80", "DesEde")
    )
    (tmp_path / "user.cu").write_text(
        EVERY_FAMILY + on_host + (ROOT / "examples/kernels/sealed_sum.cu").read_text()
    )
    command = [nvcc(), *OPTIONS, "-Xcompiler=-Wall,-Wextra", "-c", "user.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.real_gpu
def test_a_whole_program_runs_on_the_c_interface(tmp_path):
    package, compiler = Path(wc.__file__).parent, Path(nvcc()).resolve()
    linking = [
        f"-L{package}",
        f"-L{compiler.parents[1]}/lib",
        "-l:libwarpcipher.so.0",
        f"-Xlinker=-rpath={package}",
    ]
    source = Path(__file__).with_name("program.cu")
    subprocess.run([compiler, *OPTIONS[:2], "-arch=native", source, *linking], cwd=tmp_path, check=True)
    printed = subprocess.check_output(tmp_path / "a.out", text=True)
    assert printed == "69c4e0d86a7b0430d8cdb78070b4c55a whole 8192 damaged 4096"
