// Vector for Armv8. x86.hpp says what each operation does.
#pragma once

#include <arm_neon.h>

#include "warpcipher/detail/block.hpp"

namespace warpcipher {
inline namespace WC_ISA {

struct Vector {
  uint64x2_t raw;
};

WC_INLINE uint8x16_t bytes_of(Vector vector) { return vreinterpretq_u8_u64(vector.raw); }
WC_INLINE Vector from_bytes(uint8x16_t bytes) { return {vreinterpretq_u64_u8(bytes)}; }

WC_INLINE Vector broadcast(const void* block) { return from_bytes(vld1q_u8(static_cast<const u8*>(block))); }
WC_INLINE Vector broadcast(Uint128 number) { return {uint64x2_t{number.low, number.high}}; }
WC_INLINE Vector fold_blocks(Vector vector) { return vector; }
WC_INLINE Vector swap_halves(Vector vector) { return {vextq_u64(vector.raw, vector.raw, 1)}; }
WC_INLINE Vector reverse_bytes(Vector vector) {
  return swap_halves(from_bytes(vrev64q_u8(bytes_of(vector))));
}

template <int kHalfA, int kHalfB>
WC_INLINE Vector multiply_halves(Vector a, Vector b) {
  const poly64x2_t left = vreinterpretq_p64_u64(a.raw);
  const poly64x2_t right = vreinterpretq_p64_u64(kHalfA == kHalfB ? b.raw : swap_halves(b).raw);
  if constexpr (kHalfA == 1) {
    return {vreinterpretq_u64_p128(vmull_high_p64(left, right))};
  } else {
    return {vreinterpretq_u64_p128(vmull_p64(vgetq_lane_p64(left, 0), vgetq_lane_p64(right, 0)))};
  }
}

WC_INLINE void keep_in_registers(Vector& a, Vector& b, Vector& c) {
  asm("" : "+w"(a.raw), "+w"(b.raw), "+w"(c.raw));
}

inline constexpr bool kAesKeyComesFirst = true;

template <bool kInverse, bool kLast>
WC_INLINE Vector aes_round(Vector state, Vector key) {
  if constexpr (kInverse) {
    const uint8x16_t substituted = vaesdq_u8(bytes_of(state), bytes_of(key));
    return from_bytes(kLast ? substituted : vaesimcq_u8(substituted));
  } else {
    const uint8x16_t substituted = vaeseq_u8(bytes_of(state), bytes_of(key));
    return from_bytes(kLast ? substituted : vaesmcq_u8(substituted));
  }
}

WC_INLINE u32 aes_sub_word(u32 word) {
  const uint8x16_t columns = vreinterpretq_u8_u32(vdupq_n_u32(word));
  return vgetq_lane_u32(vreinterpretq_u32_u8(vaeseq_u8(columns, vdupq_n_u8(0))), 0);
}

}  // namespace WC_ISA
}  // namespace warpcipher
