// All that the GPU back end asks of CUDA. runtime/cuda/driver.cu provides it, and so does the tests'
// host emulator. A failed call throws a device error.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "warpcipher/detail/portable.hpp"

namespace warpcipher::gpu {

using Stream = void*;  // null is the legacy default stream
using Event = void*;

struct Properties {
  std::string name;
  int capability = 0;  // 90 for compute capability 9.0
  u32 multiprocessors = 0;
  size_t shared_bytes = 0;  // the most that a block may ask for
  size_t memory = 0;
};

struct Launch {
  const void* entry;  // from kernel_entry<Kernel>()
  u32 blocks;
  u32 threads;
  u32 shared_bytes;
  const void* arguments;  // copied before the launch returns
};

// One GPU. No call changes the thread's current device, or spoils a graph capture on another stream.
class Device {
 public:
  virtual ~Device() = default;

  // These return null when there is not enough memory. Freeing waits for the whole GPU.
  virtual void* allocate(size_t size) = 0;
  virtual void* allocate_pinned(size_t size) = 0;
  virtual void free(void* address) noexcept = 0;
  virtual void free_pinned(void* address) noexcept = 0;

  // These queue work. The source of a `copy` must last until the stream has passed it, pageable or not.
  virtual void copy(void* to, const void* from, size_t size, Stream stream) = 0;
  // From host memory to this GPU's, for a small source. It has read them on return.
  virtual void write(void* to, const void* from, size_t size, Stream stream) = 0;
  // Packs `rows` runs of `width` bytes, which start `pitch` apart.
  virtual void gather(void* to, const void* from, size_t width, size_t pitch, size_t rows, Stream stream) = 0;
  virtual void zero(void* address, size_t size, Stream stream) = 0;
  virtual void launch(const Launch& launch, Stream stream) = 0;

  virtual Stream create_stream() = 0;        // one that does not wait for the legacy default stream
  virtual u64 stream_id(Stream stream) = 0;  // unlike a handle, never reused
  virtual void wait(Stream stream) = 0;
  virtual void wait_for_all() = 0;
  virtual bool is_capturing(Stream stream) = 0;  // its work is going into a CUDA graph, and not being run

  virtual Event record(Stream stream) = 0;
  virtual void order_after(Event event, Stream stream) = 0;
  virtual bool has_passed(Event event) noexcept = 0;
  virtual void destroy(Event event) noexcept = 0;
};

// What the build and the machine have. Versions are as CUDA counts them: 13030 is 13.3.
struct Installation {
  int runtime_version = 0;  // 0 in a build without CUDA
  int driver_version = 0;   // 0 with no driver
  bool compiler_has_clmad = false;
  std::vector<int> architectures;  // those compiled for, in rising order
  std::vector<Properties> gpus;
  std::string failure;  // the driver's own words, if it could not list the GPUs
};

struct Residence {
  enum Kind : u8 { kPageable, kPinned, kGpu } kind;
  int gpu;
  bool is_mapped = false;  // pinned, and kernels reach it at the same address
};

// The driver as a whole. Only `open` creates a context.
namespace driver {
Installation query_installation();
int current_gpu();
Residence locate(const void* address);
std::unique_ptr<Device> open(int gpu);
}  // namespace driver

}  // namespace warpcipher::gpu
