// Turning CPU vectors of blocks into vectors of their words.
#pragma once

#include <utility>

#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// Within each 16 bytes, interleaves runs of kRun words from the low or high halves of a and b.
template <size_t kRun, size_t kHalf, class Word, size_t... kLane>
WC_INLINE Word interleave_words(Word a, Word b, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(a, b,
                                 (kLane / 4 * 4 + 2 * kHalf + (kRun == 1 ? kLane % 4 / 2 : kLane % 2) +
                                  kLane / kRun % 2 * sizeof...(kLane))...);
}

// Four vectors of blocks become a vector of each of their words, or the reverse.
template <class Word>
WC_INLINE void transpose_blocks(Word* four) {
  constexpr std::make_index_sequence<sizeof(Word) / 4> kAll;
  const Word front01 = interleave_words<1, 0>(four[0], four[1], kAll);
  const Word back01 = interleave_words<1, 1>(four[0], four[1], kAll);
  const Word front23 = interleave_words<1, 0>(four[2], four[3], kAll);
  const Word back23 = interleave_words<1, 1>(four[2], four[3], kAll);
  four[0] = interleave_words<2, 0>(front01, front23, kAll);
  four[1] = interleave_words<2, 1>(front01, front23, kAll);
  four[2] = interleave_words<2, 0>(back01, back23, kAll);
  four[3] = interleave_words<2, 1>(back01, back23, kAll);
}

}  // namespace warpcipher
