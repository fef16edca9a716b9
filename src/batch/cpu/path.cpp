// One path's loops for batches.
#include "batch/cpu/executor.hpp"
#include "warpcipher/detail/words/vector.hpp"

#if WC_AES_INSTRUCTIONS
#include "batch/cpu/aes/gcm.hpp"
#include "batch/cpu/aes/siv.hpp"
#ifndef __VAES__
#include "batch/cpu/aes/one_row.hpp"
#endif
#endif

namespace warpcipher::cpu {

extern const Path avx2_path;

inline namespace WC_ISA {
namespace {

#if WC_AES_INSTRUCTIONS
void run_each_aes_row(const Path& path, size_t family, const RowTask& task) {
#ifdef __VAES__
  avx2_path.batch(family)->run(path, family, task);  // a short row alone has no use for wider vectors
#else
  constexpr u32 kLongFrom = 256;
  AesRowCipher cipher;
  run_rows_by_size(path, family, task, cipher, CarrylessExecutor{}, kLongFrom);
  wipe(&cipher, sizeof cipher);
#endif
}

template <size_t kRounds>
void run_aes_rows_with(const Path& path, size_t family, const RowTask& task) {
  switch (task.mode) {
    case Modes::kIndexOf<modes::Gcm>:
      return run_side_by_side<SideBySideGcm<kRounds>>(path, family, task, run_each_aes_row);
    case Modes::kIndexOf<modes::Xaes>:
      return run_side_by_side<SideBySideGcm<14, true>>(path, family, task, run_each_aes_row);
    case Modes::kIndexOf<modes::Ctr>:
      return run_side_by_side<SideBySideCtr<kRounds>>(path, family, task, run_each_aes_row);
    case Modes::kIndexOf<modes::Cmac>:
      return run_side_by_side<SideBySideCmac<kRounds>>(path, family, task, run_each_aes_row);
    case Modes::kIndexOf<modes::Siv>:
      return run_side_by_side<SideBySideSiv<kRounds>>(path, family, task, run_each_aes_row);
    default:  // by the mode's own steps
      return run_each_aes_row(path, family, task);
  }
}

void run_aes_rows(const Path& path, size_t family, const RowTask& task) {
  if (task.key_size == 16) return run_aes_rows_with<10>(path, family, task);
  if (task.key_size == 32) return run_aes_rows_with<14>(path, family, task);
  run_each_aes_row(path, family, task);
}

constexpr BatchLoops kAesLoops = {run_aes_rows, 40e-9, 3e9};
#else
constexpr BatchLoops kAesLoops = {run_rows_in_bulk, 2e-6, 1.5e8};
#endif

template <class Family>
void run_family(const Path& path, size_t family, const RowTask& task) {
  run_compact_rows(path, family, task, compact_loops<Family>());
}

// The figures are between those of LEA and of PRESENT.
template <class... Others>
const BatchLoops* other_loops(FamilyList<Aes, Others...> /*families*/, size_t family) {
  static constexpr BatchLoops kLoops[] = {{run_family<Others>, 200e-9, 1.5e8}...};
  return &kLoops[family - 1];
}

}  // namespace

const BatchLoops* batch_loops(size_t family) {
  return family == 0 ? &kAesLoops : other_loops(Families{}, family);
}

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
