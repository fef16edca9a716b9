// The kernels that run table and bitsliced AES side by side, and the choice of the jobs that they speed up.
#include "message/cuda/kernel_call.hpp"

#include "message/cuda/kernels/parallel.hpp"
#include "warpcipher/detail/ciphers/aes/mixed.hpp"

namespace warpcipher::gpu {
namespace {

bool suits(const Call& call) {
  const Task& task = call.task;
  const CodePath code_path = call.key.code_path;
  if (code_path.no_tables || task.in == nullptr) return false;
  if (task.hashes() && code_path.no_clmad) return false;  // software GHASH leaves no ALU idle
  const auto first_block = [&](const u8* data) { return reinterpret_cast<std::uintptr_t>(data) - task.skip; };
  const bool is_aligned = (first_block(task.in) | first_block(task.out)) % (task.hashes() ? 8 : 16) == 0;
  const size_t multiprocessors = call.gpu.description.properties.multiprocessors;
  return code_path.mixed ||
         (is_aligned && task.units() >= kernels::kLeastMixedUnitsPerMultiprocessor * multiprocessors);
}

template <bool kSmall>
bool launch_mixed(const Call& call) {
  using Counters = MixedAes<Direction::kEncrypt, kSmall, 4>;
  // On sm_75 the small tables leave no room for the counter of units.
  if (call.gpu.description.properties.shared_bytes < Counters::kSharedBytes) return false;
  switch (call.task.pass) {
    case Pass::kGcmEncrypt:
    case Pass::kGcmDecrypt:
    case Pass::kSeal:
    case Pass::kUnseal:
      launch<Aes, kernels::GcmKernel<Counters, GpuCarryless>>(call);
      return true;
    case Pass::kCtr:
      for (Task rest = call.task; rest.size != 0;)
        launch<Aes, kernels::CtrKernel<Counters>>(call.with(rest.take_until_carry()));
      return true;
    case Pass::kEcbDecrypt:
    case Pass::kCbcDecrypt:
    case Pass::kXtsDecrypt:
      launch<Aes, kernels::BlockKernel<MixedAes<Direction::kDecrypt, kSmall>>>(call);
      return true;
    case Pass::kEcbEncrypt:
    case Pass::kCfbDecrypt:
    case Pass::kXtsEncrypt:
      launch<Aes, kernels::BlockKernel<MixedAes<Direction::kEncrypt, kSmall>>>(call);
      return true;
    case Pass::kCbcEncrypt:
    case Pass::kCfbEncrypt:
    case Pass::kOfb:
    case Pass::kCbcMac:
      break;
  }
  return false;
}

}  // namespace

bool launch_mixed_aes(const Call& call) {
  return suits(call) && (call.key.code_path.small_tables ? launch_mixed<true> : launch_mixed<false>)(call);
}

}  // namespace warpcipher::gpu
