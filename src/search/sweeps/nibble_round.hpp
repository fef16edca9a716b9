// A round of PRESENT or GIFT in which each block has a key of its own.
// warpcipher/detail/ciphers/nibble/network.hpp says what a Design is. Slice j is bit j of the block, read as
// one big-endian number.
#pragma once

#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// The S-boxes, the permutation, and then key_at(j) on each slice j that the Design's S-box adds a key to.
template <class Design, class Word, class KeyAt>
WC_INLINE void keyed_round(Word (&slices)[Design::kBits], KeyAt key_at) {
  using Sbox = typename Design::Sbox;
  static_assert(Sbox::kKeyedInputs == 0);
  Word next[Design::kBits];
  WC_UNROLL
  for (int first = 0; first < Design::kBits; first += 4) {
    Word x[4], k[4], y[4];
    WC_UNROLL
    for (int i = 0; i < 4; i++) {
      x[i] = slices[first + i];
      k[i] = (Sbox::kKeyedOutputs >> i & 1) != 0 ? key_at(Design::permute(first + i)) : Word{};
    }
    Sbox::apply(x, k, y);
    WC_UNROLL
    for (int i = 0; i < 4; i++) next[Design::permute(first + i)] = y[i];
  }
  WC_UNROLL
  for (int i = 0; i < Design::kBits; i++) slices[i] = next[i];
}

}  // namespace warpcipher
