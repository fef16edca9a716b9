// Random words to real numbers, and reals to the 16-bit formats.
//
// Only IEEE 754's correctly rounded operations are used, and the build fuses none of them. So every device
// gives the same bits. Nothing here branches or calls a library, so a CPU's compiler can vectorise it.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "warpcipher/detail/portable.hpp"

namespace warpcipher::draws {

template <class Word>
class Reals {
 public:
  using Real = std::conditional_t<sizeof(Word) == 4, float, double>;

  // A multiple of 2^-24 or 2^-53, from 0 to below 1.
  static WC_INLINE Real uniform(Word word) {
    const Word top = word >> (kBits - kMantissa - 1);
    return (to_real(top >> 1) + to_real(top & 1) * Real{0.5}) * two_to_the(-kMantissa);
  }

  // Two independent standard normal numbers, by Box and Muller's method. The radius takes all of `a` and the
  // top byte of `b`, so a float reaches 7.5 and a double 10. The angle lies in one octant, and the last three
  // bits of `b` reflect it into any other, so the distribution is exactly symmetric.
  static WC_INLINE void normal_pair(Word a, Word b, Real& x, Real& y) {
    constexpr int kLowBits = kBits - kMantissa, kAngleBits = smaller(kMantissa, kBits - 11);
    const Word low = (a & ((Word{1} << kLowBits) - 1)) << 8 | b >> (kBits - 8);
    const Real u = (to_real(a >> kLowBits) + (to_real(low) + Real{0.5}) * two_to_the(-kLowBits - 8)) *
                   two_to_the(-kMantissa);
    const Real radius = std::sqrt(minus_two_log(u));

    const Real angle = (to_real(b << 8 >> (kBits - kAngleBits)) + Real{0.5}) *
                       (std::numbers::pi_v<Real> / 4 * two_to_the(-kAngleBits));
    const auto cosine = std::bit_cast<Word>(radius * taylor<0>(angle * angle));
    const auto sine = std::bit_cast<Word>(radius * (angle * taylor<1>(angle * angle)));
    const Word exchange = (cosine ^ sine) & (0 - (b & 1));
    x = std::bit_cast<Real>(cosine ^ exchange ^ b >> 1 << (kBits - 1));
    y = std::bit_cast<Real>(sine ^ exchange ^ b >> 2 << (kBits - 1));
  }

 private:
  static constexpr int kBits = 8 * sizeof(Word), kMantissa = std::numeric_limits<Real>::digits - 1;
  static constexpr int kBias = std::numeric_limits<Real>::max_exponent - 1;

  static WC_INLINE constexpr Real two_to_the(int exponent) {
    return std::bit_cast<Real>(static_cast<Word>(kBias + exponent) << kMantissa);
  }

  // For a number that fits the mantissa. A conversion is slow on a GPU, and has no vector form on most CPUs.
  static WC_INLINE Real to_real(Word number) {
    return std::bit_cast<Real>(number | std::bit_cast<Word>(two_to_the(kMantissa))) - two_to_the(kMantissa);
  }

  // With u = m 2^e and m near 1, log m = 2 atanh((m - 1) / (m + 1)).
  static WC_INLINE Real minus_two_log(Real u) {
    constexpr auto kLeast = std::bit_cast<Word>(std::numbers::sqrt2_v<Real> / 2);
    const Word shifted = std::bit_cast<Word>(u) + (std::bit_cast<Word>(Real{1}) - kLeast);
    const auto m = std::bit_cast<Real>((shifted & ((Word{1} << kMantissa) - 1)) + kLeast);
    const Real s = (1 - m) / (1 + m);
    return (kBias - to_real(shifted >> kMantissa)) * (2 * std::numbers::ln2_v<Real>)+s *
           atanh_series<1>(s * s);
  }

  // 4 atanh(s) / s, from the term in 1 / kOdd on, until the terms are below the last bit.
  template <int kOdd>
  static WC_INLINE Real atanh_series(Real square) {
    if constexpr (kOdd == (kBits == 32 ? 9 : 19)) {
      return Real{4} / kOdd;
    } else {
      return Real{4} / kOdd + square * atanh_series<kOdd + 2>(square);
    }
  }

  // Likewise cos x, from kPower 0, or sin x / x, from 1. x is at most pi / 4.
  template <int kPower, std::int64_t kFactorial = 1>
  static WC_INLINE Real taylor(Real square) {
    constexpr auto kTerm = static_cast<Real>(1.0 / kFactorial);
    if constexpr (kPower >= (kBits == 32 ? 8 : 15)) {
      return kTerm;
    } else {
      return kTerm + square * taylor<kPower + 2, -kFactorial*(kPower + 1) * (kPower + 2)>(square);
    }
  }
};

// The two 16-bit floats. Each rounds to nearest, and ties to even.
struct Bfloat16 {
  Bfloat16() = default;
  WC_INLINE explicit Bfloat16(float value) {
    const auto word = std::bit_cast<u32>(value);
    const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
    bits = static_cast<std::uint16_t>(is_nan ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16);
  }
  WC_INLINE explicit operator float() const { return std::bit_cast<float>(u32{bits} << 16); }

  std::uint16_t bits;
};

struct Float16 {
  Float16() = default;
  WC_INLINE explicit Float16(float value) {
    const u32 word = std::bit_cast<u32>(value), size = word & 0x7fffffff;
    const u32 normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    const u32 subnormal = std::bit_cast<u32>(std::bit_cast<float>(size) + 0.5F) - std::bit_cast<u32>(0.5F);
    const u32 finite = size < 0x38800000 ? subnormal : smaller<u32>(normal, 0x7c00);
    bits = static_cast<std::uint16_t>((size > 0x7f800000 ? 0x7e00 : finite) | (word >> 16 & 0x8000));
  }
  WC_INLINE explicit operator float() const {
    const u32 size = bits & 0x7fffU, normal = (size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000);
    const u32 subnormal = std::bit_cast<u32>(std::bit_cast<float>(std::bit_cast<u32>(0.5F) + size) - 0.5F);
    return std::bit_cast<float>((size < 0x400 ? subnormal : normal) | (bits & 0x8000U) << 16);
  }

  std::uint16_t bits;
};

}  // namespace warpcipher::draws
