// SHA-512 (FIPS 180-4), for a CPU thread or a GPU lane. Only the message's length steers a branch or an
// index.
#pragma once

#include "warpcipher/detail/secret.hpp"

namespace warpcipher {

// Wipes a thread's or a lane's own variable.
template <class T>
WC_INLINE void wipe_local(T& secret) {
#ifdef __CUDA_ARCH__
  static_assert(alignof(T) >= sizeof(u32));
  wipe_lane(reinterpret_cast<u32*>(&secret), sizeof secret / sizeof(u32), 1);
#else
  wipe(&secret, sizeof secret);
#endif
}

class Sha512 {
 public:
  static constexpr size_t kBlockBytes = 128, kDigestBytes = 64;
  static constexpr u32 kRounds = 80;

  // It starts as the fractional parts of the square roots of the first 8 primes.
  struct State {
    u64 words[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
  };

  struct Digest {
    u64 words[8];

    [[nodiscard]] WC_INLINE const u8* bytes() const { return reinterpret_cast<const u8*>(words); }
  };

  Sha512() = default;
  Sha512(const Sha512&) = delete;
  Sha512& operator=(const Sha512&) = delete;
  WC_INLINE ~Sha512() { wipe_local(*this); }

  [[nodiscard]] WC_INLINE const State& state() const { return state_; }

  // Starts again, from the state after `size` bytes in whole blocks.
  WC_INLINE void start(const State& state, u32 size) {
    state_ = state;
    size_ = size;
  }

  WC_OUT_OF_LINE void update(const void* data, size_t size) {
    for (const u8* next = static_cast<const u8*>(data); size != 0;) {
      const size_t used = size_ % kBlockBytes, part = smaller(size, kBlockBytes - used);
      std::memcpy(reinterpret_cast<u8*>(block_) + used, next, part);
      next += part;
      size -= part;
      size_ += part;
      if (used + part == kBlockBytes) compress();
    }
  }

  // Its `size` lowest bytes, the lowest first.
  WC_INLINE void update_with_number(u64 number, u32 size) { update(&number, size); }

  WC_OUT_OF_LINE void finish(Digest& digest) {
    const size_t used = size_ % kBlockBytes, shift = 8 * (used % 8);
    block_[used / 8] = (block_[used / 8] & ((u64{1} << shift) - 1)) | u64{0x80} << shift;
    for (size_t i = used / 8 + 1; i < 16; i++) block_[i] = 0;
    if (used >= kBlockBytes - 16) {  // no room is left for the length
      compress();
      for (u64& word : block_) word = 0;
    }
    block_[14] = big_endian(size_ >> 61);
    block_[15] = big_endian(size_ << 3);
    compress();
    WC_UNROLL
    for (int i = 0; i < 8; i++) digest.words[i] = big_endian(state_.words[i]);
  }

  static WC_INLINE u64 constant(u32 t) {
    // The fractional parts of the cube roots of the first 80 primes.
    static constexpr u64 kConstants[kRounds] = {
        0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc, 0x3956c25bf348b538,
        0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118, 0xd807aa98a3030242, 0x12835b0145706fbe,
        0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2, 0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235,
        0xc19bf174cf692694, 0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
        0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5, 0x983e5152ee66dfab,
        0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4, 0xc6e00bf33da88fc2, 0xd5a79147930aa725,
        0x06ca6351e003826f, 0x142929670a0e6e70, 0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed,
        0x53380d139d95b3df, 0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
        0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30, 0xd192e819d6ef5218,
        0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8, 0x19a4c116b8d2d0c8, 0x1e376c085141ab53,
        0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8, 0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373,
        0x682e6ff3d6b2b8a3, 0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
        0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b, 0xca273eceea26619c,
        0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178, 0x06f067aa72176fba, 0x0a637dc5a2c898a6,
        0x113f9804bef90dae, 0x1b710b35131c471b, 0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc,
        0x431d67c49c100d4c, 0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817};
    return kConstants[t];
  }

  // Round t of 16. The working variables stay where they are, and their names move back by one each round.
  static WC_INLINE void round(u64 (&v)[8], int t, u64 constant_and_word) {
    const auto at = [&](int name) WC_LAMBDA -> u64& { return v[(name - t) & 7]; };
    const u64 a = at(0), b = at(1), c = at(2), e = at(4), f = at(5), g = at(6);
    const u64 t1 =
        at(7) + constant_and_word + (g ^ (e & (f ^ g))) + (rotr(e, 14) ^ rotr(e, 18) ^ rotr(e, 41));
    at(3) += t1;
    at(7) = t1 + (rotr(a, 28) ^ rotr(a, 34) ^ rotr(a, 39)) + (b ^ ((a ^ b) & (b ^ c)));
  }

  // Replaces word t of the schedule's last 16 with the next, and gives that.
  static WC_INLINE u64 extend(u64 (&w)[16], int t) {
    const u64 x = w[(t + 1) % 16], y = w[(t + 14) % 16];
    return w[t] +=
           (rotr(x, 1) ^ rotr(x, 8) ^ x >> 7) + w[(t + 9) % 16] + (rotr(y, 19) ^ rotr(y, 61) ^ y >> 6);
  }

 private:
  static WC_INLINE u64 big_endian(u64 x) {
#ifdef __CUDA_ARCH__
    return u64{reverse_bytes(static_cast<u32>(x))} << 32 | reverse_bytes(static_cast<u32>(x >> 32));
#else
    return __builtin_bswap64(x);
#endif
  }

  static WC_INLINE u64 rotr(u64 x, int bits) { return x >> bits | x << (64 - bits); }

  WC_OUT_OF_LINE void compress() {
    u64 v[8], w[16];
    WC_UNROLL
    for (int i = 0; i < 8; i++) v[i] = state_.words[i];
    WC_UNROLL
    for (int t = 0; t < 16; t++) {
      w[t] = big_endian(block_[t]);
      round(v, t, constant(t) + w[t]);
    }
    WC_NO_UNROLL
    for (u32 first = 16; first < kRounds; first += 16) {
      WC_UNROLL
      for (int t = 0; t < 16; t++) round(v, t, constant(first + t) + extend(w, t));
    }
    WC_UNROLL
    for (int i = 0; i < 8; i++) state_.words[i] += v[i];
#ifndef __CUDA_ARCH__  // there they are registers
    wipe(w, sizeof w);
#endif
  }

  State state_;
  u64 block_[16] = {};
  u64 size_ = 0;
};

}  // namespace warpcipher
