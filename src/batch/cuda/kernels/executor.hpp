// A GPU thread as the Executor of batch/work/block_worker.hpp. It works alone, or with its whole warp.
#pragma once

#include <bit>

#include "runtime/cuda/thread.hpp"
#include "warpcipher/detail/modes/ghash.hpp"
#include "warpcipher/detail/words/carryless.hpp"

namespace warpcipher::kernels {

WC_INLINE u32 misalignment(const u8* bytes, u32 of) { return reinterpret_cast<std::uintptr_t>(bytes) % of; }

WC_INLINE u32 count_ones(u32 word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return std::popcount(word);
#endif
}

template <class Thread>
class GpuExecutor {
 public:
  WC_INLINE GpuExecutor(const Thread& thread, bool with_warp, bool no_clmad)
      : thread_(thread), with_warp_(with_warp), no_clmad_(no_clmad) {}

  [[nodiscard]] WC_INLINE u32 rank() const { return with_warp_ ? thread_.lane() : 0; }
  [[nodiscard]] WC_INLINE u32 team() const { return with_warp_ ? kLanes : 1; }

  [[nodiscard]] WC_INLINE Uint128 xor_across_team(Uint128 value) const {
    return with_warp_ ? thread_.xor_across_warp(value) : value;
  }

  [[nodiscard]] WC_INLINE Uint128 multiply(Uint128 a, Uint128 b) const {
    if constexpr (kHasClmad) {
      if (!no_clmad_) return ghash::multiply<GpuCarryless>(a, b);
    }
    return multiply_in_software(a, b);
  }

  static WC_INLINE Block load(const u8* bytes, u32 size) {
    return is_whole_and_aligned(bytes, size) ? *reinterpret_cast<const Block*>(bytes)
                                             : load_slow_path(bytes, size);
  }

  static WC_INLINE void store(u8* bytes, Block block, u32 size) {
    if (is_whole_and_aligned(bytes, size)) {
      *reinterpret_cast<Block*>(bytes) = block;
    } else {
      store_slow_path(bytes, block, size);
    }
  }

 private:
#if WC_COMPILER_HAS_CLMAD && __CUDA_ARCH__ >= 800
  static constexpr bool kHasClmad = true;
#else
  static constexpr bool kHasClmad = false;
#endif

  static WC_INLINE bool is_whole_and_aligned(const u8* bytes, u32 size) {
    return size == kBlockSize && misalignment(bytes, kBlockSize) == 0;
  }

  static WC_OUT_OF_LINE Uint128 multiply_in_software(Uint128 a, Uint128 b) {
    return ghash::multiply<SoftwareCarryless>(a, b);
  }

  // Most blocks of ragged rows come this way. Of the five aligned words that a block may touch, those that
  // lie wholly inside it move as words, and the rest byte by byte.
  static WC_OUT_OF_LINE Block load_slow_path(const u8* bytes, u32 size) {
    const u32 lead = misalignment(bytes, 4);
    u32 words[5];
    WC_UNROLL
    for (u32 i = 0; i < 5; i++) words[i] = load_word(bytes, static_cast<int>(4 * i - lead), size);
    Block block;
    WC_UNROLL
    for (u32 i = 0; i < 4; i++)
      block.w[i] = static_cast<u32>((u64{words[i + 1]} << 32 | words[i]) >> 8 * lead);
    return block;
  }

  static WC_OUT_OF_LINE void store_slow_path(u8* bytes, Block block, u32 size) {
    const u32 lead = misalignment(bytes, 4);
    const u32 words[] = {0, block.w[0], block.w[1], block.w[2], block.w[3], 0};
    WC_UNROLL
    for (u32 i = 0; i < 5; i++) {
      const auto word = static_cast<u32>((u64{words[i + 1]} << 32 | words[i]) >> (32 - 8 * lead));
      store_word(bytes, static_cast<int>(4 * i - lead), size, word);
    }
  }

  static WC_INLINE bool covers(u32 size, int at) { return static_cast<u32>(at) < size; }

  static WC_INLINE u32 load_word(const u8* bytes, int at, u32 size) {
    if (covers(size, at) && covers(size, at + 3)) return *reinterpret_cast<const u32*>(bytes + at);
    u32 word = 0;
    WC_UNROLL
    for (int i = 0; i < 4; i++) {
      if (covers(size, at + i)) word |= u32{bytes[at + i]} << 8 * i;
    }
    return word;
  }

  static WC_INLINE void store_word(u8* bytes, int at, u32 size, u32 word) {
    if (covers(size, at) && covers(size, at + 3)) {
      *reinterpret_cast<u32*>(bytes + at) = word;
      return;
    }
    WC_UNROLL
    for (int i = 0; i < 4; i++) {
      if (covers(size, at + i)) bytes[at + i] = static_cast<u8>(word >> 8 * i);
    }
  }

  const Thread& thread_;
  bool with_warp_, no_clmad_;
};

}  // namespace warpcipher::kernels
