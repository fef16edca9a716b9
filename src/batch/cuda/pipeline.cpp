#include "batch/cuda/pipeline.hpp"

#include <algorithm>

#include "batch/work/splitter.hpp"

namespace warpcipher::gpu {
namespace {

// Some 15,000 short rows. A subtask takes six calls to CUDA, and the threads' calls take turns.
constexpr u64 kSubtaskWeight = 2 << 20;
static_assert(kSubtaskWeight + PackedInput::kOverhead <= Slot::kBytes &&
              WARPCIPHER_LONGEST_ROW < kSubtaskWeight);

constexpr u64 kSlotsPerThread = 2;
constexpr Staging kThroughBoth{true, true};

void copy_on_host(void* to, const void* from, size_t size) { std::memcpy(to, from, size); }

// A bound on the rows' sizes. Only chained modes use it, to count their segments.
u64 longest_message(const RowTask& task) {
  if (task.is_parallel()) return WARPCIPHER_LONGEST_ROW;
  u64 longest = 0;
  for (u64 index = 0; index < task.rows; index++) longest = std::max<u64>(longest, task.in.cell(index).size);
  return longest;
}

}  // namespace

u64 RowPipeline::subtasks_in(const RowTask& task) { return divide_up(task.weight(), kSubtaskWeight); }

RowPipeline::RowPipeline(Gpu& gpu, const RowTask& task, unsigned thread_limit)
    : subtasks_(split_rows(task, kSubtaskWeight)),
      ring_(gpu, subtasks_.size(), Ring::threads_for(subtasks_in(task), thread_limit), kSlotsPerThread) {}

void RowPipeline::run(const RowCall& call) {
  std::vector<PackedOutput> outputs(subtasks_.size());
  const auto begin = [&](SlotState& state, size_t index) {
    const Slot& slot = state.slot;
    const RowTask& subtask = subtasks_[index];
    PackedInput input(slot.pinned, slot.in, Slot::kBytes, copy_on_host);
    RowTask packed = input.pack_layout(subtask);
    input.pack_cells(subtask, packed);
    packed.keys = call.task.keys;
    state.upload(slot.pinned, input.size(), kThroughBoth);
    outputs[index] = PackedOutput(subtask, packed, slot.out, Slot::kBytes);
    state.expect_output(nullptr, outputs[index].size(), kThroughBoth, slot.out);
    launch_rows({call.gpu, call.family, call.code_path, packed, slot.stream, call.only_key,
                 longest_message(subtask)});
  };
  ring_.run(begin,
            [&](SlotState& state, size_t index) { outputs[index].unpack(state.slot.pinned, copy_on_host); });
}

void RowPipeline::finish_elsewhere(const std::function<void(const RowTask&)>& finish) const {
  ring_.for_each_unfinished([&](size_t first, size_t count) {
    std::ranges::for_each(std::span(subtasks_).subspan(first, count), finish);
  });
}

}  // namespace warpcipher::gpu
