// Bit transposition, which turns blocks into bit slices and back.
#pragma once

#include "warpcipher/detail/words/word.hpp"

namespace warpcipher {

// Exchanges the bits of `low` under `mask << shift` with the bits of `high` under `mask`.
template <class Word, class Mask>
WC_INLINE void exchange_bits(Word& low, Word& high, int shift, Mask mask) {
  const Word difference = ((low >> shift) ^ high) & mask;
  high ^= difference;
  low ^= difference << shift;
}

// In every byte position, bit b of word i becomes bit i of word b. It is its own inverse.
template <class Word>
WC_INLINE void transpose_bytes(Word (&words)[8]) {
  constexpr u64 kMasks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
  WC_UNROLL
  for (int level = 0; level < 3; level++) {
    const int distance = 1 << level;
    WC_UNROLL
    for (int i = 0; i < 8; i++) {
      if ((i & distance) == 0) exchange_bits(words[i], words[i + distance], distance, kMasks[level]);
    }
  }
}

// In every nibble position, bit b of word i becomes bit i of word b. It is its own inverse.
WC_INLINE void transpose_nibbles(u32 (&words)[4]) {
  exchange_bits(words[0], words[1], 1, 0x55555555U);
  exchange_bits(words[2], words[3], 1, 0x55555555U);
  exchange_bits(words[0], words[2], 2, 0x33333333U);
  exchange_bits(words[1], words[3], 2, 0x33333333U);
}

// One of the five levels of `transpose_words`.
template <int kDistance, class Word>
WC_INLINE void exchange_level(Word* words) {
  constexpr u32 kMask = 0xffffffff / ((u32{1} << kDistance) + 1);
#ifdef __CUDA_ARCH__
  constexpr bool kPicksBytes = kDistance >= 8;
#else
  constexpr bool kPicksBytes = false;  // it saves nothing here, and takes GCC seven times as long to compile
#endif
  WC_UNROLL
  for (int i = 0; i < 32; i++) {
    if ((i & kDistance) != 0) continue;
    const Word a = words[i], b = words[i + kDistance];
    if constexpr (kPicksBytes && sizeof(Word) == 4) {
      words[i] = pick_bytes<kDistance == 16 ? 0x5410 : 0x6240>(a, b);
      words[i + kDistance] = pick_bytes<kDistance == 16 ? 0x7632 : 0x7351>(a, b);
    } else {
      constexpr u8 kFirstUnderMask = (0xf0 & 0xaa) | (0xcc & ~0xaa);
      words[i] = lut3<kFirstUnderMask>(a, b << kDistance, splat<Word>(kMask));
      words[i + kDistance] = lut3<kFirstUnderMask>(a >> kDistance, b, splat<Word>(kMask));
    }
  }
}

// In every lane of 32 words, bit b of word i becomes bit i of word b. It is its own inverse.
template <class Word>
WC_INLINE void transpose_words(Word* words) {
  exchange_level<16>(words);
  exchange_level<8>(words);
  exchange_level<4>(words);
  exchange_level<2>(words);
  exchange_level<1>(words);
}

}  // namespace warpcipher
