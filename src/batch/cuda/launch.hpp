// Row tasks that are already in a GPU's memory, keys and all.
#pragma once

#include "batch/work/task.hpp"
#include "message/cuda/launch.hpp"
#include "runtime/cuda/shapes.hpp"

namespace warpcipher::gpu {

struct RowCall {
  Gpu& gpu;
  size_t family;
  CodePath code_path;
  const RowTask& task;
  Stream stream;
  const Key* only_key = nullptr;                 // if `takes_one_key`; the task then needs no keys
  u64 longest_message = WARPCIPHER_LONGEST_ROW;  // a tighter bound may save launches

  // A bound on the size of the task's messages.
  [[nodiscard]] u64 longest() const {
    return smaller(longest_message, task.in.offsets != nullptr ? task.in.size : task.in.width);
  }

  // A small batch is spread over this many warps, each with few rows.
  [[nodiscard]] u64 warps_to_spread_over(kernels::LaunchShape shape) const {
    if (code_path.bulk) return 1;
    return u64{gpu.description.properties.multiprocessors} * shape.blocks_per_multiprocessor * shape.threads /
           kernels::kLanes;
  }
};

// Whether there is a kernel for the task that takes its only key ready expanded.
bool takes_one_key(size_t family, CodePath code_path, const RowTask& task);

// Queues a task, in launches that are each short.
void launch_rows(const RowCall& call);

// Checks the offsets and writes those of the output. It waits for that, unless the task is uniform. The task
// has at least one row.
RowLayout measure_rows(Gpu& gpu, const RowTask& task, Stream stream);

}  // namespace warpcipher::gpu
