// One CPU path's key search: AES's own, and the list of the other families'.
#include "search/cpu/loop.hpp"
#include "warpcipher/detail/words/vector.hpp"

#if WC_AES_INSTRUCTIONS
#include "search/sweeps/aes/instructions.hpp"
#endif

namespace warpcipher::cpu {
inline namespace WC_ISA {
namespace {

void sweep_aes([[maybe_unused]] const Window& window, u32 first, u32 end, Suspects& suspects) {
#if WC_AES_INSTRUCTIONS
  using Word [[gnu::vector_size(kVectorSize)]] = u32;
  if (window.key.size == 16) sweep_with<AesInstructionSweep<4>, Word>(window, first, end, suspects);
  if (window.key.size == 24) sweep_with<AesInstructionSweep<6>, Word>(window, first, end, suspects);
  if (window.key.size == 32) sweep_with<AesInstructionSweep<8>, Word>(window, first, end, suspects);
#else
  suspects.examine(first, end);  // with no AES instructions, the ordinary cipher tries them all
#endif
}

template <class... Others>
const SearchLoops* find_loops(FamilyList<Aes, Others...> /*families*/, size_t family) {
  static constexpr SearchLoops kLoops[] = {{sweep_aes}, {sweep_lanes<Others, WC_WORD_BYTES>}...};
  return &kLoops[family];
}

}  // namespace

const SearchLoops* search_loops(size_t family) { return find_loops(Families{}, family); }

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
