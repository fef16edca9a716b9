// The pooled buffers that carry host data through a GPU, a subtask at a time.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "message/work/task.hpp"
#include "runtime/cuda/memory_pool.hpp"

namespace warpcipher::gpu {

struct Slot {
  // 4 MiB: one slow host thread can still queue such subtasks faster than PCIe moves them.
  static constexpr size_t kUnits = 256;
  static constexpr size_t kBytes = kUnits * kSealedChunkSize;

  // Rounds a size up, so that what follows it is as aligned as an allocation.
  static constexpr size_t aligned(size_t size) { return divide_up<size_t>(size, 256) * 256; }

  // Call these before secrets are written. The slot's memory is later wiped from its start to the furthest
  // byte marked.
  void mark_pinned_for_wipe(const void* address, size_t size) {
    pinned_bytes_to_wipe = reach(pinned_bytes_to_wipe, pinned, address, size);
  }
  void mark_gpu_for_wipe(const void* address, size_t size) {
    gpu_bytes_to_wipe = reach(gpu_bytes_to_wipe, outcome, address, size);
  }

  Stream stream;
  u8* pinned;  // carries a subtask up, then down
  Outcome* pinned_outcome;
  Outcome* outcome;  // these three are on the GPU, in this order
  u8* in;
  u8* out;
  size_t pinned_bytes_to_wipe = 0, gpu_bytes_to_wipe = 0;

 private:
  static size_t reach(size_t so_far, const void* start, const void* address, size_t size) {
    const size_t end = static_cast<const u8*>(address) - static_cast<const u8*>(start) + size;
    return end > so_far ? end : so_far;
  }
};

class SlotPool {
 public:
  SlotPool(Device& device, MemoryPool& memory) : device_(device), memory_(memory) {}

  // Slots that one job holds. They are wiped before they go back: pinned memory at once, and GPU memory by
  // work on the slot's stream, which may still be queued when the next job takes it.
  class Lease {
   public:
    // Takes at least one slot and up to `wanted`: fewer if memory is short or other jobs hold them.
    // Up to `threads` threads make those that the pool lacks.
    Lease(SlotPool& pool, size_t wanted, unsigned threads = 1)
        : pool_(pool), slots_(pool.take(wanted, threads, true)) {}

    // Takes one slot, or none if that would mean waiting.
    struct IfFree {};
    Lease(SlotPool& pool, IfFree /*tag*/) : pool_(pool), slots_(pool.take(1, 1, false)) {}

    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { pool_.give_back(slots_); }

    [[nodiscard]] std::span<Slot> slots() { return slots_; }

    // Calls `work` on up to `threads` threads, as run_on_threads does, each with a ring of slots to itself.
    // A thread then waits for its slots and wipes them, even after a failure.
    void share(unsigned threads, const std::function<void(std::span<Slot>)>& work);

   private:
    SlotPool& pool_;
    std::vector<Slot> slots_;
  };

 private:
  // However many threads call, a GPU pins about 160 MiB at most, and twice that of its own memory.
  static constexpr size_t kMostSlots = 40;

  std::vector<Slot> take(size_t wanted, unsigned threads, bool waits);
  void clean(Slot& slot) noexcept;
  void give_back(std::vector<Slot>& slots) noexcept;
  std::optional<Slot> make_slot();
  void add_slots(size_t count, unsigned threads);

  Device& device_;
  MemoryPool& memory_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Slot> idle_;
  size_t made_ = 0;
};

}  // namespace warpcipher::gpu
