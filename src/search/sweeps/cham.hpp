// Key search for CHAM. A key word makes two round keys, so all the others' are hoisted. Only words that are
// final before the last round are compared.
#pragma once

#include "search/sweeps/word_keys.hpp"
#include "warpcipher/detail/ciphers/cham.hpp"

namespace warpcipher {

// The two round keys that word i of the key makes.
template <class Word, u32 kCount>
WC_INLINE void set_cham_round_keys(u32 i, Word word, Word (&round_keys)[kCount]) {
  const Word common = word ^ rol<1>(word);
  round_keys[i] = common ^ rol<8>(word);
  round_keys[(i + kCount / 2) ^ 1] = common ^ rol<11>(word);
}

// A word is kept in both halves of a lane, so that it rotates as a whole lane does.
struct Cham64Sweep : WordSweep<4, 16> {
  static constexpr u32 kRegisters = 64, kRounds = Cham64::kMaxRounds;

  template <class Word, class Memory>
  static WC_INLINE Word test(const Plan& plan, Word groups, const Memory& /*memory*/) {
    Word key[4], round_keys[16];
    plan.keys.first_of(groups, key);
    WC_UNROLL
    for (u32 i = 0; i < 7; i++) set_cham_round_keys(i, half(key[i / 2], i % 2), round_keys);
    return plan.keys.any<Word>([&](u32 fast) WC_LAMBDA {
      set_cham_round_keys(7, half(key[3] ^ fast, 1), round_keys);
      Word x[4];
      WC_UNROLL
      for (u32 i = 0; i < 4; i++) x[i] = splat<Word>(half(plan.plain.w[i / 2], i % 2));
      WC_UNROLL
      for (u32 i = 0; i < kRounds; i += 2) {
        Word &x0 = x[i % 4], &x1 = x[(i + 1) % 4], &x2 = x[(i + 2) % 4];
        x0 = rol<8>(half(add(x0 ^ i, rol<1>(x1) ^ round_keys[i % 16], plan.factors), 0));
        x1 = rol<1>(half(add(x1 ^ (i + 1), rol<8>(x2) ^ round_keys[(i + 1) % 16], plan.factors), 0));
      }
      return equals((x[0] & 0xffff) | x[1] << 16, plan.cipher.w[0]);
    });
  }

 private:
  template <class Word>
  static WC_INLINE Word half(Word word, u32 upper) {
    if constexpr (sizeof(Word) == 4) {
      return upper != 0 ? pick_bytes<0x3232>(word, 0) : pick_bytes<0x1010>(word, 0);
    } else {
      return upper != 0 ? (word & 0xffff0000) | word >> 16 : (word & 0xffff) | word << 16;
    }
  }
};

// The words are stored before their rotation, as in Cham128::encrypt.
template <u32 kWords, u32 kRounds>
struct Cham128Sweep : WordSweep<kWords> {
  using typename WordSweep<kWords>::Plan;
  static constexpr u32 kRegisters = 64;

  template <class Word, class Memory>
  static WC_INLINE Word test(const Plan& plan, Word groups, const Memory& /*memory*/) {
    const u32* plain = plan.plain.w;
    const u32 start[] = {rotate_left(plain[0], -8), rotate_left(plain[1], -1), rotate_left(plain[2], -8),
                         rotate_left(plain[3], -1)};
    Word key[kWords], round_keys[2 * kWords];
    plan.keys.first_of(groups, key);
    WC_UNROLL
    for (u32 i = 0; i < kWords - 1; i++) set_cham_round_keys(i, key[i], round_keys);
    return plan.keys.template any<Word>([&](u32 fast) WC_LAMBDA {
      set_cham_round_keys(kWords - 1, key[kWords - 1] ^ fast, round_keys);
      Word sums[4];
      WC_UNROLL
      for (u32 i = 0; i < 4; i++) sums[i] = splat<Word>(start[i]);
      WC_UNROLL
      for (u32 i = 0; i < kRounds; i += 2) {
        const Word even_key = round_keys[i % (2 * kWords)];
        const Word odd_key = rotate_left(round_keys[(i + 1) % (2 * kWords)], 16);
        Word &s0 = sums[i % 4], &s1 = sums[(i + 1) % 4], &s2 = sums[(i + 2) % 4];
        s0 = rol_and_add<8>(s0 ^ (i << 24), rol<1 + 1>(s1) ^ even_key, plan.factors);
        s1 = rol_and_add<8 + 8>(s2 ^ odd_key, rol<1>(s1) ^ (i + 1), plan.factors);
      }
      return equals(sums[0], rotate_left(plan.cipher.w[0], -8));
    });
  }
};

// Two superseded variants are left to PlainSweep, which keeps it tested for both sizes of block.
template <>
struct SweepOf<Cham64, 0> {
  using Type = Cham64Sweep;
};

template <size_t kVariant>
  requires(kVariant < 3)
struct SweepOf<Cham128, kVariant> {
  static constexpr u32 kRounds[] = {112, 120, 80};
  using Type = Cham128Sweep<Cham128::kVariants[kVariant].key_size / 4, kRounds[kVariant]>;
};

}  // namespace warpcipher
