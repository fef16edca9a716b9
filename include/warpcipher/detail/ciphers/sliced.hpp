// The base of a bitsliced family. It turns a lane's 32 blocks into slices and back:
//
//     bit q of slice 8 * i + b  =  bit b of byte i of block q
//
// where bit 0 is the least significant. The family has only to give
//
//     rounds<Direction>(schedule, slices)
#pragma once

#include "warpcipher/detail/ciphers/family.hpp"
#include "warpcipher/detail/words/transpose.hpp"

namespace warpcipher {

template <class Family, size_t kBytes>
struct Sliced {  // NOLINT(bugprone-crtp-constructor-accessibility): families are never constructed
  static constexpr size_t kBlockBytes = kBytes;
  static constexpr size_t kLaneBlocks = 32 * kBytes / kBlockSize;
  static constexpr int kSlices = 8 * kBytes;

  // The slice of bit `bit` of a block that is read as one big-endian number.
  static WC_INLINE constexpr int slice_of(int bit) { return bit ^ (kSlices - 8); }

  template <Direction kDirection, class Schedule, class Word>
  static WC_INLINE void apply(const Schedule& schedule, Word (&words)[kSlices]) {
    Word slices[kSlices];
    WC_UNROLL
    for (int i = 0; i < kSlices; i++) slices[i] = words[word_of(i)];
    transpose(slices);
    finish<kDirection>(schedule, slices, words);
  }

  // As `apply` on counter blocks, whose slices are computed directly, with no transposition. The lane's Block
  // j lies 32 * j Blocks after its first, whose counter is `first`. Only the last 32 bits increment.
  template <class Schedule>
  static WC_INLINE void encrypt_counters(const Schedule& schedule, Uint128 first, u32 (&words)[kSlices]) {
    u32 slices[kSlices];
    u32 carry = 0;
    WC_UNROLL
    for (int bit = 0; bit < kSlices; bit++) {
      const auto word = static_cast<u32>((bit < 64 ? first.low : first.high) >> (bit & 32));
      const auto given = static_cast<u32>(static_cast<int>(word << (31 - bit % 32)) >> 31);
      const u32 added = offset_slice(bit);
      slices[slice_of(bit)] = bit < 32 ? given ^ added ^ carry : given;
      carry = (given & added) | (carry & (given ^ added));
    }
    finish<Direction::kEncrypt>(schedule, slices, words);
  }

 private:
  // Before the transposition, each run of 32 holds one word of every block.
  static WC_INLINE constexpr int word_of(int slice) { return slice % 32 * (kSlices / 32) + slice / 32; }

  // Bit `bit` of how far each of the 32 blocks lies after the first.
  static WC_INLINE constexpr u32 offset_slice(int bit) {
    const int index_bit = kBytes == 16 ? bit - 5 : bit == 0 ? 0 : bit > 5 ? bit - 5 : -1;
    return index_bit < 0 || index_bit > 4 ? 0 : ~(0xffffffff / ((u32{1} << (1 << index_bit)) + 1));
  }

  template <class Word>
  static WC_INLINE void transpose(Word (&slices)[kSlices]) {
    WC_UNROLL
    for (int first = 0; first < kSlices; first += 32) transpose_words(slices + first);
  }

  template <Direction kDirection, class Schedule, class Word>
  static WC_INLINE void finish(const Schedule& schedule, Word (&slices)[kSlices], Word (&words)[kSlices]) {
    Family::template rounds<kDirection>(schedule, slices);
    transpose(slices);
    WC_UNROLL
    for (int i = 0; i < kSlices; i++) words[word_of(i)] = slices[i];
  }
};

}  // namespace warpcipher
