// The AES S-box as a circuit of AND and XOR, which the compiler derives. On a CPU with only two-input gates,
// AES is about a fifth faster with this than with the three-input circuit of sbox_gates.hpp.
//
// A byte is rewritten as hY + l, with h and l in GF(16) = GF(2)[z] / (z^4 + z + 1) and Y^2 = Y + z^3.
// Its inverse is (hY + h + l) / (z^3 h^2 + l (h + l)): three products and one inverse in GF(16).
#pragma once

#include "warpcipher/detail/ciphers/aes.hpp"

namespace warpcipher::aes_sbox {

// Column i is the image of bit i.
struct LinearMap {
  u8 columns[8];

  constexpr u8 operator()(u8 x) const {
    u8 image = 0;
    for (int i = 0; i < 8; i++) image ^= (x >> i & 1) != 0 ? columns[i] : 0;
    return image;
  }

  template <class Function>
  static constexpr LinearMap of(Function function) {
    LinearMap map{};
    for (int i = 0; i < 8; i++) map.columns[i] = function(static_cast<u8>(1 << i));
    return map;
  }
};

template <class Predicate>
constexpr u8 first_byte(Predicate holds) {
  u8 x = 0;
  while (!holds(x)) x++;
  return x;
}

constexpr LinearMap inverse_of(LinearMap map) {
  return LinearMap::of([&](u8 image) { return first_byte([&](u8 x) { return map(x) == image; }); });
}

constexpr u8 power(u8 x, int exponent) {
  return exponent == 0 ? 1 : Aes::multiply(x, power(x, exponent - 1));
}

// z and Y as elements of AES's own field. A tower byte is l in its low nibble and h in its high one.
inline constexpr u8 kZ = first_byte([](u8 x) { return (power(x, 4) ^ x) == 1; });
inline constexpr u8 kY = first_byte([](u8 x) { return (power(x, 2) ^ x) == power(kZ, 3); });
inline constexpr LinearMap kFromTower = LinearMap::of([](u8 bit) {
  const int index = std::countr_zero(bit);
  return Aes::multiply(power(kZ, index % 4), index < 4 ? 1 : kY);
});
inline constexpr LinearMap kToTower = inverse_of(kFromTower);
inline constexpr LinearMap kTowerToOutput =
    LinearMap::of([](u8 x) { return Aes::sbox_linear_map(kFromTower(x)); });
inline constexpr LinearMap kOutputToTower = inverse_of(kTowerToOutput);
inline constexpr LinearMap kScaledSquare =
    LinearMap::of([](u8 h) { return kToTower(Aes::multiply(power(kZ, 3), power(kFromTower(h), 2))); });

// The inverse in GF(16) as a polynomial: terms[m] has the output bits in which the product of the
// input bits m appears.
struct Polynomial {
  u8 terms[16];
};
inline constexpr Polynomial kNibbleInverse = [] {
  Polynomial polynomial{};
  for (u8 m = 0; m < 16; m++) {
    for (u8 x = 0; x < 16; x++) polynomial.terms[m] ^= (x & ~m) == 0 ? kToTower(power(kFromTower(x), 14)) : 0;
  }
  return polynomial;
}();

// XORs `word` into the outputs that `mask` names.
template <class Word>
WC_INLINE void scatter(Word word, u8 mask, Word* out, int outputs) {
  WC_UNROLL
  for (int bit = 0; bit < outputs; bit++) {
    if ((mask >> bit & 1) != 0) out[bit] ^= word;
  }
}

template <LinearMap kMap, int kBits, class Word>
WC_INLINE void add_mapped(const Word* in, Word* out) {
  WC_UNROLL
  for (int i = 0; i < kBits; i++) scatter(in[i], kMap.columns[i], out, kBits);
}

template <class Word>
WC_INLINE void add_product(const Word* a, const Word* b, Word* out) {
  Word full[7] = {};
  WC_UNROLL
  for (int i = 0; i < 16; i++) full[i / 4 + i % 4] ^= a[i / 4] & b[i % 4];
  WC_UNROLL
  for (int i = 0; i < 7; i++) scatter(full[i], i < 4 ? 1 << i : 3 << (i - 4), out, 4);  // z^4 = z + 1
}

template <class Word>
WC_INLINE void add_inverse(const Word* in, Word* out) {
  Word products[16] = {~Word{}};
  WC_UNROLL
  for (int m = 1; m < 16; m++) {
    products[m] = products[m & (m - 1)] & in[__builtin_ctz(m)];
    scatter(products[m], kNibbleInverse.terms[m], out, 4);
  }
}

// Slice j holds bit j of as many bytes as the word has bits.
template <Direction kDirection, class Word>
WC_INLINE void substitute(Word (&slices)[8]) {
  constexpr bool kForward = kDirection == Direction::kEncrypt;
  if constexpr (!kForward) scatter(~Word{}, Aes::kSboxConstant, slices, 8);
  Word tower[8] = {};
  add_mapped<kForward ? kToTower : kOutputToTower, 8>(slices, tower);

  const Word* low = tower;
  const Word* high = tower + 4;
  const Word sum[4] = {low[0] ^ high[0], low[1] ^ high[1], low[2] ^ high[2], low[3] ^ high[3]};
  Word norm[4] = {}, reciprocal[4] = {}, inverse[8] = {};
  add_mapped<kScaledSquare, 4>(high, norm);
  add_product(low, sum, norm);
  add_inverse(norm, reciprocal);
  add_product(sum, reciprocal, inverse);
  add_product(high, reciprocal, inverse + 4);

  WC_UNROLL
  for (int i = 0; i < 8; i++) slices[i] = Word{};
  add_mapped<kForward ? kTowerToOutput : kFromTower, 8>(inverse, slices);
  if constexpr (kForward) scatter(~Word{}, Aes::kSboxConstant, slices, 8);
}

}  // namespace warpcipher::aes_sbox
