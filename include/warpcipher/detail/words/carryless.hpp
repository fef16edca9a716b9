// Carry-less multiplication of 64-bit words. Each multiply_add gives a * b + sum in GF(2)[x].
#pragma once

#include "warpcipher/detail/block.hpp"

#if defined(__CUDACC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1303
#define WC_COMPILER_HAS_CLMAD 1
#else
#define WC_COMPILER_HAS_CLMAD 0
#endif

namespace warpcipher {

// By integer multiplication, with no table and no branch.
struct SoftwareCarryless {
  static WC_INLINE Uint128 multiply_add(u64 a, u64 b, Uint128 sum) {
    const auto a0 = static_cast<u32>(a), a1 = static_cast<u32>(a >> 32);
    const auto b0 = static_cast<u32>(b), b1 = static_cast<u32>(b >> 32);
    const u64 low = multiply(a0, b0);
    const u64 high = multiply(a1, b1);
    const u64 middle = multiply(a0 ^ a1, b0 ^ b1) ^ low ^ high;
    return {sum.low ^ low ^ middle << 32, sum.high ^ high ^ middle >> 32};
  }

 private:
  // Each operand is combed into four words that keep every fourth bit. At most eight ones then meet
  // in a column of an integer product, so their carries stay inside the three-bit gap above it.
  static WC_INLINE u64 multiply(u32 a, u32 b) {
    constexpr u32 kComb = 0x11111111;
    constexpr u64 kWideComb = 0x1111111111111111;
    u64 product = 0;
    WC_UNROLL
    for (int column = 0; column < 4; column++) {
      u64 terms = 0;
      WC_UNROLL
      for (int i = 0; i < 4; i++) terms ^= u64{a & kComb << i} * (b & kComb << ((column - i) & 3));
      product |= terms & kWideComb << column;
    }
    return product;
  }
};

// By the GPU's `clmad` instruction, or in software where the compiler or the target lacks it.
struct GpuCarryless {
  static WC_INLINE Uint128 multiply_add(u64 a, u64 b, Uint128 sum) {
#if WC_COMPILER_HAS_CLMAD && __CUDA_ARCH__ >= 800
    asm("clmad.lo.u64 %0, %1, %2, %0;" : "+l"(sum.low) : "l"(a), "l"(b));
    asm("clmad.hi.u64 %0, %1, %2, %0;" : "+l"(sum.high) : "l"(a), "l"(b));
    return sum;
#else
    return SoftwareCarryless::multiply_add(a, b, sum);
#endif
  }
};

}  // namespace warpcipher
