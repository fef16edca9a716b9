// The CPU's loop of key search, with each 32-bit lane doing what a GPU thread does.
#pragma once

#include "search/cpu/search.hpp"
#include "search/sweeps/sweep.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

template <class Sweep, class Word>
[[gnu::noinline]] void sweep_with(const Window& window, u32 first, u32 end, Suspects& suspects) {
  constexpr u32 kLanes = sizeof(Word) / 4;

  typename Sweep::Plan plan;
  Sweep::prepare(window, plan);
  const u32 group_bits = plan.keys.group_bits;
  Word scratch[Sweep::kScratchWords + 1], lanes;
  u32 words[kLanes];
  for (u32 lane = 0; lane < kLanes; lane++) words[lane] = lane;
  std::memcpy(&lanes, words, sizeof lanes);

  for (u32 group = first >> group_bits, last = (end - 1) >> group_bits; group <= last; group += kLanes) {
    const Word suspect = Sweep::test(plan, lanes + group, LaneMemory<Word, 1>{scratch});
    std::memcpy(words, &suspect, sizeof words);
    u32 any = 0;
    for (const u32 word : words) any |= word;
    for (u32 lane = 0; any != 0 && lane < kLanes && group + lane <= last; lane++) {
      if (words[lane] == 0) continue;
      const u32 offset = (group + lane) << group_bits;
      suspects.examine(offset < first ? first : offset, smaller(offset + (1 << group_bits), end));
    }
  }
  wipe(&plan, sizeof plan);
  wipe(scratch, sizeof scratch);
}

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
