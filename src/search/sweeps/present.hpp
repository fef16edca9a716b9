// Key search for PRESENT. The key register is slices too, so its rotation only renames them.
#pragma once

#include "search/sweeps/nibble_round.hpp"
#include "search/sweeps/sliced_keys.hpp"
#include "warpcipher/detail/ciphers/present.hpp"

namespace warpcipher {

template <int kKeyBits>
struct PresentSweep {
  static constexpr u32 kRegisters = 255, kScratchWords = 0;

  struct Plan {
    SlicedKeys<kKeyBits> keys;
    u32 plain[64];
    u32 wanted[32];  // the outputs of the last round's first eight S-boxes
  };

  static WC_HOST_INLINE void prepare(const Window& window, Plan& plan) {
    plan.keys.prepare(window);
    for (int i = 0; i < 64; i++) plan.plain[i] = mask_of<64>(window.plain, i);
    for (int i = 0; i < 32; i++) plan.wanted[i] = mask_of<64>(window.cipher, PresentDesign::permute(i));
  }

  template <class Word, class Memory>
  static WC_INLINE Word test(const Plan& plan, Word groups, const Memory& /*memory*/) {
    Word key[kKeyBits], x[64];
    WC_UNROLL
    for (int i = 0; i < kKeyBits; i++) key[i] = plan.keys.slice(i, groups);
    WC_UNROLL
    for (int i = 0; i < 64; i++) x[i] = key[kRoundKey + i] ^ plan.plain[i];
    // Three rounds bring the state's slices back to their registers, and share the moves of the key's.
    WC_NO_UNROLL
    for (u32 number = 1; number < PresentDesign::kRounds; number += 3) {
      WC_UNROLL
      for (u32 i = 0; i < 3; i++) round(number + i, key, x);
    }
    round(PresentDesign::kRounds, key, x);
    return any_key_gives<Word>(plan.wanted, [&](int i) WC_LAMBDA { return x[PresentDesign::permute(i)]; });
  }

 private:
  static constexpr int kRoundKey = kKeyBits - 64, kCounter = kKeyBits == 80 ? 15 : 62;

  template <class Word>
  static WC_INLINE void update(u32 number, Word (&key)[kKeyBits]) {
    Word rotated[kKeyBits];
    WC_UNROLL
    for (int i = 0; i < kKeyBits; i++) rotated[(i + 61) % kKeyBits] = key[i];
    WC_UNROLL
    for (int i = 0; i < kKeyBits; i++) key[i] = rotated[i];
    WC_UNROLL
    for (int first = kKeyBits == 80 ? 76 : 120; first < kKeyBits; first += 4) {
      const Word x[4] = {key[first], key[first + 1], key[first + 2], key[first + 3]}, no_key[4] = {};
      Word y[4];
      PresentSbox::apply(x, no_key, y);
      WC_UNROLL
      for (int i = 0; i < 4; i++) key[first + i] = y[i];
    }
    WC_UNROLL
    for (int i = 0; i < 5; i++) key[kCounter + i] ^= -(number >> i & 1);
  }

  // With the key that follows it.
  template <class Word>
  static WC_INLINE void round(u32 number, Word (&key)[kKeyBits], Word (&x)[64]) {
    update(number, key);
    keyed_round<PresentDesign>(x, [&](int bit) WC_LAMBDA { return key[kRoundKey + bit]; });
  }
};

template <size_t kVariant>
struct SweepOf<Present, kVariant> {
  using Type = PresentSweep<8 * Present::kVariants[kVariant].key_size>;
};

}  // namespace warpcipher
