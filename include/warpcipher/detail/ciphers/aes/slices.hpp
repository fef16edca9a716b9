// AES for the GPU with no table: bitsliced, eight blocks a lane.
//
//     bit 8 * column + block of slice 8 * row + b  =  bit b of that block's byte
//
// So a round is four S-boxes, ShiftRows rotates slices by whole bytes, and MixColumns only XORs slices.
// The state is 32 registers, where 32 blocks a lane would take 128 and save just those rotations.
#pragma once

#include "warpcipher/detail/ciphers/aes/compact.hpp"
#include "warpcipher/detail/words/arithmetic.hpp"

// The emulator does not inline the rounds, since a copy in each kernel is slow to compile.
#ifdef __CUDACC__
#define WC_INLINE_ON_GPU WC_INLINE
#else
#define WC_INLINE_ON_GPU WC_OUT_OF_LINE
#endif

namespace warpcipher {

// With kAlone, no warp beside it needs the multiply pipe for tables.
template <Direction kWay, bool kAlone = true>
class AesSlices {
 public:
  static constexpr Direction kDirection = kWay;
  static constexpr size_t kBlockBytes = Aes::kBlockBytes;
  static constexpr u32 kLaneBlocks = 8;
  static constexpr u32 kSharedBytes = 0;

  using Slices = u32[32];

  struct Keys {
    Slices middle[Aes::kMaxRounds - 1];
    Block last;  // apart, so that its address is a constant
    Aes::Schedule plain;
  };

  static WC_KEY_SETUP void set_keys(const Aes::Schedule& schedule, Keys& keys) {
    keys.plain = schedule;
    const Block* given = schedule.keys(kWay);
    for (u32 round = 1; round < schedule.rounds; round++)
      spread(before_mixing(given[round]), keys.middle[round - 1]);
    keys.last = given[schedule.rounds];
  }

  template <class Thread>
  WC_INLINE AesSlices(const Thread& /*thread*/, const Keys& keys) : keys_(keys) {}

  WC_INLINE_ON_GPU void apply(Block (&blocks)[kLaneBlocks]) const {
    WC_UNROLL
    for (Block& block : blocks) block = block ^ keys_.plain.keys(kWay)[0];
    Slices state;
    slice(blocks, state);
    WC_NO_UNROLL
    for (u32 round = 1;; round++) {
      substitute_and_shift<0>(state);
      if (round == keys_.plain.rounds) break;
      if constexpr (kInverse) prepare_inverse(state);
      mix_columns(state, keys_.middle[round - 1]);
    }
    unslice(state, blocks);
  }

  [[nodiscard]] WC_INLINE Block apply_one(Block block) const {
    return CompactAes::encrypt_one(keys_.plain, block);
  }

  WC_INLINE void encrypt_counters(Uint128 first, Block (&blocks)[kLaneBlocks]) const {
    WC_UNROLL
    for (u32 i = 0; i < kLaneBlocks; i++) {
      blocks[i] = to_block(first);
      blocks[i].w[3] = reverse_bytes(static_cast<u32>(first.low) + 32 * i);
    }
    apply(blocks);
  }

  // One column of eight blocks: bit 8 * row + block of slice b is bit b of that block's byte.
  struct Column {
    u32 slices[8];
  };

