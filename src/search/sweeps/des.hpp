// Key search for DES and Triple DES. The half that is compared is final before the last round. The host does
// the stages at either end whose keys are the same throughout the window.
//
// A lane's scratch holds the key halves C and D, each twice over, so that rotating them only moves a pointer.
#pragma once

#include "search/sweeps/sliced_keys.hpp"
#include "warpcipher/detail/ciphers/des.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher {

struct DesSweep : DesDesign {
  static constexpr u32 kRegisters = 128, kScratchWords = 4 * 28;

  struct Stage {
    u32 lowest_bit;  // of its eight bytes of the key
    bool decrypts;
  };

  // Both blocks are after the initial permutation.
  struct Plan {
    SlicedKeys<192> keys;
    u32 start[2][32], end[2][32];
    Stage stages[3];
    u32 stage_count;
  };

  static WC_HOST_INLINE void prepare(const Window& window, Plan& plan) {
    plan.keys.prepare(window);
    for (int i = 0; i < 64; i++) {
      plan.start[i / 32][i % 32] = mask_of<64>(window.plain, Des::slice_of(permuted_slice(i)));
      plan.end[i / 32][i % 32] = mask_of<64>(window.cipher, Des::slice_of(permuted_slice(i)));
    }
    const u32 parts = window.key.size / 8, count = parts == 1 ? 1 : 3;
    const auto stage_at = [&](u32 i) WC_LAMBDA { return Stage{64 * (parts - 1 - i % parts), i == 1}; };
    u32 first = count, last = 0;  // of the stages whose keys vary
    for (u32 i = 0; i < count; i++) {
      for (u32 bit = 0; bit < window.bits; bit++) {
        if (window.places[bit] / 64 != stage_at(i).lowest_bit / 64) continue;
        first = smaller(first, i);
        last = i;
      }
    }
    plan.stage_count = last + 1 - first;
    for (u32 i = 0; i < 3; i++) plan.stages[i] = stage_at(first + i);

    // The stages before those go forward from the plaintext, then the ones after go back from the ciphertext.
    u32 words[kScratchWords];
    for (u32 i = 0; i < count - plan.stage_count; i++) {
      const bool forward = i < first;
      Stage stage = stage_at(forward ? i : count - 1 - (i - first));
      stage.decrypts ^= !forward;
      run_stage(plan, stage, kRounds, u32{0}, LaneMemory<u32, 1>{words}, forward ? plan.start : plan.end);
    }
    wipe(words, sizeof words);
  }

  template <class Word, class Memory>
  static WC_INLINE Word test(const Plan& plan, Word groups, const Memory& memory) {
    Word halves[2][32];
    WC_UNROLL
    for (int i = 0; i < 64; i++) halves[i / 32][i % 32] = splat<Word>(plan.start[i / 32][i % 32]);
    WC_NO_UNROLL
    for (u32 i = 0; i < plan.stage_count; i++)
      run_stage(plan, plan.stages[i], i + 1 < plan.stage_count ? kRounds : kRounds - 1, groups, memory,
                halves);
    return any_key_gives<Word>(plan.end[1], [&](int i) WC_LAMBDA { return halves[1][i]; });
  }

 private:
  using Boxes = std::make_integer_sequence<int, 8>;

  // PC-1: the bit of the key, from the left, that is bit `bit` of C and then D.
  static WC_INLINE constexpr int chosen_bit(int bit) {
    const int row = bit % 28 / 8, column = bit % 28 % 8;
    return bit < 28 ? 56 - 8 * column + row : row < 3 ? 62 - 8 * column - row : 27 - 8 * column;
  }

  // PC-2: where in the scratch a round key's bit lies, before any shift. The last round has come full circle.
  static WC_INLINE constexpr u32 scratch_of(int bit) {
    int at = 0;
    while (chosen_bit(at) != key_bit(kRounds - 1, bit)) at++;
    return at + at / 28 * 28;
  }

  // The shifts so far: two a round, but one in rounds 0, 1, 8 and 15.
  static WC_INLINE constexpr u32 shift_of(u32 round) { return 2 * round + 1 - (round + 6) / 7; }

  template <int kBox, class Word, class Memory>
  static WC_INLINE void mix_box(const Memory& key, const Word (&from)[32], Word (&into)[32]) {
    constexpr int kIn = 6 * kBox, kOut = 4 * kBox;
    constexpr u32 kKeys[] = {scratch_of(kIn),     scratch_of(kIn + 1), scratch_of(kIn + 2),
                             scratch_of(kIn + 3), scratch_of(kIn + 4), scratch_of(kIn + 5)};
    constexpr int kTo[] = {permuted_to(kOut), permuted_to(kOut + 1), permuted_to(kOut + 2),
                           permuted_to(kOut + 3)};
    Word x[6];
    WC_UNROLL
    for (int i = 0; i < 6; i++) x[i] = from[expanded_from(kIn + i)] ^ key[kKeys[i]];
    DesSbox<kBox>::mix(x, into[kTo[0]], into[kTo[1]], into[kTo[2]], into[kTo[3]]);
  }

  template <class Word, class Memory, int... kBox>
  static WC_INLINE void mix_boxes(const Memory& key, const Word (&from)[32], Word (&into)[32],
                                  std::integer_sequence<int, kBox...> /*boxes*/) {
    (mix_box<kBox>(key, from, into), ...);
  }

  // After 15 rounds, only the second half is right.
  template <class Word, class Memory>
  static WC_INLINE void run_stage(const Plan& plan, Stage stage, u32 rounds, Word groups,
                                  const Memory& memory, Word (&halves)[2][32]) {
    WC_UNROLL
    for (int i = 0; i < 56; i++) {
      const Memory half = memory + i / 28 * 56;
      half[i % 28] = half[i % 28 + 28] = plan.keys.slice(stage.lowest_bit + 63 - chosen_bit(i), groups);
    }
    const u32 reversed = stage.decrypts ? kRounds - 1 : 0;
    WC_NO_UNROLL
    for (u32 round = 0; round < kRounds; round += 2) {
      mix_boxes(memory + shift_of(round ^ reversed), halves[1], halves[0], Boxes{});
      if (round + 1 == rounds) break;
      mix_boxes(memory + shift_of((round + 1) ^ reversed), halves[0], halves[1], Boxes{});
    }
    WC_UNROLL
    for (int i = 0; i < 32; i++) {
      const Word left = halves[0][i];
      halves[0][i] = halves[1][i];
      halves[1][i] = left;
    }
  }
};

template <size_t kVariant>
struct SweepOf<Des, kVariant> {
  using Type = DesSweep;
};

}  // namespace warpcipher
