// AES-128-CBC decryption, out of place, with the work shared among threads in three ways.
#pragma once

#include "bench/src/kernels/variant.hpp"
#include "warpcipher/detail/ciphers/aes.hpp"

namespace warpcipher::bench {

inline constexpr size_t kPageSize = 8192;

struct CbcArguments {
  Stretch data;
  const Block* ivs;  // one for each page, or just the message's
  Aes::Schedule schedule;
};

struct CbcVariants {
  KernelVariant block_a_thread, page_a_thread, unpaged;
};
CbcVariants cbc_variants();

}  // namespace warpcipher::bench