  // Takes one column through round 1 and the S-boxes of round 2. It depends on only four bytes, a diagonal
  // of the block. The eight blocks are `block`, with `differences` XORed into that diagonal.
  [[nodiscard]] WC_INLINE_ON_GPU Column start_column(Block block, u32 column, Column differences) const {
    const auto select = [&](Block from) WC_LAMBDA {
      return column < 2 ? (column == 0 ? from.w[0] : from.w[1]) : (column == 2 ? from.w[2] : from.w[3]);
    };
    const u32 diagonal = select(CompactAes::shift_rows<1>(block ^ keys_.plain.encrypt[0]));
    const u32 key = select(keys_.plain.encrypt[1]);
    u32 bytes[8], next[8], sums[8];
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++) bytes[bit] = spread(diagonal, bit) ^ differences.slices[bit];
    AesSbox<false>::substitute(bytes);
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++) {
      next[bit] = ror<8>(bytes[bit]);
      sums[bit] = bytes[bit] ^ next[bit];
    }
    Column mixed;
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++)
      mixed.slices[bit] = add_double(sums, bit, next[bit], rol<16>(sums[bit])) ^ spread(key, bit);
    AesSbox<false>::substitute(mixed.slices);
    return mixed;
  }

  // The rest of the cipher, from the state before round 2's MixColumns.
  WC_INLINE_ON_GPU void finish(Slices& state, Block (&blocks)[kLaneBlocks]) const {
    u32 round = 2;
    WC_NO_UNROLL
    do {
      mix_columns(state, keys_.middle[round - 1]);
      substitute_and_shift<0>(state);
    } while (++round != keys_.plain.rounds);
    unslice(state, blocks);
  }

 private:
  static constexpr bool kInverse = kWay == Direction::kDecrypt;
  static constexpr u8 kXor = 0x96;

  // mix_columns adds the key before it mixes, which turns k into 2 k[row] + k[row + 2]. This gives the k that
  // becomes `key`. Applied twice that map multiplies by 5, whose inverse is 0x52.
  static WC_INLINE Block before_mixing(Block key) {
    for (u32& column : key.w) {
      const u32 twice = Aes::xtime(Aes::xtime(column) ^ rotate_left(column, 16));
      const u32 sixteen_times = Aes::xtime(Aes::xtime(Aes::xtime(twice)));
      column = twice ^ sixteen_times ^ Aes::xtime(Aes::xtime(sixteen_times));
    }
    return key;
  }

  // Fills each byte with its bit `bit`.
  static WC_INLINE u32 spread(u32 bytes, int bit) { return (bytes >> bit & 0x01010101) * 0xff; }

  // Bitslices eight copies of a round key.
  static WC_INLINE void spread(Block key, Slices& slices) {
    for (int row = 0; row < 4; row++) {
      u32 bytes = 0;
      for (int c = 0; c < 4; c++) bytes |= (key.w[c] >> 8 * row & 0xff) << 8 * c;
      for (int bit = 0; bit < 8; bit++) slices[8 * row + bit] = spread(bytes, bit);
    }
  }

  // The levels within a byte come first. Counters agree in three columns, which then take little work.
  static WC_INLINE void slice(const Block (&blocks)[kLaneBlocks], Slices& state) {
    WC_UNROLL
    for (int i = 0; i < 32; i++) state[i] = blocks[i % 8].w[i / 8];
    exchange_level<1>(state);
    exchange_level<2>(state);
    exchange_level<4>(state);
    exchange_level<8>(state);
    exchange_level<16>(state);
  }

  WC_INLINE void unslice(Slices& state, Block (&blocks)[kLaneBlocks]) const {
    transpose_words(state);
    WC_UNROLL
    for (int i = 0; i < 32; i++) blocks[i % 8].w[i / 8] = state[i] ^ keys_.last.w[i / 8];
  }

  // The logic pipe is the limit, so two instructions on the idle multiply pipe are cheaper than one there.
  template <int kBits>
  [[nodiscard]] WC_INLINE u32 rotate(u32 x) const {
    if constexpr (kAlone && kHasMultiplyPipe && kBits <= 16) {
      Factors factors{};
      // The remainder is 0, which the compiler cannot know.
      factors.two_to_the[kBits] = (1 << kBits) + keys_.plain.rounds % 2;
      return rol_and_add<kBits>(x, u32{0}, factors);
    } else {
      return rol<kBits>(x);
    }
  }

  // SubBytes and ShiftRows, on the rows from kRow on.
  template <int kRow>
  WC_INLINE void substitute_and_shift(Slices& state) const {
    AesSbox<kInverse>::substitute(state + 8 * kRow);
    if constexpr (kRow != 0) {
      WC_UNROLL
      for (int i = 8 * kRow; i < 8 * kRow + 8; i++)
        state[i] = rotate<8 * (kInverse ? kRow : 4 - kRow)>(state[i]);
    }
    if constexpr (kRow < 3) substitute_and_shift<kRow + 1>(state);
  }

  // Slice `bit` of 2 x + y + z, given that slice of y and z.
  static WC_INLINE u32 add_double(const u32* x, int bit, u32 y, u32 z) {
    const u32 sum = lut3<kXor>(x[(bit + 7) % 8], y, z);
    return bit == 1 || bit == 3 || bit == 4 ? sum ^ x[7] : sum;
  }

  // With sums[row] = a[row] + a[row + 1], a mixed row is 2 sums[row] + a[row + 1] + sums[row + 2].
  // The gates of the sums have a spare input, so the key goes in there.
  static WC_INLINE void mix_columns(Slices& state, const Slices& key) {
    Slices sums, next;
    WC_UNROLL
    for (int i = 0; i < 32; i++) {
      next[i] = state[(i + 8) % 32];
      sums[i] = lut3<kXor>(state[i], key[i], next[i]);
    }
    WC_UNROLL
    for (int i = 0; i < 32; i++) state[i] = add_double(sums + (i & 24), i % 8, next[i], sums[i ^ 16]);
  }

  // As in Aes::inverse_mix_column: a[row] += 4 (a[row] + a[row + 2]).
  static WC_INLINE void prepare_inverse(Slices& state) {
    WC_UNROLL
    for (int first = 0; first < 16; first += 8) {
      u32 product[10] = {};
      WC_UNROLL
      for (int bit = 0; bit < 8; bit++) product[bit + 2] = state[first + bit] ^ state[first + 16 + bit];
      WC_UNROLL
      for (int bit = 0; bit < 8; bit++) {
        if ((0x1b >> bit & 1) != 0) product[bit] ^= product[8];
        if ((0x36 >> bit & 1) != 0) product[bit] ^= product[9];
        state[first + bit] ^= product[bit];
        state[first + 16 + bit] ^= product[bit];
      }
    }
  }

  const Keys& keys_;
};

}  // namespace warpcipher
