// The kernels for AES-GCM batches under one key.
#include WC_KERNEL_ENTRY

#include "batch/cuda/kernels/one_key.hpp"
#include "batch/cuda/kernels/ciphers.hpp"
#include "batch/cuda/shares.hpp"

namespace warpcipher::gpu {
namespace {

// A warp takes about this many bytes at a time: enough that the rows' nonces and tags cost it little, and so
// few that all warps end together. It lists a row that is eight times longer than its part of that.
constexpr u32 kBytesPerWarp = 32 << 10;

template <class Kernel>
void launch(const RowCall& call) {
  const RowTask& task = call.task;
  Wiped<typename Kernel::Arguments> arguments(typename Kernel::Arguments{});
  Kernel::Form::set_keys(call.only_key->schedule.as<Aes>(), arguments.keys);
  arguments.powers.fill(call.only_key->powers, call.only_key->subkey);
  const u64 average = task.in.size / task.rows + 1;
  const u64 rows =
      smaller(kBytesPerWarp / average + 1, divide_up(task.rows, call.warps_to_spread_over(Kernel::kShape)));
  arguments.rows_per_warp = std::bit_floor(static_cast<u32>(smaller<u64>(rows, kernels::kLanes)));
  if (arguments.rows_per_warp == 1 && task.in.offsets != nullptr)
    arguments.average_size = static_cast<u32>(smaller<u64>(average, WARPCIPHER_LONGEST_ROW));
  arguments.longest_unlisted = 8 * kBytesPerWarp / arguments.rows_per_warp;
  const bool lists = arguments.rows_per_warp != 1 && call.longest() > arguments.longest_unlisted;
  launch_shares(call,
                {kernel_entry<Kernel>(), Kernel::kShape, Kernel::Form::kSharedBytes,
                 kernels::AesCipher<Direction::kEncrypt>::kLaunchWeightPerMultiprocessor, false},
                arguments.rows, arguments.rows_per_warp, lists ? arguments.longest_unlisted : 0);
}

}  // namespace

// GHASH in software is so slow that the larger tables would gain nothing.
void launch_under_one_key(const RowCall& call) {
  if (call.code_path.no_clmad) return launch<kernels::OneKeyGcmKernel<true, true>>(call);
  if (call.code_path.small_tables) return launch<kernels::OneKeyGcmKernel<true, false>>(call);
  launch<kernels::OneKeyGcmKernel<false, false>>(call);
}

}  // namespace warpcipher::gpu
