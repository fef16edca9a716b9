// GIFT-64 and GIFT-128 (Banik et al., CHES 2017). Key and block are each one big-endian number, as in
// the paper; GIFT-COFB's GIFTb orders the block's bits differently.
#pragma once
#ifndef __CUDACC_RTC__
#include <utility>
#endif
#include "warpcipher/detail/ciphers/nibble/network.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/move_bits.hpp"
#include "warpcipher/detail/words/transpose.hpp"

namespace warpcipher {

template <int kBlockBits>
struct GiftDesign {
  static constexpr int kBits = kBlockBits, kNibbles = kBits / 4, kRounds = kBits == 64 ? 28 : 40;
  static constexpr bool kWhitened = false;
  using Sbox = std::conditional_t<kBits == 64, Gift64Sbox, Gift128Sbox>;
  using InverseSbox = std::conditional_t<kBits == 64, Gift64InverseSbox, Gift128InverseSbox>;

  // V meets this bit of each nibble, and U the next. The constant counts as seven more key bits.
  static constexpr int kPlaceOfV = kBits == 64 ? 0 : 1;
  static constexpr int kKeyBits = 2 * kNibbles + 7;

  static WC_INLINE constexpr int permute(int bit) {
    return bit / 16 * 4 + kNibbles * ((3 * (bit / 4) + bit) % 4) + bit % 4;
  }
  static WC_INLINE constexpr int unpermute(int bit) {
    return bit % kNibbles / 4 * 16 + 4 * ((3 * (bit / kNibbles) + bit) % 4) + bit % 4;
  }
  static WC_INLINE constexpr int slot(int bit) {
    const int place = bit % 4 - kPlaceOfV, nibble = permute(bit) / 4;
    if (place == 0 || place == 1) return bit / 4 * 2 + place;
    if (bit % 4 != 3) return -1;
    return nibble < 6 ? 2 * kNibbles + nibble : nibble == kNibbles - 1 ? kKeyBits - 1 : -1;
  }
};

// `encrypt_one` is fixsliced (Adomnicai, Najm and Peyrin, 2020). Word b holds bit b of every nibble.
// Word 3 is never permuted: the nibbles take whatever order that implies, and the other words follow
// it with a few shifts. The orders repeat every kOrders rounds.
template <class Family, int kBits>
struct Gift : Sliced<Family, kBits / 8> {  // NOLINT(bugprone-crtp-constructor-accessibility): as Sliced
  using Design = GiftDesign<kBits>;
  using Network = NibbleNetwork<Design>;
  static constexpr int kRounds = Design::kRounds;

  // In the order of the nibbles after its round.
  struct FixslicedKey {
    u32 v, u, constant;
  };

  struct Schedule {
    typename Network::RoundKeys round_keys;
    FixslicedKey fixsliced_keys[kRounds];
  };

  struct Compact {
    FixslicedKey fixsliced_keys[kRounds];
  };

  static WC_INLINE void expand(size_t /*variant*/, const u8* key, Compact& keys) {
    KeyState state{to_number(read_block(key))};
    WC_NO_UNROLL
    for (int round = 0; round < kRounds; round += kOrders)
      fixslice_keys<0>(state, keys.fixsliced_keys + round);
  }

  static WC_KEY_SETUP void expand(size_t variant, const u8* key, Schedule& schedule) {
    Wiped<Compact> compact;
    expand(variant, key, compact);
    std::memcpy(schedule.fixsliced_keys, compact.fixsliced_keys, sizeof compact.fixsliced_keys);
    KeyState state{to_number(read_block(key))};
    schedule.round_keys[0] = {};
    for (int round = 0; round < kRounds; round++) {
      const auto [v, u, constant] = state.next();
      u64 halves[2] = {};
      for (int nibble = 0; nibble < kNibbles; nibble++) {
        const u32 v_bit = v >> nibble & 1, u_bit = u >> nibble & 1, constant_bit = constant >> nibble & 1;
        halves[nibble / 16] |= u64{(v_bit | u_bit << 1) << Design::kPlaceOfV | constant_bit << 3}
                               << nibble % 16 * 4;
      }
      Network::spread({halves[0], halves[1]}, schedule.round_keys[round + 1]);
    }
  }

