// The choice of the pages that table and bitsliced warps side by side speed up.
#pragma once

#include "message/cuda/kernels/tile.hpp"
#include "pages/cuda/launch.hpp"
#include "runtime/cuda/shapes.hpp"
#include "warpcipher/detail/ciphers/aes/mixed.hpp"

namespace warpcipher::gpu {

// The kernel's table warps need that alignment.
inline bool suits_mixed_aes(const PageCall& call, const PagePass& pass, size_t alignment) {
  const CodePath code_path = call.key.code_path;
  if (code_path.no_tables || code_path.small_tables) return false;
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(pass.in) | reinterpret_cast<std::uintptr_t>(pass.out);
  const size_t multiprocessors = call.gpu.description.properties.multiprocessors;
  return code_path.mixed || ((addresses | pass.pitch) % alignment == 0 &&
                             kernels::Tile::fills_steps<AesSlices<Direction::kEncrypt>>(pass.size) &&
                             pass.count >= kernels::kLeastMixedUnitsPerMultiprocessor * multiprocessors);
}

}  // namespace warpcipher::gpu
