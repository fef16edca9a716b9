#include "runtime/host_stage.hpp"

#include "base/error.hpp"
#include "runtime/cuda/ring.hpp"

namespace warpcipher {
namespace {

// Below this, CUDA copies pageable memory about as fast.
constexpr size_t kSmallestToPin = 32 << 10;

}  // namespace

HostStage::HostStage(gpu::Gpu& gpu, size_t size) {
  if (size >= kSmallestToPin) best_effort([&] { lease_.emplace(gpu.slots, gpu::SlotPool::Lease::IfFree{}); });
  if (!lease_ || lease_->slots().empty()) {
    data_ = pageable_.emplace(MemorySpace(), size).data();
    return;
  }
  gpu::Slot& slot = lease_->slots().front();
  slot.mark_pinned_for_wipe(slot.pinned, size);
  link_ = MemorySpace(gpu, slot.stream);
  data_ = slot.pinned;
}

void HostStage::queue_copy(const MemorySpace& home, void* to, const void* from, size_t size) const {
  if (link_.gpu() == nullptr || home.gpu() != link_.gpu()) {
    home.copy(to, from, size);
  } else if (size != 0) {
    link_.gpu()->device->copy(to, from, size, link_.stream());
  }
}

void HostStage::wait() const {
  if (link_.gpu() != nullptr) link_.gpu()->device->wait(link_.stream());
}

unsigned stage_parts(gpu::Gpu& gpu, size_t size, size_t parts, unsigned threads,
                     const std::function<void(const HostStage&, size_t)>& work) {
  std::atomic<size_t> next{0};
  const unsigned count = gpu::Ring::threads_for(parts, threads);
  const HostStage first(gpu, size);  // before any work, so that a lack of memory changes no data
  std::atomic_flag first_is_taken;
  run_on_threads(count, [&] {
    std::optional<HostStage> own;
    if (first_is_taken.test_and_set()) {
      best_effort([&] { own.emplace(gpu, size); });
      if (!own) return;
    }
    for (size_t part = next++; part < parts; part = next++) work(own ? *own : first, part);
  });
  return count;
}

}  // namespace warpcipher
