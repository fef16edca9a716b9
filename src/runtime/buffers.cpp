#include "runtime/buffers.hpp"

#include <cstring>

#include "base/error.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher {

gpu::Residence MemorySpace::residence(const u8* address, size_t size) const {
  if (gpu_ != nullptr) return {gpu::Residence::kGpu, gpu_->number};
  const gpu::Residence first = address != nullptr ? gpu::locate(address) : gpu::Residence{};
  if (first.kind == gpu::Residence::kPageable) return {};
  return {gpu::Residence::kPinned, 0,
          first.is_mapped && size != 0 && gpu::locate(address + size - 1).is_mapped};
}

void MemorySpace::copy(void* to, const void* from, size_t size) const {
  if (size == 0) return;
  if (gpu_ == nullptr) {
    std::memcpy(to, from, size);
  } else {
    gpu_->device->copy(to, from, size, stream_);
    gpu_->device->wait(stream_);
  }
}

void MemorySpace::zero(void* address, size_t size) const {
  if (size == 0) return;
  if (gpu_ == nullptr) {
    std::memset(address, 0, size);
  } else {
    gpu_->device->zero(address, size, stream_);
    gpu_->device->wait(stream_);
  }
}

Scratch::Scratch(const MemorySpace& space, size_t size)
    : space_(space),
      size_(size),
      data_(space.gpu() != nullptr ? static_cast<u8*>(space.gpu()->memory.allocate(size, space.stream()))
                                   : new u8[size]) {}

Scratch::~Scratch() {
  if (space_.gpu() == nullptr) {
    wipe(data_, size_);
    delete[] data_;
  } else {
    best_effort([&] { space_.gpu()->device->zero(data_, size_, space_.stream()); });
    space_.gpu()->memory.free(data_);
  }
}

Buffers::Buffers(const warpcipher_job& job, size_t out_size) : stream(job.stream) {
  const bool in_on_gpu = (job.flags & WARPCIPHER_IN_ON_GPU) != 0,
             out_on_gpu = (job.flags & WARPCIPHER_OUT_ON_GPU) != 0;
  if (!in_on_gpu && !out_on_gpu) {
    if (stream != nullptr && gpu::inventory().problem.empty())
      streams_gpu_ = &gpu::start_for(gpu::current_gpu(), stream);
    return;
  }

  // An empty buffer may have any address, so it is taken to lie with the other.
  const void* in_address = in_on_gpu && job.in_size != 0 ? job.in : nullptr;
  const void* out_address = out_on_gpu && out_size != 0 ? job.out : nullptr;
  gpu::Gpu& first = gpu::start_for(gpu_holding(in_address != nullptr ? in_address : out_address), stream);
  if (in_on_gpu) in = MemorySpace(first, stream);
  if (!out_on_gpu) return;
  gpu::Gpu& second =
      in_address != nullptr && out_address != nullptr ? gpu::start(gpu_holding(out_address)) : first;
  // The stream belongs to the first.
  out = &second == &first ? MemorySpace(first, stream)
                          : MemorySpace(gpu::start_for(second.number, nullptr), nullptr);
  if (job.operation == WARPCIPHER_KEYSTREAM) in = out;
}

void Buffers::wait_for_stream() const {
  gpu::Gpu* owner = gpu() != nullptr ? gpu() : streams_gpu_;
  if (owner != nullptr) owner->device->wait(stream);
}

int gpu_holding(const void* address) {
  if (address == nullptr) return gpu::current_gpu();
  const gpu::Residence residence = gpu::locate(address);
  if (residence.kind == gpu::Residence::kPageable) {
    invalid_argument(
        "a buffer is said to be on a GPU, but CUDA does not know its address. Pass it as host memory.");
  }
  return residence.gpu;
}

}  // namespace warpcipher
