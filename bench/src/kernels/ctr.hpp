// AES-128, LEA-128 and CHAM-128/128 in CTR, by a plain kernel to which techniques are added.
#pragma once

#include "bench/src/kernels/variant.hpp"
#include "warpcipher/detail/words/arithmetic.hpp"

namespace warpcipher::bench {

// A warp takes this many Blocks at a time, whose counters differ only in their last byte. The data is whole
// runs, and the counter starts at one.
inline constexpr u32 kCtrRun = 256;

struct CtrConstants {
  static constexpr u32 kKeyWords = 96;

  alignas(16) u32 keys[kKeyWords];
  u32 tables[4 * 256];
};

struct CtrArguments {
  Stretch data;  // with no input, the output is the keystream
  Uint128 counter;
  const CtrConstants* in_global_memory;
  CtrConstants in_constant_memory;
  Factors factors;
};

struct CtrCipher {
  const char* name;
  void (*expand)(const u8* key, CtrConstants& constants);
  KernelVariant plain, all_together;
  KernelVariant alone[8], all_but[5];  // the entries that a cipher has no use for are null
};

struct CtrCiphers {
  CtrCipher each[3];
};
CtrCiphers ctr_ciphers();

}  // namespace warpcipher::bench
