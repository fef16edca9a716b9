// A *sweep* is a cipher's inner loop of key search: it tests the candidates of a window against the first
// pair. The CPU's loop and the kernel know nothing else of the cipher.
//
// Each lane takes a *group*: 2^group_bits consecutive offsets. It says only whether one of them might match,
// by 32 bits of the block, which it reaches without the whole of the last rounds. A sweep has
//
//   Plan                what a launch passes by value: plain data, with `keys.group_bits`
//   prepare(window, plan)
//   test(plan, groups, memory)   nonzero in each lane whose group is suspect. A Word is a u32 on the GPU,
//                       and a vector of them on the CPU
//   kRegisters          about how many a GPU thread needs
//   kScratchWords       how many Words of `memory`, a LaneMemory, each lane needs; or else
//   Tables              the type of `memory` on the GPU, which a block's threads make together
//
// algorithms/tables.cmake names each cipher's sweep. A cipher with none of its own gets PlainSweep.
#pragma once

#include "search/work/window.hpp"
#include "warpcipher/detail/words/word.hpp"

// For host code, which like WC_INLINE must leave no symbol behind.
#define WC_HOST_INLINE inline __attribute__((always_inline))

namespace warpcipher {

// The sweep of a variant, which is its place in Family::kVariants.
template <class Family, size_t kVariant>
struct SweepOf;

// A lane's own memory. On the GPU it is shared memory, in which each thread has one bank to itself.
template <class Word, u32 kStride>
struct LaneMemory {
  Word* words;

  WC_INLINE Word& operator[](u32 at) const { return words[size_t{at} * kStride]; }
  WC_INLINE LaneMemory operator+(u32 skipped) const { return {&(*this)[skipped]}; }
};

// Nonzero in the lanes that hold `value`.
template <class Word>
WC_INLINE Word equals(Word word, u32 value) {
  if constexpr (sizeof(Word) == 4) {
    return word == value;
  } else {
    return reinterpret_cast<Word>(word == value);
  }
}

}  // namespace warpcipher
