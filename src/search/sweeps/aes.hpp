// What the searches for AES share: the key schedule, a word at a time as the rounds need it.
#pragma once

#include "search/sweeps/word_keys.hpp"
#include "warpcipher/detail/ciphers/aes.hpp"

namespace warpcipher {

// Gives word i of the schedule. `w` holds the kWords before it, or at first the key. sub_word(word, rcon) is
// SubWord(RotWord(word)) ^ rcon or, for an rcon of 0, SubWord(word).
template <class Column, u32 kWords, class SubWord>
WC_INLINE Column next_aes_key_word(Column (&w)[kWords], u32 i, SubWord sub_word) {
  if (i < kWords) return w[i];
  const u32 power = i / kWords - 1;
  Column temp = w[(i - 1) % kWords];
  if (i % kWords == 0) temp = sub_word(temp, power < 8 ? 1 << power : 0x1b << (power - 8));
  if (i % kWords == 4 && kWords == 8) temp = sub_word(temp, 0);
  return w[i % kWords] = w[i % kWords] ^ temp;
}

}  // namespace warpcipher
