// CHAM (Koo et al., ICISC 2017), and its revision with more rounds (Roh et al., ICISC 2019). A block is
// four little-endian words of 16 or 32 bits. Round i is
//
//     X0, X1, X2, X3 = X1, X2, X3, rol((X0 ^ i) + (rol(X1, a) ^ RK[i mod 2m]), b)
//
// where the key has m words, and (a, b) is (1, 8) in even rounds and (8, 1) in odd ones. Here the words
// stay in place: round i replaces word i mod 4.
#pragma once

#include "warpcipher/detail/ciphers/family.hpp"
#include "warpcipher/detail/ciphers/sliced.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/arithmetic.hpp"

namespace warpcipher {
namespace cham {

// Round keys repeat after 8 or 16 rounds, and every variant has a multiple of 8 rounds.
inline constexpr int kKeyPeriod = 16, kGroupRounds = 8;

WC_INLINE constexpr int inner_rotation(int round) { return round % 2 == 0 ? 1 : 8; }  // a
WC_INLINE constexpr int outer_rotation(int round) { return round % 2 == 0 ? 8 : 1; }  // b

// RK[round mod 2m], for a key of words of type KeyWord.
template <class KeyWord>
WC_INLINE KeyWord round_key(const u8* key, size_t key_size, size_t round) {
  const size_t m = key_size / sizeof(KeyWord);
  const bool first_half = (round & m) == 0;  // m is a power of two
  KeyWord k;
  std::memcpy(&k, key + sizeof k * ((first_half ? round : round ^ 1) & (m - 1)), sizeof k);
  const int last = first_half ? 8 : 11;
  constexpr int kBits = 8 * sizeof k;
  return static_cast<KeyWord>(k ^ (k << 1 | k >> (kBits - 1)) ^ (k << last | k >> (kBits - last)));
}

}  // namespace cham

// Bitsliced, since no GPU before Hopper adds 16-bit halves, and none rotates them. Slice 16 * w + j is
// bit j of word w, so a rotation only renames slices.
struct Cham64 : Sliced<Cham64, 8> {
  // From Roh et al., ICISC 2019, and Koo et al., ICISC 2017.
  static constexpr Variant kVariants[] = {
      {"cham-64-128", 16, "000102030405060708090a0b0c0d0e0f", "0011223344556677", "796504123f12a9e5"},
      {"cham-64-128-2017", 16, "000102030405060708090a0b0c0d0e0f", "0011223344556677", "3c45bc63fadc4ebf"}};
  static constexpr double kLaneBytesPerSecond = 1e8;

  using u16 = std::uint16_t;
  static constexpr int kBits = 16, kMaxRounds = 88, kRoundBits = 7;

  // A mask is all ones or all zeros: one bit, for every block of a slice.
  struct alignas(16) Schedule {
    u32 key_masks[cham::kKeyPeriod][kBits];
    u32 group_masks[kMaxRounds / cham::kGroupRounds][4];  // bits 3 to 6 of a round's number
    u16 round_keys[cham::kKeyPeriod];
    int rounds;
  };

  struct Compact {
    u16 round_keys[cham::kKeyPeriod];
    int rounds;
  };

  static WC_INLINE void expand(size_t variant, const u8* key, Compact& keys) {
    keys.rounds = variant == 0 ? kMaxRounds : 80;
    WC_UNROLL
    for (int i = 0; i < cham::kKeyPeriod; i++) keys.round_keys[i] = cham::round_key<u16>(key, 16, i);
  }

  static WC_KEY_SETUP void expand(size_t variant, const u8* key, Schedule& schedule) {
    Wiped<Compact> compact;
    expand(variant, key, compact);
    schedule.rounds = compact.rounds;
    std::memcpy(schedule.round_keys, compact.round_keys, sizeof compact.round_keys);
    for (int i = 0; i < cham::kKeyPeriod; i++) {
      for (int j = 0; j < kBits; j++) schedule.key_masks[i][j] = -(schedule.round_keys[i] >> j & 1);
    }
    for (int group = 0; group < kMaxRounds / cham::kGroupRounds; group++) {
      for (int j = 0; j < 4; j++) schedule.group_masks[group][j] = -(group >> j & 1);
    }
  }

  template <Direction kDirection, class Word>
  static WC_INLINE void rounds(const Schedule& schedule, Word (&slices)[kSlices]) {
    constexpr bool kForward = kDirection == Direction::kEncrypt;
    const int groups = schedule.rounds / cham::kGroupRounds;
    WC_NO_UNROLL
    for (int done = 0; done < groups; done++) {
      const int group = kForward ? done : groups - 1 - done;
      WC_UNROLL
      for (int i = 0; i < cham::kGroupRounds; i++) {
        round<kDirection>(schedule, group, kForward ? i : cham::kGroupRounds - 1 - i, slices);
      }
    }
  }

