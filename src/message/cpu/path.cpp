// One CPU path. The build compiles this file once for each instruction set, with WC_ISA as its name.
#include "warpcipher/detail/words/vector.hpp"

#if WC_AES_INSTRUCTIONS
#include "warpcipher/detail/ciphers/aes/instructions.hpp"
#else
#include "warpcipher/detail/ciphers/aes/bitsliced.hpp"
#endif
#include "message/cpu/fused_loops.hpp"

namespace warpcipher::cpu {
namespace {

template <class... Others>
constexpr decltype(Path::families) list_loops(FamilyList<Aes, Others...> /*families*/) {
  return {fused_loops<Aes>, lane_loops<Others, WC_WORD_BYTES>...};
}

}  // namespace

extern constinit const Path WC_PATH_SYMBOL = {
    WC_PATH_NAME, prepare_hash, absorb, multiply_numbers, list_loops(Families{}), batch_loops, search_loops};

}  // namespace warpcipher::cpu
