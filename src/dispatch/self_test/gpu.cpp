#include "dispatch/self_test/gpu.hpp"

#include <map>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/per_process.hpp"
#include "batch/cpu/rows.hpp"
#include "batch/cuda/launch.hpp"
#include "dispatch/code_paths.hpp"
#include "dispatch/self_test/cpu.hpp"
#include "dispatch/self_test/sample.hpp"
#include "pages/cpu/pages.hpp"
#include "pages/cuda/launch.hpp"
#include "runtime/buffers.hpp"
#include "search/cuda/launch.hpp"

namespace warpcipher {
namespace {

using cpu::SampleMemory;

struct CodePathResults {
  std::string problem;
  std::set<std::tuple<size_t, size_t, u8, u8>> passed;  // family, variant, work and mode
  gpu::Stream stream = nullptr;
};

// The lock is not held during a test, so threads that first use a cipher at the same time each run its test.
struct AllResults {
  std::mutex mutex;
  std::map<std::pair<int, std::string>, CodePathResults> code_paths;
};

// One test: runs the same work on the GPU and on the CPU, each on its own copy of the sample, and compares.
class Comparison {
 public:
  Comparison(const Algorithm& algorithm, gpu::Gpu& gpu, gpu::CodePath code_path, gpu::Stream stream)
      : sample(tested_cpu_path(algorithm), algorithm.family, algorithm.variant),
        key(sample.key, true, code_path),
        space(gpu, stream) {}

  // `describe` is one of the sample's three kinds of work.
  template <class Describe, class OnGpu, class OnCpu>
  bool agrees(Describe describe, OnGpu run_on_gpu, OnCpu run_on_cpu) {
    const Scratch scratch(space, sizeof(SampleMemory));
    auto *there = reinterpret_cast<SampleMemory*>(scratch.data()), *here = sample.memory.get();
    const auto work = describe(there);
    space.copy(there, here, sizeof *here);
    run_on_gpu(work, *there);
    const auto result = std::make_unique<SampleMemory>();
    space.copy(result.get(), there, sizeof *there);
    run_on_cpu(describe(here));
    return std::memcmp(result.get(), here, sizeof *here) == 0;
  }

