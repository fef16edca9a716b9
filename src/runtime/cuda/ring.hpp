// The ring of slots that takes any work through a GPU when its data lies elsewhere, in bounded memory.
//
// Each subtask of the work goes up, through its kernels and down again on the stream of one slot. Each host
// thread takes turns at a few slots, so its own copies and file calls overlap the copies over PCIe.
//
// A subtask counts as finished only once its stream has been waited for. If the GPU fails, every other
// subtask still has its input, so the CPU can do exactly those. In place, that takes care, since a copy that
// the GPU was making may have ended anywhere. So pageable memory is written only by the host, and output that
// replaces pinned input can be downloaded twice: first to the slot, from which the host can complete it.
#pragma once

#include <atomic>
#include <optional>

#include "runtime/cpu/threads.hpp"
#include "runtime/cuda/gpu.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::gpu {

// The slot's buffers that data passes through, between its own memory and a kernel. With neither, the kernel
// reaches it directly.
struct Staging {
  bool in_pinned, on_gpu;
  bool twice =
      false;  // output only, with both. Its subtasks take at most half a slot, and the first is the largest
};

// A slot, and the copies of the subtask that it has.
class SlotState {
 public:
  SlotState(Device& device, Slot& slot) : slot(slot), device_(&device) {}

  // Queues the subtask's input. Gives where a kernel finds it.
  const u8* upload(const u8* from, size_t size, Staging staging);

  // Says where the subtask's output belongs, and gives where a kernel must write it: `gpu_room` if it is
  // staged on the GPU. With a null `to`, it is left in the slot's pinned memory.
  u8* expect_output(u8* to, size_t size, Staging staging, u8* gpu_room);

  Slot& slot;

 private:
  friend class Ring;

  struct Output {
    u8 *to = nullptr, *pinned = nullptr,
       *on_gpu = nullptr;  // the last two are null if it does not pass there
    size_t size = 0;
    bool twice = false;
  };

  void download() const;
  void copy_to_caller();
  void complete_second_copy() noexcept;

  Device* device_;
  size_t turns_ = 0, first_output_size_ = 0;
  std::optional<size_t> subtask_;  // whose work is queued
  Output output_;
  std::optional<Output> second_copy_;  // which is queued, and may not have ended
  Outcome outcome_;                    // of its finished subtasks
};

class Ring {
 public:
  // The outcome into which each slot's kernels merge.
  struct Outcomes {
    Outcome initial;
    bool after_each_subtask;  // as the CPU needs, to take over. Otherwise it comes down once, at the end
  };

  // Queues a subtask's work on the slot's stream, or is told that it has ended.
  using Step = std::function<void(SlotState&, size_t subtask)>;

  // Takes the slots, and touches no data.
  Ring(Gpu& gpu, size_t subtasks, unsigned threads, size_t slots_per_thread);

  // The host threads to ask for, if the work would keep `useful` of them busy. More than 16 only wait for
  // PCIe.
  static unsigned threads_for(size_t useful, unsigned limit) {
    return threads_worth_using(smaller<size_t>(useful, 16), limit);
  }

  [[nodiscard]] unsigned threads() const { return threads_; }

  // The output is complete on return. Subtasks start in order.
  void run(const Step& begin, const Step& end = {}, const Outcomes* outcomes = nullptr);

  // From a step: no more subtasks are to start, because of this outcome.
  void stop(const Outcome& cause);

  // Of the finished subtasks.
  [[nodiscard]] const Outcome& outcome() const { return total_; }

  // After a failure, calls visit(first, count) for each run of subtasks that is still to do.
  void for_each_unfinished(const std::function<void(size_t, size_t)>& visit) const;

 private:
  struct Steps {
    const Step &begin, &end;
    const Outcomes* outcomes;
  };

  void run_on_this_thread(std::span<Slot> slots, const Steps& steps);
  void take_turns(std::span<SlotState> states, const Steps& steps);
  void begin_subtask(SlotState& state, size_t subtask, const Steps& steps) const;
  void end_subtask(SlotState& state, const Steps& steps);

  Device& device_;
  std::vector<u8> is_finished_;  // for each subtask
  SlotPool::Lease lease_;
  unsigned threads_;
  std::atomic<size_t> next_subtask_{0};
  std::mutex mutex_;
  Wiped<Outcome> total_;
};

}  // namespace warpcipher::gpu
