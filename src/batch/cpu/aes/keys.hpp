// AES's key expansion for 128 and 256 bits, a whole round key at a time. Each block of a vector has a key
// of its own.
#pragma once

#include <utility>

#include "warpcipher/detail/ciphers/aes.hpp"
#include "warpcipher/detail/words/vector.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

using Words [[gnu::vector_size(kVectorSize)]] = u32;

WC_INLINE Words words_of(Vector vector) { return reinterpret_cast<Words>(vector.raw); }
WC_INLINE Vector vector_of(Words words) { return {reinterpret_cast<decltype(Vector::raw)>(words)}; }

// In each block, moves the words kPlaces towards its end. Zeros come in.
template <size_t kPlaces, size_t... kWord>
WC_INLINE Words shift_words(Words words, std::index_sequence<kWord...> /*words*/) {
  return __builtin_shufflevector(Words{}, words,
                                 (kWord % 4 < kPlaces ? kWord + 4 : sizeof...(kWord) + kWord) - kPlaces...);
}

// In each block, the last word four times over, with its bytes turned by kTurn.
template <size_t kTurn, size_t... kByte>
WC_INLINE Vector last_word(Vector vector, std::index_sequence<kByte...> /*bytes*/) {
  using Bytes [[gnu::vector_size(kVectorSize)]] = u8;
  const auto bytes = reinterpret_cast<Bytes>(vector.raw);
  return vector_of(reinterpret_cast<Words>(
      __builtin_shufflevector(bytes, bytes, (kByte / 16 * 16 + 12 + (kByte + kTurn) % 4)...)));
}

// `keys` starts with the key itself. With four equal columns, a last round is only the S-box.
template <size_t kCount>
WC_INLINE void expand_round_keys(Vector (&keys)[kCount]) {
  constexpr size_t kKeyBlocks = kCount == 11 ? 1 : 2;
  constexpr std::make_index_sequence<kVectorSize / 4> kWords;
  constexpr std::make_index_sequence<kVectorSize> kBytes;
  u32 rcon = 1;
  WC_UNROLL
  for (size_t round = kKeyBlocks; round < kCount; round++) {
    const bool turns = round % kKeyBlocks == 0;
    const Vector last = turns ? last_word<1>(keys[round - 1], kBytes) : last_word<0>(keys[round - 1], kBytes);
    Words sums = words_of(keys[round - kKeyBlocks]);
    sums ^= shift_words<1>(sums, kWords);
    sums ^= shift_words<2>(sums, kWords) ^ (turns ? rcon : 0);
    keys[round] = vector_of(sums) ^ aes_round<false, true>(last, Vector{});
    if (turns) rcon = Aes::xtime(rcon);
  }
}

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
