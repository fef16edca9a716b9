// Brings one side of a window of items within reach of a GPU's kernels.
//
// Items in host memory get a copy in GPU memory, packed in their order. So the kernels that need a whole
// multiprocessor never wait for PCIe, and nothing leaves the GPU before it is known to be authentic.
#pragma once

#include <optional>

#include "runtime/staged_arrays.hpp"
#include "sealed/many/cuda/launch.hpp"
#include "sealed/many/job.hpp"

namespace warpcipher::gpu {

class StagedSide {
 public:
  // Queues the copies of its tables to `tables`. The items are in host memory, or on the GPU of `space`.
  StagedSide(Side& side, size_t first, size_t count, const MemorySpace& space, StagedArrays& tables);

  [[nodiscard]] const Places& places() const { return places_; }

  [[nodiscard]] bool is_staged() const { return staged_.has_value(); }

  // Copies the staged items in or out. For pinned memory that is only queued.
  void copy(const ItemCall& call, bool is_input, unsigned thread_limit);

 private:
  using Run = Side::Run;

  [[nodiscard]] std::vector<Run> runs() const;
  void copy_through_slots(const ItemCall& call, bool is_input, unsigned thread_limit) const;

  Side& side_;
  size_t first_, count_;
  Places places_;
  size_t staged_size_ = 0;
  bool is_mapped_ = true;  // kernels can reach all that is staged
  std::optional<Scratch> staged_;
};

}  // namespace warpcipher::gpu