  template <Direction kDirection, class Word>
  static WC_INLINE void rounds(const Schedule& schedule, Word (&slices)[kBits]) {
    Network::template rounds<kDirection>(schedule.round_keys, slices);
  }

  template <class Keys>  // a Schedule or a Compact
  static WC_INLINE Block encrypt_one(const Keys& keys, Block block) {
    u32 words[4];
    to_words(block, words);
    WC_NO_UNROLL
    for (int round = 0; round < kRounds; round += kOrders)
      fixsliced_rounds<0>(keys.fixsliced_keys + round, words);
    return from_words(words);
  }

  static WC_INLINE Block decrypt_one(const Compact& compact, Block block) {
    u32 words[4];
    to_words(block, words);
    WC_NO_UNROLL
    for (int round = kRounds - kOrders; round >= 0; round -= kOrders)
      undo_rounds<kOrders - 1>(compact.fixsliced_keys + round, words);
    return from_words(words);
  }

 private:
  static constexpr int kNibbles = Design::kNibbles, kOrders = kBits == 64 ? 4 : 5;

  // The specification's key and constant registers.
  struct KeyState {
    Uint128 k;
    u32 c = 0;

    // The next round's key, with bit n for nibble n.
    WC_INLINE FixslicedKey next() {
      c = (c << 1 & 0x3f) | ((c >> 5 ^ c >> 4 ^ 1) & 1);
      const FixslicedKey key{static_cast<u32>(k.low), static_cast<u32>(kBits == 64 ? k.low >> 16 : k.high),
                             c | u32{1} << (kNibbles - 1)};
      const u64 turned = rotate_right_16(k.low >> 16, 2) << 16 | rotate_right_16(k.low, 12);
      k = {k.low >> 32 | k.high << 32, k.high >> 32 | turned << 32};
      return key;
    }
  };

  // Turns four quarters of the block into the four words, in order 0.
  static WC_INLINE void to_words(Block block, u32 (&words)[4]) {
    WC_UNROLL
    for (int i = 0; i < 4; i++) {
      words[3 - i] =
          kBits == 128 ? reverse_bytes(block.w[i]) : reverse_bytes(block.w[i / 2]) >> (i % 2 == 0 ? 16 : 0);
    }
    transpose_nibbles(words);
  }

  static WC_INLINE Block from_words(u32 (&words)[4]) {
    transpose_nibbles(words);
    if constexpr (kBits == 64) {
      return {{pick_bytes<0x4501>(words[3], words[2]), pick_bytes<0x4501>(words[1], words[0]), 0, 0}};
    } else {
      return {{reverse_bytes(words[3]), reverse_bytes(words[2]), reverse_bytes(words[1]),
               reverse_bytes(words[0])}};
    }
  }

  static WC_INLINE u64 rotate_right_16(u64 word, int bits) {
    return (word & 0xffff) * 0x10001 >> bits & 0xffff;
  }

  // Where a nibble lies in each word after `order` rounds.
  static WC_INLINE constexpr int position(int order, int nibble) {
    for (int i = 0; i < order; i++) nibble = Design::unpermute(4 * nibble + 3) / 4;
    return nibble % (kNibbles / 4) * 4 + nibble / (kNibbles / 4);
  }

  // The bits that word `place` gets by a rotation of `distance`, on its way from `order` to the next.
  static WC_INLINE constexpr u32 arrivals(int order, int place, int distance) {
    u32 mask = 0;
    for (int nibble = 0; nibble < kNibbles; nibble++) {
      const int to = position(order + 1, Design::permute(4 * nibble + place) / 4);
      if (((to - position(order, nibble)) & 31) == distance) mask |= u32{1} << to;
    }
    return mask;
  }

