// AES (FIPS 197): its field, S-box and key schedule. The rounds are in its forms, in the folder aes.
#pragma once
#ifndef __CUDACC_RTC__
#include <cstring>
#endif
#include "warpcipher/detail/ciphers/forms.hpp"
#include "warpcipher/detail/words/word.hpp"

namespace warpcipher {

struct Aes {
  // FIPS 197, appendix C.
  static constexpr Variant kVariants[] = {
      {"aes-128", 16, "000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff",
       "69c4e0d86a7b0430d8cdb78070b4c55a"},
      {"aes-192", 24, "000102030405060708090a0b0c0d0e0f1011121314151617", "00112233445566778899aabbccddeeff",
       "dda97ca4864cdfe06eaf70a0ec0d7191"},
      {"aes-256", 32, "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
       "00112233445566778899aabbccddeeff", "8ea2b7ca516745bfeafc49904b496089"}};
  static constexpr size_t kBlockBytes = 16;
  static constexpr u32 kMaxRounds = 14;

  struct Schedule {
    Block encrypt[kMaxRounds + 1];
    Block decrypt[kMaxRounds + 1];  // for the equivalent inverse cipher, in the order of use
    u32 rounds;

    [[nodiscard]] WC_INLINE const Block* keys(Direction direction) const {
      return direction == Direction::kEncrypt ? encrypt : decrypt;
    }
  };

  // Multiplies each byte of a word by x.
  static WC_INLINE constexpr u32 xtime(u32 bytes) {
    return (bytes & 0x7f7f7f7f) << 1 ^ (bytes >> 7 & 0x01010101) * 0x1b;
  }

  static WC_INLINE constexpr u32 mix_column(u32 column) {
    const u32 next = rotate_left(column, 24);
    return xtime(column ^ next) ^ next ^ rotate_left(column ^ next, 16);
  }

  // The inverse matrix is the forward one times the circulant (5, 0, 4, 0).
  static WC_INLINE constexpr u32 inverse_mix_column(u32 column) {
    return mix_column(column ^ xtime(xtime(column ^ rotate_left(column, 16))));
  }

  // The next three build tables and circuits at compile time. They branch on their arguments.
  static constexpr u8 multiply(u8 a, u8 b) {
    u32 product = 0;
    for (u32 term = a; b != 0; b >>= 1, term = xtime(term)) product ^= (b & 1) != 0 ? term : 0;
    return static_cast<u8>(product);
  }

  // The S-box is the field's inverse, then this linear map, then XOR with kSboxConstant.
  static constexpr u8 kSboxConstant = 0x63;
  static constexpr u8 sbox_linear_map(u8 x) {
    const u32 spread = x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4;
    return static_cast<u8>(spread ^ spread >> 8);
  }

  static constexpr u8 sbox(u8 x) {
    u8 inverse = 1;  // x^254 = x^2 x^4 ... x^128
    for (int i = 0; i < 7; i++) {
      x = multiply(x, x);
      inverse = multiply(inverse, x);
    }
    return sbox_linear_map(inverse) ^ kSboxConstant;
  }

  // `sub_word` is the form's own table-free S-box.
  template <class SubWord>
  static WC_INLINE void expand(const u8* key, size_t size, bool with_inverse, Schedule& schedule,
                               SubWord sub_word) {
    if (size == 16) expand_words<4>(key, schedule, sub_word);
    if (size == 24) expand_words<6>(key, schedule, sub_word);
    if (size == 32) expand_words<8>(key, schedule, sub_word);
    if (!with_inverse) return;
    for (u32 round = 0; round <= schedule.rounds; round++) {
      Block round_key = schedule.encrypt[schedule.rounds - round];
      if (round != 0 && round != schedule.rounds) {
        for (u32& column : round_key.w) column = inverse_mix_column(column);
      }
      schedule.decrypt[round] = round_key;
    }
  }

 private:
  template <u32 kKeyWords, class SubWord>
  static WC_INLINE void expand_words(const u8* key, Schedule& schedule, SubWord sub_word) {
    constexpr u32 kRounds = kKeyWords + 6;
    schedule.rounds = kRounds;
    u32 w[kKeyWords];
    std::memcpy(w, key, sizeof w);
    constexpr u32 kInverseOfX =
        0x8d;  // so that Rcon is 1 after the first iteration, which only copies the key
    for (u32 first = 0, rcon = kInverseOfX;; first += kKeyWords, rcon = xtime(rcon)) {
      WC_UNROLL
      for (u32 i = 0; i < kKeyWords; i++) {
        if (first + i == 4 * (kRounds + 1)) return;
        if (first != 0) {
          u32 temp = w[(i + kKeyWords - 1) % kKeyWords];
          if (i == 0) temp = rotate_left(sub_word(temp), 24) ^ rcon;
          if (i == 4 && kKeyWords == 8) temp = sub_word(temp);
          w[i] ^= temp;
        }
        schedule.encrypt[(first + i) / 4].w[(first + i) % 4] = w[i];
      }
    }
  }
};

}  // namespace warpcipher
