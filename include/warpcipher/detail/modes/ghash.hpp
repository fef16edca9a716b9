// GHASH's field.
//
// A block read as a big-endian number has its polynomial's coefficients in reverse. Rather than
// reverse the bits, we work in the mirrored field, modulo x^128 + x^127 + x^126 + x^121 + 1, where
// the natural product is a * b / x^128. It matches GHASH's product if one operand carries an extra
// factor x (RFC 8452, appendix A). Every power of H here carries that factor; hashes do not.
#pragma once

#include "warpcipher/detail/block.hpp"

namespace warpcipher::ghash {

// The modulus's terms x^127 + x^126 + x^121, as they lie in the high word.
inline constexpr u64 kModulusTop = 0xc200000000000000;

// H^0, the identity of `multiply`.
WC_INLINE constexpr Uint128 one() { return {1, kModulusTop}; }

// H^1, from the encrypted zero block.
WC_INLINE Uint128 first_power(Block encrypted_zero) {
  const Uint128 h = to_number(encrypted_zero);
  const u64 overflow = 0 - (h.high >> 63);
  return {h.low << 1 ^ (overflow & 1), (h.high << 1 | h.low >> 63) ^ (overflow & kModulusTop)};
}

// The block that ends a GCM hash.
WC_INLINE constexpr Uint128 length_block(u64 aad_size, u64 text_size) {
  return {8 * text_size, 8 * aad_size};
}

// A sum of products. Karatsuba's three parts are added up apart, and reduced once at the end.
template <class Carryless>
class ProductSum {
 public:
  WC_INLINE void add(Uint128 a, Uint128 b) {
    low_ = Carryless::multiply_add(a.low, b.low, low_);
    high_ = Carryless::multiply_add(a.high, b.high, high_);
    mixed_ = Carryless::multiply_add(a.low ^ a.high, b.low ^ b.high, mixed_);
  }

  [[nodiscard]] WC_INLINE Uint128 reduce() const {
    const Uint128 middle = mixed_ ^ low_ ^ high_;
    return divide_by_x64(divide_by_x64(low_) ^ middle) ^ high_;
  }

 private:
  // Adds the multiple of the modulus that clears the low word, and drops that word.
  static WC_INLINE Uint128 divide_by_x64(Uint128 value) {
    const u64 q = value.low;
    return {value.high ^ q << 63 ^ q << 62 ^ q << 57, q ^ q >> 1 ^ q >> 2 ^ q >> 7};
  }

  Uint128 low_{}, mixed_{}, high_{};
};

template <class Carryless>
WC_INLINE Uint128 multiply(Uint128 a, Uint128 b) {
  ProductSum<Carryless> product;
  product.add(a, b);
  return product.reduce();
}

// H on the host, with the best multiplication that this CPU has.
struct Subkey {
  Uint128 h;
  Uint128 (*multiply)(Uint128, Uint128);

  // What `hash` becomes when `blocks` zero blocks follow it. A hash is linear, so parts of a message
  // can be hashed apart, moved to their places by this, and XORed together in any order.
  [[nodiscard]] Uint128 shift(Uint128 hash, u64 blocks) const {
    for (Uint128 square = h; blocks != 0; blocks >>= 1) {
      if ((blocks & 1) != 0) hash = multiply(hash, square);
      if (blocks > 1) square = multiply(square, square);
    }
    return hash;
  }
};

}  // namespace warpcipher::ghash
