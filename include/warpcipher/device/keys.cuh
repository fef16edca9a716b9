// Public: every cipher's key schedule, blocks and CTR keystream, with no table and no branch on a secret.
//
// A key is made on the host or in a kernel, and may be copied as bytes between them. No call here needs
// another thread. Nothing wipes a key for you.
#pragma once

#include "warpcipher/detail/ciphers/aes/slices.hpp"
#include "warpcipher/detail/ciphers/cham.hpp"
#include "warpcipher/detail/ciphers/des.hpp"
#include "warpcipher/detail/ciphers/gift.hpp"
#include "warpcipher/detail/ciphers/lea.hpp"
#include "warpcipher/detail/ciphers/present.hpp"
#include "warpcipher/detail/modes/counter.hpp"

namespace warpcipher::device {

// Sixteen bytes as they lie in memory, in `uint32_t w[4]`, with ^ and &. It is aligned to 16 bytes.
using warpcipher::Block;

// kEncrypt or kDecrypt.
using warpcipher::Direction;

namespace detail {

template <class CipherFamily, size_t kIndex>
struct Cipher {
  using Family = CipherFamily;
  using OneBlock = std::conditional_t<std::is_same_v<Family, Aes>, CompactAes, Family>;
  static constexpr size_t kVariant = kIndex;

  static constexpr size_t kKeyBytes = Family::kVariants[kIndex].key_size;
  static constexpr size_t kBlockBytes = Family::kBlockBytes;
};

template <class Cipher>
WC_INLINE void expand(const void* bytes, Direction direction, typename Cipher::Family::Schedule& schedule) {
  const auto* key = static_cast<const u8*>(bytes);
  if constexpr (std::is_same_v<typename Cipher::Family, Aes>) {
    CompactAes::expand(Cipher::kVariant, key, schedule);
    // Given no key, this only derives the inverse's round keys.
    Aes::expand(key, 0, direction == Direction::kDecrypt, schedule, [](u32 word) { return word; });
  } else {
    Cipher::Family::expand(Cipher::kVariant, key, schedule);
  }
}

// The counter of the keystream's Block `index`, which holds two blocks of a 64-bit cipher.
template <size_t kBlockBytes>
WC_INLINE Uint128 counter_at(Block iv, u64 index) {
  return advance(read_counter(&iv, kBlockBytes), index * (kBlockSize / kBlockBytes), CounterWidth::kWhole);
}

template <size_t kBlockBytes, class Encrypt>
WC_INLINE Block keystream_block(Block iv, u64 index, Encrypt encrypt) {
  const Uint128 counter = counter_at<kBlockBytes>(iv, index);
  const Block first = encrypt(counter_block(counter, kBlockBytes));
  if constexpr (kBlockBytes == kBlockSize) {
    return first;
  } else {
    const Block second = encrypt(counter_block({counter.low + 1, 0}, kBlockBytes));
    return {{first.w[0], first.w[1], second.w[0], second.w[1]}};
  }
}

// The thread context of a form that asks nothing of it.
struct AnyThread {};

}  // namespace detail

// The ciphers. Each has kKeyBytes and kBlockBytes.
using Aes128 = detail::Cipher<Aes, 0>;
using Aes192 = detail::Cipher<Aes, 1>;
using Aes256 = detail::Cipher<Aes, 2>;
using Lea128 = detail::Cipher<Lea, 0>;
using Lea192 = detail::Cipher<Lea, 1>;
using Lea256 = detail::Cipher<Lea, 2>;
using Cham64_128 = detail::Cipher<Cham64, 0>;
using Cham64_128_2017 = detail::Cipher<Cham64, 1>;
using Cham128_128 = detail::Cipher<Cham128, 0>;
using Cham128_256 = detail::Cipher<Cham128, 1>;
using Cham128_128_2017 = detail::Cipher<Cham128, 2>;
using Cham128_256_2017 = detail::Cipher<Cham128, 3>;
using Present80 = detail::Cipher<Present, 0>;
using Present128 = detail::Cipher<Present, 1>;
using Gift64 = detail::Cipher<warpcipher::Gift64, 0>;
using Gift128 = detail::Cipher<warpcipher::Gift128, 0>;
using Des = detail::Cipher<warpcipher::Des, 0>;
using DesEde = detail::Cipher<warpcipher::Des, 1>;
using DesEde3 = detail::Cipher<warpcipher::Des, 2>;

// A key for one block at a time. It is small and quick to make, so each thread can have its own.
template <class Cipher>
class Key {
 public:
  Key() = default;

