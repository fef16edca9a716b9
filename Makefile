# make demo [FILE=path]   seal and unseal a file, and show each device's speed
# make quick              Python's linters and a sample of the tests, in under two minutes; see docs/contributing.md
# make test               all tests
# make test-frameworks    those that need PyTorch, JAX and a small real model; it installs 6 GB
# make test-storage       pandas, DuckDB, Lightning and others on sealed::; it installs as much
# make test-real-models, make test-vllm   four models from the hub; the loader in vLLM, which is 9 GB. Not in CI
# make sanitize           mixed jobs under ASan, UBSan and TSan; sanitize-all runs the core's tests too
# make fuzz [SECONDS=120] the C interface under libFuzzer, and each parser under atheris
# make sanitize-gpu, make wavefronts, make soak [SECONDS=120]   checks on a real GPU
# make dist               an sdist and a wheel, each installed and tried; see docs/releasing.md
# make bench              measure everything, and check it against the floors; see bench/README.md
# make experiments        run and plot those of docs/experiments.md, on a GPU
# make lint, make format, make clean

PYTHON ?= python3
VENV := .venv
BUILD := build
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Or each of the tests' processes would compile PyTorch's sources again.
unexport PYTHONDONTWRITEBYTECODE

# Only the GPUs of this machine, or one as a check that the code compiles. `pip install .` builds all.
LOCAL_GPUS = $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null \
  | tr -d . | awk '/^[0-9]+$$/ && $$0 >= 75' | sort -u | paste -sd,)
export WARPCIPHER_CUDA_ARCHITECTURES ?= $(or $(LOCAL_GPUS),90)

ifneq ($(wildcard ../shared/vectors/aes.jsonl),)
export WARPCIPHER_VECTORS ?= $(abspath ../shared/vectors)
endif

