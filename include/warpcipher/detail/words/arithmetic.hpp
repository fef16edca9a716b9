// Additions and rotations of a Word, for add-rotate-XOR ciphers.
//
// A GPU has two integer pipes of equal speed: one for logic, shifts and additions, and one for
// multiplying. Such a cipher would leave the second idle, so there these operations multiply.
#pragma once

#include "warpcipher/detail/words/word.hpp"

#ifdef __AVX2__
#include "warpcipher/detail/words/x86_intrinsics.hpp"
#endif

namespace warpcipher {

#ifdef __CUDA_ARCH__
constexpr bool kHasMultiplyPipe = true;
#else
constexpr bool kHasMultiplyPipe = false;
#endif

// Factors that a Schedule carries. If the compiler knew their values, it would turn the products
// back into shifts and additions.
struct Factors {
  u32 minus_one;
  u32 two_to_the[32];
};

inline constexpr Factors kFactors = [] {
  Factors factors{~u32{0}, {}};
  for (int i = 0; i < 32; i++) factors.two_to_the[i] = u32{1} << i;
  return factors;
}();

// A GPU can use the value of kFactors, but not its address.
WC_INLINE constexpr Factors make_factors() {
  constexpr Factors kCopy = kFactors;
  return kCopy;
}

template <class Word>
WC_INLINE Word add(Word a, Word b, const Factors& factors) {
  if constexpr (kHasMultiplyPipe) return a * factors.two_to_the[0] + b;
  return a + b;
}

template <class Word>
WC_INLINE Word subtract(Word a, Word b, const Factors& factors) {
  if constexpr (kHasMultiplyPipe) return b * factors.minus_one + a;
  return a - b;
}

// x ^ mask, for a mask of all ones or all zeros: ~x is -x - 1.
template <class Word>
WC_INLINE Word invert_if(Word x, u32 mask) {
  if constexpr (kHasMultiplyPipe) return x * (mask | 1) + mask;
  return x ^ mask;
}

// As `rotate_left`, by a fixed count. nvcc would split a rotation in three to move an XOR through it.
// AVX2 has no rotation, but for whole bytes one shuffle does the work of two shifts and an OR.
template <int kBits, class Word>
WC_INLINE Word rol(Word x) {
  static_assert(kBits > 0 && kBits < 32);
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Word) == 4) {
    Word result;
    asm("shf.l.wrap.b32 %0, %1, %1, %2;" : "=r"(result) : "r"(x), "n"(kBits));
    return result;
  }
#elif defined(__AVX2__) && !defined(__AVX512VL__)
  if constexpr (sizeof(Word) == 32 && kBits % 8 == 0) {
    const Word sources = Word{0, 4, 8, 12, 0, 4, 8, 12} * 0x01010101 + rotate_left(0x03020100U, kBits);
    return reinterpret_cast<Word>(
        _mm256_shuffle_epi8(reinterpret_cast<__m256i>(x), reinterpret_cast<__m256i>(sources)));
  }
#endif
  return rotate_left(x, kBits);
}

template <int kBits, class Word>
WC_INLINE Word ror(Word x) {
  return rol<32 - kBits>(x);
}

// The upper 16 bits of x, plus `addend`. On the GPU this is a dot product.
WC_INLINE u32 add_upper_half(u32 x, u32 addend) {
#ifdef __CUDA_ARCH__
  return __dp2a_lo(x, 0x0100U, addend);
#else
  return (x >> 16) + addend;
#endif
}

// rol(x) + addend, for a rotation by whole bytes. A product moves the lower bytes up, and a dot product
// brings the others down.
template <int kBits, class Word>
WC_INLINE Word rol_and_add(Word x, Word addend, const Factors& factors) {
  static_assert(kBits == 8 || kBits == 16);
  if constexpr (kHasMultiplyPipe && sizeof(Word) == 4) {
    const u32 rest = kBits == 8 ? scale_byte<3, 1>(x, addend) : add_upper_half(x, addend);
    return x * factors.two_to_the[kBits] + rest;
  }
  return rol<kBits>(x) + addend;
}

}  // namespace warpcipher
