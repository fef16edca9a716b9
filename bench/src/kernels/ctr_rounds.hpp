// The three ciphers' rounds, with each technique as a switch.
//
// `encrypt` passes each value that a counter's last byte cannot touch through keep(slot, value). For counter
// caching, that first stores the values and then gives them back, and the compiler drops the work behind
// them.
#pragma once

#include "bench/src/kernels/aes_on_host.hpp"
#include "bench/src/kernels/ctr.hpp"
#include "warpcipher/detail/ciphers/cham.hpp"
#include "warpcipher/detail/ciphers/lea.hpp"

namespace warpcipher::bench {

// With none of these, tables and round keys lie in global memory.
enum Technique : u8 {
  kConstantTables = 1,
  kSharedTables = 2,
  kTablesPerBank = 4,  // in shared memory
  kConstantKeys = 8,
  kSharedKeys = 16,
  kCoalesced = 32,
  kCached = 64,
  kPtx = 128,  // the chosen instructions of detail/words, in place of what the compiler makes of plain C
};

inline constexpr int kCacheSlots = 8;

struct Operands {
  const u32* keys;
  const u8* tables;
  u32 bank;  // in bytes
  const Factors& factors;
};

struct AesRounds {
  static constexpr bool kHasTables = true;

  static void expand(const u8* key, CtrConstants& constants) {
    std::memcpy(constants.keys, aes_128_schedule(key, Direction::kEncrypt).encrypt, 11 * kBlockSize);
    for (u32 i = 0; i < 4 * 256; i++)
      constants.tables[i] = rotate_left(Aes::mix_column(Aes::sbox(i % 256)), static_cast<int>(i / 256 * 8));
  }

  template <u32 kUsed, class Keep>
  static WC_INLINE Block encrypt(const Operands& with, Block s, Keep keep) {
    WC_UNROLL
    for (int c = 0; c < 4; c++) s.w[c] ^= with.keys[c];
    WC_UNROLL
    for (int round = 1; round < 10; round++) {
      const Block before = s;
      WC_UNROLL
      for (int c = 0; c < 4; c++) {
        u32 rows[4];
        look_up_rows<kUsed, 0>(with, before, c, rows);
        // The last byte reaches column 0 in round 1, and from there one row of each column in round 2.
        const int moving = round == 1 && c == 0 ? 3 : round == 2 ? -c & 3 : -1;
        u32 column = with.keys[4 * round + c];
        WC_UNROLL
        for (int row = 0; row < 4; row++) column ^= row == moving ? 0 : rows[row];
        if (round <= 2) column = keep(4 * (round - 1) + c, column);
        s.w[c] = moving < 0 ? column : column ^ rows[moving];
      }
    }
    Block last;
    WC_UNROLL
    for (int c = 0; c < 4; c++) {
      u32 rows[4];
      look_up_rows<kUsed, 3>(with, s, c, rows);  // these tables have the plain S-box in the row's own byte
      if constexpr ((kUsed & kPtx) != 0) {
        last.w[c] =
            pick_bytes<0x7610>(pick_bytes<0x50>(rows[0], rows[1]), pick_bytes<0x7200>(rows[2], rows[3]));
      } else {
        last.w[c] = (rows[0] & 0xff) | (rows[1] & 0xff00) | (rows[2] & 0xff0000) | (rows[3] & 0xff000000);
      }
      last.w[c] ^= with.keys[40 + c];
    }
    return last;
  }

