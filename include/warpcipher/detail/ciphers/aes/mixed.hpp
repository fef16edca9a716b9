// AES for the GPU, with table and bitsliced warps side by side. Look-ups are bound by shared memory, and
// leave the ALUs two thirds idle. So some warps of each block run the bitsliced form, which needs only ALUs.
#pragma once

#include "warpcipher/detail/ciphers/aes/slices.hpp"
#include "warpcipher/detail/ciphers/aes/tables.hpp"

namespace warpcipher {

// In CTR and GCM, a table warp takes kRunsAtOnce runs of 256 counters side by side: 1, or a whole unit's 4.
template <Direction kWay, bool kSmall = false, u32 kRunsAtOnce = 1>
struct MixedAes {
  using Tables = GpuForm<Aes, kWay, kSmall>;
  using Slices = AesSlices<kWay, false>;

  static constexpr Direction kDirection = kWay;
  static constexpr u32 kRuns = kRunsAtOnce;
  static constexpr size_t kBlockBytes = Aes::kBlockBytes;
  static constexpr u32 kLaneBlocks = Slices::kLaneBlocks;                  // at most
  static constexpr u32 kSharedBytes = Tables::kSharedBytes + sizeof(u32);  // then NextUnit's counter

  struct Keys {
    typename Tables::Keys tables;
    typename Slices::Keys slices;
  };

  static void set_keys(const Aes::Schedule& schedule, Keys& keys) {
    Tables::set_keys(schedule, keys.tables);
    Slices::set_keys(schedule, keys.slices);
  }

  template <class Thread>
  WC_INLINE MixedAes(const Thread& thread, const Keys& keys)
      : tables(thread, keys.tables), slices(thread, keys.slices) {}

  [[nodiscard]] WC_INLINE Block apply_one(Block block) const { return tables.apply_one(block); }

  Tables tables;
  Slices slices;
};

}  // namespace warpcipher
