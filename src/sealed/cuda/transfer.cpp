// A transfer on a GPU, through its ring of slots. While a thread reads or writes the file for one subtask,
// its earlier subtasks cross PCIe and pass through the kernel.
//
//   unsealing   file -> slot.in -> kernel -> extent, or slot.out and then extents
//   sealing     extent, or extents and then slot.in -> kernel -> slot.out -> file
#include "message/cuda/launch.hpp"
#include "runtime/cuda/ring.hpp"
#include "sealed/cuda/file_copier.hpp"

namespace warpcipher {
namespace {

// Copies of 1 MiB get three quarters of PCIe's rate, and those of 4 MiB nearly all. A direct subtask costs a
// launch of its own and another for its staged edge, which is more than a copy of 256 KiB within the GPU.
constexpr Subtasks::Limits kLimits{
    .first_chunks = 64, .most_chunks = gpu::Slot::kUnits, .fewest_direct_chunks = 16};

// A second slot lets a thread read while its last subtask crosses. Even among 16 threads, that gains a tenth.
constexpr size_t kSlotsPerThread = 2;

}  // namespace

Transferred transfer_on_gpu(const Transfer& transfer, gpu::Gpu& gpu, gpu::CodePath code_path) {
  const gpu::Key key(transfer.cipher.key, true, code_path);
  const Subtasks subtasks(transfer.extents, transfer.task.units(), &gpu, kLimits);
  const FileCopier file(transfer, *gpu.device, subtasks.chunks());
  // Only a host's copying needs many threads.
  const size_t useful_threads = file.is_pinned() ? 2 : subtasks.chunks() / kLimits.first_chunks;
  const unsigned threads = gpu::Ring::threads_for(useful_threads, transfer.thread_limit);
  gpu::Ring ring(gpu, subtasks.count(), threads, kSlotsPerThread);

  const auto copy_parts = [&](const gpu::Slot& slot, const Subtask& subtask) {
    if (subtask.is_direct) return;
    subtasks.for_each_part(subtask, [&](const Extent& part) {
      if (transfer.seals()) gpu.device->copy(slot.in + part.offset, part.address, part.size, slot.stream);
      if (!transfer.seals()) gpu.device->copy(part.address, slot.out + part.offset, part.size, slot.stream);
    });
  };
  const auto launch = [&](gpu::Slot& slot, const Subtask& subtask, u8* sealed, u8* plain) {
    gpu::launch_task({gpu, key, transfer.task_for(subtask, sealed, plain), slot.outcome, slot.stream});
  };
  const auto begin = [&](gpu::SlotState& state, size_t index) {
    gpu::Slot& slot = state.slot;
    const Subtask& subtask = subtasks[index];
    if (!subtask.is_direct)
      slot.mark_gpu_for_wipe(transfer.seals() ? slot.in : slot.out, subtask.chunks * kUnitSize);
    if (transfer.seals()) {
      copy_parts(slot, subtask);
      launch(slot, subtask, slot.out, slot.in);
      file.begin_storing(slot, subtask);
    } else if (const Outcome cut = file.fetch(slot, subtask); !is_good(cut)) {
      ring.stop(cut);
    } else {
      launch(slot, subtask, slot.in, slot.out);
      copy_parts(slot, subtask);
    }
  };

  if (transfer.seals()) {
    ring.run(begin,
             [&](gpu::SlotState& state, size_t index) { file.finish_storing(state.slot, subtasks[index]); });
  } else {
    const gpu::Ring::Outcomes at_the_end{{}, false};
    ring.run(begin, {}, &at_the_end);
  }
  return {ring.outcome(), ring.threads(), file.route()};
}

}  // namespace warpcipher
