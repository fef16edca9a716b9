// What the launches of the two kinds of row kernel have in common.
#pragma once

#include "batch/cuda/entries.hpp"
#include "batch/cuda/kernels/rows.hpp"
#include "batch/cuda/launch.hpp"

namespace warpcipher::gpu {

// Fills in `arguments`, which is the start of the kernel's own, and queues all its launches. The kernel lists
// only rows of more than `longest_unlisted` bytes; if that is 0, it is given no list.
void launch_shares(const RowCall& call, const RowKernelEntry& kernel, kernels::RowArguments& arguments,
                   u32 rows_per_warp, u32 longest_unlisted);

void launch_under_one_key(const RowCall& call);

}  // namespace warpcipher::gpu
