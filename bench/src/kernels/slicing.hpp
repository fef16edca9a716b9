// PRESENT-80 and GIFT-64, by tables and bitsliced, in ECB and in key search.
#pragma once

#include "bench/src/kernels/variant.hpp"
#include "warpcipher/detail/ciphers/gift.hpp"
#include "warpcipher/detail/ciphers/present.hpp"

namespace warpcipher::bench {

// Keys and blocks are big-endian numbers. A mask is one of their bits, 32 times.
struct SlicingArguments {
  Stretch data;

  // A search tries `candidates` values of the key's low 32 bits, which are given as zero.
  u32 candidates;
  u64* lowest_match;
  u64 plain, cipher;
  u32 plain_masks[64], cipher_masks[64];

  Uint128 key;
  u32 key_masks[128];
  u64 round_keys[32];
  u64 tables[16 * 16];  // a nibble's place and value give its S-box output, permuted
  union {
    Present::Schedule present;
    Gift64::Schedule gift;
  };
};

struct SlicingCipher {
  const char* name;
  size_t key_size;
  void (*expand)(const u8* key, SlicingArguments& arguments);
  KernelVariant bulk[5];
  KernelVariant on_slices;  // ECB on data that is kept as slices
  KernelVariant search[6];

  static constexpr int kFastestInBulk = 2, kFastestInSearch = 3;
};

struct SlicingCiphers {
  SlicingCipher each[2];
  KernelVariant to_slices;
};
SlicingCiphers slicing_ciphers();

}  // namespace warpcipher::bench
