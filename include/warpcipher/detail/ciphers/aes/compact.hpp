// AES on one block at a time, with no table, for a GPU lane with a key of its own: see Compact in family.hpp.
#pragma once

#include "warpcipher/detail/ciphers/aes.hpp"
#include "warpcipher/detail/ciphers/aes/sbox_gates.hpp"
#include "warpcipher/detail/words/transpose.hpp"

namespace warpcipher {

struct CompactAes {
  static constexpr const auto& kVariants = Aes::kVariants;
  static constexpr size_t kBlockBytes = Aes::kBlockBytes;

  using Compact = Aes::Schedule;  // both directions use the keys for encryption

  static WC_INLINE void expand(size_t variant, const u8* key, Compact& compact) {
    Aes::expand(key, 16 + 8 * variant, false, compact,
                [](u32 word) WC_LAMBDA { return sub_bytes<false>({{word, 0, 0, 0}}).w[0]; });
  }

  static WC_INLINE Block encrypt_one(const Compact& compact, Block block) {
    block = block ^ compact.encrypt[0];
    WC_NO_UNROLL
    for (u32 round = 1;; round++) {
      block = shift_rows<1>(sub_bytes<false>(block));
      if (round == compact.rounds) return block ^ compact.encrypt[round];
      WC_UNROLL
      for (u32& column : block.w) column = Aes::mix_column(column);
      block = block ^ compact.encrypt[round];
    }
  }

  static WC_INLINE Block decrypt_one(const Compact& compact, Block block) {
    block = block ^ compact.encrypt[compact.rounds];
    WC_NO_UNROLL
    for (u32 round = compact.rounds - 1;; round--) {
      block = shift_rows<3>(sub_bytes<true>(block)) ^ compact.encrypt[round];
      if (round == 0) return block;
      WC_UNROLL
      for (u32& column : block.w) column = Aes::inverse_mix_column(column);
    }
  }

  // Row r moves r * kColumns columns to the left: first the odd rows by kColumns, then the lower two by 2.
  template <int kColumns>
  static WC_INLINE Block shift_rows(Block block) {
    Block half;
    WC_UNROLL
    for (int c = 0; c < 4; c++) half.w[c] = pick_bytes<0x7250>(block.w[c], block.w[(c + kColumns) % 4]);
    WC_UNROLL
    for (int c = 0; c < 4; c++) block.w[c] = pick_bytes<0x7610>(half.w[c], half.w[(c + 2) % 4]);
    return block;
  }

 private:
  // After the transposition, word j has bit j of all 16 bytes in its low nibbles, and bit j + 4 in its high.
  template <bool kInverse>
  static WC_OUT_OF_LINE Block sub_bytes(Block block) {
    transpose_nibbles(block.w);
    u32 slices[8];
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++) slices[bit] = block.w[bit % 4] >> (bit & 4);
    AesSbox<kInverse>::substitute(slices);
    WC_UNROLL
    for (int bit = 0; bit < 4; bit++)
      block.w[bit] = (slices[bit] & 0x0f0f0f0f) | (slices[bit + 4] << 4 & 0xf0f0f0f0);
    transpose_nibbles(block.w);
    return block;
  }
};

}  // namespace warpcipher
