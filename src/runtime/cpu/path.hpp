// A CPU code path: the loops of every cipher family, compiled for one instruction set.
#pragma once

#include <array>
#include <span>

#include "algorithms/families.hpp"
#include "message/work/task.hpp"
#include "warpcipher/detail/ciphers/family.hpp"

namespace warpcipher::cpu {

// H^32 down to H^1, then zeros for a vector that reaches past the end. A path fills only the
// powers that it uses.
struct HashKey {
  static constexpr size_t kPowers = 32;
  Uint128 powers[kPowers + 3];

  [[nodiscard]] WC_INLINE const Uint128* from_power(size_t exponent) const {
    return powers + (kPowers - exponent);
  }
};

// How many bytes ahead of their work the fused loops fetch, on this CPU.
extern const size_t kPrefetchDistance;

struct FamilyLoops {
  std::span<const Variant> variants;
  size_t block_bytes;
  size_t schedule_size;
  double bytes_per_second;
  size_t stride;  // the bytes that `encrypt` works on at once

  void (*expand)(size_t variant, const u8* key, bool with_inverse, KeySchedule& schedule);
  Block (*chain)(const KeySchedule& schedule, const Task& task);  // gives the state after the task
  using Ecb = void (*)(const KeySchedule& schedule, const u8* in, u8* out, size_t size);
  Ecb encrypt;
  Ecb decrypt;

  // The rest may be null: message/cpu/modes_from_ecb.hpp then builds them from `encrypt`. They count in the
  // last 32 bits only. GCM's return `hash` with the ciphertext added.
  void (*ctr)(const KeySchedule& schedule, Uint128 counter, const u8* in, u8* out, size_t size) = nullptr;
  using Gcm = Uint128 (*)(const KeySchedule& schedule, const HashKey& key, Uint128 counter, const u8* in,
                          u8* out, size_t size, Uint128 hash);
  Gcm gcm_encrypt = nullptr;
  Gcm gcm_decrypt = nullptr;
  using Xts = void (*)(const KeySchedule& schedule, Uint128 tweak, const u8* in, u8* out, size_t size);
  Xts xts_encrypt = nullptr;
  Xts xts_decrypt = nullptr;

  // CBC encryption of that many pages, `pitch` apart. `size` is a multiple of the step. It updates
  // `chaining_values`. With `non_temporal`, every page of `out` starts at a multiple of the step.
  static constexpr size_t kInterleavedPages = 16, kInterleavedStep = 64;
  void (*interleaved_cbc)(const KeySchedule& schedule, Block* chaining_values, const u8* in, u8* out,
                          size_t pitch, size_t size, bool non_temporal) = nullptr;
};

// A family over vectors of that many bytes, from message/cpu/family.cpp.
template <class Family, size_t kWordBytes>
const FamilyLoops& lane_loops();

#if defined(__AVX512F__)
#define WC_WORD_BYTES 64
#elif defined(__AVX2__)
#define WC_WORD_BYTES 32
#else
#define WC_WORD_BYTES 16
#endif

struct BatchLoops;
struct SearchLoops;

// batch/cpu/path.cpp and search/cpu/path.cpp define these, once for each instruction set.
#ifdef WC_ISA
inline namespace WC_ISA {
const BatchLoops* batch_loops(size_t family);
const SearchLoops* search_loops(size_t family);
}  // namespace WC_ISA
#endif

struct Path {
  const char* name;
  void (*prepare_hash)(Uint128 h, HashKey& key);
  Uint128 (*absorb)(const HashKey& key, const u8* bytes, size_t size, Uint128 hash);  // pads with zeros
  Uint128 (*multiply)(Uint128 a, Uint128 b);
  std::array<const FamilyLoops& (*)(), Families::kCount> families;
  const BatchLoops* (*batch)(size_t family);
  const SearchLoops* (*search)(size_t family);
};

// The one that every CPU has.
extern const Path portable_path;

// Those that this CPU can run, from the plainest up. A path's *rank* is its place there.
inline constexpr size_t kMostPaths = 5;
std::span<const Path* const> runnable_paths();

// The rank of the path that WARPCIPHER_CPU names, or kMostPaths if it is not set.
size_t rank_from_environment();

}  // namespace warpcipher::cpu
