// DES (FIPS 46-3), and Triple DES with two or three keys (NIST SP 800-67), bitsliced.
//
// Bits are numbered as in the standard, from the left, but from 0. The tables are as it prints them, and
// so count from 1. Parity bits are ignored and weak keys are accepted.
#pragma once
#ifndef __CUDACC_RTC__
#include <utility>
#endif
#include "warpcipher/detail/ciphers/des/sboxes.hpp"
#include "warpcipher/detail/ciphers/sliced.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/move_bits.hpp"

namespace warpcipher {

struct DesDesign {
  static constexpr int kRounds = 16;

  // PC-1: the bit of the key that is bit `bit` of C and D.
  static WC_INLINE constexpr int first_choice(int bit) {
    constexpr u8 kPc1[56] = {57, 49, 41, 33, 25, 17, 9,  1,  58, 50, 42, 34, 26, 18, 10, 2,  59, 51, 43,
                             35, 27, 19, 11, 3,  60, 52, 44, 36, 63, 55, 47, 39, 31, 23, 15, 7,  62, 54,
                             46, 38, 30, 22, 14, 6,  61, 53, 45, 37, 29, 21, 13, 5,  28, 20, 12, 4};
    return kPc1[bit] - 1;
  }

  // PC-2: the bit of C and D that is bit `bit` of a round's key.
  static WC_INLINE constexpr int second_choice(int bit) {
    constexpr u8 kPc2[48] = {14, 17, 11, 24, 1,  5,  3,  28, 15, 6,  21, 10, 23, 19, 12, 4,
                             26, 8,  16, 7,  27, 20, 13, 2,  41, 52, 31, 37, 47, 55, 30, 40,
                             51, 45, 33, 48, 44, 49, 39, 56, 34, 53, 46, 42, 50, 36, 29, 32};
    return kPc2[bit] - 1;
  }

  // How far C and D have turned by a round: by two places in each, but by one in rounds 0, 1, 8 and 15.
  static WC_INLINE constexpr int shifts_so_far(int round) {
    return 2 * round + (round < 1 ? 1 : round < 8 ? 0 : round < 15 ? -1 : -2);
  }

  // The bit of the key that is bit `bit` of a round's key.
  static WC_INLINE constexpr int key_bit(int round, int bit) {
    const int in_cd = second_choice(bit);
    return first_choice(in_cd / 28 * 28 + (in_cd + shifts_so_far(round)) % 28);
  }

  // IP: the slice that becomes bit `bit`. Each row of its table is one column of the block's bytes.
  static WC_INLINE constexpr int permuted_slice(int bit) {
    const int row = bit / 8, column = row < 4 ? 2 * row + 1 : 2 * (row - 4);
    return 8 * (7 - bit % 8) + 7 - column;
  }

  // E: the bit of the half that becomes bit `bit` of the boxes' inputs.
  static WC_INLINE constexpr int expanded_from(int bit) { return (bit / 6 * 4 + bit % 6 + 31) % 32; }

  // P: the bit of the half that bit `bit` of the boxes' outputs goes to.
  static WC_INLINE constexpr int permuted_to(int bit) {
    constexpr u8 kP[32] = {16, 7, 20, 21, 29, 12, 28, 17, 1,  15, 23, 26, 5,  18, 31, 10,
                           2,  8, 24, 14, 32, 27, 3,  9,  19, 13, 30, 6,  22, 11, 4,  25};
    int to = 0;
    while (kP[to] != bit + 1) to++;
    return to;
  }
};

struct Des : Sliced<Des, 8>, DesDesign {
  static constexpr u8 kWithoutParity = 0xfe;

  // From NIST's CAVP.
  static constexpr Variant kVariants[] = {
      {"des", 8, "7ca110454a1a6e57", "01a1d6d039776742", "690f5b0d9a26939b", 2.5, kWithoutParity},
      {"des-ede", 16, "ad192fd064b5579e7a4fb3c8f794f22a", "13bad542f3652d67", "908e543cf2cb254f", 1,
       kWithoutParity},
      {"des-ede3", 24, "a2b5bc67da13dc92cd9d344aa238544a0e1fa79ef76810cd", "329d86bdf1bc5af4",
       "d946c2756d78633f", 1, kWithoutParity}};
  static constexpr double kLaneBytesPerSecond = 6.5e7;

  // Rounds lie in the order in which encryption uses them, so the middle stage of three is reversed.
  struct Schedule {
    alignas(16) u32 masks[3 * kRounds][48];  // Each round key bit, 32 times.
    u32 compact[3 * kRounds][2];             // Each box's six bits, where `feistel` finds its input.
    int stages;
    u32 two;  // The GPU's compiler must not know this value: see `add_key`.
  };

