// Key search for LEA. Each word of the key has a schedule of its own, so only the last word's is worked out
// for every key. Only the block's last word is compared, which leaves out two rounds' worth of additions.
#pragma once

#include "search/sweeps/word_keys.hpp"
#include "warpcipher/detail/ciphers/lea.hpp"

namespace warpcipher {

template <int kWords>
struct LeaSweep : WordSweep<kWords> {
  using typename WordSweep<kWords>::Plan;
  static constexpr u32 kRegisters = kWords == 4 ? 96 : 255;  // the other words' round keys stay in them

  template <class Word, class Memory>
  static WC_INLINE Word test(const Plan& plan, Word groups, const Memory& /*memory*/) {
    const Factors& factors = plan.factors;
    Word t[kWords], hoisted[kRounds][kChanged];
    plan.keys.first_of(groups, t);
    WC_UNROLL
    for (int i = 0; i < kRounds; i++) {
      WC_UNROLL
      for (int j = 0; j < kChanged; j++) {
        if (word_of(i, j) != kLast) hoisted[i][j] = step(i, j, t[word_of(i, j)], factors);
      }
    }
    return plan.keys.template any<Word>([&](u32 fast) WC_LAMBDA {
      Word last = t[kLast] ^ fast, k[kChanged], x[4];
      WC_UNROLL
      for (int i = 0; i < 4; i++) x[i] = splat<Word>(plan.plain.w[i]);
      WC_UNROLL
      for (int i = 0; i < kRounds; i++) {
        WC_UNROLL
        for (int j = 0; j < kChanged; j++)
          k[j] = word_of(i, j) == kLast ? step(i, j, last, factors) : hoisted[i][j];
        round(k, x, factors);
      }
      return equals(x[3], plan.cipher.w[3]);
    });
  }

 private:
  static constexpr int kRounds = 16 + 2 * kWords, kChanged = smaller(kWords, 6), kLast = kWords - 1;

  // The word of T that round i changes j-th, and that change.
  static WC_INLINE constexpr int word_of(int i, int j) { return (kChanged * i + j) % kWords; }

  template <class Word>
  static WC_INLINE Word step(int i, int j, Word& word, const Factors& factors) {
    return word =
               rotate_left(add(word, splat<Word>(Lea::delta(kWords, i, j)), factors), Lea::key_rotation(j));
  }

  template <class Word>
  static WC_INLINE void round(const Word (&k)[kChanged], Word (&x)[4], const Factors& factors) {
    constexpr bool kShort = kWords == 4;
    const Word first = x[0];
    x[0] = rol<9>(add(x[0] ^ k[0], x[1] ^ k[1], factors));
    x[1] = ror<5>(add(x[1] ^ k[2], x[2] ^ k[kShort ? 1 : 3], factors));
    x[2] = ror<3>(add(x[2] ^ k[kShort ? 3 : 4], x[3] ^ k[kShort ? 1 : 5], factors));
    x[3] = first;
  }
};

template <size_t kVariant>
struct SweepOf<Lea, kVariant> {
  using Type = LeaSweep<Lea::kVariants[kVariant].key_size / 4>;
};

}  // namespace warpcipher
