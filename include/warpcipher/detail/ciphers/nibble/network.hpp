// The bitsliced rounds that PRESENT and GIFT share: an S-box on each nibble, a permutation of the bits,
// and a round key. A Design gives
//
//   kBits, kRounds
//   Sbox, InverseSbox   circuits from warpcipher/detail/ciphers/nibble/sboxes.hpp
//   permute(bit)        where the permutation moves a bit; unpermute is its inverse
//   kWhitened           whether round key 0, before the first round, is ever other than zero
//   kKeyBits, slot(bit) how many bits a round key has, and which of them meets the S-box output `bit`
//                       once it is permuted, or -1
#pragma once
#ifndef __CUDACC_RTC__
#include <type_traits>
#endif
#include "warpcipher/detail/ciphers/nibble/sboxes.hpp"
#include "warpcipher/detail/ciphers/sliced.hpp"

namespace warpcipher {

template <class Design>
class NibbleNetwork {
 public:
  // Each bit is spread over a byte, and its sign extended when it is used. Whole words would outgrow
  // the GPU's 2 KiB first-level constant cache several times over.
  struct alignas(8) RoundKey {
    void WC_KEY_SETUP set(int slot, u32 bit) { masks[slot / 4] |= (-bit & 0xff) << slot % 4 * 8; }

    [[nodiscard]] WC_INLINE u32 mask(int slot) const {
#ifdef __CUDA_ARCH__
      return __dp4a(static_cast<int>(masks[slot / 4]), 1 << slot % 4 * 8, 0);  // on the idle multiply pipe
#else
      return static_cast<u32>(int{static_cast<std::int8_t>(reinterpret_cast<const u8*>(masks)[slot])});
#endif
    }

    u32 masks[(Design::kKeyBits + 3) / 4];
  };
  using RoundKeys = RoundKey[Design::kRounds + 1];

  // `key` is what the specification XORs on to the state.
  static WC_KEY_SETUP void spread(Uint128 key, RoundKey& round_key) {
    round_key = {};
    WC_UNROLL
    for (int bit = 0; bit < kBits; bit++) {
      const int slot = Design::slot(bit), at = Design::permute(bit);
      if (slot >= 0) round_key.set(slot, (at < 64 ? key.low : key.high) >> at % 64 & 1);
    }
  }

  template <Direction kDirection, class Word>
  static WC_INLINE void rounds(const RoundKeys& keys, Word (&slices)[Design::kBits]) {
    constexpr bool kForward = kDirection == Direction::kEncrypt;
    constexpr int kRounds = Design::kRounds, kStep = kForward ? 1 : -1;
    using Sbox = std::conditional_t<kForward, typename Design::Sbox, typename Design::InverseSbox>;

    // The rounds add each key bit on one side of the S-box, which leaves it over at the other end.
    const RoundKey* key = &keys[kForward ? 0 : kRounds];
    if constexpr (Design::kWhitened || !kForward) add_key<~Sbox::kKeyedInputs>(*key, slices);
    Word other[kBits];
#ifdef __CUDA_ARCH__
    // The copy mostly renames registers. The few moves that are left run on the multiply pipe.
    WC_NO_UNROLL
    for (int done = 0; done < kRounds; done++, key += kStep) {
      round<kForward, Sbox>(key[0], key[kStep], slices, other);
      WC_UNROLL
      for (int bit = 0; bit < kBits; bit++) slices[bit] = other[bit];
    }
#else
    // The slices outnumber a CPU's registers, so they pass to and fro between two arrays.
    Word *from = slices, *to = other;
    for (int done = 0; done < kRounds; done++, key += kStep) {
      round<kForward, Sbox>(key[0], key[kStep], from, to);
      Word* const spent = from;
      from = to;
      to = spent;
    }
    if constexpr (kRounds % 2 != 0) std::memcpy(slices, other, sizeof other);
#endif
    if constexpr (Design::kWhitened || kForward)
      add_key<Sbox::kKeyedInputs>(keys[kForward ? kRounds : 0], slices);
  }

 private:
  static constexpr int kBits = Design::kBits;

  static WC_INLINE constexpr int slice_of(int bit) { return Sliced<Design, kBits / 8>::slice_of(bit); }

  // The key's mask for bit `bit` of the state, or zero.
  template <class Word>
  static WC_INLINE Word mask_at(const RoundKey& key, int bit) {
    const int slot = Design::slot(Design::unpermute(bit));
    return splat<Word>(slot < 0 ? 0 : key.mask(slot));
  }

  // Only to the bits of each nibble that are in kPlaces.
  template <int kPlaces, class Word>
  static WC_INLINE void add_key(const RoundKey& key, Word* slices) {
    WC_UNROLL
    for (int bit = 0; bit < kBits; bit++) {
      if ((kPlaces >> bit % 4 & 1) != 0) slices[slice_of(bit)] ^= mask_at<Word>(key, bit);
    }
  }

  // The permutation only chooses which slices are read or written.
  template <bool kForward, class Sbox, class Word>
  static WC_INLINE void round(const RoundKey& before, const RoundKey& after, const Word* from, Word* to) {
    WC_UNROLL
    for (int first = 0; first < kBits; first += 4) {
      Word x[4], k[4], y[4];
      WC_UNROLL
      for (int i = 0; i < 4; i++) {
        const int in = kForward ? first + i : Design::permute(first + i);
        const int out = kForward ? Design::permute(first + i) : first + i;
        x[i] = from[slice_of(in)];
        k[i] = (Sbox::kKeyedInputs >> i & 1) != 0 ? mask_at<Word>(before, in) : mask_at<Word>(after, out);
      }
      Sbox::apply(x, k, y);
      WC_UNROLL
      for (int i = 0; i < 4; i++) {
        const bool added = ((Sbox::kKeyedInputs | Sbox::kKeyedOutputs) >> i & 1) != 0;
        to[slice_of(kForward ? Design::permute(first + i) : first + i)] = added ? y[i] : y[i] ^ k[i];
      }
    }
  }
};

}  // namespace warpcipher
