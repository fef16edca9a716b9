// What the CPU's fused loops share.
#pragma once

#include "runtime/cpu/path.hpp"
#include "warpcipher/detail/portable.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

inline constexpr auto kNoWork = [](size_t /*index*/) WC_LAMBDA {};

WC_INLINE void prefetch_line(const u8* line) {
  constexpr int kToSecondLevel = 2;
  __builtin_prefetch(line, 0, kToSecondLevel);
}

// The hardware's prefetcher stops at each page's edge, and memory then cannot keep up with the rounds.
template <size_t kSize>
WC_INLINE void prefetch(const u8* in, const u8* out) {
  constexpr size_t kLine = 64;
  WC_UNROLL
  for (size_t at = 0; at < kSize; at += kLine) {
    prefetch_line(in + kPrefetchDistance + at);
    prefetch_line(out + kPrefetchDistance + at);
  }
}

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
