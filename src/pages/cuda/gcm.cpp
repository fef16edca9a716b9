// The kernels for GCM pages, and the choice among them.
#include "pages/cuda/kernels/gcm.hpp"
#include "message/cuda/kernel_call.hpp"
#include "pages/cuda/launch.hpp"
#include "pages/cuda/mixed_aes.hpp"

namespace warpcipher::gpu {
namespace {

template <class Form, class Carryless = GpuCarryless>
void launch_kernel(const PageCall& call, const Pages& pages, const Block* masks = nullptr) {
  using Kernel = kernels::GcmPagesKernel<Form, Carryless>;
  Wiped<typename Kernel::Arguments> arguments;
  arguments.pages = pages;
  arguments.masks = masks;
  if constexpr (!std::is_same_v<Form, kernels::NoCipher>)
    Form::set_keys(call.key.schedule.as<Aes>(), arguments.keys);
  arguments.powers = call.key.powers;
  arguments.clear_factor = call.key.subkey.shift(ghash::one(), divide_up<u64>(pages.body_size(), kBlockSize));
  arguments.first_factor = call.key.subkey.shift(arguments.clear_factor,
                                                 divide_up<u64>(sizeof(u64) + pages.clear_size, kBlockSize));
  launch_warps<Kernel>(call.gpu, pages.count, Form::kSharedBytes, arguments, call.stream);
}

}  // namespace

void launch_page_tags(const PageCall& call, const Pages& pages, const Block* masks) {
  if (call.key.code_path.no_clmad)
    return launch_kernel<kernels::NoCipher, SoftwareCarryless>(call, pages, masks);
  launch_kernel<kernels::NoCipher>(call, pages, masks);
}

void launch_fused_gcm(const PageCall& call, const Pages& pages) {
  constexpr Direction kWay = Direction::kEncrypt;
  if (suits_mixed_aes(call, pages.bodies(nullptr), kBlockSize / 2))
    return launch_kernel<MixedAes<kWay>>(call, pages);
  if (call.key.code_path.small_tables) return launch_kernel<GpuForm<Aes, kWay, true>>(call, pages);
  launch_kernel<GpuForm<Aes, kWay, false>>(call, pages);
}

}  // namespace warpcipher::gpu