ARM_COMPILER := $(shell command -v aarch64-linux-gnu-g++)
NATIVE_OPTIONS := -G Ninja --log-level=WARNING -DWARPCIPHER_TESTS=ON -DWARPCIPHER_CUDA=OFF $(CMAKE_ARGS)
C_SOURCES = $(shell find bench include src python tests examples tools -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')
FRAMEWORK_TESTS := $(addprefix tests/,arrays/test_tensors.py models/test_torch.py models/test_modules.py models/test_jax_and_cupy.py \
  models/test_real_model.py sealed/open/test_libraries.py examples/test_paged_cache.py random/test_opacus.py test_docs.py \
  $(addprefix integrations/test_,loading.py saving.py trainer.py distributed.py))
# The tests of `make quick`, on the real library and on the emulator. Keep their sum under 150 seconds of CPU time.
QUICK_TESTS := $(addprefix tests/,arrays batch keys lorawan pages tables ciphers/test_vectors.py cli/test_every_command.py \
  message/test_authentication.py message/test_every_cipher.py message/test_pieces.py message/test_validation.py \
  models/test_files.py sealed/test_files.py search/test_find_key.py test_golden.py test_layers.py test_surface.py)
QUICK_EMULATOR_TESTS := $(addprefix tests/,batch/test_bad_rows.py ciphers/test_vectors.py::test_published_examples \
  gpu/test_streams.py message/test_every_cipher.py::test_short_messages pages/test_authentication.py \
  message/test_pieces.py::test_random_pieces_equal_the_whole search/test_find_key.py test_golden.py)
SECONDS := 120
SANITIZED_TESTS ?= $(addprefix tests/,message pages batch search/test_core.py models/test_transfer.py faults/test_gpu_calls.py) \
  --ignore tests/message/test_above_4_gib.py -k "not other_cpus"

ASAN := address,undefined
# Loops take long to compile with a sanitizer. The sample has one of each template, but not AES's kernels.
SAMPLED_PATH := $(if $(filter x86_64,$(shell uname -m)),avx2,portable)
SAMPLE_OF_LOOPS := -DWARPCIPHER_SANITIZE_UNITS='$(SAMPLED_PATH)/.*(path$$|Present)|emulated/(families|launch|hash|mixed_aes|steps|layout|.*(Lea|Present))'

# Builds target $(2) in folder $(1), with options $(3).
build_in = cmake -S . -B $(BUILD)/$(1) $(NATIVE_OPTIONS) $(3) && cmake --build $(BUILD)/$(1) --target $(2) -- --quiet

.PHONY: dist demo quick test test-frameworks sanitize sanitize-all sanitize-gpu wavefronts soak fuzz lint lint-python format
.PHONY: test-storage test-real-models test-vllm bench experiments clean install native arm always

# The kernels take half of the first build, and the demo cannot show them on a machine with no NVIDIA driver.
demo: export WARPCIPHER_CUDA ?= $(if $(LOCAL_GPUS)$(wildcard /dev/nvidiactl /dev/dxg),AUTO,OFF)
demo: install
	python tools/demo.py $(if $(FILE),"$$FILE")

quick: lint-python install native $(VENV)/test.installed
	pytest -q -n auto --maxprocesses 4 $(QUICK_TESTS) $(PYTEST_ARGS)
	pytest -q -n auto --maxprocesses 4 --emulator $(QUICK_EMULATOR_TESTS) $(PYTEST_ARGS)

test: install native arm $(VENV)/test.installed
	pytest -q -n auto --maxprocesses 4 $(PYTEST_ARGS)
	pytest -q -n auto --maxprocesses 4 --emulator $(PYTEST_ARGS)

test-frameworks: install $(VENV)/test.installed $(BUILD)/frameworks/installed
	PYTHONPATH=$(abspath $(BUILD)/frameworks) pytest -q $(FRAMEWORK_TESTS) $(PYTEST_ARGS)

test-storage: install $(VENV)/test.installed $(BUILD)/storage/installed
	PYTHONPATH=$(abspath $(BUILD)/storage) pytest -q tests/storage/test_libraries.py $(PYTEST_ARGS)

test-real-models: install $(VENV)/test.installed $(BUILD)/frameworks/installed
	PYTHONPATH=$(abspath $(BUILD)/frameworks) pytest -q tests/integrations/test_real_models.py $(PYTEST_ARGS)

test-vllm: install $(VENV)/test.installed $(BUILD)/vllm/installed
	PYTHONPATH=$(abspath $(BUILD)/vllm) pytest -q tests/integrations/test_vllm.py $(PYTEST_ARGS)

# The emulator runs one kernel at a time, so TSan has nothing to find in them, and two runs go side by side.
sanitize: $(VENV)/build.installed
	$(call build_in,asan,workload,-DWARPCIPHER_SANITIZE=$(ASAN) $(SAMPLE_OF_LOOPS))
	$(call build_in,tsan,workload,-DWARPCIPHER_SANITIZE=thread -DWARPCIPHER_SANITIZE_UNITS='emulated/(families|launch)')
	printf '%s\n' 'tsan/workload mix 4 60 2500000' 'asan/workload kernels' 'asan/workload mix 3 30 2500000' \
	  'asan/workload mistakes 5000' | WARPCIPHER_CPU=$(SAMPLED_PATH) xargs -P 2 -I {} sh -c '$(BUILD)/{}'

# Python is not built with the sanitizer, so its library is loaded first; and Python's own leaks are not ours.
sanitize-all: install $(VENV)/test.installed
	$(call build_in,asan-all,emulated,-DWARPCIPHER_SANITIZE=$(ASAN))
	LD_PRELOAD="$(foreach name,asan stdc++,$(shell $(CXX) -print-file-name=lib$(name).so))" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
	  pytest -q --capture=sys -n auto --maxprocesses 4 --sanitized=asan-all $(SANITIZED_TESTS) $(PYTEST_ARGS)

sanitize-gpu: install native $(VENV)/test.installed
	python tools/sanitize_gpu.py $(BUILD)/native

wavefronts: install native
	python tools/wavefronts.py $(BUILD)/native

soak: install native $(BUILD)/frameworks/installed
	PYTHONPATH=$(abspath $(BUILD)/frameworks) python tools/soak.py $(BUILD)/native $(SECONDS)

# atheris brings libFuzzer, so no clang is needed.
fuzz: install $(VENV)/test.installed $(VENV)/fuzz.installed
	$(call build_in,fuzzer,fuzzer,-DWARPCIPHER_SANITIZE=$(ASAN) $(SAMPLE_OF_LOOPS) \
	  -DWARPCIPHER_LIBFUZZER="$$(find $(abspath $(VENV))/lib -name libclang_rt.fuzzer_no_main.a)")
	mkdir -p $(BUILD)/fuzz/c_interface
	WARPCIPHER_CPU=$(SAMPLED_PATH) $(BUILD)/fuzzer/fuzzer $(BUILD)/fuzz/c_interface -artifact_prefix=$(BUILD)/fuzz/c_interface- \
	  -max_len=600 -len_control=0 -entropic=0 -timeout=20 -print_final_stats=1 -max_total_time=$(SECONDS) -verbosity=0
	cd tests && for target in fuzz/targets/[a-z]*.py; do \
	  python -m fuzz $$(basename $$target .py) ../$(BUILD)/fuzz -max_total_time=$(SECONDS) -verbosity=0 || exit; done

bench: install $(VENV)/test.installed
	python -m bench run -o $(BUILD)/bench $(BENCH_ARGS)
	python -m bench check $(BUILD)/bench

experiments: install $(VENV)/test.installed
	cmake --build $(BUILD)/package --target experiments
	python -m bench experiments $(BUILD)/package/experiments $(BUILD)/experiments
	python -m bench plot $(BUILD)/experiments

lint-python: $(VENV)/build.installed $(VENV)/lint.installed
	ruff check .
	ruff format --check .
	mypy

lint: lint-python install native
	@clang-format --dry-run --Werror $(C_SOURCES)
	python tools/tidy.py $(BUILD)/native $(BUILD)/package
	$(if $(filter ON,$(WARPCIPHER_CUDA)),cmake --build $(BUILD)/package --target experiments_runtime -- --quiet)
	python tools/kernel_guard.py $(if $(filter ON,$(WARPCIPHER_CUDA)),--require) $(BUILD)/package/libwarpcipher.so.0

format: $(VENV)/lint.installed
	ruff check --fix-only .
	ruff format .
	@clang-format -i $(C_SOURCES)

# It has an environment of its own, since PYTHON sets the wheel's tags.
dist:
	$(PYTHON) -m venv --clear $(BUILD)/release
	$(BUILD)/release/bin/python -m pip install -q 'pip>=25.1'
	$(BUILD)/release/bin/python -m pip install -q --group release
	PATH="$(abspath $(BUILD)/release/bin):$$PATH" python tools/release.py $(WHEEL_CXX)

clean:
	rm -rf $(BUILD) $(VENV)

install: $(VENV)/installed

$(VENV)/installed: $(BUILD)/package/inputs $(VENV)/build.installed
	@echo "Building warpcipher. The first time takes a few minutes."
	pip install -q --no-build-isolation --no-deps --force-reinstall -Cbuild-dir=$(BUILD)/package .
	@touch $@

# The package's settings, and its files with their times. The list is replaced only if it differs.
$(BUILD)/package/inputs: always
	@mkdir -p $(@D)
	@{ env | grep -E '^(WARPCIPHER_CUDA|CMAKE_|SKBUILD_|(CC|CXX|CUDACXX|CFLAGS|CXXFLAGS|CUDAFLAGS|LDFLAGS)=)'; \
	  find CMakeLists.txt cmake include src python -name __pycache__ -prune -o -type f -printf '%p %T@\n'; } | sort > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

# The tests' C programs and the GPU emulator.
native: $(VENV)/build.installed
	cmake -S . -B $(BUILD)/native $(NATIVE_OPTIONS)
	cmake --build $(BUILD)/native -- --quiet

# The programs that the tests run under qemu, where there is a compiler for Arm.
arm: $(VENV)/build.installed
ifneq ($(ARM_COMPILER),)
	cmake -S . -B $(BUILD)/arm $(NATIVE_OPTIONS) -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
	  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=$(ARM_COMPILER)
	cmake --build $(BUILD)/arm --target run_jobs workload -- --quiet
endif

$(BUILD)/frameworks/installed $(BUILD)/storage/installed $(BUILD)/vllm/installed: pyproject.toml $(VENV)/created
	pip install -q uv
	uv pip install -q --no-cache --python $(VENV)/bin/python --target $(@D) --group $(notdir $(@D))
	@touch $@

$(VENV)/%.installed: pyproject.toml $(VENV)/created
	pip install -q --group $*
	@touch $@

$(VENV)/created:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("warpcipher needs Python 3.11 or later. Name one with PYTHON=.")'
	@$(PYTHON) -c 'import os, sys, sysconfig; os.path.exists(sysconfig.get_path("include") + "/Python.h") or sys.exit("The Python headers are missing. On Debian or Ubuntu, install python3-dev and python3-venv.")'
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install -q 'pip>=25.1'
	@touch $@
