// AES for the GPU, by tables in shared memory.
//
// Table t maps a byte in row t to its whole mixed column. Each entry is repeated in all 32 banks and
// lane n reads only bank n, so there is no bank conflict whatever the data:
//
//     byte address = start_of(t) + 128 * value + 4 * lane
//
// The small form keeps tables 0 and 1, and gets the other two by swapping halves.
#pragma once

#include "warpcipher/detail/ciphers/aes.hpp"
#include "warpcipher/detail/words/arithmetic.hpp"

namespace warpcipher {

// The tables and the round functions. The caller holds the round keys. In filling them, a warp waits for
// memory once for kTogether entries.
template <Direction kWay, bool kSmall, u32 kTogether = 1>
class AesTables {
  static constexpr bool kForward = kWay == Direction::kEncrypt;
  static constexpr int kTables = kSmall ? 2 : 4;
  static constexpr u32 kTableBytes = 256 * 32 * 4;

  // No table may cross 128 KiB. With four tables on Hopper, the L1 cache's traffic holds up only loads from
  // above there, so the delay would tell of the index. CUDA keeps the first KiB for itself, which leaves room
  // below for three tables.
  static WC_INLINE constexpr u32 start_of(int table) { return table < 3 ? table * kTableBytes : 128 << 10; }

 public:
  static constexpr u32 kSharedBytes = start_of(kTables - 1) + kTableBytes;

  // All the threads of a block fill the tables together.
  template <class Thread>
  WC_INLINE explicit AesTables(const Thread& thread)
      : tables_(thread.shared_memory()), bank_(4 * thread.lane()) {
    static constexpr Table kTable = first_table();
    u32* words = reinterpret_cast<u32*>(thread.shared_memory());
    for (u32 first = kTogether * thread.warp(); first < 256; first += kTogether * thread.warps()) {
      WC_UNROLL
      for (u32 i = 0; i < kTogether; i++) {
        const u32 value = first + i, column = kTable.columns[value];
        WC_UNROLL
        for (int t = 0; t < kTables; t++)
          words[start_of(t) / 4 + value * 32 + thread.lane()] = rotate_left(column, 8 * t);
      }
    }
    thread.barrier();
  }

  template <int kTable, int kRow>
  [[nodiscard]] WC_INLINE u32 look_up(u32 column) const {
    const u32 offset = scale_byte<kRow, 128>(column, bank_);
    return *reinterpret_cast<const u32*>(tables_ + offset + size_t{start_of(kTable % kTables)});
  }

  template <int kRow, int kByte = kRow>
  [[nodiscard]] WC_INLINE u32 entry(u32 column) const {
    return rotate_left(look_up<kRow, kByte>(column), kRow < kTables ? 0 : 16);
  }

  // ShiftRows: the column from which row `row` of column `column` comes.
  static WC_INLINE constexpr int source(int column, int row) {
    return (column + (kForward ? row : -row)) & 3;
  }

  // The small form saves an XOR in each column if it may leave the column's halves swapped, which costs the
  // next round nothing. kIn and kOut are the bytes in which row 0 lies, before and after: 0, or kSwapped.
  static constexpr int kSwapped = kSmall ? 2 : 0;

  template <int kIn = 0, int kOut = 0>
  [[nodiscard]] WC_INLINE Block round(Block s, const Block& key) const {
    Block next;
    WC_UNROLL
    for (int c = 0; c < 4; c++) {
      const u32 upper = look_up<0, kIn>(s.w[c]) ^ look_up<1, kIn ^ 1>(s.w[source(c, 1)]);
      const u32 lower = look_up<2, kIn ^ 2>(s.w[source(c, 2)]) ^ look_up<3, kIn ^ 3>(s.w[source(c, 3)]);
      next.w[c] = kOut != 0 ? rol<16>(upper ^ key.w[c]) ^ lower
                            : upper ^ key.w[c] ^ rotate_left(lower, kSmall ? 16 : 0);
    }
    return next;
  }

  // The last round has no MixColumns, so it digs the plain S-box out of table 0. An entry there is
  // (2, 1, 1, 3) times the S-box or, for decryption, (14, 9, 13, 11), whose XOR is 1.
  template <int kIn = 0>
  [[nodiscard]] WC_INLINE Block last_round(Block s, const Block& key) const {
    Block next;
    WC_UNROLL
    for (int c = 0; c < 4; c++) {
      const u32 row0 = look_up<0, kIn>(s.w[c]), row1 = look_up<0, kIn ^ 1>(s.w[source(c, 1)]);
      const u32 row2 = look_up<0, kIn ^ 2>(s.w[source(c, 2)]), row3 = look_up<0, kIn ^ 3>(s.w[source(c, 3)]);
      if constexpr (kForward) {
        next.w[c] = pick_bytes<0x5410>(pick_bytes<0x51>(row0, row1), pick_bytes<0x51>(row2, row3));
      } else {
        const u32 upper = pick_bytes<0x5140>(row0, row1) ^ pick_bytes<0x7362>(row0, row1);
        const u32 lower = pick_bytes<0x5140>(row2, row3) ^ pick_bytes<0x7362>(row2, row3);
        next.w[c] = pick_bytes<0x5410>(upper, lower) ^ pick_bytes<0x7632>(upper, lower);
      }
    }
    return next ^ key;
  }

 private:
  struct Table {
    u32 columns[256];
  };

  static constexpr Table first_table() {
    Table table{};
    for (u32 x = 0; x < 256; x++) {
      const u8 y = Aes::sbox(static_cast<u8>(x));
      table.columns[kForward ? x : y] = kForward ? Aes::mix_column(y) : Aes::inverse_mix_column(x);
    }
    return table;
  }

