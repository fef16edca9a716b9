// The kernels for pages that all ciphers share.
#include "pages/cuda/kernels/steps.hpp"
#include "message/cuda/kernel_call.hpp"
#include "pages/cuda/launch.hpp"

namespace warpcipher::gpu {

void launch_page_setup(const PageCall& call, const Pages& pages, Block* initial_blocks) {
  const size_t warps = pages.copies_clear_bytes() && !pages.hashes() ? pages.count : warps_for(pages.count);
  launch_warps<kernels::PageSetupKernel>(call.gpu, warps, 0, {pages, initial_blocks}, call.stream);
}

void launch_page_stealing(const PageCall& call, const PagePass& ends) {
  launch_warps<kernels::PageStealingKernel>(call.gpu, warps_for(ends.count), 0, ends, call.stream);
}

}  // namespace warpcipher::gpu
