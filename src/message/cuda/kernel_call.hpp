// Launching, for the sources that instantiate kernels. They are compiled as CUDA, or as C++ for the emulator.
#pragma once

#include WC_KERNEL_ENTRY

#include "message/cuda/kernels/gcm.hpp"
#include "message/cuda/launch.hpp"
#include "warpcipher/detail/words/carryless.hpp"

namespace warpcipher::gpu {

inline size_t warps_for(size_t threads) { return divide_up<size_t>(threads, kernels::kLanes); }

// Launches a kernel that strides over its work, of which there is enough for `warps` warps.
template <class Kernel>
void launch_warps(Gpu& gpu, size_t warps, u32 shared_bytes, const typename Kernel::Arguments& arguments,
                  Stream stream) {
  constexpr kernels::LaunchShape kShape = Kernel::kShape;
  size_t blocks = smaller<size_t>(warps, gpu.description.properties.multiprocessors);
  if constexpr (kShape.units_per_block != 0)
    blocks = std::max(blocks, divide_up<size_t>(warps, kShape.units_per_block));
  gpu.device->launch(
      {kernel_entry<Kernel>(), static_cast<u32>(blocks), kShape.threads, shared_bytes, &arguments}, stream);
}

// `Family` is void for a kernel with no cipher in it.
template <class Family, class Kernel>
void launch(const Call& call) {
  Wiped<typename Kernel::Arguments> arguments;
  arguments.task = call.task;
  if constexpr (!std::is_void_v<Family>)
    Kernel::Form::set_keys(call.key.schedule.as<Family>(), arguments.keys);
  if constexpr (requires { arguments.powers; }) arguments.powers = call.key.powers;
  if constexpr (requires { arguments.outcome; }) arguments.outcome = call.outcome;
  launch_warps<Kernel>(call.gpu, call.task.units(), Kernel::Form::kSharedBytes, arguments, call.stream);
}

template <class Family, class Form>
void launch_gcm(const Call& call) {
  if (call.key.code_path.no_clmad) {
    launch<Family, kernels::GcmKernel<Form, SoftwareCarryless>>(call);
  } else {
    launch<Family, kernels::GcmKernel<Form, GpuCarryless>>(call);
  }
}

}  // namespace warpcipher::gpu
