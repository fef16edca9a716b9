// AES with no table and no secret-dependent branch, for CPUs without AES instructions.
//
// Slice j holds bit j of every byte. Each 64-bit half of a slice covers four blocks:
//
//     bit 16 * row + 4 * column + block
//
// So ShiftRows rotates within 16-bit groups, and MixColumns rotates whole halves.
#pragma once

#include "warpcipher/detail/ciphers/aes/sbox_circuit.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/transpose.hpp"
#include "warpcipher/detail/words/vector.hpp"

namespace warpcipher {

template <Direction kDirection>
class CpuForm<Aes, kDirection, Vector> {
 public:
  static constexpr size_t kWide = 8;
  static constexpr size_t kNarrow = 8;
  static constexpr double kBytesPerSecond = 0.25e9;

  static void expand(const u8* key, size_t size, bool with_inverse, Aes::Schedule& schedule) {
    Aes::expand(key, size, with_inverse, schedule, sub_word);
  }

  explicit CpuForm(const Aes::Schedule& schedule) : rounds_(schedule.rounds) {
    for (u32 round = 0; round <= rounds_; round++) {
      Vector copies[kWide];
      for (Vector& copy : copies) copy = broadcast(&schedule.keys(kDirection)[round]);
      slice(copies, keys_.rounds[round]);
    }
  }

  template <class Work>
  WC_INLINE void apply(Vector (&blocks)[kWide], Work work) const {
    transform(blocks);
    for (size_t i = 0; i < kWide; i++) work(i);
  }

 private:
  using Slices = WordPair[8];
  struct SlicedKeys {
    Slices rounds[Aes::kMaxRounds + 1];
  };

  [[gnu::noinline]] static u32 sub_word(u32 word) {
    u32 slices[8];
    for (int bit = 0; bit < 8; bit++) slices[bit] = word >> bit;
    aes_sbox::substitute<Direction::kEncrypt>(slices);
    u32 result = 0;
    for (int bit = 0; bit < 8; bit++) result |= (slices[bit] & 0x01010101) << bit;
    return result;
  }

  [[gnu::noinline]] void transform(Vector (&blocks)[kWide]) const {
    Slices state;
    slice(blocks, state);
    add_round_key(state, 0);
    for (u32 round = 1; round <= rounds_; round++) {
      aes_sbox::substitute<kDirection>(state);
      WC_UNROLL
      for (int bit = 0; bit < 8; bit++) state[bit] = shift_rows(state[bit]);
      if (round != rounds_) mix_columns(state);
      add_round_key(state, round);
    }
    unslice(state, blocks);
  }

  // Interleaves the bytes of a word's two 32-bit halves, in two exchanges; or undoes that.
  template <bool kUndo>
  static WC_INLINE WordPair interleave(WordPair word) {
    constexpr int kShifts[] = {16, 8};
    constexpr u64 kMasks[] = {0x00000000ffff0000, 0x0000ff000000ff00};
    WC_UNROLL
    for (int i = 0; i < 2; i++) {
      const int step = kUndo ? 1 - i : i;
      const WordPair difference = (word ^ word >> kShifts[step]) & kMasks[step];
      word ^= difference ^ difference << kShifts[step];
    }
    return word;
  }

  // Before the transposition, word 4 * c + block has the bytes of columns c and c + 2, row by row.
  static WC_INLINE void slice(const Vector (&blocks)[kWide], Slices& slices) {
    WC_UNROLL
    for (int i = 0; i < 4; i++) {
      WordPair even = {blocks[i].raw[0], blocks[i + 4].raw[0]};
      WordPair odd = {blocks[i].raw[1], blocks[i + 4].raw[1]};
      exchange_bits(even, odd, 32, 0xffffffff);
      slices[i] = interleave<false>(even);
      slices[i + 4] = interleave<false>(odd);
    }
    transpose_bytes(slices);
  }

  static WC_INLINE void unslice(Slices& slices, Vector (&blocks)[kWide]) {
    transpose_bytes(slices);
    WC_UNROLL
    for (int i = 0; i < 4; i++) {
      WordPair front = interleave<true>(slices[i]);
      WordPair back = interleave<true>(slices[i + 4]);
      exchange_bits(front, back, 32, 0xffffffff);
      blocks[i].raw = WordPair{front[0], back[0]};
      blocks[i + 4].raw = WordPair{front[1], back[1]};
    }
  }

  // Rotates right by `bits` each 16-bit row that `rows` selects.
  static WC_INLINE WordPair rotate_rows(WordPair slice, u64 rows, int bits) {
    using Rows [[gnu::vector_size(16)]] = std::uint16_t;
    const auto before = reinterpret_cast<Rows>(slice);
    const auto rotated = reinterpret_cast<WordPair>(before >> bits | before << (16 - bits));
    return slice ^ ((slice ^ rotated) & rows);
  }

  static WC_INLINE WordPair shift_rows(WordPair slice) {
    constexpr int kOneColumn = kDirection == Direction::kEncrypt ? 4 : 12;
    return rotate_rows(rotate_rows(slice, 0xffff0000ffff0000, kOneColumn), 0xffffffff00000000, 8);
  }

  static WC_INLINE WordPair rows_below(WordPair slice, int rows) {
    return slice >> 16 * rows | slice << (64 - 16 * rows);
  }

  static WC_INLINE void xtime(Slices& slices) {
    const WordPair top = slices[7];
    WC_UNROLL
    for (int bit = 7; bit > 0; bit--) slices[bit] = slices[bit - 1];
    slices[0] = WordPair{};
    aes_sbox::scatter(top, 0x1b, slices, 8);
  }

  // As Aes::mix_column and Aes::inverse_mix_column.
  static WC_INLINE void mix_columns(Slices& state) {
    Slices sums;
    if constexpr (kDirection == Direction::kDecrypt) {
      WC_UNROLL
      for (int bit = 0; bit < 8; bit++) sums[bit] = state[bit] ^ rows_below(state[bit], 2);
      xtime(sums);
      xtime(sums);
      WC_UNROLL
      for (int bit = 0; bit < 8; bit++) state[bit] ^= sums[bit];
    }
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++) {
      const WordPair next = rows_below(state[bit], 1);
      sums[bit] = state[bit] ^ next;
      state[bit] = next ^ rows_below(sums[bit], 2);
    }
    xtime(sums);
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++) state[bit] ^= sums[bit];
  }

  WC_INLINE void add_round_key(Slices& state, u32 round) const {
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++) state[bit] ^= keys_.rounds[round][bit];
  }

  Wiped<SlicedKeys> keys_;
  u32 rounds_;
};

}  // namespace warpcipher
