// The part of a search that a cipher sees.
#pragma once

#include "warpcipher/detail/block.hpp"

namespace warpcipher {

inline constexpr size_t kMostKeyBytes = 32;

// A key, or a mask of one. Bits are counted as in one big-endian number: bit 0 is in the last byte.
struct KeyBits {
  u8 bytes[kMostKeyBytes];
  u32 size;

  [[nodiscard]] WC_INLINE bool bit(u32 at) const { return (bytes[size - 1 - at / 8] >> at % 8 & 1) != 0; }
  WC_INLINE void flip(u32 at) { bytes[size - 1 - at / 8] ^= static_cast<u8>(1 << at % 8); }
};

// Consecutive candidates that differ only in the lowest unknown bits. Bit i of a candidate's *offset* goes
// to bit places[i] of the key.
struct Window {
  static constexpr u32 kMostBits = 31;

  KeyBits key;  // at offset 0
  u8 places[kMostBits];
  u32 bits;
  size_t variant;
  Block plain, cipher;  // the first pair. An 8-byte block is words 0 and 1, then zeros
};

// Where a back end sends the offsets that it could not rule out. Threads may call it at once.
class Suspects {
 public:
  virtual void examine(u32 first, u32 end) = 0;

 protected:
  ~Suspects() = default;
};

}  // namespace warpcipher
