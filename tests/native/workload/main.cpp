// Checked work of every kind, through the C interface alone, for sanitizers and profilers to watch.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <stdexcept>

#include "fuzz/input.hpp"
#include "workload/mix.hpp"

extern "C" [[gnu::weak]] const char* warpcipher_emulator_idle_kernel(size_t index);

namespace workload {
namespace {

constexpr const char* kUsage = R"(usage: workload COMMAND
  kernels [LARGE]           reach every kernel; then some again, with LARGE bytes
  mix THREADS TRIALS SIZE   that many trials on each thread, of up to SIZE bytes
  cpu                       pages, batches and transfers on the CPU; every CPU must print the same
  mistakes COUNT            the fuzzer's calls, from that many seeded inputs; only on the emulator
  tables LARGE              AES with fixed secrets and then with random ones, each after the flawed kernel
  flawed                    the flawed kernel, on memory that is too short and was never written)";

// Sanitizers are slow, so these are small. The first is more than a unit of 16 KiB.
constexpr size_t kTidySize = 16384 + 1024, kRaggedSize = 1237;

using Choice = bool (*)(const Algorithm& algorithm, const Kind& kind);

void run_each(Worker& worker, const char* code_path, Choice is_chosen, size_t size, bool is_ragged) {
  setenv("WARPCIPHER_GPU", code_path, 1);
  for (const Algorithm& algorithm : all_algorithms(worker.secrets, 1)) {
    for (const Kind* kind : kKinds) {
      if (kind->suits(algorithm) && is_chosen(algorithm, *kind))
        kind->run({worker, algorithm, size, is_ragged});
    }
  }
}

// A family's key sizes share their kernels, except in a search.
bool leads_family(const Algorithm& algorithm, const Kind& kind) {
  return algorithm.is_first_of_family || &kind == &kSearches;
}

// These modes reach each of AES's kernels but the search's.
bool uses_aes(const Algorithm& algorithm, const Kind& kind) {
  return algorithm.block_cipher == "aes-256" && algorithm.is({"ctr", "cbc", "gcm", "xaes"}) &&
         &kind != &kTransfers;
}

bool has_mixed_kernels(const Algorithm& algorithm, const Kind& kind) {
  if (&kind == &kPages) return uses_aes(algorithm, kind) || algorithm.name == "aes-256-xts";
  return uses_aes(algorithm, kind) && (&kind == &kMessages || &kind == &kChunks);
}

bool is_spread(const Algorithm& algorithm, const Kind& kind) {
  return has_mixed_kernels(algorithm, kind) ||
         (uses_aes(algorithm, kind) && (&kind == &kBatches || &kind == &kItems));
}

bool varies_with_tables(const Algorithm& algorithm, const Kind& kind) {
  return uses_aes(algorithm, kind) || (&kind == &kSearches && algorithm.name.starts_with("aes"));
}

bool hashes(const Algorithm& algorithm, const Kind& kind) {
  return (algorithm.name == "aes-256-gcm" || algorithm.name == "lea-128-gcm") && &kind != &kTransfers;
}

bool has_persistent_blocks(const Algorithm& algorithm, const Kind& kind) {
  return algorithm.name == "aes-128-xts" || (algorithm.name == "aes-128-ctr" && &kind == &kMessages) ||
         (algorithm.name == "aes-128-gcm" && &kind == &kChunks);
}

// Only in ECB do fixed secrets make all the lanes look up one entry.
bool streams_past_tables(const Algorithm& algorithm, const Kind& kind) {
  return &kind != &kPages &&
         (has_persistent_blocks(algorithm, kind) || (algorithm.name == "aes-128-ecb" && &kind == &kMessages));
}

bool has_xts_pages(const Algorithm& algorithm, const Kind& kind) {
  return &kind == &kPages && algorithm.name == "aes-128-xts";
}

bool has_long_rows(const Algorithm& algorithm, const Kind& kind) {
  return &kind == &kBatches && (algorithm.name == "aes-128-gcm" || algorithm.name == "lea-128-cbc");
}

void report(const Worker& worker, const std::string& part) {
  std::printf("%s: %" PRIu64 " jobs so far, %" PRIu64 " bytes, checksum %016" PRIx64 "\n", part.c_str(),
              worker.jobs, worker.bytes, worker.workspace.checksum());
  std::fflush(stdout);
}

void reach_every_kernel(size_t large) {
  constexpr std::pair<const char*, Choice> kCodePaths[] = {{"tables", leads_family},
                                                           {"bulk", is_spread},
                                                           {"small-tables,bulk", varies_with_tables},
                                                           {"no-tables", uses_aes},
                                                           {"mixed", has_mixed_kernels},
                                                           {"small-tables,mixed", has_mixed_kernels},
                                                           {"no-clmad", hashes},
                                                           {"no-clmad,bulk", hashes},
                                                           {"no-tables,no-clmad", hashes},
                                                           {"small-tables,no-clmad,bulk", hashes}};
  Worker worker{0, Rng(1), Secrets(1), Workspace(0)};
  for (const bool is_ragged : {false, true}) {
    for (const auto& [code_path, is_chosen] : kCodePaths) {
      run_each(worker, code_path, is_chosen, is_ragged ? kRaggedSize : kTidySize, is_ragged);
      report(worker, std::string(code_path) + (is_ragged ? ", ragged" : ""));
    }
  }
  if (large != 0) {
    run_each(worker, "", has_long_rows, large, true);
    for (const char* code_path : {"", "mixed"})
      run_each(worker, code_path, has_persistent_blocks, large, false);
    run_each(worker, "", has_persistent_blocks, large, true);  // whole tiles at odd addresses
    report(worker, "large");
  }
  if (warpcipher_emulator_idle_kernel == nullptr) return;
  size_t idle = 0;
  for (; const char* name = warpcipher_emulator_idle_kernel(idle); idle++) std::fprintf(stderr, "%s\n", name);
  expect(idle == 0, "those kernels to be launched too");
}

void use_cpu() {
  Worker worker{0, Rng(1), Secrets(1), Workspace()};
  for (const Algorithm& algorithm : all_algorithms(worker.secrets, 1)) {
    for (const Kind* kind : {&kPages, &kBatches, &kTransfers}) {
      if (!kind->suits(algorithm)) continue;
      const size_t size = algorithm.name.starts_with("aes") ? kTidySize : kRaggedSize;
      for (const bool is_ragged : {false, true})
        kind->run({worker, algorithm, size, is_ragged, WARPCIPHER_CPU, Where::kHost, Where::kHost});
    }
  }
  report(worker, "cpu");
}

void use_tables(u64 secrets_seed, size_t large) {
  constexpr unsigned kLookUps = 256;
  Worker worker{0, Rng(1), Secrets(secrets_seed), Workspace(0)};
  launch_flawed_kernel(
      Buffer(worker.workspace, Where::kGpu, kLookUps, 0, worker.secrets.text(kLookUps)).data(), kLookUps);
  for (const bool is_small : {false, true})
    run_each(worker, is_small ? "small-tables,bulk" : "bulk", uses_aes, is_small ? 5003 : 16384, is_small);
  run_each(worker, "", is_spread, 5003, false);
  for (const char* code_path : {"mixed", "small-tables,mixed"})
    run_each(worker, code_path, has_mixed_kernels, 16384, false);
  run_each(worker, "", streams_past_tables, large, false);
  run_each(worker, "", has_xts_pages, large / 4, false);  // more would take the mixed kernel
}

void run(const std::string& command, const std::vector<u64>& numbers) {
  if (command == "kernels" && numbers.size() <= 1) {
    reach_every_kernel(numbers.empty() ? 0 : numbers[0]);
  } else if (command == "mix" && numbers.size() == 3) {
    Mix mix(numbers[0], numbers[2], 0);
    mix.run(numbers[1], std::numeric_limits<int>::max());
    for (const Worker& worker : mix.workers()) report(worker, "thread " + std::to_string(worker.number));
  } else if (command == "cpu") {
    use_cpu();
  } else if (command == "mistakes" && numbers.size() == 1) {
    for (u64 seed = 0; seed < numbers[0]; seed++) fuzz(Rng(seed).bytes(400));
  } else if (command == "tables" && numbers.size() == 1) {
    use_tables(2, numbers[0]);  // what happens only once, happens now
    start_profiler();
    for (const u64 seed : {0, 1}) use_tables(seed, numbers[0]);
  } else if (command == "flawed") {
    launch_flawed_kernel(allocate(Where::kGpu, 63).get(), 64);
  } else {
    throw std::invalid_argument(kUsage);
  }
}

}  // namespace
}  // namespace workload

int main(int count, char** words) {
  try {
    std::vector<workload::u64> numbers;
    for (int i = 2; i < count; i++) numbers.push_back(std::stoull(words[i]));
    workload::run(count > 1 ? words[1] : "", numbers);
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
