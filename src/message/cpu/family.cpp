// One family over the CPU's vectors, with each 32-bit lane doing what a GPU thread does. The build
// compiles this file for each family and each vector width.
#include WC_FAMILY_HEADER
#include "message/work/chain.hpp"
#include "runtime/cpu/path.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/transpose_blocks.hpp"

namespace warpcipher::cpu {

// Code with no vectors in it is compiled only for the baseline, or the linker could choose a copy
// that needs AVX-512.
template <class Family>
struct Scalar {
  static void expand(size_t variant, const u8* key, bool with_inverse, KeySchedule& schedule);
  static Block chain(const KeySchedule& schedule, const Task& task);
};

#if WC_WORD_BYTES == 16
template <class Family>
void Scalar<Family>::expand(size_t variant, const u8* key, bool /*with_inverse*/, KeySchedule& schedule) {
  Family::expand(variant, key, schedule.create<Family>());
}

template <class Family>
Block Scalar<Family>::chain(const KeySchedule& schedule, const Task& task) {
  const auto& keys = schedule.as<Family>();
  return run_chain<Family::kBlockBytes>(
      task, task.iv, [&](Block block) WC_LAMBDA { return Family::encrypt_one(keys, block); });
}

template struct Scalar<WC_FAMILY>;
#endif

namespace {

using Family = WC_FAMILY;
static_assert(CipherFamily<Family>);
using Word [[gnu::vector_size(WC_WORD_BYTES)]] = u32;
constexpr size_t kLanes = sizeof(Word) / 4;
constexpr size_t kWords = 4 * Family::kLaneBlocks;
constexpr size_t kStride = kWords * sizeof(Word);

template <Direction kDirection>
[[gnu::noinline]] void whole_strides(const Family::Schedule& schedule, const u8* in, u8* out, size_t size) {
  for (size_t at = 0; at < size; at += kStride) {
    Word words[kWords];
    for (size_t i = 0; i < kWords; i += 4) {
      WC_UNROLL
      for (size_t j = 0; j < 4; j++)
        std::memcpy(&words[i + j], in + at + (i + j) * sizeof(Word), sizeof(Word));
      transpose_blocks(words + i);
    }
    Family::apply<kDirection>(schedule, words);
    for (size_t i = 0; i < kWords; i += 4) {
      transpose_blocks(words + i);
      WC_UNROLL
      for (size_t j = 0; j < 4; j++)
        std::memcpy(out + at + (i + j) * sizeof(Word), &words[i + j], sizeof(Word));
    }
  }
}

template <Direction kDirection>
void ecb(const KeySchedule& schedule, const u8* in, u8* out, size_t size) {
  const size_t rest = size % kStride, whole = size - rest;
  whole_strides<kDirection>(schedule.as<Family>(), in, out, whole);
  if (rest == 0) return;
  u8 last[kStride] = {};
  std::memcpy(last, in + whole, rest);
  whole_strides<kDirection>(schedule.as<Family>(), last, last, kStride);
  std::memcpy(out + whole, last, rest);
  wipe(last, sizeof last);
}

}  // namespace

template <>
const FamilyLoops& lane_loops<Family, WC_WORD_BYTES>() {
  static constexpr FamilyLoops kLoops = {Family::kVariants,
                                         Family::kBlockBytes,
                                         sizeof(Family::Schedule),
                                         Family::kLaneBytesPerSecond * kLanes,
                                         kStride,
                                         Scalar<Family>::expand,
                                         Scalar<Family>::chain,
                                         ecb<Direction::kEncrypt>,
                                         ecb<Direction::kDecrypt>};
  return kLoops;
}

}  // namespace warpcipher::cpu
