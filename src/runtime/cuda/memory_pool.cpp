#include "runtime/cuda/memory_pool.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace warpcipher::gpu {
namespace {

constexpr size_t kMostKeptBlocks = 256;  // bounds the search for one

// Sixteen sizes to each doubling: near sizes share blocks, and at most 6% is wasted.
size_t size_class(size_t size) {
  const size_t grain = std::max(std::bit_floor(size) / 16, size_t{512});
  return std::max(size, divide_up(std::max(size, size_t{1}), grain) * grain);
}

}  // namespace

void* MemoryPool::allocate(size_t size, Stream stream, bool is_zero) {
  Allocation wanted{nullptr, size_class(size), device_.stream_id(stream), size, stream, is_zero};
  if (void* address = reuse(wanted)) return address;

  wanted.address = device_.allocate(wanted.size);
  if (wanted.address == nullptr) {
    release_kept();
    wanted.size = std::max(size, size_t{1});
    wanted.address = device_.allocate(wanted.size);
  }
  if (wanted.address == nullptr) {
    device_error(
        "the GPU is out of memory: %zu bytes are needed. Free some, or give an output buffer in host memory.",
        size);
  }
  try {
    if (is_zero) device_.zero(wanted.address, wanted.size, stream);
  } catch (const Error&) {
    device_.free(wanted.address);
    throw;
  }
  const std::scoped_lock lock(mutex_);
  by_address_[wanted.address] = in_use_.insert(in_use_.end(), wanted);
  return wanted.address;
}

void* MemoryPool::reuse(const Allocation& wanted) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(kept_, [&](const Allocation& kept) {
    return kept.size == wanted.size && kept.stream_id == wanted.stream_id && kept.is_zero == wanted.is_zero;
  });
  if (found == kept_.end()) return nullptr;
  found->asked_size = wanted.asked_size;
  found->stream = wanted.stream;
  by_address_[found->address] = found;
  in_use_.splice(in_use_.end(), kept_, found);
  kept_bytes_ -= wanted.size;
  return found->address;
}

Stream MemoryPool::own_stream() {
  const std::scoped_lock lock(mutex_);
  if (own_stream_ == nullptr) own_stream_ = device_.create_stream();
  return own_stream_;
}

// A graph would replay the wipe when the block is another's. The handle of a thread's default stream means
// a different stream on another thread.
bool MemoryPool::queue_wipe(const Allocation& block) {
  if (device_.is_capturing(block.stream) || device_.stream_id(block.stream) != block.stream_id) return false;
  device_.zero(block.address, block.asked_size, block.stream);
  return true;
}

void MemoryPool::wipe_and_free(void* address, bool shared) noexcept {
  std::unique_lock lock(mutex_);
  const auto entry = by_address_.find(address);
  if (entry == by_address_.end()) return;
  const Allocation block = *entry->second;
  lock.unlock();
  bool is_wiped = block.asked_size == 0;
  best_effort([&] {
    if (!is_wiped && (shared || !queue_wipe(block))) {
      device_.wait_for_all();
      device_.zero(address, block.asked_size, own_stream());
      device_.wait(own_stream());
    }
    is_wiped = true;
  });
  retire(address, is_wiped);
}

void MemoryPool::free(void* address) noexcept { retire(address, true); }

void MemoryPool::retire(void* address, bool is_reusable) noexcept {
  std::unique_lock lock(mutex_);
  const auto entry = by_address_.find(address);
  if (entry == by_address_.end()) return;
  const auto allocation = entry->second;
  by_address_.erase(entry);
  if (!is_reusable || allocation->size > limit_) {
    in_use_.erase(allocation);
    lock.unlock();
    device_.free(address);
  } else {
    kept_bytes_ += allocation->size;
    kept_.splice(kept_.begin(), in_use_, allocation);
    lock.unlock();
    release_down_to(limit_);
  }
}

void MemoryPool::release_down_to(size_t bytes) noexcept {
  std::list<Allocation> released;
  {
    const std::scoped_lock lock(mutex_);
    while (kept_bytes_ > bytes || kept_.size() > kMostKeptBlocks) {
      kept_bytes_ -= kept_.back().size;
      released.splice(released.end(), kept_, std::prev(kept_.end()));
    }
  }
  for (const Allocation& allocation : released) device_.free(allocation.address);
}

}  // namespace warpcipher::gpu
