// The powers of H that the GCM kernels take.
#pragma once

#include <iterator>

#include "message/work/task.hpp"
#include "runtime/cuda/thread.hpp"
#include "warpcipher/detail/modes/ghash.hpp"

namespace warpcipher::kernels {

// Those that hash one unit.
struct UnitPowers {
  static constexpr u32 kSteps = kUnitBlocks / kLanes;

  Uint128 by_step[kSteps];  // H^(32 s)
  Uint128 by_lane[kLanes];  // H^(32 - l)

  template <class Multiply>
  WC_INLINE void fill(Uint128 h, Multiply multiply) {
    Uint128 stride = by_lane[kLanes - 1] = h;
    WC_NO_UNROLL
    for (u32 i = 1; i < kLanes; i++) by_lane[kLanes - 1 - i] = stride = multiply(stride, h);
    Uint128 power = by_step[0] = ghash::one();
    WC_NO_UNROLL
    for (u32 i = 1; i < kSteps; i++) by_step[i] = power = multiply(power, stride);
  }
};

struct HashPowers : UnitPowers {
  Uint128 squares[32];  // H^(2^i); a message has fewer than 2^32 blocks

  // Each power is made of two much lower ones, so that the CPU can overlap the products. Chunks need no
  // squares.
  void fill(const ghash::Subkey& subkey, bool with_squares = true) {
    const auto to_the = [&](u32 n) -> Uint128& { return by_lane[kLanes - n]; };
    to_the(1) = squares[0] = subkey.h;
    for (u32 n = 2; n <= kLanes; n++) to_the(n) = subkey.multiply(to_the(n / 2), to_the(n - n / 2));
    by_step[0] = ghash::one();
    by_step[1] = to_the(kLanes);
    for (u32 n = 2; n < kSteps; n++) by_step[n] = subkey.multiply(by_step[n / 2], by_step[n - n / 2]);
    for (u32 i = 1; i < std::size(squares); i++)
      squares[i] = with_squares ? subkey.multiply(squares[i - 1], squares[i - 1]) : Uint128{};
  }
};

}  // namespace warpcipher::kernels
