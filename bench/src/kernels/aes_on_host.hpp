// AES's S-box and key schedule, for the host's share of an experiment.
#pragma once

#include "warpcipher/detail/ciphers/aes.hpp"

namespace warpcipher::bench {

class AesSubWord {
 public:
  static const AesSubWord& get() {
    static const AesSubWord kOnly;
    return kOnly;
  }

  WC_INLINE u32 operator()(u32 word) const {
    u32 result = 0;
    for (int at = 0; at < 32; at += 8) result |= u32{box_[word >> at & 0xff]} << at;
    return result;
  }

 private:
  AesSubWord() {
    for (u32 x = 0; x < 256; x++) box_[x] = Aes::sbox(static_cast<u8>(x));
  }

  u8 box_[256];
};

inline Aes::Schedule aes_128_schedule(const u8* key, Direction direction) {
  Aes::Schedule schedule{};
  Aes::expand(key, 16, direction == Direction::kDecrypt, schedule, AesSubWord::get());
  return schedule;
}

}  // namespace warpcipher::bench
