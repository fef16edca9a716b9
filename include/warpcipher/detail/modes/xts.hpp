// XTS's tweaks: little-endian numbers in GF(2)[x] / (x^128 + x^7 + x^2 + x + 1). Each block's is the
// one before times x.
#pragma once

#include "warpcipher/detail/block.hpp"
#include "warpcipher/detail/words/carryless.hpp"

namespace warpcipher::xts {

WC_INLINE Uint128 from_block(Block block) {
  return {u64{block.w[1]} << 32 | block.w[0], u64{block.w[3]} << 32 | block.w[2]};
}

WC_INLINE Block as_block(Uint128 tweak) {
  return {{static_cast<u32>(tweak.low), static_cast<u32>(tweak.low >> 32), static_cast<u32>(tweak.high),
           static_cast<u32>(tweak.high >> 32)}};
}

// The tweak up to 32 blocks later.
WC_INLINE constexpr Uint128 step(Uint128 tweak, u32 blocks) {
  const u64 overflow = tweak.high >> 1 >> (63 - blocks);
  return {tweak.low << blocks ^ overflow ^ overflow << 1 ^ overflow << 2 ^ overflow << 7,
          tweak.high << blocks | tweak.low >> 1 >> (63 - blocks)};
}

// of[i] is the factor that advances a tweak by 2^i units. It must be a plain aggregate: given a constexpr
// constructor, nvcc silently leaves the GPU's copy zero.
struct UnitPowers {
  Uint128 of[48];
};

constexpr UnitPowers unit_powers() {
  UnitPowers powers{};
  Uint128 power{1, 0};
  for (size_t i = 0; i < kUnitBlocks; i++) power = step(power, 1);
  for (Uint128& entry : powers.of) {
    entry = power;
    power = {};
    for (int bit = 127; bit >= 0; bit--) {
      power =
          step(power, 1) ^ (((bit < 64 ? entry.low : entry.high) >> bit % 64 & 1) != 0 ? entry : Uint128{});
    }
  }
  return powers;
}

template <class Carryless>
WC_INLINE Uint128 multiply(Uint128 a, Uint128 b) {
  constexpr u64 kModulusLow = 0x87;
  const Uint128 high = Carryless::multiply_add(a.high, b.high, {});
  Uint128 middle = Carryless::multiply_add(a.low, b.high, {0, high.low});
  middle = Carryless::multiply_add(high.high, kModulusLow, Carryless::multiply_add(a.high, b.low, middle));
  return Carryless::multiply_add(middle.high, kModulusLow,
                                 Carryless::multiply_add(a.low, b.low, {0, middle.low}));
}

// The tweak some whole units later.
template <class Carryless>
WC_INLINE Uint128 skip_units(Uint128 tweak, u64 units) {
  static constexpr UnitPowers kPowers = unit_powers();
  WC_NO_UNROLL
  for (u32 bit = 0; units >> bit != 0; bit++) {
    if ((units >> bit & 1) != 0) tweak = multiply<Carryless>(tweak, kPowers.of[bit]);
  }
  return tweak;
}

// The tweak any number of blocks later, on the host.
WC_INLINE Uint128 skip_blocks(Uint128 tweak, u64 blocks) {
  tweak = skip_units<SoftwareCarryless>(tweak, blocks / kUnitBlocks);
  for (u32 left = blocks % kUnitBlocks; left != 0; left -= smaller(left, 32U))
    tweak = step(tweak, smaller(left, 32U));
  return tweak;
}

// Fills `size` bytes with tweaks, from the one given. Gives the next.
WC_INLINE Uint128 fill_tweaks(u8* out, size_t size, Uint128 tweak) {
  for (size_t at = 0; at < size; at += kBlockSize, tweak = step(tweak, 1))
    std::memcpy(out + at, &tweak, kBlockSize);
  return tweak;
}

}  // namespace warpcipher::xts
