// Launches the kernels for batches.
#include <algorithm>

#include "algorithms/families.hpp"
#include "batch/cuda/entries.hpp"
#include "batch/cuda/kernels/layout.hpp"
#include "batch/cuda/kernels/rows.hpp"
#include "batch/cuda/launch.hpp"
#include "batch/cuda/shares.hpp"

namespace warpcipher::gpu {
namespace {

using kernels::LongRows;
using kernels::RowSegments;

constexpr u64 kLongest = WARPCIPHER_LONGEST_ROW;

// Pooled memory for the work that is queued on one stream while this lives.
class Workspace {
 public:
  Workspace(Gpu& gpu, size_t size, Stream stream) : pool_(gpu.memory), data_(pool_.allocate(size, stream)) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { pool_.free(data_); }

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  MemoryPool& pool_;
  void* data_;
};

template <class... Family>
RowKernelEntry kernel_for(FamilyList<Family...> /*families*/, const RowCall& call) {
  static constexpr RowKernelEntry (*kChoosers[])(const RowTask&, bool) = {row_kernel_for<Family>...};
  return kChoosers[call.family](call.task, call.code_path.no_tables);
}

u32 segments_for(const RowCall& call, const RowKernelEntry& kernel) {
  const RowTask& task = call.task;
  if (!kernel.splits_chains || task.is_parallel() || task.is_inverse()) return 1;
  return static_cast<u32>(
      std::clamp<u64>(divide_up<u64>(call.longest(), RowSegments::kSize), 1, RowSegments::kMost));
}

// For a kernel that gives each thread a row at a time.
u32 blocks_for(const Gpu& gpu, const RowTask& task, kernels::LaunchShape shape) {
  const u32 most = gpu.description.properties.multiprocessors * shape.blocks_per_multiprocessor;
  return static_cast<u32>(smaller<u64>(divide_up<u64>(task.rows, shape.threads), most));
}

}  // namespace

// The host does not know where the long rows are, so a launch is told its share by weight, and finds its
// own rows.
void launch_shares(const RowCall& call, const RowKernelEntry& kernel, kernels::RowArguments& arguments,
                   u32 rows_per_warp, u32 longest_unlisted) {
  const RowTask& task = call.task;
  const u32 multiprocessors = call.gpu.description.properties.multiprocessors;
  const u64 weight = task.weight_at_most(), step = kernel.weight_per_multiprocessor * multiprocessors;
  const u32 segments = segments_for(call, kernel);
  const auto queue = [&](bool takes_long_rows, u32 segment, u64 warps) {
    arguments.takes_long_rows = takes_long_rows;
    arguments.segments.current = segment;
    arguments.segments.is_final = segment + 1 == segments;
    const auto blocks =
        static_cast<u32>(smaller(warps, u64{multiprocessors} * kernel.shape.blocks_per_multiprocessor));
    call.gpu.device->launch({kernel.entry, blocks, kernel.shape.threads, kernel.shared_bytes, &arguments},
                            call.stream);
  };
  arguments.task = task;
  arguments.no_clmad = call.code_path.no_clmad;
  if (task.rows <= call.warps_to_spread_over(kernel.shape) && weight <= step && segments == 1)
    return queue(true, 0, task.rows);

  const u64 bytes = smaller(task.in.size + task.aad.size + task.rows * task.one_aad_size, step);
  const u64 most_long = longest_unlisted == 0 ? 0 : smaller(task.rows, bytes / longest_unlisted + 1);
  const u32 states = segments == 1 ? 1 : RowSegments::states_for(smaller(task.in.size, step + 2 * kLongest));
  const size_t size = states * sizeof(Block) + sizeof(LongRows::Counts) + most_long * sizeof(u32);
  const Workspace memory(call.gpu, std::bit_ceil(size), call.stream);
  auto* counts = reinterpret_cast<LongRows::Counts*>(memory.as<Block>() + states);
  arguments.long_rows = {counts, reinterpret_cast<u32*>(counts + 1), static_cast<u32>(most_long)};
  arguments.segments.states = memory.as<Block>();
  arguments.segments.state_count = states;
  for (u64 first = 0; first < weight; first += step) {
    arguments.first_weight = first;
    arguments.end_weight = first + step < weight ? first + step : kernels::RowArguments::kToEnd;
    call.gpu.device->zero(counts, sizeof *counts, call.stream);
    queue(false, 0, divide_up<u64>(task.rows, rows_per_warp));
    for (u32 segment = 0; most_long != 0 && segment < segments; segment++) queue(true, segment, most_long);
  }
}

bool takes_one_key(size_t family, CodePath code_path, const RowTask& task) {
  return family == 0 && task.mode == Modes::kIndexOf<modes::Gcm> && task.key_count == 1 &&
         !code_path.no_tables;
}

void launch_rows(const RowCall& call) {
  const RowTask& task = call.task;
  if (call.only_key != nullptr) {
    launch_under_one_key(call);
  } else {
    kernels::RowArguments arguments{};
    launch_shares(call, kernel_for(Families{}, call), arguments, kernels::kLanes, LongRows::kShortRow);
  }
  if (task.out_front == 0) return;
  constexpr kernels::LaunchShape kShape = kernels::RowIvKernel::kShape;
  call.gpu.device->launch({row_iv_entry(), blocks_for(call.gpu, task, kShape), kShape.threads, 0, &task},
                          call.stream);
}

RowLayout measure_rows(Gpu& gpu, const RowTask& task, Stream stream) {
  using Kernel = kernels::RowLayoutKernel;
  constexpr kernels::LaunchShape kShape = Kernel::kShape;
  const auto blocks = task.rows <= Kernel::kRowsOfOneBlock ? 1 : blocks_for(gpu, task, kShape);
  Kernel::Arguments arguments{task, nullptr, nullptr, true, blocks == 1};
  const Launch launch{row_layout_entry(), blocks, kShape.threads, 0, &arguments};
  if (task.is_uniform()) {
    gpu.device->launch(launch, stream);
    return {.size = task.rows * task.room_for(0)};
  }

  const u32 most_blocks = gpu.description.properties.multiprocessors * kShape.blocks_per_multiprocessor;
  const Workspace memory(gpu, sizeof(RowLayout) * (1 + most_blocks * (1 + kShape.threads / kernels::kLanes)),
                         stream);
  arguments.whole = memory.as<RowLayout>();
  arguments.parts = arguments.whole + 1;
  gpu.device->launch(launch, stream);
  if (!arguments.writes) {
    std::swap(arguments.adds, arguments.writes);
    gpu.device->launch(launch, stream);
  }
  RowLayout layout;
  gpu.device->copy(&layout, arguments.whole, sizeof layout, stream);
  gpu.device->wait(stream);
  return layout;
}

}  // namespace warpcipher::gpu
