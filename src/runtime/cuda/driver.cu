// runtime/cuda/device.hpp on the CUDA runtime. It is linked statically, so its pending errors are ours alone.
#include <cuda_runtime.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "base/error.hpp"
#include "runtime/cpu/huge_pages.hpp"
#include "runtime/cuda/device.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/carryless.hpp"

namespace warpcipher::gpu {
namespace {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  device_error("CUDA failed to %s: %s (%s). Use the CPU, or see `warpcipher info`.", action,
               cudaGetErrorString(status), cudaGetErrorName(status));
}

// A launch copies its arguments before it returns. cudaMemcpyAsync makes no such promise for its source.
struct InlineBytes {
  static constexpr size_t kMost = 256;
  u8 bytes[kMost];
};

__global__ void write_inline(u8* to, const __grid_constant__ InlineBytes from) {
  to[threadIdx.x] = from.bytes[threadIdx.x];
}

// The runtime's way to go back to a device would create a context there if the thread had none,
// so the thread's context is saved and restored through the driver.
class ContextCalls {
 public:
  ContextCalls() {
    find("cuCtxGetCurrent", reinterpret_cast<void**>(&get_));
    find("cuCtxSetCurrent", reinterpret_cast<void**>(&set_));
    find("cuThreadExchangeStreamCaptureMode", reinterpret_cast<void**>(&exchange_));
  }

  [[nodiscard]] void* get() const {
    void* context = nullptr;
    get_(&context);
    return context;
  }

  void set(void* context) const { set_(context); }

  // In CUDA's default mode, allocating, freeing, waiting or querying spoils a capture on any stream.
  template <class Call>
  cudaError_t relaxed(Call call) const {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    exchange_(&mode);
    const cudaError_t status = call();
    exchange_(&mode);
    return status;
  }

 private:
  static void find(const char* name, void** function) {
    constexpr unsigned kOldestInterface = 12000;
    check(cudaGetDriverEntryPointByVersion(name, function, kOldestInterface, cudaEnableDefault),
          "load its driver");
  }

  int (*get_)(void**) = nullptr;
  int (*set_)(void*) = nullptr;
  int (*exchange_)(cudaStreamCaptureMode*) = nullptr;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int gpu) {
    void* before = contexts_.get();
    const cudaError_t status = contexts_.relaxed([&] { return cudaSetDevice(gpu); });
    context_ = contexts_.get();
    contexts_.set(before);
    check(status, "start on the GPU");
  }

  void* allocate(size_t size) override {
    void* address = nullptr;
    return allocated(call([&] { return cudaMalloc(&address, size); }), "allocate GPU memory") ? address
                                                                                              : nullptr;
  }

  void* allocate_pinned(size_t size) override {
    void* address = register_huge_pages(size);
    if (address != nullptr) return address;
    return allocated(call([&] { return cudaHostAlloc(&address, size, cudaHostAllocPortable); }),
                     "pin host memory")
               ? address
               : nullptr;
  }

  void free(void* address) noexcept override {
    call([&] { return cudaFree(address); });
  }

  void free_pinned(void* address) noexcept override {
    std::unique_lock lock(mutex_);
    const auto registered = registered_.extract(address);
    lock.unlock();
    call([&] { return registered ? cudaHostUnregister(address) : cudaFreeHost(address); });
    if (registered) munmap(address, registered.mapped());
  }

