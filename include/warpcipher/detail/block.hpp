// Sixteen bytes, and byte order.
#pragma once
#ifndef __CUDACC_RTC__
#include <cstring>
#endif
#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// The bytes lie as they do in memory, so byte 0 is the lowest byte of w[0].
struct alignas(16) Block {
  u32 w[4];
};

inline constexpr size_t kBlockSize = sizeof(Block);

// Work is split at multiples of a *unit* of plaintext. It is also the chunk size of sealed data.
inline constexpr size_t kUnitSize = 16384;
inline constexpr size_t kUnitBlocks = kUnitSize / kBlockSize;

WC_INLINE constexpr Block operator^(Block a, Block b) {
  return {{a.w[0] ^ b.w[0], a.w[1] ^ b.w[1], a.w[2] ^ b.w[2], a.w[3] ^ b.w[3]}};
}

WC_INLINE constexpr Block operator&(Block a, Block b) {
  return {{a.w[0] & b.w[0], a.w[1] & b.w[1], a.w[2] & b.w[2], a.w[3] & b.w[3]}};
}

// A mask whose first `size` bytes are all ones.
WC_INLINE Block front_mask(u32 size) {
  Block mask;
  WC_UNROLL
  for (u32 i = 0; i < 4; i++)
    mask.w[i] = size >= 4 * i + 4 ? ~u32{0} : size <= 4 * i ? 0 : (u32{1} << 8 * (size % 4)) - 1;
  return mask;
}

WC_INLINE u32 reverse_bytes(u32 x) {
#ifdef __CUDA_ARCH__
  return __byte_perm(x, 0, 0x0123);
#else
  return __builtin_bswap32(x);
#endif
}

// A block read as one big-endian number.
struct alignas(16) Uint128 {
  u64 low;
  u64 high;
};

WC_INLINE constexpr Uint128 operator^(Uint128 a, Uint128 b) { return {a.low ^ b.low, a.high ^ b.high}; }

WC_INLINE Uint128 to_number(Block block) {
  return {u64{reverse_bytes(block.w[2])} << 32 | reverse_bytes(block.w[3]),
          u64{reverse_bytes(block.w[0])} << 32 | reverse_bytes(block.w[1])};
}

WC_INLINE Block to_block(Uint128 number) {
  return {{reverse_bytes(static_cast<u32>(number.high >> 32)), reverse_bytes(static_cast<u32>(number.high)),
           reverse_bytes(static_cast<u32>(number.low >> 32)), reverse_bytes(static_cast<u32>(number.low))}};
}

// Reads `size` bytes, and pads the block with zeros.
WC_INLINE Block read_block(const void* bytes, size_t size = kBlockSize) {
  Block block{};
  std::memcpy(&block, bytes, size);
  return block;
}

// Writes a block's first `size` bytes. It is passed by value, so that the caller's copy can stay in a
// register.
WC_INLINE void write_part(void* bytes, Block block, size_t size) { std::memcpy(bytes, &block, size); }

}  // namespace warpcipher
