// Key search for AES by the CPU's own instructions. A vector holds one word of the schedule for each of its
// lanes' keys, so one instruction does the S-boxes of them all. Four such words are then transposed into four
// vectors of round keys.
#pragma once

#include <utility>

#include "search/sweeps/aes.hpp"
#include "warpcipher/detail/words/transpose_blocks.hpp"
#include "warpcipher/detail/words/vector.hpp"

namespace warpcipher {
inline namespace WC_ISA {

template <u32 kWords>
struct AesInstructionSweep : WordSweep<kWords> {
  using typename WordSweep<kWords>::Plan;

  template <class Word, class Memory>
  static WC_INLINE Word test(const Plan& plan, Word groups, const Memory& /*memory*/) {
    const auto plain = reinterpret_cast<Word>(broadcast(&plan.plain).raw);
    const auto sub_word = [](Word word, u32 rcon) WC_LAMBDA {
      constexpr std::make_index_sequence<kVectorSize> kAll;
      return round<true>(rcon != 0 ? unshift_rows<1>(word, kAll) : unshift_rows<0>(word, kAll),
                         splat<Word>(rcon));
    };
    Word first[kWords];
    plan.keys.first_of(groups, first);
    return plan.keys.template any<Word>([&](u32 fast) WC_LAMBDA {
      Word w[kWords], state[4];
      WC_UNROLL
      for (u32 i = 0; i < kWords; i++) w[i] = i == kWords - 1 ? first[i] ^ fast : first[i];
      WC_UNROLL
      for (u32 number = 0; number < kRounds; number++) {
        Word keys[4];
        WC_UNROLL
        for (u32 c = 0; c < 4; c++) keys[c] = next_aes_key_word(w, 4 * number + c, sub_word);
        transpose_blocks(keys);
        WC_UNROLL
        for (u32 i = 0; i < 4; i++)
          state[i] = number == 0 ? plain ^ keys[i] : round<false>(state[i], keys[i]);
      }
      // Only column 0 is compared. The last key is added to it alone.
      WC_UNROLL
      for (u32 i = 0; i < 4; i++) state[i] = round<true>(state[i], Word{});
      transpose_blocks(state);
      return equals(state[0] ^ next_aes_key_word(w, 4 * kRounds, sub_word), plan.cipher.w[0]);
    });
  }

 private:
  static constexpr u32 kRounds = kWords + 6;

  // The key comes last.
  template <bool kLast, class Word>
  static WC_INLINE Word round(Word state, Word key) {
    using Raw = decltype(Vector::raw);
    const Vector result = aes_round<false, kLast>({reinterpret_cast<Raw>(state)},
                                                  {reinterpret_cast<Raw>(kAesKeyComesFirst ? Word{} : key)});
    return reinterpret_cast<Word>(result.raw) ^ (kAesKeyComesFirst ? key : Word{});
  }

  // Rotates each word's rows down by kTurn, and moves them against the ShiftRows that is to come.
  template <size_t kTurn, class Word, size_t... kByte>
  static WC_INLINE Word unshift_rows(Word word, std::index_sequence<kByte...> /*bytes*/) {
    using Bytes [[gnu::vector_size(kVectorSize)]] = u8;
    const auto bytes = reinterpret_cast<Bytes>(word);
    return reinterpret_cast<Word>(__builtin_shufflevector(
        bytes, bytes, (kByte / 16 * 16 + (kByte / 4 - kByte) % 4 * 4 + (kByte + kTurn) % 4)...));
  }
};

}  // namespace WC_ISA
}  // namespace warpcipher