 private:
  // Each row of column c after ShiftRows, in table row + kTurn.
  template <u32 kUsed, int kTurn, int kRow = 0>
  static WC_INLINE void look_up_rows(const Operands& with, const Block& s, int c, u32 (&rows)[4]) {
    constexpr u32 kPitch = (kUsed & kTablesPerBank) != 0 ? 128 : 4;
    const u32 column = s.w[(c + kRow) % 4];
    const u32 offset = (kUsed & kPtx) != 0 ? scale_byte<kRow, kPitch>(column, with.bank)
                                           : (column >> 8 * kRow & 0xff) * kPitch + with.bank;
    rows[kRow] =
        *reinterpret_cast<const u32*>(with.tables + offset + size_t{(kRow + kTurn) % 4} * 256 * kPitch);
    if constexpr (kRow < 3) look_up_rows<kUsed, kTurn, kRow + 1>(with, s, c, rows);
  }
};

struct LeaRounds {
  static constexpr bool kHasTables = false;
  static constexpr int kRounds = 24;

  static void expand(const u8* key, CtrConstants& constants) {
    Lea::Schedule schedule;
    Lea::expand(0, key, schedule);
    for (int i = 0; i < 4 * kRounds; i++) constants.keys[i] = schedule.round_keys[i / 4][i % 4];
  }

  template <u32 kUsed, class Keep>
  static WC_INLINE Block encrypt(const Operands& with, Block x, Keep keep) {
    WC_UNROLL
    for (int round = 0; round < kRounds; round++) {
      const u32* t = with.keys + 4 * round;
      x = {{step<kUsed, 9>(with, x.w[0] ^ t[0], x.w[1] ^ t[1]),
            step<kUsed, 27>(with, x.w[1] ^ t[2], x.w[2] ^ t[1]),
            step<kUsed, 29>(with, x.w[2] ^ t[3], x.w[3] ^ t[1]), x.w[0]}};
      if (round < 2) x.w[0] = keep(round, x.w[0]);
      if (round == 0) x.w[1] = keep(2, x.w[1]);
    }
    return x;
  }

 private:
  template <u32 kUsed, int kBits>
  static WC_INLINE u32 step(const Operands& with, u32 a, u32 b) {
    return (kUsed & kPtx) != 0 ? rol<kBits>(add(a, b, with.factors)) : rotate_left(a + b, kBits);
  }
};

struct ChamRounds {
  static constexpr bool kHasTables = false;
  static constexpr u32 kRounds = 112, kKeys = 8;

  // The round keys, and then the same with their halves exchanged.
  static void expand(const u8* key, CtrConstants& constants) {
    for (u32 i = 0; i < 2 * kKeys; i++)
      constants.keys[i] = rotate_left(cham::round_key<u32>(key, 16, i % kKeys), i < kKeys ? 0 : 16);
  }

  // With kPtx each word still owes its last rotation, as in Cham128::encrypt.
  template <u32 kUsed, class Keep>
  static WC_INLINE Block encrypt(const Operands& with, Block x, Keep keep) {
    constexpr bool kOwes = (kUsed & kPtx) != 0;
    if constexpr (kOwes) x = {{ror<8>(x.w[0]), ror<1>(x.w[1]), ror<8>(x.w[2]), ror<1>(x.w[3])}};
    WC_UNROLL
    for (u32 i = 0; i < kRounds; i++) {
      const int number = static_cast<int>(i);
      const u32 own = x.w[i % 4], next = x.w[(i + 1) % 4], key = with.keys[i % kKeys];
      u32 word;
      if constexpr (kOwes) {
        word = i % 2 == 0
                   ? rol_and_add<8>(own ^ i << 24, rol<2>(next) ^ key, with.factors)
                   : rol_and_add<16>(next ^ with.keys[kKeys + i % kKeys], rol<1>(own) ^ i, with.factors);
      } else {
        word = rotate_left((own ^ i) + (rotate_left(next, cham::inner_rotation(number)) ^ key),
                           cham::outer_rotation(number));
      }
      x.w[i % 4] = i < 2 || i == 4 ? keep(number, word) : word;
    }
    if constexpr (kOwes) x = {{rol<8>(x.w[0]), rol<1>(x.w[1]), rol<8>(x.w[2]), rol<1>(x.w[3])}};
    return x;
  }
};

}  // namespace warpcipher::bench
