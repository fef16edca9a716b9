// Vector for any CPU. x86.hpp says what each operation does.
#pragma once

#include <cstring>

#include "warpcipher/detail/block.hpp"

namespace warpcipher {
inline namespace WC_ISA {

// The compiler maps this to SSE2 or NEON, which every x86-64 or AArch64 CPU has.
using WordPair [[gnu::vector_size(16)]] = u64;

struct Vector {
  WordPair raw;
};

WC_INLINE Vector broadcast(const void* block) {
  Vector vector;
  std::memcpy(&vector.raw, block, kBlockSize);
  return vector;
}
WC_INLINE Vector broadcast(Uint128 number) { return {WordPair{number.low, number.high}}; }
WC_INLINE Vector fold_blocks(Vector vector) { return vector; }
WC_INLINE Vector swap_halves(Vector vector) { return {WordPair{vector.raw[1], vector.raw[0]}}; }
WC_INLINE Vector reverse_bytes(Vector vector) {
  return {WordPair{__builtin_bswap64(vector.raw[1]), __builtin_bswap64(vector.raw[0])}};
}

}  // namespace WC_ISA
}  // namespace warpcipher
