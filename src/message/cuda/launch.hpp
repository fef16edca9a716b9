// Queuing kernels on data that is already in a GPU's memory.
#pragma once

#include "message/cuda/kernels/hash_powers.hpp"
#include "runtime/cuda/gpu.hpp"
#include "warpcipher/detail/ciphers/family.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::cpu {
class Key;
}

namespace warpcipher::gpu {

// What one job's kernels need of a key.
struct Key {
  Key(const cpu::Key& key, bool hashes, CodePath code_path);
  Key(const cpu::Key& key, const Task& task, CodePath code_path);  // for that task's pass alone

  // The outcome to which a task's kernels add.
  [[nodiscard]] Outcome initial_outcome(const Task& task) const;

  size_t family;
  const KeySchedule& schedule;
  Wiped<ghash::Subkey> subkey;  // blank unless the job hashes
  CodePath code_path;
  Wiped<kernels::HashPowers> powers;
};

struct Call {
  Gpu& gpu;
  const Key& key;
  const Task& task;
  Outcome* outcome;  // on the GPU; the kernels merge into it
  Stream stream;

  [[nodiscard]] Call with(const Task& other) const { return {gpu, key, other, outcome, stream}; }
};

// These are defined beside the kernels. Each takes a task that is short enough for one launch.
void launch_kernel(const Call& call);
void launch_hash(const Call& call);
bool launch_mixed_aes(const Call& call);  // false if the task is not for those kernels
template <class Family>
void launch_family(const Call& call);

// Short AES jobs are spread, with a block of threads for each unit. `header` is written just before the
// output.
inline constexpr size_t kLongestSpreadHeader = 64;
bool can_spread(const Gpu& gpu, CodePath code_path, size_t blocks);
bool is_spread(const Gpu& gpu, const Key& key, const Task& task);
u32 spread_shared_bytes(const Gpu& gpu);
void launch_spread(const Call& call, std::span<const u8> header = {});

// Queues a task, in launches that are each short.
void launch_task(const Call& call, void (*launch)(const Call&) = launch_kernel);

// A whole task, queued on the caller's stream.
class QueuedTask {
 public:
  // Takes the memory that the task needs.
  QueuedTask(Gpu& gpu, const Key& key, const Task& task, Stream stream);

  // `header` is written just before the output.
  void launch(const Key& key, const Task& task, std::span<const u8> header = {}) const;

  // Queues a copy of the hash's first bytes to GPU memory.
  void write_hash(u8* to, size_t size) const;

  [[nodiscard]] Outcome* outcome() const { return outcome_.get(); }  // for kernels
  [[nodiscard]] Outcome wait() const;

 private:
  struct WipeAndFree {
    Gpu* gpu;
    Stream stream;
    bool has_hash;
    bool is_pinned = false;
    mutable bool has_ended = false;
    void operator()(Outcome* outcome) const noexcept;
  };

  Gpu& gpu_;
  Stream stream_;
  std::unique_ptr<Outcome, WipeAndFree> outcome_;
};

}  // namespace warpcipher::gpu
