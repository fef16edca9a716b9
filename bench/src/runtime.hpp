// All that the experiments ask of CUDA, on GPU 0. runtime.cu provides it, and so does the emulator's
// runtime.cpp. A failed call throws.
#pragma once

#include <functional>
#include <memory>

#include "warpcipher/detail/portable.hpp"

namespace warpcipher::bench {

using Stream = void*;  // null is the legacy default stream
using Work = std::function<void()>;

struct Grid {
  u32 blocks, threads, shared_bytes;
};

namespace runtime {

// Readies a kernel for such blocks, and gives how many of them a multiprocessor holds at once.
u32 prepare(const void* entry, u32 threads, u32 shared_bytes);

// These queue work.
void launch(const void* entry, Grid grid, const void* arguments, Stream stream);
void copy(void* to, const void* from, size_t size, Stream stream);
void zero(void* address, size_t size);

void wait(Stream stream);

std::shared_ptr<u8[]> pinned_memory(size_t size);
std::shared_ptr<void> new_stream();

// The GPU's time for what `work` queues on the default stream, without the host's time to queue it.
double device_seconds(const Work& work);

}  // namespace runtime
}  // namespace warpcipher::bench
