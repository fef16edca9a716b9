// The kernel for short AES jobs.
#include "message/cuda/kernel_call.hpp"

#include "message/cuda/kernels/spread.hpp"

namespace warpcipher::gpu {
namespace {

template <class Carryless>
void launch_spread_with(const Call& call, std::span<const u8> header) {
  using Kernel = kernels::SpreadKernel<kernels::SpreadAes, Carryless>;
  Wiped<typename Kernel::Arguments> arguments;
  arguments.task = call.task;
  arguments.keys = call.key.schedule.as<Aes>();
  arguments.powers = call.key.powers;
  arguments.outcome = call.outcome;
  std::ranges::copy(header, arguments.header);
  arguments.header_size = static_cast<u32>(header.size());
  launch_warps<Kernel>(call.gpu, call.task.units(), spread_shared_bytes(call.gpu), arguments, call.stream);
}

}  // namespace

void launch_spread(const Call& call, std::span<const u8> header) {
  call.key.code_path.no_clmad ? launch_spread_with<SoftwareCarryless>(call, header)
                              : launch_spread_with<GpuCarryless>(call, header);
}

}  // namespace warpcipher::gpu
