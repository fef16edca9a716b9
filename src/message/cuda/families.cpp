// Dispatches a launch to its family's kernels.
#include "algorithms/families.hpp"
#include "message/cuda/launch.hpp"

namespace warpcipher::gpu {

void launch_kernel(const Call& call) {
  if (is_spread(call.gpu, call.key, call.task)) return launch_spread(call);
  [&]<class... Family>(FamilyList<Family...> /*families*/) {
    static constexpr void (*kLaunchers[])(const Call&) = {launch_family<Family>...};
    kLaunchers[call.key.family](call);
  }(Families{});
}

}  // namespace warpcipher::gpu
