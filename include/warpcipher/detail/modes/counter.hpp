// Counter blocks, as 128-bit numbers. An 8-byte counter is the low half, and its carry into the high half is
// never read.
#pragma once

#include "warpcipher/detail/block.hpp"

namespace warpcipher {

inline constexpr size_t kGcmNonceSize = 12;  // the usual one, which is the counter's first bytes

// How many of a counter block's last bits are incremented. They wrap to zero, with no carry out.
enum class CounterWidth : u8 { kLast32, kWhole };

WC_INLINE Uint128 advance(Uint128 counter, u64 blocks, CounterWidth width) {
  const u64 low = counter.low + blocks;
  if (width == CounterWidth::kLast32)
    return {(counter.low & 0xffffffff00000000) | (low & 0xffffffff), counter.high};
  return {low, counter.high + (low < blocks ? 1 : 0)};
}

// The counter's bytes, at the start of a block.
WC_INLINE Block counter_block(Uint128 counter, size_t block_bytes) {
  return to_block(block_bytes == kBlockSize ? counter : Uint128{0, counter.low});
}

WC_INLINE Uint128 read_counter(const void* bytes, size_t block_bytes) {
  const Uint128 number = to_number(read_block(bytes, block_bytes));
  return block_bytes == kBlockSize ? number : Uint128{number.high, 0};
}

}  // namespace warpcipher
