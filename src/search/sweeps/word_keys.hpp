// Candidates for a cipher that works on words. A lane holds one key at a time, as little-endian words.
//
// The keys of a group differ only near the end of the key. A sweep loops over those alone, having first
// worked out what depends on nothing but the other words.
#pragma once

#include "search/sweeps/sweep.hpp"
#include "warpcipher/detail/words/arithmetic.hpp"

namespace warpcipher {

// A key that does not fill its words has zeros before it. A group's bits lie among its lowest kFastBits.
template <u32 kWords, u32 kFastBits = 32>
struct WordKeys {
  // A group has up to 64 keys, which makes the work before the loop negligible.
  static constexpr u32 kMostGroupBits = 6;

  // Spreads some bits of a group's number over a big-endian word, in steps of 16, 8, 4, 2 and 1 places.
  struct Field {
    u32 known;        // little-endian
    u32 lowest;       // of the number's bits that are for this word
    u32 arrivals[5];  // where step i puts the bits that it moves by 2^i
    u32 mask;
  };

  Field fields[kWords];
  u32 fast_mask;  // in the last word
  u32 group_bits;

  WC_HOST_INLINE void prepare(const Window& window) {
    *this = {};
    for (u32 i = 0, at = 4 * kWords - window.key.size; i < window.key.size; i++, at++)
      fields[at / 4].known |= u32{window.key.bytes[i]} << at % 4 * 8;
    while (group_bits < smaller(window.bits, kMostGroupBits) && window.places[group_bits] < kFastBits)
      fast_mask |= reverse_bytes(u32{1} << window.places[group_bits++]);
    for (u32 bit = 0; group_bits + bit < window.bits; bit++) {
      const u32 place = window.places[group_bits + bit];
      Field& field = fields[kWords - 1 - place / 32];
      if (field.mask == 0) field.lowest = bit;
      field.mask |= u32{1} << place % 32;
      const u32 from = bit - field.lowest, distance = place % 32 - from;
      for (u32 step = 0; step < 5; step++)
        field.arrivals[step] |= (distance >> step & 1) << (from + (distance >> step << step));
    }
  }

  // The first key of each lane's group.
  template <class Word>
  WC_INLINE void first_of(Word groups, Word (&key)[kWords]) const {
    WC_UNROLL
    for (u32 i = 0; i < kWords; i++) {
      const Field& field = fields[i];
      Word word = groups >> field.lowest;
      WC_UNROLL
      for (int step = 4; step >= 0; step--) word ^= (word ^ word << (1 << step)) & field.arrivals[step];
      key[i] = swap_order(word & field.mask) | field.known;
    }
  }

  // The OR of test(fast) over a group, where `fast` is what each key adds to the last word of the first.
  template <class Word, class Test>
  WC_INLINE Word any(Test test) const {
    Word found{};
    u32 fast = 0;
    WC_NO_UNROLL
    do {
      found |= test(fast);
      fast = (fast - fast_mask) & fast_mask;
    } while (fast != 0);
    return found;
  }

 private:
  template <class Word>
  static WC_INLINE Word swap_order(Word word) {
    if constexpr (sizeof(Word) == 4) {
      return reverse_bytes(word);
    } else {
      return rol<8>(word & 0xff00ff00) | ror<8>(word & 0x00ff00ff);
    }
  }
};

// The Plan of such a sweep.
template <class Keys>
struct WordPlan {
  Keys keys;
  Block plain, cipher;
  Factors factors;
};

template <u32 kWords, u32 kFastBits = 32>
struct WordSweep {
  using Plan = WordPlan<WordKeys<kWords, kFastBits>>;
  static constexpr u32 kScratchWords = 0;

  static WC_HOST_INLINE void prepare(const Window& window, Plan& plan) {
    plan.keys.prepare(window);
    plan.plain = window.plain;
    plan.cipher = window.cipher;
    plan.factors = kFactors;
  }
};

}  // namespace warpcipher
