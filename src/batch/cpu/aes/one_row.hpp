// The Cipher and Executor of batch/work/block_worker.hpp, by the CPU's AES and carry-less instructions. A
// short row has too few blocks for a wide vector, so these take one block at a time, and rely on out-of-order
// execution to overlap consecutive blocks and rows.
#pragma once

#include "batch/cpu/aes/keys.hpp"
#include "batch/cpu/executor.hpp"
#include "message/cpu/vector_ghash.hpp"
#include "warpcipher/detail/ciphers/aes/instructions.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

static_assert(kVectorBlocks == 1);

struct CarrylessExecutor : HostExecutor {
  static WC_INLINE Uint128 multiply(Uint128 a, Uint128 b) {
    return first_block<Uint128>(cpu::multiply(broadcast(a), broadcast(b)));
  }
};

class AesRowCipher {
 public:
  static WC_INLINE u32 block_bytes() { return kBlockSize; }

  // It keeps the last two of the table's keys, so that rows under one key, double or not, expand it once.
  WC_INLINE void set_key(const RowTask& task, const Row& row) {
    if (row.key == sources_[current_]) return;
    current_ ^= 1;
    if (row.key != sources_[current_]) replace_key(task, row.key);
  }

  [[nodiscard]] WC_INLINE Block encrypt(Block block) const { return apply<Direction::kEncrypt>(block); }
  [[nodiscard]] WC_INLINE Block decrypt(Block block) const { return apply<Direction::kDecrypt>(block); }

 private:
  [[gnu::noinline]] void replace_key(const RowTask& task, const u8* key) {
    const u64 place = reinterpret_cast<std::uintptr_t>(key) - reinterpret_cast<std::uintptr_t>(task.keys);
    sources_[current_] = place < task.key_count * task.key_stride ? key : nullptr;
    Aes::Schedule& schedule = schedules_[current_];
    if (task.key_size == 16) {
      expand<10>(key, schedule);
    } else if (task.key_size == 32) {
      expand<14>(key, schedule);
    } else {
      CpuForm<Aes, Direction::kEncrypt, Vector>::expand(key, task.key_size, false, schedule);
    }
    if (task.is_inverse()) invert(schedule);
  }

  template <Direction kDirection>
  [[nodiscard]] WC_INLINE Block apply(Block block) const {
    Vector state[] = {vector_of(Words{block.w[0], block.w[1], block.w[2], block.w[3]})};
    CpuForm<Aes, kDirection, Vector>(schedules_[current_]).apply(state, [](size_t /*index*/) WC_LAMBDA {});
    return first_block<Block>(state[0]);
  }

  template <u32 kRounds>
  static WC_INLINE void expand(const u8* key, Aes::Schedule& schedule) {
    Vector keys[kRounds + 1];
    keys[0] = load_vector(key);
    if (kRounds == 14) keys[1] = load_vector(key + kBlockSize);
    expand_round_keys(keys);
    schedule.rounds = kRounds;
    WC_UNROLL
    for (u32 round = 0; round <= kRounds; round++) store_vector(&schedule.encrypt[round], keys[round]);
  }

  // Makes the decryption keys. A last round followed by an inverse round is InvMixColumns alone.
  static WC_INLINE void invert(Aes::Schedule& schedule) {
    const u32 rounds = schedule.rounds;
    schedule.decrypt[0] = schedule.encrypt[rounds];
    for (u32 round = 1; round < rounds; round++) {
      const Vector key = load_vector(&schedule.encrypt[rounds - round]);
      store_vector(&schedule.decrypt[round],
                   aes_round<true, false>(aes_round<false, true>(key, Vector{}), Vector{}));
    }
    schedule.decrypt[rounds] = schedule.encrypt[0];
  }

  Aes::Schedule schedules_[2]{};
  const u8* sources_[2]{};  // where their keys lie in the table, if they do
  u32 current_ = 0;
};

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