  struct Compact {
    u32 compact[3 * kRounds][2];
    int stages;
  };

  static WC_INLINE void expand(size_t variant, const u8* key, Compact& keys) {
    keys.stages = variant == 0 ? 1 : 3;
    WC_NO_UNROLL
    for (int stage = 0; stage < keys.stages; stage++) {
      const u8* stage_key = key + (stage == 2 && variant == 1 ? 0 : 8 * stage);
      const u64 cd = move_bits<FirstChoice>(to_number(read_block(stage_key, 8)).high);
      WC_NO_UNROLL
      for (int round = 0; round < kRounds; round++) {
        const int shifts = shifts_so_far(round);
        const u64 words = move_bits<SecondChoice>(rotate_28(cd >> 28, shifts) << 28 | rotate_28(cd, shifts));
        const int at = kRounds * stage + (stage == 1 ? kRounds - 1 - round : round);
        keys.compact[at][0] = static_cast<u32>(words);
        keys.compact[at][1] = static_cast<u32>(words >> 32);
      }
    }
  }

  static WC_KEY_SETUP void expand(size_t variant, const u8* key, Schedule& schedule) {
    Wiped<Compact> compact;
    expand(variant, key, compact);
    schedule.stages = compact.stages;
    std::memcpy(schedule.compact, compact.compact, sizeof compact.compact[0] * kRounds * compact.stages);
    schedule.two = 2;
    for (int at = 0; at < kRounds * schedule.stages; at++) {
      WC_UNROLL
      for (int i = 0; i < 48; i++)
        schedule.masks[at][i] = -(schedule.compact[at][i / 6 % 2] >> (31 - expanded_from(i)) & 1);
    }
  }

  // Between stages the final and initial permutations cancel, which leaves the exchange of the halves.
  template <Direction kDirection, class Word>
  static WC_INLINE void rounds(const Schedule& schedule, Word (&slices)[kSlices]) {
    constexpr int kStep = kDirection == Direction::kEncrypt ? 1 : -1;
    Word left[32], right[32];
    WC_UNROLL
    for (int i = 0; i < 32; i++) {
      left[i] = slices[permuted_slice(i)];
      right[i] = slices[permuted_slice(32 + i)];
    }
    int at = kStep > 0 ? 0 : kRounds * schedule.stages - 1;
    WC_NO_UNROLL
    for (int stage = 0; stage < schedule.stages; stage++) {
      WC_NO_UNROLL
      for (int round = 0; round < kRounds; round += 2, at += 2 * kStep) {
        mix_boxes(schedule, at, right, left, Boxes{});
        mix_boxes(schedule, at + kStep, left, right, Boxes{});
      }
      WC_UNROLL
      for (int i = 0; i < 32; i++) exchange(left[i], right[i]);
    }
    WC_UNROLL
    for (int i = 0; i < 32; i++) {
      slices[permuted_slice(i)] = left[i];
      slices[permuted_slice(32 + i)] = right[i];
    }
  }

  template <class Keys>  // a Schedule or a Compact
  static WC_INLINE Block encrypt_one(const Keys& keys, Block block) {
    return apply_one<Direction::kEncrypt>(keys, block);
  }

  static WC_INLINE Block decrypt_one(const Compact& compact, Block block) {
    return apply_one<Direction::kDecrypt>(compact, block);
  }

 private:
  using Boxes = std::make_integer_sequence<int, 8>;

  // These two are for move_bits, which counts from the right. C and D are the low 56 bits of a word.
  struct FirstChoice {
    static WC_INLINE constexpr int source(int bit) { return bit < 56 ? 63 - first_choice(55 - bit) : -1; }
  };

  struct SecondChoice {
    static WC_INLINE constexpr int source(int bit) {
      for (int i = 0; i < 48; i++) {
        if (i / 6 % 2 * 32 + 31 - expanded_from(i) == bit) return 55 - second_choice(i);
      }
      return -1;
    }
  };

  static WC_INLINE u64 rotate_28(u64 word, int bits) {
    constexpr u32 kMask = 0xfffffff;
    const u32 half = word & kMask;
    return (half << bits | half >> (28 - bits)) & kMask;
  }

