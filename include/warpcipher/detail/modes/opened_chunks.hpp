// What the library leaves in GPU memory for a user's kernel that unseals chunks (device/sealed.cuh).
#pragma once

#include "warpcipher/detail/ciphers/aes/slices.hpp"

namespace warpcipher {

struct OpenedChunks {
  // A kernel may be built with the header of another release. So the first two fields never move, and any
  // other change takes a new kLayout.
  static constexpr u64 kLayout = 1;

  // `failure` is the least that any warp has reported: a chunk's number, or one of these.
  static constexpr u64 kNoFailure = ~u64{0}, kOtherLayout = kNoFailure - 1, kNoSuchChunk = kNoFailure - 2;

  u64 layout;
  u64 failure;

  const u8* chunks;
  u64 size;            // of the plaintext
  Uint128 nonce;       // then 32 zero bits
  Uint128 powers[32];  // H^1 to H^32
  AesSlices<Direction::kEncrypt>::Keys keys;
};

}  // namespace warpcipher