  // From Cipher::kKeyBytes bytes, at any alignment.
  WC_INLINE explicit Key(const void* bytes) {
    OneBlock::expand(Cipher::kVariant, static_cast<const u8*>(bytes), compact_);
  }

  // A 64-bit block is w[0] and w[1]. The result's other words are then unspecified.
  [[nodiscard]] WC_INLINE Block encrypt(Block block) const { return OneBlock::encrypt_one(compact_, block); }
  [[nodiscard]] WC_INLINE Block decrypt(Block block) const { return OneBlock::decrypt_one(compact_, block); }

  // The 16 bytes of CTR's keystream from byte `offset`. `iv` starts with the first counter block, which is
  // incremented as one big-endian number.
  [[nodiscard]] WC_INLINE Block keystream(Block iv, u64 offset) const {
    const auto at = [&](u64 index) {
      return detail::keystream_block<Cipher::kBlockBytes>(iv, index, [&](Block in) { return encrypt(in); });
    };
    const u32 skip = offset % kBlockSize;
    const Block both[2] = {at(offset / kBlockSize), skip != 0 ? at(offset / kBlockSize + 1) : Block{}};
    return read_block(reinterpret_cast<const u8*>(both) + skip);
  }

 private:
  using OneBlock = typename Cipher::OneBlock;

  typename OneBlock::Compact compact_;
};

// A key for kBlocks Blocks at a time in each thread, as the library's own table-free kernels take them. It
// has up to 10 KB, so all threads share one: in global, shared or constant memory, or as a __grid_constant__.
template <class Cipher, Direction kDirection = Direction::kEncrypt>
class BulkKey {
  using Family = typename Cipher::Family;
  using Form = std::conditional_t<std::is_same_v<Family, Aes>, AesSlices<kDirection>,
                                  GpuForm<Family, kDirection, false>>;

 public:
  static constexpr u32 kBlocks = Form::kLaneBlocks;

  BulkKey() = default;

  WC_INLINE explicit BulkKey(const void* bytes) {
    Wiped<typename Family::Schedule> schedule;
    detail::expand<Cipher>(bytes, kDirection, schedule);
    Form::set_keys(schedule, keys_);
  }

  // Encrypts or decrypts in place. Each Block holds two blocks of a 64-bit cipher.
  WC_INLINE void apply(Block (&blocks)[kBlocks]) const { form().apply(blocks); }

  // blocks[i] becomes the 16 bytes of CTR's keystream from byte 16 * (first + 32 * i). So if a warp's lanes
  // give consecutive `first`s, they cover 32 * kBlocks Blocks, and their stores coalesce.
  WC_INLINE void keystream(Block iv, u64 first, Block (&blocks)[kBlocks]) const {
    static_assert(kDirection == Direction::kEncrypt, "CTR encrypts in both directions");
    constexpr u32 kLastCounter = (32 * (kBlocks - 1) + 1) * (kBlockSize / Cipher::kBlockBytes) - 1;
    const Uint128 counter = detail::counter_at<Cipher::kBlockBytes>(iv, first);
    if (static_cast<u32>(counter.low) <= ~kLastCounter) return form().encrypt_counters(counter, blocks);
    WC_UNROLL
    for (u32 i = 0; i < kBlocks; i++) blocks[i] = block_near_carry(iv, first + 32 * i);
  }

 private:
  [[nodiscard]] WC_INLINE Form form() const { return {detail::AnyThread{}, keys_}; }

  // A form increments only the counter's last 32 bits.
  [[nodiscard]] WC_OUT_OF_LINE Block block_near_carry(Block iv, u64 index) const {
    return detail::keystream_block<Cipher::kBlockBytes>(iv, index,
                                                        [&](Block in) { return form().apply_one(in); });
  }

  typename Form::Keys keys_;
};

}  // namespace warpcipher::device
