// PKCS#7 padding: 1 to a block's bytes, which each hold their count.
#pragma once

#include "warpcipher/detail/block.hpp"

namespace warpcipher::pkcs7 {

// A block that is zero but for its last `size` bytes, which are padding.
WC_INLINE Block padding(u32 size, u32 block_bytes) {
  const u32 word = size * 0x01010101;
  return (front_mask(block_bytes) ^ front_mask(block_bytes - size)) & Block{{word, word, word, word}};
}

// The size of the padding in a last block, or 0 if it is bad. The time does not tell which byte is wrong.
WC_INLINE u32 size_in(Block last, u32 block_bytes) {
  const Uint128 number = to_number(block_bytes == kBlockSize ? last : Block{{0, 0, last.w[0], last.w[1]}});
  const auto count = static_cast<u32>(number.low & 0xff);
  u32 wrong = (count - 1) & ~(block_bytes - 1);
  WC_UNROLL
  for (u32 from_end = 0; from_end < kBlockSize; from_end++) {
    const auto byte =
        static_cast<u32>((from_end < 8 ? number.low : number.high) >> 8 * (from_end % 8) & 0xff);
    wrong |= (byte ^ count) & (0 - ((from_end - count) >> 31));
  }
  return wrong == 0 ? count : 0;
}

}  // namespace warpcipher::pkcs7
