// Host memory in which the CPU works on data that lies on a GPU, a part at a time.
#pragma once

#include <optional>

#include "runtime/buffers.hpp"

namespace warpcipher {

// It borrows a slot's pinned memory, which copies reach ten times as fast. If no slot is free, it takes
// pageable memory and does not wait, since its own job may hold them all. Either is wiped afterwards.
class HostStage {
 public:
  // A part of this size stays in a core's cache, and still crosses PCIe at nearly its full rate.
  static constexpr size_t kPartBytes = 1 << 20;

  // `size` is at most a slot's.
  HostStage(gpu::Gpu& gpu, size_t size);

  [[nodiscard]] u8* data() const { return data_; }

  // Between here and `home`, either way. These do not follow the work on `home`'s stream, so wait for that
  // first. A queued copy is complete after wait().
  void queue_copy(const MemorySpace& home, void* to, const void* from, size_t size) const;
  void wait() const;
  void copy(const MemorySpace& home, void* to, const void* from, size_t size) const {
    queue_copy(home, to, from, size);
    wait();
  }

 private:
  std::optional<gpu::SlotPool::Lease> lease_;
  std::optional<Scratch> pageable_;
  MemorySpace link_;  // the slot's GPU and stream
  u8* data_ = nullptr;
};

// Calls work(a stage of `size` bytes, part) for each part. They start in order, on up to `threads` threads.
// Gives the number of those.
unsigned stage_parts(gpu::Gpu& gpu, size_t size, size_t parts, unsigned threads,
                     const std::function<void(const HostStage&, size_t)>& work);

}  // namespace warpcipher
