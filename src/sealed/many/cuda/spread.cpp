#include "message/cuda/kernel_call.hpp"

#include "sealed/many/cuda/spread.hpp"

namespace warpcipher::gpu {
namespace {

template <class Carryless>
void launch_spread_items_with(const ItemCall& call) {
  const ItemUnits& units = call.window.units;
  launch_warps<kernels::SpreadItemKernel<kernels::SpreadAes, Carryless>>(
      call.gpu, units.items + units.count, spread_shared_bytes(call.gpu), call.window, call.stream);
}

}  // namespace

void launch_spread_items(const ItemCall& call) {
  call.code_path.no_clmad ? launch_spread_items_with<SoftwareCarryless>(call)
                          : launch_spread_items_with<GpuCarryless>(call);
}

}  // namespace warpcipher::gpu
