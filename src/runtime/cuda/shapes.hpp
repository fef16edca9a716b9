// Launch shapes, each with its reason.
#pragma once

#include "warpcipher/device/portable.hpp"

namespace warpcipher::kernels {

struct LaunchShape {
  u32 threads;
  u32 blocks_per_multiprocessor;  // at least; it caps the registers
  u32 units_per_block;            // 0 for one persistent block on each multiprocessor
};

// The tables leave shared memory for only one block, so that has as many threads as it can, and fills them
// once.
inline constexpr LaunchShape kTableShape = {1024, 1, 0};

// GHASH wants 70 to 80 registers, and 1,024 threads would leave each only 64.
// Beside slices it wants 128.
template <class Form>
inline constexpr LaunchShape kGcmShapeOf = {Form::kLaneBlocks == 1 ? 768 : 512, 1, 0};

// With nothing to set up, small blocks let the hardware even out the load. A lane of up to 64 slices gets
// 128 registers, and one of 128 slices gets them all.
template <class Form>
inline constexpr LaunchShape kShapeOf = Form::kSharedBytes != 0 ? kTableShape
                                                                : LaunchShape{128,
                                                                              Form::kLaneBlocks == 1    ? 8
                                                                              : Form::kLaneBlocks <= 16 ? 4
                                                                                                        : 2,
                                                                              4};

template <class Form>
concept IsMixed = requires { typename Form::Tables::Keys; };

// In a mixed form, this many table warps saturate shared memory: fewer if a lane has several blocks at once,
// which needs more registers. The other warps are bitsliced: eight, or beside GHASH four.
template <IsMixed Form>
inline constexpr u32 kTableWarpsOf = Form::kRuns == 1 ? 16 : 12;
template <IsMixed Form>
inline constexpr LaunchShape kShapeOf<Form> = {32 * (kTableWarpsOf<Form> + 8), 1, 0};
template <IsMixed Form>
inline constexpr LaunchShape kGcmShapeOf<Form> = {32 * (kTableWarpsOf<Form> + 4), 1, 0};

// With less work, the warps would get one unit each, and wait for the slowest.
inline constexpr size_t kLeastMixedUnitsPerMultiprocessor = 48;

// Each warp takes eight steps. With fewer, starting the block would cost more than it saves.
inline constexpr LaunchShape kWholeUnitShape = {128, 8, 1};

// For a kernel with no cipher in it.
inline constexpr LaunchShape kPlainShape = {128, 8, 4};

// These keep a launch under 100 ms with the slowest cipher, so that a display's watchdog stays quiet:
// 32 MiB for each multiprocessor, or 16 KiB for the single thread of a chained pass.
inline constexpr size_t kLaunchUnitsPerMultiprocessor = 2048;
inline constexpr size_t kChainedLaunchUnits = 1;

// Likewise for chained pages: one for each thread of a multiprocessor, and this much of each.
inline constexpr size_t kChainedPagesPerMultiprocessor = 1024;
inline constexpr u32 kChainedSegmentSize = 4096;

}  // namespace warpcipher::kernels
