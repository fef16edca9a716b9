// AES by the CPU's own instructions: AES-NI, VAES or Armv8.
#pragma once

#include "warpcipher/detail/ciphers/aes.hpp"
#include "warpcipher/detail/words/vector.hpp"

namespace warpcipher {

template <Direction kDirection>
class CpuForm<Aes, kDirection, Vector> {
 public:
  // Eight vectors cover the rounds' latency on cores with two AES units, and fit 16 registers.
  static constexpr size_t kWide = 8;
  static constexpr size_t kNarrow = 1;
  static constexpr double kBytesPerSecond = kVectorBlocks == 1 ? 4e9 : 8e9;

  static WC_INLINE void expand(const u8* key, size_t size, bool with_inverse, Aes::Schedule& schedule) {
    Aes::expand(key, size, with_inverse, schedule, [](u32 word) WC_LAMBDA { return aes_sub_word(word); });
  }

  WC_INLINE explicit CpuForm(const Aes::Schedule& schedule)
      : keys_(schedule.keys(kDirection)), rounds_(schedule.rounds) {}

  template <size_t kCount, class Work>
  WC_INLINE void apply(Vector (&states)[kCount], Work work) const {
    if constexpr (!kAesKeyComesFirst) add_key(states, 0);
    WC_UNROLL
    for (u32 number = 1; number < 10; number++) {
      round<false>(states, number);
      if (number <= kWide) work(number - 1);
    }
    if (rounds_ > 10) {
      round<false>(states, 10);
      round<false>(states, 11);
      if (rounds_ > 12) {
        round<false>(states, 12);
        round<false>(states, 13);
      }
    }
    round<true>(states, rounds_);
    if constexpr (kAesKeyComesFirst) add_key(states, rounds_);
  }

 private:
  template <size_t kCount>
  WC_INLINE void add_key(Vector (&states)[kCount], u32 number) const {
    const Vector key = broadcast(&keys_[number]);
    WC_UNROLL
    for (size_t i = 0; i < kCount; i++) states[i] = states[i] ^ key;
  }

  template <bool kLast, size_t kCount>
  WC_INLINE void round(Vector (&states)[kCount], u32 number) const {
    const Vector key = broadcast(&keys_[kAesKeyComesFirst ? number - 1 : number]);
    WC_UNROLL
    for (size_t i = 0; i < kCount; i++) {
      states[i] = aes_round<kDirection == Direction::kDecrypt, kLast>(states[i], key);
    }
  }

  const Block* keys_;
  u32 rounds_;
};

}  // namespace warpcipher