  const u8* tables_;
  u32 bank_;
};

template <Direction kWay, bool kSmall>
class GpuForm<Aes, kWay, kSmall> {
 public:
  static constexpr Direction kDirection = kWay;
  static constexpr size_t kBlockBytes = Aes::kBlockBytes;
  static constexpr u32 kLaneBlocks = 1;
  static constexpr u32 kSharedBytes = AesTables<kWay, kSmall>::kSharedBytes;

  // The last round key has a field of its own, so that its address does not depend on the number of rounds.
  struct Keys {
    Block round[Aes::kMaxRounds];
    Block last;
    u32 rounds;
  };

  static WC_KEY_SETUP void set_keys(const Aes::Schedule& schedule, Keys& keys) {
    std::memcpy(keys.round, schedule.keys(kDirection), schedule.rounds * kBlockSize);
    keys.last = schedule.keys(kDirection)[schedule.rounds];
    keys.rounds = schedule.rounds;
  }

  template <class Thread>
  WC_INLINE GpuForm(const Thread& thread, const Keys& keys) : keys_(keys), tables_(thread) {}

  WC_INLINE void apply(Block (&blocks)[1]) const { blocks[0] = apply_one(blocks[0]); }

  [[nodiscard]] WC_INLINE Block apply_one(Block block) const {
    Block s[1] = {round(round(block ^ keys_.round[0], 1), 2)};
    finish(s);
    return s[0];
  }

  // CTR uses this in place of encrypt_counters. A prefix is all of rounds 1 and 2 that a block's last byte
  // does not affect. That byte reaches only column 0 in round 1, and one byte of each column in round 2, so
  // each counter then takes five look-ups in those rounds, and not 32.
  struct Prefix {
    u32 column;
    u32 state[4];
  };

  [[nodiscard]] WC_INLINE Prefix prefix(Block block) const {
    static_assert(kWay == Direction::kEncrypt);
    const Block s = block ^ keys_.round[0];
    const Block t = round(s, 1);
    const u32* key = keys_.round[2].w;
    return {entry<0>(s.w[0]) ^ entry<1>(s.w[1]) ^ entry<2>(s.w[2]) ^ keys_.round[1].w[0],
            {entry<1>(t.w[1]) ^ entry<2>(t.w[2]) ^ entry<3>(t.w[3]) ^ key[0],
             entry<0>(t.w[1]) ^ entry<1>(t.w[2]) ^ entry<2>(t.w[3]) ^ key[1],
             entry<0>(t.w[2]) ^ entry<1>(t.w[3]) ^ entry<3>(t.w[1]) ^ key[2],
             entry<0>(t.w[3]) ^ entry<2>(t.w[1]) ^ entry<3>(t.w[2]) ^ key[3]}};
  }

  // Only the low 8 bits of `last_byte` count. The prefixes must have the same `column`, as do all whose
  // blocks differ only in their last four bytes, so they share those five look-ups.
  template <size_t kCount>
  WC_INLINE void apply(const Prefix (&prefixes)[kCount], u32 last_byte, Block (&blocks)[kCount]) const {
    const u32 column =
        prefixes[0].column ^ tables_.template entry<3, 0>(last_byte ^ keys_.round[0].w[3] >> 24);
    const u32 shared[4] = {entry<0>(column), entry<3>(column), entry<2>(column), entry<1>(column)};
    WC_UNROLL
    for (size_t i = 0; i < 4 * kCount; i++)
      blocks[i / 4].w[i % 4] = prefixes[i / 4].state[i % 4] ^ shared[i % 4];
    finish(blocks);
  }

  [[nodiscard]] WC_INLINE Block apply(const Prefix& prefix, u32 last_byte) const {
    Block blocks[1];
    apply({prefix}, last_byte, blocks);
    return blocks[0];
  }

 private:
  template <int kRow>
  [[nodiscard]] WC_INLINE u32 entry(u32 column) const {
    return tables_.template entry<kRow>(column);
  }

  [[nodiscard]] WC_INLINE Block round(Block s, int number) const {
    return tables_.round(s, keys_.round[number]);
  }

  // Rounds 3 onward. For one block, two uniform branches let one kernel serve all three key sizes. For more
  // the rounds are a loop, since they would outgrow the instruction cache.
  template <size_t kCount>
  WC_INLINE void finish(Block (&blocks)[kCount]) const {
    constexpr int kSwapped = AesTables<kWay, kSmall>::kSwapped;
    const auto two_rounds = [&](u32 first) WC_LAMBDA {
      WC_UNROLL
      for (size_t i = 0; i < 2 * kCount; i++) {
        Block& s = blocks[i % kCount];
        s = tables_.template round<kSwapped, kSwapped>(s, keys_.round[first + i / kCount]);
      }
    };
    WC_UNROLL
    for (Block& s : blocks) s = tables_.template round<0, kSwapped>(s, keys_.round[3]);
    if constexpr (kCount == 1) {
      WC_UNROLL
      for (u32 number = 4; number < 10; number += 2) two_rounds(number);
      if (keys_.rounds > 10) {
        two_rounds(10);
        if (keys_.rounds > 12) two_rounds(12);
      }
    } else {
      u32 number = 4;
      WC_NO_UNROLL
      do {
        two_rounds(number);
        number += 2;
      } while (number != keys_.rounds);
    }
    WC_UNROLL
    for (Block& s : blocks) s = tables_.template last_round<kSwapped>(s, keys_.last);
  }

  const Keys& keys_;
  AesTables<kWay, kSmall> tables_;
};

}  // namespace warpcipher
