// PRESENT (Bogdanov et al., CHES 2007; ISO/IEC 29192-2). Key and block are each one big-endian number.
#pragma once

#include "warpcipher/detail/ciphers/nibble/network.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher {

struct PresentDesign {
  static constexpr int kBits = 64, kRounds = 31, kKeyBits = 64;
  static constexpr bool kWhitened = true;
  using Sbox = PresentSbox;
  using InverseSbox = PresentInverseSbox;

  static WC_INLINE constexpr int permute(int bit) { return bit % 4 * 16 + bit / 4; }
  static WC_INLINE constexpr int unpermute(int bit) { return bit % 16 * 4 + bit / 16; }
  static WC_INLINE constexpr int slot(int bit) { return bit; }
};

struct Present : Sliced<Present, 8> {
  using Network = NibbleNetwork<PresentDesign>;
  static constexpr int kRounds = PresentDesign::kRounds;
  // An example that circulates as ISO/IEC 29192-2's, and one of odzhan's tests.
  static constexpr Variant kVariants[] = {
      {"present-80", 10, "0123456789abcdef0123", "0123456789abcdef", "f8dd50531d973bde"},
      {"present-128", 16, "0123456789abcdef0123456789abcdef", "0123456789abcdef", "0e9d28685e671dd6"}};
  static constexpr double kLaneBytesPerSecond = 7e7;

  struct Schedule {
    Network::RoundKeys round_keys;
    u64 unpermuted_keys[kRounds + 1];  // key i with i permutations undone, for encrypt_one
  };

  struct Compact {
    u64 unpermuted_keys[kRounds + 1];
  };

  static WC_INLINE void expand(size_t variant, const u8* key, Compact& keys) {
    const bool is_short = variant == 0;  // an 80-bit register lies at the top
    Uint128 k = to_number(is_short ? read_block(key, 10) : read_block(key));
    WC_NO_UNROLL
    for (int i = 0; i <= kRounds; i++) {
      keys.unpermuted_keys[i] = permute(k.high, 2 * i);
      k = is_short ? update_80(k, i + 1) : update_128(k, i + 1);
    }
  }

  static WC_KEY_SETUP void expand(size_t variant, const u8* key, Schedule& schedule) {
    Wiped<Compact> compact;
    expand(variant, key, compact);
    std::memcpy(schedule.unpermuted_keys, compact.unpermuted_keys, sizeof compact.unpermuted_keys);
    for (int i = 0; i <= kRounds; i++)
      Network::spread({permute(schedule.unpermuted_keys[i], i), 0}, schedule.round_keys[i]);
  }

  template <Direction kDirection, class Word>
  static WC_INLINE void rounds(const Schedule& schedule, Word (&slices)[kSlices]) {
    Network::rounds<kDirection>(schedule.round_keys, slices);
  }

  // The permutation rotates the three base-4 digits of a bit's position. So the bits can stay where they
  // are, while the S-box works along each digit in turn.
  template <class Keys>  // a Schedule or a Compact
  static WC_INLINE Block encrypt_one(const Keys& schedule, Block block) {
    const u64* keys = schedule.unpermuted_keys;
    u64 state = substitute<1>(to_number(block).high ^ keys[0]);
    WC_NO_UNROLL
    for (int i = 1; i < kRounds; i += 3) {
      state = substitute<4>(state ^ keys[i]);
      state = substitute<16>(state ^ keys[i + 1]);
      state = substitute<1>(state ^ keys[i + 2]);
    }
    return to_block({0, permute(state ^ keys[kRounds])});
  }

  static WC_INLINE Block decrypt_one(const Compact& compact, Block block) {
    const u64* keys = compact.unpermuted_keys;
    u64 state = permute(to_number(block).high, 2) ^ keys[kRounds];
    WC_NO_UNROLL
    for (int i = kRounds - 3; i > 0; i -= 3) {
      state = substitute<1, PresentInverseSbox>(state) ^ keys[i + 2];
      state = substitute<16, PresentInverseSbox>(state) ^ keys[i + 1];
      state = substitute<4, PresentInverseSbox>(state) ^ keys[i];
    }
    return to_block({0, substitute<1, PresentInverseSbox>(state) ^ keys[0]});
  }

 private:
  // The S-box on sixteen nibbles whose bits lie kStride apart.
  template <int kStride, class Sbox = PresentSbox>
  static WC_INLINE u64 substitute(u64 state) {
    constexpr u64 kLowest = kStride == 1 ? 0x1111111111111111 : kStride == 4 ? 0x000f000f000f000f : 0xffff;
    const u64 x[4] = {state, state >> kStride, state >> 2 * kStride, state >> 3 * kStride}, no_key[4] = {};
    u64 y[4];
    Sbox::apply(x, no_key, y);
    return (y[0] & kLowest) | (y[1] & kLowest) << kStride | (y[2] & kLowest) << 2 * kStride |
           (y[3] & kLowest) << 3 * kStride;
  }

  // Exchanges the two lower digits of each position, and then the two upper ones, a bit at a time.
  static WC_INLINE u64 permute(u64 state) {
    exchange_bits(state, state, 3, u64{0x0a0a0a0a0a0a0a0a});
    exchange_bits(state, state, 6, u64{0x00cc00cc00cc00cc});
    exchange_bits(state, state, 12, u64{0x0000f0f00000f0f0});
    exchange_bits(state, state, 24, u64{0x00000000ff00ff00});
    return state;
  }

  // Three permutations change nothing.
  static WC_INLINE u64 permute(u64 state, int times) {
    return times % 3 == 0 ? state : permute(times % 3 == 1 ? state : permute(state));
  }

  static WC_INLINE u64 substitute_under(u64 mask, u64 word) {
    return (substitute<1>(word) & mask) | (word & ~mask);
  }

  static WC_INLINE Uint128 update_80(Uint128 k, u64 round) {
    const u64 high = k.high << 61 | k.low >> 3 | k.high >> 19;
    return {(k.high >> 3 << 48) ^ round << 63, substitute_under(u64{0xf} << 60, high) ^ round >> 1};
  }

  static WC_INLINE Uint128 update_128(Uint128 k, u64 round) {
    const u64 high = k.high << 61 | k.low >> 3;
    return {(k.low << 61 | k.high >> 3) ^ round << 62, substitute_under(u64{0xff} << 56, high) ^ round >> 2};
  }
};

}  // namespace warpcipher
