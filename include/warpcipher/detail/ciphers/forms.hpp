// A *form* is one implementation of a family's rounds, for one kind of hardware and one direction. The CPU's
// loops and the kernels know nothing else of a cipher. Only AES has specialised forms.
#pragma once

#include "warpcipher/detail/ciphers/family.hpp"

namespace warpcipher {

// A form over a CPU vector of whole blocks, for message/cpu/fused_loops.hpp, has
//   expand(key, size, with_inverse, schedule)   static: the key schedule
//   CpuForm(schedule)
//   kWide, kNarrow        vectors a call, in bulk and at the end of the data
//   kBytesPerSecond       a rough rate on one core, for the cost model
//   apply(vectors, work)  the cipher, in place. It calls work(0) to work(kWide - 1) among its rounds,
//                         so that the caller can keep other execution units busy.
template <class Family, Direction kDirection, class Vector>
class CpuForm;

// A form over a GPU thread. It holds a reference to its keys, so they may be shared by a launch or
// belong to one lane. With kSmall it needs at most 64 KiB of shared memory.
template <class Family, Direction kWay, bool kSmall>
class GpuForm {
 public:
  static constexpr Direction kDirection = kWay;
  static constexpr size_t kBlockBytes = Family::kBlockBytes;
  static constexpr u32 kLaneBlocks = Family::kLaneBlocks;
  static constexpr u32 kSharedBytes = 0;

  // What a launch passes by value.
  using Keys = typename Family::Schedule;
  static WC_KEY_SETUP void set_keys(const Keys& schedule, Keys& keys) { keys = schedule; }

  // All the threads of a block must construct theirs together, since a form may fill shared memory.
  template <class Thread>
  WC_INLINE GpuForm(const Thread& /*thread*/, const Keys& keys) : keys_(keys) {}

  WC_INLINE void apply(Block (&blocks)[kLaneBlocks]) const {
    u32 words[kWords];
    WC_UNROLL
    for (u32 i = 0; i < kWords; i++) words[i] = blocks[i / 4].w[i % 4];
    Family::template apply<kDirection>(keys_, words);
    to_blocks(words, blocks);
  }

  [[nodiscard]] WC_INLINE Block apply_one(Block block) const { return Family::encrypt_one(keys_, block); }

  // This lane's keystream: its Blocks lie 32 apart, from counter `first`. Only the counter's last 32 bits
  // increment.
  WC_INLINE void encrypt_counters(Uint128 first, Block (&blocks)[kLaneBlocks]) const {
    if constexpr (kLaneBlocks > 1) {
      u32 words[kWords];
      Family::encrypt_counters(keys_, first, words);
      to_blocks(words, blocks);
    } else {
      const Block whole = to_block(first);
      const u32 next = reverse_bytes(static_cast<u32>(first.low) + 1);
      blocks[0] = kBlockBytes == kBlockSize ? whole : Block{{whole.w[2], whole.w[3], whole.w[2], next}};
      apply(blocks);
    }
  }

 private:
  static constexpr u32 kWords = 4 * kLaneBlocks;

  static WC_INLINE void to_blocks(const u32 (&words)[kWords], Block (&blocks)[kLaneBlocks]) {
    WC_UNROLL
    for (u32 i = 0; i < kWords; i++) blocks[i / 4].w[i % 4] = words[i];
  }

  const Keys& keys_;
};

}  // namespace warpcipher
