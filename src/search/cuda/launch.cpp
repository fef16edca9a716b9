#include "search/cuda/launch.hpp"

#include <algorithm>
#include <span>

#include "warpcipher/detail/secret.hpp"

namespace warpcipher::gpu {
namespace {

using kernels::SearchHits;

// Blocks for each that can be resident: enough for the hardware to even out the load.
constexpr u32 kWaves = 16;

// A kernel that is ready for one window, with a stream and a list of hits to itself.
class Launcher {
 public:
  Launcher(Gpu& gpu, const kernels::SearchKernelEntry& kernel, const Window& window)
      : gpu_(gpu),
        kernel_(kernel),
        lease_(gpu.slots, 1),
        group_bits_(kernel.prepare(window, arguments_.plan)) {
    Slot& slot = lease_.slots().front();  // a hit gives away bits of the key
    slot.mark_gpu_for_wipe(slot.in, sizeof(SearchHits));
    slot.mark_pinned_for_wipe(slot.pinned, sizeof(SearchHits));
  }

  [[nodiscard]] u32 group_bits() const { return group_bits_; }
  [[nodiscard]] u64 most_groups() const {
    return u64{kernel_.launch_keys >> group_bits_} * multiprocessors();
  }

  // The hits last until the next call.
  const SearchHits& run(u32 first_group, u32 groups) {
    const Slot& slot = lease_.slots().front();
    const kernels::LaunchShape& shape = kernel_.shape;
    const u32 most_blocks =
        multiprocessors() * (shape.units_per_block == 0 ? 1 : shape.blocks_per_multiprocessor * kWaves);
    arguments_.hits = reinterpret_cast<SearchHits*>(slot.in);
    arguments_.first = first_group;
    arguments_.end = first_group + groups;

    Device& device = *gpu_.device;
    device.zero(slot.in, sizeof(SearchHits), slot.stream);
    device.launch({kernel_.entry, smaller(divide_up(groups, shape.threads), most_blocks), shape.threads,
                   kernel_.shared_bytes, &arguments_},
                  slot.stream);
    device.copy(slot.pinned, slot.in, sizeof(SearchHits), slot.stream);
    device.wait(slot.stream);
    return *reinterpret_cast<const SearchHits*>(slot.pinned);
  }

 private:
  [[nodiscard]] u32 multiprocessors() const { return gpu_.description.properties.multiprocessors; }

  Gpu& gpu_;
  kernels::SearchKernelEntry kernel_;
  SlotPool::Lease lease_;
  Wiped<kernels::SearchArguments<kernels::AnyPlan>> arguments_;
  u32 group_bits_;
};

}  // namespace

// A launch with more hits than its list holds is done again on half as many groups.
void sweep(Gpu& gpu, CodePath code_path, size_t family, const Window& window, u32 first, u32 end,
           Suspects& suspects) {
  Launcher launcher(gpu, search_kernel(family, window.variant, code_path), window);
  const u32 bits = launcher.group_bits(), end_group = ((end - 1) >> bits) + 1;
  u64 step = launcher.most_groups();
  for (u32 next = first >> bits; next < end_group;) {
    const auto groups = static_cast<u32>(smaller<u64>(step, end_group - next));
    const SearchHits& hits = launcher.run(next, groups);
    if (hits.count > SearchHits::kCapacity) {
      step = groups / 2;
      continue;
    }
    for (const u32 group : std::span(hits.groups, hits.count))
      suspects.examine(std::max(group << bits, first), std::min((group + 1) << bits, end));
    next += groups;
    if (hits.count < SearchHits::kCapacity / 2) step = smaller(2 * step, launcher.most_groups());
  }
}

}  // namespace warpcipher::gpu