  template <class Keys>  // a Schedule or a Compact
  static WC_INLINE Block encrypt_one(const Keys& schedule, Block block) {
    u16 x[] = {static_cast<u16>(block.w[0]), static_cast<u16>(block.w[0] >> 16), static_cast<u16>(block.w[1]),
               static_cast<u16>(block.w[1] >> 16)};
    WC_NO_UNROLL
    for (int first = 0; first < schedule.rounds; first += cham::kGroupRounds) {
      const u16* keys = schedule.round_keys + (first & cham::kGroupRounds);
      WC_UNROLL
      for (int i = 0; i < cham::kGroupRounds; i++) {
        const int sum =
            (x[i % 4] ^ (first + i)) + (rotate(x[(i + 1) % 4], cham::inner_rotation(i)) ^ keys[i]);
        x[i % 4] = rotate(static_cast<u16>(sum), cham::outer_rotation(i));
      }
    }
    return {{x[0] | u32{x[1]} << 16, x[2] | u32{x[3]} << 16, 0, 0}};
  }

  static WC_INLINE Block decrypt_one(const Compact& compact, Block block) {
    u16 x[4];
    std::memcpy(x, block.w, sizeof x);
    WC_NO_UNROLL
    for (int first = compact.rounds - cham::kGroupRounds; first >= 0; first -= cham::kGroupRounds) {
      const u16* keys = compact.round_keys + (first & cham::kGroupRounds);
      WC_UNROLL
      for (int i = cham::kGroupRounds - 1; i >= 0; i--) {
        const int sum = rotate(x[i % 4], kBits - cham::outer_rotation(i));
        x[i % 4] = static_cast<u16>((sum - (rotate(x[(i + 1) % 4], cham::inner_rotation(i)) ^ keys[i])) ^
                                    (first + i));
      }
    }
    return read_block(x, sizeof x);
  }

 private:
  static WC_INLINE u16 rotate(u16 x, int bits) { return static_cast<u16>(x << bits | x >> (kBits - bits)); }

  // Round 8 * group + i: a ripple-carry adder, or subtractor, of three gates a bit.
  template <Direction kDirection, class Word>
  static WC_INLINE void round(const Schedule& schedule, int group, int i, Word (&slices)[kSlices]) {
    constexpr u8 kA = 0xf0, kB = 0xcc, kC = 0xaa;
    constexpr u8 kParity = kA ^ kB ^ kC;
    // The carry out of a bit, from: whether the operands differ, the first operand, and the carry in.
    constexpr u8 kCarry = (kA & kC) | (~kA & kB), kBorrow = (kA & ~kB) | (~kA & kC);

    const u32* key = schedule.key_masks[group % 2 * cham::kGroupRounds + i];
    Word* x0 = slices + kBits * (i % 4);
    const Word* x1 = slices + kBits * ((i + 1) % 4);
    Word result[kBits], carry{};
    WC_UNROLL
    for (int j = 0; j < kBits; j++) {
      const bool in_group = j >= 3 && j < kRoundBits;
      const u32 number = in_group ? schedule.group_masks[group][j - 3] : -(i >> j & 1);
      const Word rotated = x1[(j + kBits - cham::inner_rotation(i)) % kBits];
      const int sum_bit = (j + cham::outer_rotation(i)) % kBits;
      if constexpr (kDirection == Direction::kEncrypt) {
        const Word operand = in_group ? invert_if(x0[j], number) : x0[j] ^ number;
        const Word differ = lut3<kParity>(operand, rotated, splat<Word>(key[j]));
        result[sum_bit] = differ ^ carry;
        carry = lut3<kCarry>(differ, operand, carry);
      } else {
        const Word differ = lut3<kParity>(x0[sum_bit], rotated, splat<Word>(key[j]));
        result[j] = differ ^ carry ^ number;
        carry = lut3<kBorrow>(differ, x0[sum_bit], carry);
      }
    }
    WC_UNROLL
    for (int j = 0; j < kBits; j++) x0[j] = result[j];
  }
};

struct Cham128 {
  // From the same two papers.
  static constexpr Variant kVariants[] = {
      {"cham-128-128", 16, "000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff",
       "ee1954d04c8f119f6964e399c15e881c"},
      {"cham-128-256", 32, "000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff",
       "00112233445566778899aabbccddeeff", "dc77730251560b12959b838f75c05e5e"},
      {"cham-128-128-2017", 16, "000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff",
       "346074c3c50057b532ec648df7329348"},
      {"cham-128-256-2017", 32, "000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff",
       "00112233445566778899aabbccddeeff", "a0c899a85cd529c9380d67abc87a4f0c"}};
  static constexpr size_t kBlockBytes = 16;
  static constexpr size_t kLaneBlocks = 1;
  static constexpr double kLaneBytesPerSecond = 1e8;

