// HKDF-Expand (RFC 5869) with HMAC-SHA-512, for a CPU thread or a GPU lane.
#pragma once

#include "sealed/work/sha512.hpp"

namespace warpcipher {

class Hkdf {
 public:
  static constexpr size_t kMostBytes = 255 * Sha512::kDigestBytes;

  // The key has at most a block.
  void set_key(const u8* key, size_t size) {
    absorb_pad(key, size, 0x36, inner_);
    absorb_pad(key, size, 0x5c, outer_);
  }

  // Fills `out`. add_info(hash) gives the info to a hash, in any number of parts.
  template <class AddInfo>
  WC_INLINE void expand(AddInfo add_info, u8* out, size_t size) const {
    Sha512 hash;
    Sha512::Digest block;
    WC_NO_UNROLL
    for (size_t done = 0; done < size; done += sizeof block) {
      next(hash, add_info, static_cast<u8>(done / sizeof block + 1), block, block);
      std::memcpy(out + done, &block, smaller(size - done, sizeof block));
    }
    wipe_local(block);
  }

  // Works out the output's block `number`, which counts from 1, from the one before.
  template <class Hash, class AddInfo>
  WC_INLINE void next(Hash& hash, AddInfo add_info, u8 number, const Sha512::Digest& before,
                      Sha512::Digest& block) const {
    hash.start(inner_, Sha512::kBlockBytes);
    if (number != 1) hash.update(&before, sizeof before);
    add_info(hash);
    hash.update_with_number(number, 1);
    hash.finish(block);
    hash.start(outer_, Sha512::kBlockBytes);
    hash.update(&block, sizeof block);
    hash.finish(block);
  }

 private:
  static void absorb_pad(const u8* key, size_t size, u8 pad, Sha512::State& state) {
    u8 block[Sha512::kBlockBytes];
    for (size_t i = 0; i < sizeof block; i++) block[i] = (i < size ? key[i] : 0) ^ pad;
    Sha512 hash;
    hash.update(block, sizeof block);
    state = hash.state();
    wipe(block, sizeof block);
  }

  Sha512::State inner_, outer_;  // after HMAC's two padded keys
};

}  // namespace warpcipher