  void copy(void* to, const void* from, size_t size, Stream stream) override {
    check(call([&] { return cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, native(stream)); }), "copy");
  }

  // What is too long for a launch is copied from a duplicate, which the next such write wipes and frees.
  void write(void* to, const void* from, size_t size, Stream stream) override {
    if (size == 0) return;
    if (size <= InlineBytes::kMost) {
      Wiped<InlineBytes> source(InlineBytes{});
      std::memcpy(source.bytes, from, size);
      void* arguments[] = {&to, source.bytes};
      return check(call([&] {
                     return cudaLaunchKernel(write_inline, 1, static_cast<unsigned>(size), arguments, 0,
                                             native(stream));
                   }),
                   "copy");
    }
    const auto* bytes = static_cast<const u8*>(from);
    Duplicate duplicate{{bytes, bytes + size}};
    copy(to, duplicate.bytes.data(), size, stream);
    duplicate.copied = record(stream);
    const std::scoped_lock lock(mutex_);
    for (; !duplicates_.empty() && has_passed(duplicates_.front().copied); duplicates_.pop_front()) {
      destroy(duplicates_.front().copied);
      wipe(duplicates_.front().bytes.data(), duplicates_.front().bytes.size());
    }
    duplicates_.push_back(std::move(duplicate));
  }

  void gather(void* to, const void* from, size_t width, size_t pitch, size_t rows, Stream stream) override {
    check(call([&] {
            return cudaMemcpy2DAsync(to, width, from, pitch, width, rows, cudaMemcpyDefault, native(stream));
          }),
          "copy");
  }

  void zero(void* address, size_t size, Stream stream) override {
    check(call([&] { return cudaMemsetAsync(address, 0, size, native(stream)); }), "zero memory");
  }

  void launch(const Launch& launch, Stream stream) override {
    if (launch.shared_bytes != 0) allow_shared_memory(launch);
    void* arguments[] = {const_cast<void*>(launch.arguments)};
    check(call([&] {
            return cudaLaunchKernel(launch.entry, launch.blocks, launch.threads, arguments,
                                    launch.shared_bytes, native(stream));
          }),
          "launch a kernel");
  }

  Stream create_stream() override {
    cudaStream_t stream = nullptr;
    check(call([&] { return cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); }), "create a stream");
    return stream;
  }

  u64 stream_id(Stream stream) override {
    unsigned long long id = 0;
    check(call([&] { return cudaStreamGetId(native(stream), &id); }), "use the stream");
    return id;
  }

  void wait(Stream stream) override {
    check(call([&] { return cudaStreamSynchronize(native(stream)); }), "finish its work");
  }

  // cudaDeviceSynchronize spoils every capture on the GPU, in any mode, and CUDA cannot say whether there is
  // one. Freeing what cudaMalloc gave also waits for all streams (the Programming Guide, on the
  // stream-ordered allocator), and the relaxed mode allows it.
  void wait_for_all() override {
    void* byte = allocate(1);
    check(call([&] { return byte != nullptr ? cudaFree(byte) : cudaDeviceSynchronize(); }),
          "finish its work");
  }

  // Work on the legacy stream would join the capture of any stream that it waits for.
  bool is_capturing(Stream stream) override {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t status = call([&] { return cudaStreamIsCapturing(native(stream), &capture); });
    if (status == cudaErrorStreamCaptureImplicit) return true;
    check(status, "use the stream");
    return capture != cudaStreamCaptureStatusNone;
  }

  Event record(Stream stream) override {
    cudaEvent_t event = take_event();
    const cudaError_t status = call([&] { return cudaEventRecord(event, native(stream)); });
    if (status != cudaSuccess) destroy(event);
    check(status, "record an event");
    return event;
  }

  void order_after(Event event, Stream stream) override {
    check(call([&] { return cudaStreamWaitEvent(native(stream), static_cast<cudaEvent_t>(event)); }),
          "order two streams");
  }

  bool has_passed(Event event) noexcept override {
    return cudaErrorNotReady != call([&] { return cudaEventQuery(static_cast<cudaEvent_t>(event)); });
  }

  // Recording an event again does not disturb the streams that were told to wait for it.
  void destroy(Event event) noexcept override {
    const std::scoped_lock lock(event_mutex_);
    if (idle_event_count_ < idle_events_.size()) {
      idle_events_[idle_event_count_++] = static_cast<cudaEvent_t>(event);
    } else {
      call([&] { return cudaEventDestroy(static_cast<cudaEvent_t>(event)); });
    }
  }

 private:
  struct Duplicate {
    std::vector<u8> bytes;
    Event copied = nullptr;
  };

  static cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream); }

  cudaEvent_t take_event() {
    const std::scoped_lock lock(event_mutex_);
    if (idle_event_count_ != 0) return idle_events_[--idle_event_count_];
    cudaEvent_t event = nullptr;
    check(call([&] { return cudaEventCreateWithFlags(&event, cudaEventDisableTiming); }), "create an event");
    return event;
  }

  // cudaHostAlloc takes 0.4 ms for each MiB, under a lock. This takes 0.2, and only a fifth of that under the
  // lock. Gives null where memory cannot be registered, or kernels would see it at another address.
  void* register_huge_pages(size_t size) {
    void *address = map_huge_pages(size), *for_kernels = nullptr;
    if (address == nullptr) return nullptr;
    if (call([&] { return cudaHostRegister(address, size, cudaHostRegisterPortable); }) == cudaSuccess) {
      call([&] { return cudaHostGetDevicePointer(&for_kernels, address, 0); });
      if (for_kernels == address) {
        const std::scoped_lock lock(mutex_);
        registered_[address] = size;
        return address;
      }
      call([&] { return cudaHostUnregister(address); });
    }
    munmap(address, size);
    return nullptr;
  }

  void allow_shared_memory(const Launch& launch) {
    const std::scoped_lock lock(mutex_);
    if (allowed_.contains(launch.entry)) return;
    const auto bytes = static_cast<int>(launch.shared_bytes);
    check(call([&] {
            return cudaFuncSetAttribute(launch.entry, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
          }),
          "load a kernel");
    allowed_.insert(launch.entry);
  }

  static bool allocated(cudaError_t status, const char* action) {
    if (status != cudaErrorMemoryAllocation) check(status, action);
    return status == cudaSuccess;
  }

  template <class Call>
  cudaError_t call(Call in_our_context) const noexcept {
    void* before = contexts_.get();
    if (before != context_) contexts_.set(context_);
    const cudaError_t status = contexts_.relaxed(in_our_context);
    if (before != context_) contexts_.set(before);
    return status;
  }

  ContextCalls contexts_;
  void* context_ = nullptr;
  std::mutex mutex_;
  std::set<const void*> allowed_;       // kernels that may have their shared memory
  std::map<void*, size_t> registered_;  // the sizes of what register_huge_pages gave
  std::deque<Duplicate> duplicates_;
  std::mutex event_mutex_;
  std::array<cudaEvent_t, 1024> idle_events_{};
  size_t idle_event_count_ = 0;
};

}  // namespace

