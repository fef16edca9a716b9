// Any fixed selection of a word's bits, as one rotation and one mask for each distance that a bit moves.
#pragma once
#ifndef __CUDACC_RTC__
#include <type_traits>
#include <utility>
#endif
#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// `Map::source(bit)` is the bit of the input that becomes `bit` of the result, or -1 to leave it zero.
template <class Map, class Word>
class BitMover {
 public:
  static WC_INLINE Word move(Word word) { return move(word, std::make_integer_sequence<int, kBits>{}); }

 private:
  static constexpr int kBits = 8 * sizeof(Word);

  static WC_INLINE constexpr Word arrivals(int distance) {
    Word mask = 0;
    for (int bit = 0; bit < kBits; bit++) {
      if (Map::source(bit) == (bit + kBits - distance) % kBits) mask |= Word{1} << bit;
    }
    return mask;
  }

  template <int... kDistances>
  static WC_INLINE Word move(Word word, std::integer_sequence<int, kDistances...> /*distances*/) {
    return (((word << kDistances | word >> (kBits - kDistances) % kBits) &
             std::integral_constant<Word, arrivals(kDistances)>::value) |
            ...);
  }
};

template <class Map, class Word>
WC_INLINE Word move_bits(Word word) {
  return BitMover<Map, Word>::move(word);
}

}  // namespace warpcipher