  template <Direction kDirection, class Keys>
  static WC_INLINE Block apply_one(const Keys& schedule, Block block) {
    u32 left = reverse_bytes(block.w[0]), right = reverse_bytes(block.w[1]);
    // The initial permutation is five exchanges, each its own inverse.
    exchange_bits<4, 0x0f0f0f0f>(left, right);
    exchange_bits<16, 0x0000ffff>(left, right);
    exchange_bits<2, 0x33333333>(right, left);
    exchange_bits<8, 0x00ff00ff>(right, left);
    exchange_bits<1, 0x55555555>(left, right);
    WC_NO_UNROLL
    for (int stage = 0; stage < schedule.stages; stage++) {
      WC_NO_UNROLL
      for (int at = kRounds * stage; at < kRounds * (stage + 1); at++) {
        const int used = kDirection == Direction::kEncrypt ? at : kRounds * schedule.stages - 1 - at;
        left ^= feistel(right, schedule.compact[used], Boxes{});
        exchange(left, right);
      }
      exchange(left, right);
    }
    exchange_bits<1, 0x55555555>(left, right);
    exchange_bits<8, 0x00ff00ff>(right, left);
    exchange_bits<2, 0x33333333>(right, left);
    exchange_bits<16, 0x0000ffff>(left, right);
    exchange_bits<4, 0x0f0f0f0f>(left, right);
    return {{reverse_bytes(left), reverse_bytes(right), 0, 0}};
  }

  template <class Word>
  static WC_INLINE void exchange(Word& a, Word& b) {
    const Word was_a = a;
    a = b;
    b = was_a;
  }

  // Exchanges the bits of `low` under the mask with those of `high` that lie kShift above them.
  template <int kShift, u32 kMask>
  static WC_INLINE void exchange_bits(u32& high, u32& low) {
    const u32 difference = (high >> kShift ^ low) & kMask;
    low ^= difference;
    high ^= difference << kShift;
  }

  // x ^ mask. As the mask is 0 or -1, that is also x + (2x + 1) * mask, which the GPU works out on its
  // idle multiply pipe. Were the 2 a constant, the compiler would turn it into a shift on the logic pipe.
  template <class Word>
  static WC_INLINE Word add_key(Word x, u32 mask, [[maybe_unused]] u32 two) {
#ifdef __CUDA_ARCH__
    return x + (x * two + 1) * mask;
#else
    return x ^ mask;
#endif
  }

  template <int kBox, class Word>
  static WC_INLINE void mix_box(const Schedule& schedule, int at, const Word (&from)[32], Word (&into)[32]) {
    Word x[6];
    WC_UNROLL
    for (int i = 0; i < 6; i++) {
      x[i] = add_key(from[expanded_from(6 * kBox + i)], schedule.masks[at][6 * kBox + i], schedule.two);
    }
    constexpr int kTo[] = {permuted_to(4 * kBox), permuted_to(4 * kBox + 1), permuted_to(4 * kBox + 2),
                           permuted_to(4 * kBox + 3)};
    DesSbox<kBox>::mix(x, into[kTo[0]], into[kTo[1]], into[kTo[2]], into[kTo[3]]);
  }

  // One round: into ^= f(from, key).
  template <class Word, int... kBox>
  static WC_INLINE void mix_boxes(const Schedule& schedule, int at, const Word (&from)[32], Word (&into)[32],
                                  std::integer_sequence<int, kBox...>) {
    (mix_box<kBox>(schedule, at, from, into), ...);
  }

  // One output bit of a box, in its place after P. Rotating a truth table stands in for indexing it, and
  // looks only at the input's low six bits.
  template <int kBox, int kOutput>
  static WC_INLINE u32 output_bit(u32 input) {
    constexpr int kPlace = 31 - permuted_to(4 * kBox + kOutput);
    constexpr u64 kTruth = std::rotl(DesSbox<kBox>::kTruth[kOutput], kPlace);
    const u64 rotated = kTruth >> (input & 63) | kTruth << (-input & 63);
    return static_cast<u32>(rotated) & u32{1} << kPlace;
  }

  template <int kBox>
  static WC_INLINE u32 box_output(u32 keyed_half) {
    const u32 input = rotate_left(keyed_half, 4 * kBox + 5);
    return (output_bit<kBox, 0>(input) | output_bit<kBox, 1>(input)) |
           (output_bit<kBox, 2>(input) | output_bit<kBox, 3>(input));
  }

  // The standard's f. Only neighbouring boxes share input bits, so two words hold all their keys.
  template <int... kBox>
  static WC_INLINE u32 feistel(u32 half, const u32 (&key)[2], std::integer_sequence<int, kBox...>) {
    return (box_output<kBox>(half ^ key[kBox % 2]) | ...);
  }
};

}  // namespace warpcipher
