// Vector for x86: four blocks with AVX-512 and VAES, two with VAES, or else one.
#pragma once

#include "warpcipher/detail/block.hpp"
#include "warpcipher/detail/words/x86_intrinsics.hpp"

namespace warpcipher {
inline namespace WC_ISA {

#if defined(__VAES__) && defined(__AVX512BW__)

#define WC_X86(operation) _mm512_##operation
struct Vector {
  __m512i raw;
};
WC_INLINE Vector repeat(__m128i block) { return {_mm512_broadcast_i32x4(block)}; }
WC_INLINE __m128i xor_of_blocks(__m512i blocks) {
  const __m256i half = _mm512_castsi512_si256(blocks) ^ _mm512_extracti64x4_epi64(blocks, 1);
  return _mm256_castsi256_si128(half) ^ _mm256_extracti128_si256(half, 1);
}
WC_INLINE Vector widen(__m128i block) { return {_mm512_zextsi128_si512(block)}; }

#elif defined(__VAES__)

#define WC_X86(operation) _mm256_##operation
struct Vector {
  __m256i raw;
};
WC_INLINE Vector repeat(__m128i block) { return {_mm256_broadcastsi128_si256(block)}; }
WC_INLINE __m128i xor_of_blocks(__m256i blocks) {
  return _mm256_castsi256_si128(blocks) ^ _mm256_extracti128_si256(blocks, 1);
}
WC_INLINE Vector widen(__m128i block) { return {_mm256_zextsi128_si256(block)}; }

#else

#define WC_X86(operation) _mm_##operation
struct Vector {
  __m128i raw;
};
WC_INLINE Vector repeat(__m128i block) { return {block}; }
WC_INLINE __m128i xor_of_blocks(__m128i blocks) { return blocks; }
WC_INLINE Vector widen(__m128i block) { return {block}; }

#endif

// The 16 bytes at `block`, in every block.
WC_INLINE Vector broadcast(const void* block) {
  return repeat(_mm_loadu_si128(static_cast<const __m128i*>(block)));
}
WC_INLINE Vector broadcast(Uint128 number) {
  return repeat(_mm_set_epi64x(static_cast<long long>(number.high), static_cast<long long>(number.low)));
}

// The XOR of all the blocks in the first, and zeros in the rest.
WC_INLINE Vector fold_blocks(Vector vector) { return widen(xor_of_blocks(vector.raw)); }

WC_INLINE Vector reverse_bytes(Vector vector) {
  return {WC_X86(shuffle_epi8)(vector.raw, broadcast(Uint128{0x08090a0b0c0d0e0f, 0x0001020304050607}).raw)};
}

WC_INLINE Vector swap_halves(Vector vector) { return {WC_X86(alignr_epi8)(vector.raw, vector.raw, 8)}; }

// The carry-less product of half kHalfA of a and half kHalfB of b, where 0 is the low half.
template <int kHalfA, int kHalfB>
WC_INLINE Vector multiply_halves(Vector a, Vector b) {
#ifdef __VAES__
  return {WC_X86(clmulepi64_epi128)(a.raw, b.raw, kHalfA | kHalfB << 4)};
#else
  return {_mm_clmulepi64_si128(a.raw, b.raw, kHalfA | kHalfB << 4)};
#endif
}

// Stops the compiler from regrouping a long chain of XORs into a tree, whose terms it would spill.
WC_INLINE void keep_in_registers(Vector& a, Vector& b, Vector& c) {
  asm("" : "+v"(a.raw), "+v"(b.raw), "+v"(c.raw));
}

// x86 adds the round key at the end of a round. Arm adds it at the start.
inline constexpr bool kAesKeyComesFirst = false;

template <bool kInverse, bool kLast>
WC_INLINE Vector aes_round(Vector state, Vector key) {
#ifdef __VAES__
#define WC_AES(operation) WC_X86(operation##_epi128)
#else
#define WC_AES(operation) WC_X86(operation##_si128)
#endif
  if constexpr (kInverse) {
    return {kLast ? WC_AES(aesdeclast)(state.raw, key.raw) : WC_AES(aesdec)(state.raw, key.raw)};
  } else {
    return {kLast ? WC_AES(aesenclast)(state.raw, key.raw) : WC_AES(aesenc)(state.raw, key.raw)};
  }
#undef WC_AES
}

// The AES S-box on each byte. With four equal columns, ShiftRows changes nothing.
WC_INLINE u32 aes_sub_word(u32 word) {
  const __m128i columns = _mm_set1_epi32(static_cast<int>(word));
  return static_cast<u32>(_mm_cvtsi128_si32(_mm_aesenclast_si128(columns, _mm_setzero_si128())));
}

#undef WC_X86

}  // namespace WC_ISA
}  // namespace warpcipher