  template <int kOrder, int kPlace, int... kDistances>
  static WC_INLINE u32 reorder(u32 word, std::integer_sequence<int, kDistances...> /*distances*/) {
    return ((rotate_left(word, kDistances) &
             std::integral_constant<u32, arrivals(kOrder, kPlace, kDistances)>::value) |
            ...);
  }

  // For move_bits: from the nibbles' own order to kOrder.
  template <int kOrder>
  struct IntoOrder {
    static WC_INLINE constexpr int source(int bit) {
      for (int nibble = 0; nibble < kNibbles; nibble++) {
        if (position(kOrder, nibble) == bit) return nibble;
      }
      return -1;
    }
  };

  template <int kOrder>
  static WC_INLINE void fixslice_keys(KeyState& state, FixslicedKey* keys) {
    using Map = IntoOrder<(kOrder + 1) % kOrders>;
    const FixslicedKey key = state.next();
    keys[kOrder] = {move_bits<Map>(key.v), move_bits<Map>(key.u), move_bits<Map>(key.constant)};
    if constexpr (kOrder + 1 < kOrders) fixslice_keys<kOrder + 1>(state, keys);
  }

  template <int kOrder, int kPlace, int... kDistances>
  static WC_INLINE u32 undo_reorder(u32 word, std::integer_sequence<int, kDistances...> /*distances*/) {
    return (rotate_left(word & std::integral_constant<u32, arrivals(kOrder, kPlace, kDistances)>::value,
                        -kDistances) |
            ...);
  }

  // The inverse of the rounds from the start of the cycle to kOrder.
  template <int kOrder>
  static WC_INLINE void undo_rounds(const FixslicedKey* keys, u32 (&words)[4]) {
    constexpr std::make_integer_sequence<int, 32> kDistances;
    words[Design::kPlaceOfV] ^= keys[kOrder].v;
    words[Design::kPlaceOfV + 1] ^= keys[kOrder].u;
    const u32 no_key[4] = {};
    const u32 y[4] = {undo_reorder<kOrder, 0>(words[0], kDistances),
                      undo_reorder<kOrder, 1>(words[1], kDistances),
                      undo_reorder<kOrder, 2>(words[2], kDistances), words[3] ^ keys[kOrder].constant};
    Gift64InverseSbox::apply(y, no_key, words);
    if constexpr (kOrder > 0) undo_rounds<kOrder - 1>(keys, words);
  }

  // The rounds from kOrder to the end of the cycle.
  template <int kOrder>
  static WC_INLINE void fixsliced_rounds(const FixslicedKey* keys, u32 (&words)[4]) {
    constexpr std::make_integer_sequence<int, 32> kDistances;
    const u32 no_key[4] = {};
    u32 y[4];
    Gift64Sbox::apply(words, no_key, y);
    words[0] = reorder<kOrder, 0>(y[0], kDistances);
    words[1] = reorder<kOrder, 1>(y[1], kDistances);
    words[2] = reorder<kOrder, 2>(y[2], kDistances);
    words[3] = y[3] ^ keys[kOrder].constant;
    words[Design::kPlaceOfV] ^= keys[kOrder].v;
    words[Design::kPlaceOfV + 1] ^= keys[kOrder].u;
    if constexpr (kOrder + 1 < kOrders) fixsliced_rounds<kOrder + 1>(keys, words);
  }
};

struct Gift64 : Gift<Gift64, 64> {
  // The designers' third vector.
  static constexpr Variant kVariants[] = {
      {"gift-64", 16, "bd91731eb6bc2713a1f9f6ffc75044e7", "c450c7727a9b8a7d", "e3272885fa94ba8b"}};
  static constexpr double kLaneBytesPerSecond = 9e7;
};

struct Gift128 : Gift<Gift128, 128> {
  // The designers' third vector.
  static constexpr Variant kVariants[] = {{"gift-128", 16, "d0f5c59a7700d3e799028fa9f90ad837",
                                           "e39c141fa57dba43f08a85b6a91f86c1",
                                           "13ede67cbdcc3dbf400a62d6977265ea"}};
  static constexpr double kLaneBytesPerSecond = 7e7;
};

}  // namespace warpcipher
