// Pooled GPU memory. Allocating from CUDA is slow, and freeing to it waits for the whole GPU.
//
// A block may be freed while work on it is still queued. It can be reused at once on the stream that
// it was allocated for, since new work there comes later. It is reused on no other.
#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "runtime/cuda/device.hpp"

namespace warpcipher::gpu {

class MemoryPool {
 public:
  // At most `limit` bytes are kept for reuse.
  MemoryPool(Device& device, size_t limit) : device_(device), limit_(limit) {}

  // A block that `is_zero` must be so again, by the work on it, when it is freed. That saves zeroing it for
  // its next use.
  void* allocate(size_t size, Stream stream, bool is_zero = false);

  // For a block that only its own stream has used.
  void free(void* address) noexcept;

  // Zeroes a block after the work on it, and frees it. `shared`: that work may be on any stream, so this
  // waits for the whole GPU. Otherwise the block's stream must still exist.
  void wipe_and_free(void* address, bool shared) noexcept;

  // For cleaning up. Unlike the legacy stream, it never joins a capture.
  Stream own_stream();

  // Gives every kept block back to CUDA.
  void release_kept() noexcept { release_down_to(0); }

 private:
  struct Allocation {
    void* address;
    size_t size;
    u64 stream_id;
    size_t asked_size;
    Stream stream;
    bool is_zero;
  };

  void* reuse(const Allocation& wanted);
  bool queue_wipe(const Allocation& block);
  void retire(void* address, bool is_reusable) noexcept;
  void release_down_to(size_t bytes) noexcept;

  Device& device_;
  size_t limit_;
  std::mutex mutex_;
  std::list<Allocation> in_use_;
  std::unordered_map<void*, std::list<Allocation>::iterator> by_address_;
  std::list<Allocation> kept_;  // the newest first
  size_t kept_bytes_ = 0;
  Stream own_stream_ = nullptr;
};

}  // namespace warpcipher::gpu
