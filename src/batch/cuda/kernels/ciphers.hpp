// The Ciphers of batch/work/block_worker.hpp for a GPU lane, which expands its own key. With `keeps_key` it
// does that only for its first row.
#pragma once

#include "batch/work/task.hpp"
#include "runtime/cuda/shapes.hpp"
#include "warpcipher/detail/ciphers/aes/tables.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::kernels {

// A family's Compact key schedule, in the lane's local memory. Its functions are not inlined, so that one
// small kernel holds every mode.
template <class Family>
class CompactCipher {
 public:
  static constexpr u32 kSharedBytes = 0;
  // More lanes hide more of the rounds' latency, until their key schedules no longer fit in the cache.
  static constexpr LaunchShape kShape = {128, sizeof(typename Family::Compact) <= 512 ? 5 : 4, 0};

  // By estimate the slowest, 3DES, then takes some 40 ms, or 60 ms for a segment of a chained row.
  static constexpr u64 kLaunchWeightPerMultiprocessor = 4 << 20;
  static constexpr bool kSplitsChains = true;

  template <class Thread>
  WC_INLINE CompactCipher(const Thread& /*thread*/, bool keeps_key) : keeps_key_(keeps_key) {}
  WC_INLINE ~CompactCipher() { wipe_lane(reinterpret_cast<u32*>(this), sizeof *this / sizeof(u32), 1); }

  static WC_INLINE u32 block_bytes() { return Family::kBlockBytes; }
  WC_INLINE void set_key(const RowTask& task, const Row& row) {
    if (!is_kept_) expand(task.variant, row.key);
    is_kept_ = keeps_key_;
  }
  [[nodiscard]] WC_OUT_OF_LINE Block encrypt(Block block) const {
    return Family::encrypt_one(compact_, block);
  }
  [[nodiscard]] WC_OUT_OF_LINE Block decrypt(Block block) const {
    return Family::decrypt_one(compact_, block);
  }

 private:
  // A table's keys follow each other from an aligned start. Saying so avoids byte loads.
  static constexpr size_t kKeyAlignment = [] {
    size_t sizes = kBlockSize;
    for (const Variant& variant : Family::kVariants) sizes |= variant.key_size;
    return sizes & -sizes;
  }();

  WC_OUT_OF_LINE void expand(u32 variant, const u8* key) {
    Family::expand(variant, static_cast<const u8*>(__builtin_assume_aligned(key, kKeyAlignment)), compact_);
  }

  alignas(u32) alignas(typename Family::Compact) typename Family::Compact compact_;
  bool keeps_key_, is_kept_ = false;
};

// AES with its round keys in registers, so every index below is a constant once the loops are unrolled.
// It takes the small tables on every GPU: a lane's loads are strided, and need the cache that this leaves.
template <Direction kWay>
class AesCipher {
  using Tables = AesTables<kWay, true>;

 public:
  static constexpr u32 kSharedBytes = Tables::kSharedBytes;

  // 128 registers each, of which the keys take 60.
  static constexpr LaunchShape kShape = {512, 1, 0};
  static constexpr u64 kLaunchWeightPerMultiprocessor = 32 << 20;
  static constexpr bool kSplitsChains = false;  // the longest row is quick enough

  template <class Thread>
  WC_INLINE AesCipher(const Thread& thread, bool keeps_key) : tables_(thread), keeps_key_(keeps_key) {}

  static WC_INLINE u32 block_bytes() { return kBlockSize; }

  WC_INLINE void set_key(const RowTask& task, const Row& row) {
    if (keeps_key_ && rounds_ != 0) return;
    rounds_ = task.key_size / 4 + 6;
    if (task.key_size == 16) {
      expand<4>(row.key);
    } else if (task.key_size == 24) {
      expand<6>(row.key);
    } else {
      expand<8>(row.key);
    }
    if constexpr (kWay == Direction::kDecrypt) {
      each_middle_round([&](u32 round) WC_LAMBDA {
        WC_UNROLL
        for (u32& column : keys_[round].w) column = Aes::inverse_mix_column(column);
      });
    }
  }

  // Both run direction kWay, and a kernel calls only the one that matches it.
  [[nodiscard]] WC_INLINE Block encrypt(Block block) const { return apply(block); }
  [[nodiscard]] WC_INLINE Block decrypt(Block block) const { return apply(block); }

 private:
  template <class Visit>
  WC_INLINE void each_middle_round(Visit visit) const {
    WC_UNROLL
    for (u32 round = 1; round < 10; round++) visit(round);
    if (rounds_ == 10) return;
    visit(10);
    visit(11);
    if (rounds_ == 12) return;
    visit(12);
    visit(13);
  }

  [[nodiscard]] WC_INLINE Block apply(Block block) const {
    block = block ^ keys_[0];
    each_middle_round([&](u32 round) WC_LAMBDA { block = tables_.round(block, keys_[round]); });
    return tables_.last_round(block, keys_[Aes::kMaxRounds]);
  }

  // The S-box's affine map, on each byte.
  static WC_INLINE u32 affine(u32 bytes) {
    u32 sum = bytes ^ Aes::kSboxConstant * 0x01010101;
    WC_UNROLL
    for (int bits = 1; bits <= 4; bits++) {
      const u32 wrapped = ((1 << bits) - 1) * 0x01010101;
      sum ^= (bytes << bits & ~wrapped) | (bytes >> (8 - bits) & wrapped);
    }
    return sum;
  }

  // Decryption has only the inverse S-box, which undoes the affine map and then inverts in the field.
  [[nodiscard]] WC_INLINE u32 sub_word(u32 word) const {
    if constexpr (kWay == Direction::kDecrypt) word = affine(word);
    word = tables_.last_round({{word, word, word, word}}, {}).w[0];
    return kWay == Direction::kDecrypt ? affine(word) : word;
  }

  // The keys lie in the order of their use, and the last one at the very end. A table's keys are aligned.
  template <u32 kKeyWords>
  WC_INLINE void expand(const u8* key) {
    constexpr u32 kRounds = kKeyWords + 6;
    struct alignas(kKeyWords == 6 ? 8 : 16) Words {
      u32 w[kKeyWords];
    };
    Words last = *reinterpret_cast<const Words*>(key);
    u32 rcon = 1;
    WC_UNROLL
    for (u32 i = 0; i < 4 * (kRounds + 1); i++) {
      u32& word = last.w[i % kKeyWords];
      const u32 before = last.w[(i + kKeyWords - 1) % kKeyWords];
      if (i >= kKeyWords && i % kKeyWords == 0) {
        word ^= rotate_left(sub_word(before), 24) ^ rcon;
        rcon = Aes::xtime(rcon);
      } else if (i >= kKeyWords) {
        word ^= kKeyWords == 8 && i % kKeyWords == 4 ? sub_word(before) : before;
      }
      const u32 round = kWay == Direction::kEncrypt ? i / 4 : kRounds - i / 4;
      keys_[round == kRounds ? Aes::kMaxRounds : round].w[i % 4] = word;
    }
  }

  Tables tables_;
  bool keeps_key_;
  Block keys_[Aes::kMaxRounds + 1] = {};
  u32 rounds_ = 0;
};

}  // namespace warpcipher::kernels
