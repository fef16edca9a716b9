// Key search for GIFT. The first round's S-boxes come before any key, so the host does them. Of the last two
// rounds only eight S-boxes each are needed.
#pragma once

#include "search/sweeps/nibble_round.hpp"
#include "search/sweeps/sliced_keys.hpp"
#include "warpcipher/detail/ciphers/gift.hpp"

namespace warpcipher {

// The key state is four quarters of 32 slices. Each round they move down by one, and the lowest goes to the
// top with its halves rotated. This is the slice that then becomes slice `bit` of it.
WC_INLINE constexpr int gift_turned_from(int bit) { return bit < 16 ? (bit + 12) % 16 : 16 + (bit + 2) % 16; }

// For GIFT-64, whose state leaves room for it in registers.
template <class Word>
class GiftKeyInRegisters {
 public:
  template <class Memory>
  WC_INLINE explicit GiftKeyInRegisters(const Memory& /*memory*/) {}

  WC_INLINE Word& operator[](int bit) { return slices_[bit]; }

  WC_INLINE void update() {
    Word next[128];
    WC_UNROLL
    for (int i = 0; i < 128; i++) next[i] = slices_[i < 96 ? i + 32 : gift_turned_from(i - 96)];
    WC_UNROLL
    for (int i = 0; i < 128; i++) slices_[i] = next[i];
  }

 private:
  Word slices_[128];
};

// For GIFT-128. The quarters stay where they are.
template <class Word, class Memory>
class GiftKeyInScratch {
 public:
  WC_INLINE explicit GiftKeyInScratch(const Memory& memory) : memory_(memory) {}

  WC_INLINE Word& operator[](int bit) { return (memory_ + (lowest_ + bit / 32) % 4 * 32)[bit % 32]; }

  WC_INLINE void update() {
    Word turned[32];
    WC_UNROLL
    for (int i = 0; i < 32; i++) turned[i] = (*this)[gift_turned_from(i)];
    WC_UNROLL
    for (int i = 0; i < 32; i++) (*this)[i] = turned[i];
    lowest_++;
  }

 private:
  Memory memory_;
  u32 lowest_ = 0;
};

template <int kBits>
struct GiftSweep {
  static constexpr u32 kRegisters = 255, kScratchWords = kBits == 64 ? 0 : 128;

  struct Plan {
    SlicedKeys<128> keys;
    u32 start[kBits];  // the state after the first round, less its key
    u32 wanted[32];
  };

  static WC_HOST_INLINE void prepare(const Window& window, Plan& plan) {
    plan.keys.prepare(window);
    for (int i = 0; i < kBits; i++) plan.start[i] = mask_of<kBits>(window.plain, i);
    keyed_round<Design>(plan.start, [](int /*bit*/) WC_LAMBDA { return u32{0}; });
    add_constant(kFirstConstant, plan.start);
    for (int i = 0; i < 32; i++) plan.wanted[i] = mask_of<kBits>(window.cipher, compared(i));
  }

  template <class Word, class Memory>
  static WC_INLINE Word test(const Plan& plan, Word groups, const Memory& memory) {
    std::conditional_t<kBits == 64, GiftKeyInRegisters<Word>, GiftKeyInScratch<Word, Memory>> key(memory);
    WC_UNROLL
    for (int i = 0; i < 128; i++) key[i] = plan.keys.slice(i, groups);
    Word x[kBits];
    WC_UNROLL
    for (int i = 0; i < kBits; i++)
      x[i] = key_bit(i) < 0 ? splat<Word>(plan.start[i]) : key[key_bit(i)] ^ plan.start[i];
    key.update();

    u32 constant = kFirstConstant;
    WC_NO_UNROLL
    for (int done = 1; done < Design::kRounds - kLastRounds; done += kLoopRounds) {
      WC_UNROLL
      for (int i = 0; i < kLoopRounds; i++) round(key, constant, x);
    }
    WC_UNROLL
    for (int i = 0; i < kLastRounds; i++) round(key, constant, x);
    return any_key_gives<Word>(plan.wanted, [&](int i) WC_LAMBDA { return x[compared(i)]; });
  }

 private:
  using Design = GiftDesign<kBits>;
  static constexpr u32 kFirstConstant = 1;

  // Four rounds of GIFT-64 bring the state and the key's quarters back to their registers.
  static constexpr int kLoopRounds = kBits == 64 ? 4 : 1, kLastRounds = kBits == 64 ? 3 : 2;

  // The outputs of the eight S-boxes that the first eight of the round before feed.
  static WC_INLINE constexpr int compared(int i) { return Design::permute(Design::permute(i)); }

  // The bit of the key state that meets a bit of the state, or -1.
  static WC_INLINE constexpr int key_bit(int bit) {
    const int place = bit % 4 - Design::kPlaceOfV, lowest_of_u = kBits == 64 ? 16 : 64;
    return place == 0 ? bit / 4 : place == 1 ? lowest_of_u + bit / 4 : -1;
  }

  template <class Word>
  static WC_INLINE void add_constant(u32 constant, Word (&x)[kBits]) {
    WC_UNROLL
    for (int i = 0; i < 6; i++) x[4 * i + 3] ^= -(constant >> i & 1);
    x[kBits - 1] = ~x[kBits - 1];
  }

  template <class Key, class Word>
  static WC_INLINE void round(Key& key, u32& constant, Word (&x)[kBits]) {
    keyed_round<Design>(x, [&](int bit) WC_LAMBDA { return key[key_bit(bit)]; });
    key.update();
    constant = constant << 1 | (~(constant >> 5 ^ constant >> 4) & 1);
    add_constant(constant, x);
  }
};

template <>
struct SweepOf<Gift64, 0> {
  using Type = GiftSweep<64>;
};
template <>
struct SweepOf<Gift128, 0> {
  using Type = GiftSweep<128>;
};

}  // namespace warpcipher
