// LEA (KS X 3246): a 128-bit block, and a key of 128, 192 or 256 bits. Words are little-endian.
#pragma once

#include "warpcipher/detail/ciphers/family.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/arithmetic.hpp"

namespace warpcipher {

struct Lea {
  // From KS X 3246.
  static constexpr Variant kVariants[] = {
      {"lea-128", 16, "0f1e2d3c4b5a69788796a5b4c3d2e1f0", "101112131415161718191a1b1c1d1e1f",
       "9fc84e3528c6c6185532c7a704648bfd"},
      {"lea-192", 24, "0f1e2d3c4b5a69788796a5b4c3d2e1f0f0e1d2c3b4a59687", "202122232425262728292a2b2c2d2e2f",
       "6fb95e325aad1b878cdcf5357674c6f2"},
      {"lea-256", 32, "0f1e2d3c4b5a69788796a5b4c3d2e1f0f0e1d2c3b4a5968778695a4b3c2d1e0f",
       "303132333435363738393a3b3c3d3e3f", "d651aff647b189c13a8900ca27f9e197"}};
  static constexpr size_t kBlockBytes = 16;
  static constexpr size_t kLaneBlocks = 1;
  static constexpr double kLaneBytesPerSecond = 1.2e8;

  struct alignas(16) Schedule {
    u32 round_keys[32][6];  // the words of T that each round changes: only four in LEA-128
    int rounds;
    Factors factors;
  };
  using Compact = Schedule;

  // The key schedule's constant for word j of round i, and the rotation that follows it.
  static WC_INLINE constexpr u32 delta(int key_words, int i, int j) {
    constexpr u32 kDelta[] = {0xc3efe9db, 0x44626b02, 0x79e27c8a, 0x78df30ec,
                              0x715ea49e, 0xc785da0a, 0xe04ef22a, 0xe5c40957};
    return rotate_left(kDelta[i % key_words], i + j);
  }
  static WC_INLINE constexpr int key_rotation(int j) {
    constexpr int kRotations[] = {1, 3, 6, 11, 13, 17};
    return kRotations[j];
  }

  static WC_INLINE void expand(size_t variant, const u8* key, Schedule& schedule) {
    schedule.factors = make_factors();
    if (variant == 0) expand_words<4>(key, schedule);
    if (variant == 1) expand_words<6>(key, schedule);
    if (variant == 2) expand_words<8>(key, schedule);
  }

  // LEA-128 has code of its own because it then loads a third fewer key words.
  template <Direction kDirection, class Word>
  static WC_INLINE void apply(const Schedule& schedule, Word (&x)[4]) {
    if (schedule.rounds == 24) {
      run<kDirection, 0, 24, kShortKey>(schedule, x);
    } else if constexpr (kDirection == Direction::kEncrypt) {
      run<kDirection, 0, 28, kLongKey>(schedule, x);
      if (schedule.rounds == 32) run<kDirection, 28, 32, kLongKey>(schedule, x);
    } else {
      if (schedule.rounds == 32) run<kDirection, 28, 32, kLongKey>(schedule, x);
      run<kDirection, 0, 28, kLongKey>(schedule, x);
    }
  }

  static WC_INLINE Block encrypt_one(const Schedule& schedule, Block block) {
    apply<Direction::kEncrypt>(schedule, block.w);
    return block;
  }

  static WC_INLINE Block decrypt_one(const Schedule& schedule, Block block) {
    apply<Direction::kDecrypt>(schedule, block.w);
    return block;
  }

 private:
  enum KeyLength : u8 { kShortKey, kLongKey };

  struct RoundKey {
    u32 k0, k1, k2, k3, k4, k5;
  };

  template <int kKeyWords>
  static WC_INLINE void expand_words(const u8* key, Schedule& schedule) {
    constexpr int kRounds = 16 + 2 * kKeyWords, kChanged = smaller(kKeyWords, 6);
    schedule.rounds = kRounds;
    u32 t[kKeyWords];
    std::memcpy(t, key, sizeof t);
    WC_UNROLL
    for (int i = 0; i < kRounds; i++) {
      WC_UNROLL
      for (int j = 0; j < kChanged; j++) {
        u32& word = t[(kChanged * i + j) % kKeyWords];
        word = rotate_left(word + delta(kKeyWords, i, j), key_rotation(j));
        schedule.round_keys[i][j] = word;
      }
    }
    wipe(t, sizeof t);
  }

  // Rounds kBegin to kEnd - 1, or their inverse.
  template <Direction kDirection, int kBegin, int kEnd, KeyLength kLength, class Word>
  static WC_INLINE void run(const Schedule& schedule, Word (&x)[4]) {
    constexpr bool kForward = kDirection == Direction::kEncrypt;
    WC_UNROLL_ON_GPU
    for (int i = 0; i < kEnd - kBegin; i++) {
      const u32* t = schedule.round_keys[kForward ? kBegin + i : kEnd - 1 - i];
      const RoundKey key = kLength == kShortKey ? RoundKey{t[0], t[1], t[2], t[1], t[3], t[1]}
                                                : RoundKey{t[0], t[1], t[2], t[3], t[4], t[5]};
      if constexpr (kForward) {
        encrypt_round(x, key, schedule.factors);
      } else {
        decrypt_round(x, key, schedule.factors);
      }
    }
  }

  template <class Word>
  static WC_INLINE void encrypt_round(Word (&x)[4], RoundKey key, const Factors& factors) {
    const Word sum0 = add(x[0] ^ key.k0, x[1] ^ key.k1, factors);
    const Word sum1 = add(x[1] ^ key.k2, x[2] ^ key.k3, factors);
    const Word sum2 = add(x[2] ^ key.k4, x[3] ^ key.k5, factors);
    x[3] = x[0];
    x[0] = rol<9>(sum0);
    x[1] = ror<5>(sum1);
    x[2] = ror<3>(sum2);
  }

  template <class Word>
  static WC_INLINE void decrypt_round(Word (&x)[4], RoundKey key, const Factors& factors) {
    const Word sum0 = ror<9>(x[0]);
    const Word sum1 = rol<5>(x[1]);
    const Word sum2 = rol<3>(x[2]);
    x[0] = x[3];
    x[1] = subtract(sum0, x[0] ^ key.k0, factors) ^ key.k1;
    x[2] = subtract(sum1, x[1] ^ key.k2, factors) ^ key.k3;
    x[3] = subtract(sum2, x[2] ^ key.k4, factors) ^ key.k5;
  }
};

}  // namespace warpcipher