Installation driver::query_installation() {
  Installation found{CUDART_VERSION, 0, WC_COMPILER_HAS_CLMAD != 0, {WC_CUDA_ARCHITECTURES}, {}, {}};
  cudaDriverGetVersion(&found.driver_version);
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  for (int gpu = 0; gpu < count && status == cudaSuccess; gpu++) {
    cudaDeviceProp properties{};
    status = cudaGetDeviceProperties(&properties, gpu);
    found.gpus.push_back({properties.name, 10 * properties.major + properties.minor,
                          static_cast<u32>(properties.multiProcessorCount), properties.sharedMemPerBlockOptin,
                          properties.totalGlobalMem});
  }
  if (status != cudaSuccess) found.gpus.clear();
  if (status != cudaSuccess && status != cudaErrorNoDevice) found.failure = cudaGetErrorString(status);
  return found;
}

int driver::current_gpu() {
  int gpu = 0;
  check(cudaGetDevice(&gpu), "name the current device");
  return gpu;
}

Residence driver::locate(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "locate a buffer");
  if (attributes.type == cudaMemoryTypeUnregistered) return {Residence::kPageable, 0};
  if (attributes.type != cudaMemoryTypeHost) return {Residence::kGpu, attributes.device};
  return {Residence::kPinned, attributes.device, attributes.devicePointer == address};
}

std::unique_ptr<Device> driver::open(int gpu) { return std::make_unique<CudaDevice>(gpu); }

}  // namespace warpcipher::gpu
