#include "runtime/cuda/slots.hpp"

#include <atomic>
#include <utility>

#include "base/error.hpp"
#include "runtime/cpu/threads.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::gpu {

namespace {

// Wipes pinned memory by downloading zeros, which is several times faster than one thread's memset. Below 256
// KiB the CUDA calls would cost more than that saves.
void wipe_over_pcie(Device& device, std::span<Slot> ring) {
  constexpr size_t kSmallest = 256 << 10;
  for (const Slot& slot : ring) {
    if (slot.pinned_bytes_to_wipe < kSmallest) continue;
    device.zero(slot.in, slot.pinned_bytes_to_wipe, slot.stream);
    device.copy(slot.pinned, slot.in, slot.pinned_bytes_to_wipe, slot.stream);
  }
  for (Slot& slot : ring) {
    if (slot.pinned_bytes_to_wipe < kSmallest) continue;
    device.wait(slot.stream);
    slot.pinned_bytes_to_wipe = 0;
  }
}

}  // namespace

std::optional<Slot> SlotPool::make_slot() {
  constexpr size_t kOutcomeRoom = Slot::aligned(sizeof(Outcome));
  constexpr size_t kGpuBytes = kOutcomeRoom + 2 * Slot::kBytes;
  const auto free_gpu = [this](void* address) { device_.free(address); };
  const auto free_pinned = [this](void* address) { device_.free_pinned(address); };

  std::unique_ptr<void, decltype(free_gpu)> on_gpu(device_.allocate(kGpuBytes), free_gpu);
  if (!on_gpu) return {};
  std::unique_ptr<void, decltype(free_pinned)> pinned(device_.allocate_pinned(Slot::kBytes + sizeof(Outcome)),
                                                      free_pinned);
  if (!pinned) return {};

  Stream stream = device_.create_stream();
  u8 *host = static_cast<u8*>(pinned.release()), *start = static_cast<u8*>(on_gpu.release());
  return Slot{stream,
              host,
              reinterpret_cast<Outcome*>(host + Slot::kBytes),
              reinterpret_cast<Outcome*>(start),
              start + kOutcomeRoom,
              start + kOutcomeRoom + Slot::kBytes};
}

// The caller holds the pool's lock. Most of a slot's cost is the kernel zeroing its pinned pages.
void SlotPool::add_slots(size_t count, unsigned threads) {
  idle_.reserve(kMostSlots);  // so that adding slots and giving them back cannot fail
  std::atomic<bool> is_short{false};
  std::mutex adding;
  parallel_for(count, static_cast<unsigned>(smaller<size_t>(threads, count)), [&](size_t /*index*/) {
    const std::optional<Slot> slot = is_short ? std::nullopt : make_slot();
    if (!slot) {
      is_short = true;
      return;
    }
    const std::scoped_lock lock(adding);
    idle_.push_back(*slot);
    made_++;
  });
}

std::vector<Slot> SlotPool::take(size_t wanted, unsigned threads, bool waits) {
  std::unique_lock lock(mutex_);
  if (idle_.size() < wanted) add_slots(smaller(wanted - idle_.size(), kMostSlots - made_), threads);
  if (idle_.empty() && !waits) return {};
  if (made_ == 0) {
    memory_.release_kept();
    add_slots(1, 1);
  }
  if (made_ == 0) {
    device_error(
        "GPU memory or pinned host memory has run out: work on host data needs 9 MiB of one and 5 MiB of "
        "the other. Free some, or use the CPU.");
  }
  returned_.wait(lock, [&] { return !idle_.empty(); });
  const auto first = idle_.end() - static_cast<std::ptrdiff_t>(smaller(wanted, idle_.size()));
  std::vector<Slot> taken(first, idle_.end());
  idle_.erase(first, idle_.end());
  return taken;
}

// Waits first, since after a failure copies to the caller's memory may still be queued. GPU memory that
// cannot be wiped now stays marked, for the next job to wipe.
void SlotPool::clean(Slot& slot) noexcept {
  best_effort([&] { device_.wait(slot.stream); });
  best_effort([&] {
    if (slot.gpu_bytes_to_wipe != 0) device_.zero(slot.outcome, slot.gpu_bytes_to_wipe, slot.stream);
    slot.gpu_bytes_to_wipe = 0;
  });
  wipe(slot.pinned, std::exchange(slot.pinned_bytes_to_wipe, 0));
  wipe(slot.pinned_outcome, sizeof(Outcome));
}

void SlotPool::Lease::share(unsigned threads, const std::function<void(std::span<Slot>)>& work) {
  const size_t count = slots_.size(), rings = smaller<size_t>(threads, count);
  std::atomic<size_t> next_ring{0};
  run_on_threads(static_cast<unsigned>(rings), [&] {
    const size_t index = next_ring++, first = index * count / rings, end = (index + 1) * count / rings;
    const std::span<Slot> ring = slots().subspan(first, end - first);
    std::exception_ptr failure;
    try {
      work(ring);
      if (rings == 1) best_effort([&] { wipe_over_pcie(pool_.device_, ring); });
    } catch (...) {
      failure = std::current_exception();
    }
    for (Slot& slot : ring) pool_.clean(slot);
    if (failure) std::rethrow_exception(failure);
  });
}

void SlotPool::give_back(std::vector<Slot>& slots) noexcept {
  for (Slot& slot : slots) {
    if (slot.pinned_bytes_to_wipe != 0 || slot.gpu_bytes_to_wipe != 0) clean(slot);
  }
  const std::scoped_lock lock(mutex_);
  idle_.insert(idle_.end(), slots.begin(), slots.end());
  returned_.notify_all();
}

}  // namespace warpcipher::gpu