  cpu::Sample sample;
  gpu::Key key;
  const MemorySpace space;
};

}  // namespace

template <class Passes>
void GpuSelfTest::require(Test kind, u8 mode, Passes passes) const {
  const std::tuple test(algorithm_.family, algorithm_.variant, static_cast<u8>(kind), mode);
  AllResults& all = PerProcess<AllResults>::get();
  std::unique_lock lock(all.mutex);
  CodePathResults& results = all.code_paths[{gpu_.number, code_path_.name()}];
  if (!results.problem.empty()) device_error("%s Use the CPU.", results.problem.c_str());
  if (results.passed.contains(test)) return;
  if (results.stream == nullptr) results.stream = gpu_.device->create_stream();
  lock.unlock();

  const bool has_passed = passes(*std::make_unique<Comparison>(algorithm_, gpu_, code_path_, results.stream));
  lock.lock();
  if (has_passed) results.passed.insert(test);
  const bool is_first_failure = !has_passed && results.problem.empty();
  if (is_first_failure) {
    results.problem =
        format("cuda:%d (code path %s) gave a wrong answer in its self-test of %s, so it is switched off.",
               gpu_.number, code_path_.name().c_str(), algorithm_.name.c_str());
  }
  const std::string problem = results.problem;
  lock.unlock();
  if (is_first_failure) warn(problem + " " + cpu::kAdviceAfterSelfTest);
  if (!problem.empty()) device_error("%s Use the CPU.", problem.c_str());
}

void GpuSelfTest::require_task(Pass pass) const {
  require(Test::kTask, static_cast<u8>(pass), [&](Comparison& comparison) {
    const auto passes = [&](size_t size, bool mixed, bool bulk = true) {
      comparison.key.code_path.mixed = mixed;
      comparison.key.code_path.bulk = bulk;
      Outcome on_gpu, on_cpu;
      const bool agrees = comparison.agrees(
          [&](SampleMemory* memory) { return comparison.sample.task(pass, size, memory); },
          [&](const Task& task, SampleMemory& /*memory*/) {
            const gpu::QueuedTask queued(gpu_, comparison.key, task, comparison.space.stream());
            queued.launch(comparison.key, task);
            on_gpu = queued.wait();
          },
          [&](const Task& task) { on_cpu = comparison.sample.key.run(task, 1); });
      return agrees && on_gpu.bad_chunk == Outcome::kNoChunk &&
             std::memcmp(&on_gpu.hash, &on_cpu.hash, algorithm_.block_bytes) == 0;
    };
    if (is_chained(pass)) return passes(3 * kBlockSize, false);
    if (!passes(SampleMemory::kLongest, false)) return false;
    // Long AES jobs take the mixed kernels. There a whole unit tests the table warps, and a short one the
    // bitsliced. Short jobs are spread.
    return !std::string_view(algorithm_.cipher_name).starts_with("aes") ||
           (passes(kUnitSize, true) && passes(kUnitSize - kBlockSize, true) &&
            ((pass != Pass::kCtr && !hashes(pass)) || passes(SampleMemory::kLongest, false, false)));
  });
}

void GpuSelfTest::require_pages(Pass pass) const {
  require(Test::kPages, static_cast<u8>(pass), [&](Comparison& comparison) {
    const bool has_iv_key = is_xts(pass);
    return comparison.agrees([&](SampleMemory* memory) { return comparison.sample.pages(pass, memory); },
                             [&](const Pages& pages, SampleMemory& /*memory*/) {
                               gpu::launch_pages({gpu_, comparison.key, comparison.space.stream()},
                                                 has_iv_key ? &comparison.key : nullptr, pages);
                             },
                             [&](const Pages& pages) {
                               cpu::run_pages(comparison.sample.key,
                                              has_iv_key ? &comparison.sample.key : nullptr, pages, 1);
                             });
  });
}

void GpuSelfTest::require_rows(bool decrypts) const {
  const Mode& mode = algorithm_.mode;
  const auto test = static_cast<u8>(2 * mode.index + (decrypts && mode.needs_inverse() ? 1 : 0));
  require(Test::kRows, test, [&](Comparison& comparison) {
    const auto describe = [&](SampleMemory* memory) {
      return comparison.sample.rows(mode, decrypts, memory);
    };
    const auto passes = [&](bool is_spread, const gpu::Key* only_key) {
      gpu::CodePath code_path = code_path_;
      code_path.bulk = !is_spread;
      return comparison.agrees(
          describe,
          [&](const RowTask& task, SampleMemory& /*memory*/) {
            gpu::launch_rows({gpu_, algorithm_.family, code_path, task, comparison.space.stream(), only_key});
          },
          [&](const RowTask& task) {
            cpu::RowRunner(comparison.sample.key.path(), algorithm_.family).run(task, 1);
          });
    };
    return passes(true, nullptr) && passes(false, nullptr) &&
           (!gpu::takes_one_key(algorithm_.family, code_path_, describe(comparison.sample.memory.get())) ||
            passes(false, &comparison.key));
  });
}

void GpuSelfTest::require_layout() const {
  require(Test::kLayout, 0, [&](Comparison& comparison) {
    const auto passes = [&](bool has_nulls) {
      const auto describe = [&](SampleMemory* memory) {
        RowTask task =
            comparison.sample.rows(Modes::mode_of<modes::Ctr>(algorithm_.block_bytes), false, memory);
        task.out = {.offsets = memory->out, .width = sizeof(u64)};
        task.in.validity = has_nulls ? memory->in : nullptr;
        return task;
      };
      return comparison.agrees(
          describe,
          [&](const RowTask& task, SampleMemory& /*memory*/) {
            gpu::measure_rows(gpu_, task, comparison.space.stream());
          },
          [&](const RowTask& task) { cpu::measure_rows(task, 1); });
    };
    return passes(false) && passes(true);
  });
}

void GpuSelfTest::require_search() const {
  require(Test::kSearch, 0, [&](Comparison& comparison) {
    return comparison.sample.is_found_by([&](const Window& window, u32 end, Suspects& suspects) {
      gpu::sweep(gpu_, code_path_, algorithm_.family, window, 0, end, suspects);
    });
  });
}

void GpuSelfTest::require_own(Test kind, const std::function<bool(const MemorySpace&)>& passes) const {
  require(kind, 0, [&](Comparison& comparison) { return passes(comparison.space); });
}

std::string self_test_problem(int gpu, gpu::CodePath code_path) {
  AllResults& all = PerProcess<AllResults>::get();
  const std::scoped_lock lock(all.mutex);
  return all.code_paths[{gpu, code_path.name()}].problem;
}

}  // namespace warpcipher
