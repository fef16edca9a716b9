// One family's kernels for batches. The build compiles this file for each family.
#include WC_KERNEL_ENTRY
#include WC_FAMILY_HEADER
#include "batch/cuda/entries.hpp"
#include "batch/cuda/kernels/ciphers.hpp"
#include "batch/cuda/kernels/rows.hpp"
#include "warpcipher/detail/ciphers/aes/compact.hpp"

namespace warpcipher::gpu {
namespace {

template <class Cipher, RowModes kModes>
RowKernelEntry describe() {
  using Kernel = kernels::RowKernel<Cipher, kModes>;
  return {kernel_entry<Kernel>(), Cipher::kShape, Cipher::kSharedBytes,
          Cipher::kLaunchWeightPerMultiprocessor, Kernel::kSplitsChains};
}

// The modes that change their key have a kernel apart, so that they cost the others no registers. They all
// need wide blocks.
template <class Family>
RowKernelEntry compact_kernel_for(const RowTask& task) {
  if constexpr (Family::kBlockBytes == kBlockSize) {
    if (task.changes_key) return describe<kernels::CompactCipher<Family>, RowModes::kChangedKey>();
  }
  return describe<kernels::CompactCipher<Family>, RowModes::kOneKey>();
}

}  // namespace

// With tables, AES inlines its rounds wherever a mode needs them, so its modes are split among four kernels.
template <class Family>
RowKernelEntry row_kernel_for(const RowTask& task, bool no_tables) {
  if constexpr (!std::is_same_v<Family, Aes>) {
    return compact_kernel_for<Family>(task);
  } else if (no_tables) {
    return compact_kernel_for<CompactAes>(task);
  } else {
    if (task.is_inverse()) return describe<kernels::AesCipher<Direction::kDecrypt>, RowModes::kInverse>();
    using Forward = kernels::AesCipher<Direction::kEncrypt>;
    if (task.changes_key) return describe<Forward, RowModes::kChangedKey>();
    return hashes(task.pass) ? describe<Forward, RowModes::kHashed>()
                             : describe<Forward, RowModes::kOthers>();
  }
}

template RowKernelEntry row_kernel_for<WC_FAMILY>(const RowTask& task, bool no_tables);

}  // namespace warpcipher::gpu
