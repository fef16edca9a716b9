// Launch shapes, each with its reason.
#pragma once

#include "warpcipher/detail/portable.hpp"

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

// In a short AES job a block takes each unit. Sixteen warps saturate shared memory.
inline constexpr LaunchShape kSpreadShape = {512, 1, 1};

// For a few short messages, one more warp works out the powers of H meanwhile.
inline constexpr LaunchShape kSpreadItemShape = {544, 1, 1};

// With more, a warp for each unit is faster, since the tables are filled only once.
inline constexpr size_t kMostSpreadUnitsPerMultiprocessor = 3;

// Such a block needs the least. It asks for up to the most, which keeps a second block off its
// multiprocessor, and so the tables below 128 KiB.
inline constexpr u32 kLeastSpreadSharedBytes = 88 << 10, kMostSpreadSharedBytes = 120 << 10;

// For many messages. A lane that derives a key needs most of 128 registers.
inline constexpr LaunchShape kItemHeaderShape = {128, 4, 4};

// Beside GHASH, a lane holds its item's round keys. Sixteen warps still saturate shared memory.
inline constexpr LaunchShape kItemChunkShape = {512, 1, 0};

// Enough loads in flight to fill PCIe, and few enough to leave the multiprocessors to other streams.
inline constexpr LaunchShape kItemCopyShape = {256, 4, 0};

// These keep a launch under 100 ms with the slowest cipher, so that a display's watchdog stays quiet:
// 32 MiB for each multiprocessor, or 16 KiB for the single thread of a chained pass.
inline constexpr size_t kLaunchUnitsPerMultiprocessor = 2048;
inline constexpr size_t kChainedLaunchUnits = 1;

// Likewise for chained pages: one for each thread of a multiprocessor, and this much of each.
inline constexpr size_t kChainedPagesPerMultiprocessor = 1024;
inline constexpr u32 kChainedSegmentSize = 4096;

}  // namespace warpcipher::kernels
