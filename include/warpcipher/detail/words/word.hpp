// Operations on a Word: a u32, or a vector of them. Each is one instruction on the GPU.
#pragma once

#include "warpcipher/detail/portable.hpp"
#include "warpcipher/detail/words/gates.hpp"

namespace warpcipher {

// `value` in every lane.
template <class Word>
WC_INLINE constexpr Word splat(u32 value) {
  return Word{} + value;
}

template <class Word>
WC_INLINE constexpr Word rotate_left(Word x, int bits) {
  return x << (bits & 31) | x >> (-bits & 31);
}

// Any function of three bits. Bit 4a + 2b + c of the table is its value, so the table is the function
// of 0xf0, 0xcc and 0xaa.
template <u8 kTable, class Word>
WC_INLINE Word lut3(Word a, Word b, Word c) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Word) == 4) {
    Word result;
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(int{kTable}));
    return result;
  }
#elif defined(__AVX512F__)
  // The instruction overwrites its first input. Given the intrinsic, GCC copies `a` even when it has no more
  // use for `b` or `c`. So the assembler puts first whichever input has the result's register.
  if constexpr (sizeof(Word) == 64) {
    constexpr int kBFirst = (kTable & 0xc3) | (kTable & 0x30) >> 2 | (kTable & 0x0c) << 2;
    constexpr int kCFirst = (kTable & 0xa5) | (kTable & 0x50) >> 3 | (kTable & 0x0a) << 3;
    Word result;
    asm(".ifc %0,%1\n vpternlogd %4,%3,%2,%0\n .else\n"
        ".ifc %0,%2\n vpternlogd %5,%3,%1,%0\n .else\n"
        ".ifc %0,%3\n vpternlogd %6,%1,%2,%0\n .else\n"
        "vmovdqa32 %1,%0\n vpternlogd %4,%3,%2,%0\n"
        ".endif\n .endif\n .endif"
        : "=v"(result)
        : "v"(a), "v"(b), "v"(c), "n"(int{kTable}), "n"(kBFirst), "n"(kCFirst));
    return result;
  }
#endif
  return lut3_by_gates<kTable>(a, b, c);
}

// Nibble i of the selector names the source of byte i: 0 to 3 are the bytes of a, 4 to 7 those of b.
template <u32 kSelector>
WC_INLINE u32 pick_bytes(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  return __byte_perm(a, b, kSelector);
#else
  const u64 both = u64{b} << 32 | a;
  constexpr int kFrom[] = {8 * (kSelector & 7), 8 * (kSelector >> 4 & 7), 8 * (kSelector >> 8 & 7),
                           8 * (kSelector >> 12 & 7)};
  return static_cast<u32>((both >> kFrom[0] & 0xff) | (both >> kFrom[1] & 0xff) << 8 |
                          (both >> kFrom[2] & 0xff) << 16 | both >> kFrom[3] << 24);
#endif
}

// Byte kByte of x, times kScale, plus `addend`. On the GPU a dot product does this on the multiply
// pipe, which leaves the logic pipe to the XORs.
template <int kByte, u32 kScale>
WC_INLINE u32 scale_byte(u32 x, u32 addend) {
  static_assert(kScale < 256);
#ifdef __CUDA_ARCH__
  return __dp4a(x, kScale << 8 * kByte, addend);
#else
  return (x >> 8 * kByte & 0xff) * kScale + addend;
#endif
}

}  // namespace warpcipher
