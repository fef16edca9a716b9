// AES-128 by the library's tables, with round keys that may lie in any memory.
#pragma once

#include "warpcipher/detail/ciphers/aes/tables.hpp"

namespace warpcipher::bench {

template <class Tables>
WC_INLINE Block aes_128(const Tables& tables, const Block* keys, Block block) {
  block = block ^ keys[0];
  WC_UNROLL
  for (int round = 1; round < 10; round++) block = tables.round(block, keys[round]);
  return tables.last_round(block, keys[10]);
}

}  // namespace warpcipher::bench
