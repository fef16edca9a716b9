// Outcomes in pinned memory. A kernel writes one directly, so the host needs only a wait to read it.
#pragma once

#include <mutex>
#include <vector>

#include "message/work/task.hpp"
#include "runtime/cuda/device.hpp"

namespace warpcipher::gpu {

class PinnedOutcomes {
 public:
  explicit PinnedOutcomes(Device& device) : device_(device) {}

  // Null if all are taken, or if no memory can be pinned.
  Outcome* take();

  // No work on it may still be queued.
  void give_back(Outcome* outcome) noexcept;

 private:
  Device& device_;
  std::mutex mutex_;
  bool is_made_ = false;
  std::vector<Outcome*> idle_;
};

}  // namespace warpcipher::gpu
