// The GPUs that this process has started, each with its pools.
#pragma once

#include "runtime/cuda/inventory.hpp"
#include "runtime/cuda/pinned_outcomes.hpp"
#include "runtime/cuda/slots.hpp"

namespace warpcipher::gpu {

struct Gpu {
  Gpu(int number, const Description& description);

  int number;
  Description description;
  std::unique_ptr<Device> device;
  MemoryPool memory;
  SlotPool slots;
  PinnedOutcomes outcomes;
};

// Taken on the first call, and then kept.
const Inventory& inventory();

// These throw a device error that says why there is no such usable GPU.
Gpu& start(int number);
int current_gpu();
Residence locate(const void* address);

// As `start`, for a caller's stream. One that is being captured into a CUDA graph is an invalid argument.
Gpu& start_for(int number, Stream stream);

// These two never touch CUDA. The first gives null if that GPU has not been started.
Gpu* find_started(int number) noexcept;
bool any_started() noexcept;

}  // namespace warpcipher::gpu
