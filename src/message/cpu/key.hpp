// A key that is ready for one CPU path, and the tasks that it runs.
#pragma once

#include "runtime/cpu/path.hpp"
#include "warpcipher/detail/modes/ghash.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::cpu {

class Key {
 public:
  // What to prepare besides the encryption schedule.
  enum class Extra : u8 { kNothing, kInverse, kHashKey, kBoth };

  Key(const Path& path, size_t family, size_t variant, const u8* key, Extra extra);
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;
  ~Key() { wipe(&schedule_, loops_.schedule_size); }

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] size_t family() const { return family_; }
  [[nodiscard]] const FamilyLoops& loops() const { return loops_; }
  [[nodiscard]] const KeySchedule& schedule() const { return schedule_; }
  [[nodiscard]] Block encrypt(Block block) const;

  // CBC-MAC on from `state`, with the last block padded by zeros.
  [[nodiscard]] Block mac(Block state, const void* bytes, size_t size) const;

  // These two need Extra::kHashKey.
  [[nodiscard]] ghash::Subkey subkey() const { return {*hash_key_.from_power(1), path_.multiply}; }
  [[nodiscard]] Uint128 absorb(const u8* bytes, size_t size, Uint128 hash = {}) const;

  // A rough rate on one core, and how many of `limit` threads are worth waking.
  [[nodiscard]] double bytes_per_second(const Task& task) const;
  [[nodiscard]] unsigned threads_for(const Task& task, unsigned limit) const;

  // Runs a task in host memory.
  [[nodiscard]] Outcome run(const Task& task, unsigned threads) const;

 private:
  [[nodiscard]] Outcome run_here(const Task& task) const;
  void run_ctr(Task task) const;
  [[nodiscard]] Uint128 run_gcm(const Task& task, Uint128 counter) const;
  [[nodiscard]] u64 run_chunks(const Task& task) const;

  const Path& path_;
  const FamilyLoops& loops_;
  size_t family_;
  double speed_;
  Wiped<HashKey> hash_key_;
  KeySchedule schedule_;
};

}  // namespace warpcipher::cpu