  static constexpr int kMinRounds = 80, kMaxRounds = 120;

  struct alignas(16) Schedule {
    u32 round_keys[cham::kKeyPeriod];
    u32 swapped_keys[cham::kKeyPeriod];  // the same, rotated by 16 bits
    int rounds;
    Factors factors;
  };
  using Compact = Schedule;

  static WC_INLINE void expand(size_t variant, const u8* key, Schedule& schedule) {
    constexpr int kRounds[] = {112, 120, 80, 96};
    schedule.rounds = kRounds[variant];
    schedule.factors = make_factors();
    WC_UNROLL
    for (int i = 0; i < cham::kKeyPeriod; i++) {
      schedule.round_keys[i] = cham::round_key<u32>(key, variant % 2 == 0 ? 16 : 32, i);
      schedule.swapped_keys[i] = rotate_left(schedule.round_keys[i], 16);
    }
  }

  template <Direction kDirection, class Word>
  static WC_INLINE void apply(const Schedule& schedule, Word (&x)[4]) {
    if constexpr (kDirection == Direction::kEncrypt) {
      encrypt(schedule, x);
    } else {
      decrypt(schedule, x);
    }
  }

  static WC_INLINE Block encrypt_one(const Schedule& schedule, Block block) {
    encrypt(schedule, block.w);
    return block;
  }

  static WC_INLINE Block decrypt_one(const Schedule& schedule, Block block) {
    decrypt(schedule, block.w);
    return block;
  }

 private:
  // Each word is stored before its rotation by b, which is applied where the word is next used. Every round
  // then has an operand that is rotated by whole bytes. Once its XOR is moved ahead of that rotation, a GPU
  // can rotate and add it on the otherwise idle multiply pipe.
  template <class Word>
  static WC_INLINE void encrypt(const Schedule& schedule, Word (&x)[4]) {
    const Factors& factors = schedule.factors;
    Word sums[] = {ror<8>(x[0]), ror<1>(x[1]), ror<8>(x[2]), ror<1>(x[3])};
    WC_UNROLL
    for (int first = 0; first < kMaxRounds; first += cham::kGroupRounds) {
      if (first >= kMinRounds && first >= schedule.rounds) break;
      WC_UNROLL
      for (int step = 0; step < cham::kGroupRounds; step += 2) {
        const u32 even = first + step, odd = even + 1;
        const u32 even_key = schedule.round_keys[even % cham::kKeyPeriod];
        const u32 odd_key = schedule.swapped_keys[odd % cham::kKeyPeriod];
        Word &s0 = sums[step % 4], &s1 = sums[(step + 1) % 4], &s2 = sums[(step + 2) % 4];
        s0 = rol_and_add<8>(s0 ^ (even << 24), rol<1 + 1>(s1) ^ even_key, factors);
        s1 = rol_and_add<8 + 8>(s2 ^ odd_key, rol<1>(s1) ^ odd, factors);
      }
    }
    x[0] = rol<8>(sums[0]);
    x[1] = rol<1>(sums[1]);
    x[2] = rol<8>(sums[2]);
    x[3] = rol<1>(sums[3]);
  }

  template <class Word>
  static WC_INLINE void decrypt(const Schedule& schedule, Word (&x)[4]) {
    const Factors& factors = schedule.factors;
    WC_UNROLL
    for (int first = kMaxRounds - cham::kGroupRounds; first >= 0; first -= cham::kGroupRounds) {
      if (first >= kMinRounds && first >= schedule.rounds) continue;
      WC_UNROLL
      for (int step = cham::kGroupRounds - 2; step >= 0; step -= 2) {
        const u32 even = first + step, odd = even + 1;
        const u32 even_key = schedule.round_keys[even % cham::kKeyPeriod];
        const u32 odd_key = schedule.round_keys[odd % cham::kKeyPeriod];
        Word &x0 = x[step % 4], &x1 = x[(step + 1) % 4], &x2 = x[(step + 2) % 4];
        x1 = subtract(ror<1>(x1), rol<8>(x2) ^ odd_key, factors) ^ odd;
        x0 = subtract(ror<8>(x0), rol<1>(x1) ^ even_key, factors) ^ even;
      }
    }
  }
};

}  // namespace warpcipher
