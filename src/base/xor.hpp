// XOR over host memory.
#pragma once

#include <cstring>

#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// `out` may be `a` or `b`, which would send a plain loop down the compiler's byte-by-byte path.
WC_INLINE void xor_bytes(u8* out, const u8* a, const u8* b, size_t size) {
  using Line [[gnu::vector_size(16)]] = u64;
  const auto xor_line = [&](size_t at) WC_LAMBDA {
    Line left, right;
    std::memcpy(&left, a + at, sizeof left);
    std::memcpy(&right, b + at, sizeof right);
    left ^= right;
    std::memcpy(out + at, &left, sizeof left);
  };
  size_t at = 0;
  for (; at + 4 * sizeof(Line) <= size; at += 4 * sizeof(Line)) {
    WC_UNROLL
    for (size_t part = 0; part < 4 * sizeof(Line); part += sizeof(Line)) xor_line(at + part);
  }
  for (; at + sizeof(Line) <= size; at += sizeof(Line)) xor_line(at);
  for (; at < size; at++) out[at] = a[at] ^ b[at];
}

}  // namespace warpcipher
