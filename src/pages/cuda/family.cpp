// One family's kernels for pages. The build compiles this file for each family.
#include "message/cuda/kernel_call.hpp"

#include WC_FAMILY_HEADER
#include "message/cuda/choose_forms.hpp"
#include "pages/cuda/kernels/chained.hpp"
#include "pages/cuda/kernels/parallel.hpp"
#include "pages/cuda/launch.hpp"
#include "pages/cuda/mixed_aes.hpp"

namespace warpcipher::gpu {
namespace {

template <class Family, class Kernel>
void launch_pass(const PageCall& call, const PagePass& pass, size_t warps) {
  Wiped<typename Kernel::Arguments> arguments;
  arguments.pass = pass;
  arguments.tweak_factor = pass.is_xts() ? pass.tweak_factor() : Uint128{};
  Kernel::Form::set_keys(call.key.schedule.as<Family>(), arguments.keys);
  launch_warps<Kernel>(call.gpu, warps, Kernel::Form::kSharedBytes, arguments, call.stream);
}

template <class Family, class Forward, class Inverse>
void launch_form(const PageCall& call, const PagePass& pass, Forms<Forward, Inverse> /*forms*/) {
  // Small pages share a warp until there are enough rows to fill its lanes.
  const size_t rows = divide_up(pass.size, kernels::PageCursor::kRowBytes);
  const size_t warps = divide_up(pass.count, divide_up<size_t>(Forward::kLaneBlocks, rows));
  if (pass.pass == Pass::kCbcEncrypt) {
    launch_pass<Family, kernels::ChainedPagesKernel<Forward>>(call, pass, warps_for(pass.count));
  } else if (pass.is_inverse()) {
    launch_pass<Family, kernels::ParallelPagesKernel<Inverse>>(call, pass, warps);
  } else {
    launch_pass<Family, kernels::ParallelPagesKernel<Forward>>(call, pass, warps);
  }
}

}  // namespace

template <class Family>
void launch_family_pages(const PageCall& call, const PagePass& pass) {
  if constexpr (std::is_same_v<Family, Aes>) {
    using Forward = kernels::MixedPagesKernel<MixedAes<Direction::kEncrypt>>;
    using Inverse = kernels::MixedPagesKernel<MixedAes<Direction::kDecrypt>>;
    if (pass.blocks_before == 0 && pass.size <= kUnitSize && suits_mixed_aes(call, pass, kBlockSize)) {
      if (pass.is_inverse()) return launch_pass<Family, Inverse>(call, pass, pass.count);
      if (pass.is_xts()) return launch_pass<Family, Forward>(call, pass, pass.count);
    }
  }
  with_forms<Family>(call.key.code_path, [&](auto forms) { launch_form<Family>(call, pass, forms); });
}

template void launch_family_pages<WC_FAMILY>(const PageCall& call, const PagePass& pass);

}  // namespace warpcipher::gpu
