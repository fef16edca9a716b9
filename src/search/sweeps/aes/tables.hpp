// Key search for AES on the GPU, where the look-ups in shared memory set the pace.
//
// A group's keys differ only in their last byte, which takes some rounds to spread. And one column of the
// last round but one is enough for 32 bits of the ciphertext. So AES-128 takes 147 look-ups a key, not 200.
#pragma once

#include "search/sweeps/aes.hpp"
#include "warpcipher/detail/ciphers/aes/tables.hpp"

namespace warpcipher {

template <u32 kWords, bool kSmall>
struct AesTableSweep : WordSweep<kWords, 8> {
  using typename WordSweep<kWords, 8>::Plan;
  using Tables = AesTables<Direction::kEncrypt, kSmall>;

  static WC_INLINE u32 test(const Plan& plan, u32 group, const Tables& tables) {
    u32 first[kWords];
    plan.keys.first_of(group, first);
    return plan.keys.template any<u32>([&](u32 fast) WC_LAMBDA {
      Column w[kWords], state[4];
      WC_UNROLL
      for (u32 i = 0; i < kWords; i++) w[i] = {first[i]};
      w[kWords - 1] = {first[kWords - 1], fast, 1 << 3};
      WC_UNROLL
      for (u32 c = 0; c < 4; c++) state[c] = Column{plan.plain.w[c]} ^ w[c];
      WC_UNROLL
      for (u32 number = 1; number < kRounds; number++) round(tables, number, w, state);

      // Row r of column 0 ends up in column -r.
      u32 last[4];
      WC_UNROLL
      for (u32 c = 0; c < 4; c++) last[c] = key_word(tables, w, 4 * kRounds + c).value();
      return equals(substitute<0>(tables, state[0]).value() ^ diagonal(last), diagonal(plan.cipher.w));
    });
  }

 private:
  static constexpr u32 kRounds = kWords + 6, kAllRows = 0xf;

  // The XOR of a part that is the same throughout a group, which the compiler hoists, and one that is not.
  // Once the rounds are unrolled, `moving_rows` is a constant. The other rows of `moving` are zero.
  struct Column {
    u32 still = 0, moving = 0, moving_rows = 0;

    [[nodiscard]] WC_INLINE u32 value() const { return still ^ moving; }
    WC_INLINE Column operator^(const Column& other) const {
      return {still ^ other.still, moving ^ other.moving, moving_rows | other.moving_rows};
    }

    // What look_up makes of a row, given that it fills `rows`.
    template <class LookUp>
    [[nodiscard]] WC_INLINE Column map(u32 row, u32 rows, LookUp look_up) const {
      return (moving_rows >> row & 1) != 0 ? Column{0, look_up(value()), rows} : Column{look_up(still)};
    }
  };

  static WC_INLINE u32 diagonal(const u32 (&w)[4]) {
    return pick_bytes<0x7610>(pick_bytes<0x50>(w[0], w[3]), pick_bytes<0x7200>(w[2], w[1]));
  }

  template <int kRow>
  static WC_INLINE Column mixed(const Tables& tables, const Column& column) {
    return column.map(kRow, kAllRows, [&](u32 word) WC_LAMBDA { return tables.template entry<kRow>(word); });
  }

  // The S-box of row kFrom, in row kTo. An entry of table t has the plain S-box in rows t + 1 and t + 2.
  template <int kFrom, int kTo>
  static WC_INLINE Column boxed(const Tables& tables, const Column& column) {
    return column.map(kFrom, 1 << kTo, [&](u32 word) WC_LAMBDA {
      constexpr int kTable = (kTo + 3) % 4;
      const u32 entry = tables.template look_up<kTable, kFrom>(word);
      return rotate_left(entry, kSmall && kTable >= 2 ? 16 : 0) & u32{0xff} << 8 * kTo;
    });
  }

  // SubWord, after rotating the rows down by kTurn.
  template <int kTurn>
  static WC_INLINE Column substitute(const Tables& tables, const Column& column) {
    return boxed<kTurn, 0>(tables, column) ^ boxed<kTurn + 1, 1>(tables, column) ^
           boxed<kTurn + 2, 2>(tables, column) ^ boxed<(kTurn + 3) % 4, 3>(tables, column);
  }

  // Once every row moves, two parts would only double the work.
  static WC_INLINE Column key_word(const Tables& tables, Column (&w)[kWords], u32 i) {
    const Column word = next_aes_key_word(w, i, [&](const Column& column, u32 rcon) WC_LAMBDA {
      return rcon != 0 ? Column{rcon} ^ substitute<1>(tables, column) : substitute<0>(tables, column);
    });
    if (word.moving_rows == kAllRows) w[i % kWords] = {0, word.value(), kAllRows};
    return w[i % kWords];
  }

  static WC_INLINE void round(const Tables& tables, u32 number, Column (&w)[kWords], Column (&state)[4]) {
    const Column s[] = {state[0], state[1], state[2], state[3]};
    WC_UNROLL
    for (u32 c = 0; c < 4; c++) {
      state[c] = key_word(tables, w, 4 * number + c) ^ mixed<0>(tables, s[c]) ^
                 mixed<1>(tables, s[(c + 1) % 4]) ^ mixed<2>(tables, s[(c + 2) % 4]) ^
                 mixed<3>(tables, s[(c + 3) % 4]);
    }
  }
};

template <size_t kVariant>
struct SweepOf<Aes, kVariant> {
  using Type = AesTableSweep<Aes::kVariants[kVariant].key_size / 4, false>;
  using Small = AesTableSweep<Aes::kVariants[kVariant].key_size / 4, true>;
};

}  // namespace warpcipher
