// A task is one pass over validated data. It splits at multiples of a unit into subtasks, which are tasks
// too, and whose outcomes merge in any order. CPU threads, GPU launches and the ring of slots all split work
// this way.
#pragma once

#include "warpcipher/detail/block.hpp"
#include "warpcipher/detail/modes/counter.hpp"

namespace warpcipher {

inline constexpr size_t kSealedChunkSize = kUnitSize + kBlockSize;

// The loops that every back end has. Modes are made of these.
enum class Pass : u8 {
  // out[i] = E(pre(i)) ^ post(i), or likewise with the inverse cipher
  kEcbEncrypt,
  kEcbDecrypt,
  kCbcDecrypt,
  kCfbDecrypt,
  kXtsEncrypt,
  kXtsDecrypt,
  // a keystream of counters
  kCtr,
  // that keystream, and GHASH
  kGcmEncrypt,
  kGcmDecrypt,
  kSeal,
  kUnseal,
  // chained: their subtasks must run in order, each from the state that the last one left
  kCbcEncrypt,
  kCfbEncrypt,
  kOfb,
  kCbcMac,
};

WC_INLINE constexpr bool is_chained(Pass pass) { return pass >= Pass::kCbcEncrypt; }
WC_INLINE constexpr bool is_xts(Pass pass) { return pass == Pass::kXtsEncrypt || pass == Pass::kXtsDecrypt; }
WC_INLINE constexpr bool hashes(Pass pass) { return pass >= Pass::kGcmEncrypt && pass <= Pass::kUnseal; }

// Whether it runs the cipher backwards.
WC_INLINE constexpr bool is_inverse(Pass pass) {
  return pass == Pass::kEcbDecrypt || pass == Pass::kCbcDecrypt || pass == Pass::kXtsDecrypt;
}

struct Outcome {
  static constexpr u64 kNoChunk = ~u64{0};

  Block hash{};  // a GCM message: this subtask's share of the tag. A chained pass: its state
  u64 bad_chunk = kNoChunk;

  WC_INLINE void merge(const Outcome& other) {
    hash = hash ^ other.hash;
    bad_chunk = smaller(bad_chunk, other.bad_chunk);
  }
};

struct Task {
  Pass pass{};
  u8 block_bytes = kBlockSize;  // the cipher's
  const u8* in = nullptr;       // CTR and OFB: null gives the bare keystream
  u8* out = nullptr;
  size_t size = 0;  // of the plaintext

  // CTR and GCM: the first counter block. Chunks: the base nonce, then 32 zero bits. XTS: unit 0's tweak.
  Uint128 counter{};
  CounterWidth width = CounterWidth::kWhole;
  u32 skip = 0;  // CTR: bytes of the first keystream block that lie before the data

  // A GCM message: the hash of what comes before this task, and the blocks to be hashed after it.
  Uint128 hash_before{};
  u64 blocks_after = 0;

  // GCM and CBC-MAC: XORed into the final hash or state to give the tag.
  Block tag_mask{};

  // Chunks and XTS: the number of the first unit. Chunks: whether the task ends with the short last one.
  u64 first_unit = 0;
  bool has_last_chunk = false;

  // Chained passes: the state to start from, and what CMAC adds to the last block.
  Block iv{};
  Block last_mask{};

  // CBC and CFB decryption need the ciphertext block before each unit. For the first unit it is at
  // `previous_block`, or else is `iv`. For the others it is in `previous_blocks`: the input itself or, if the
  // input is being overwritten, a copy of those blocks. A chained pass in GPU memory may start from
  // `previous_block` too.
  const u8* previous_block = nullptr;
  const u8* previous_blocks = nullptr;
  size_t previous_stride = 0;

  [[nodiscard]] WC_INLINE bool is_message() const {
    return pass == Pass::kGcmEncrypt || pass == Pass::kGcmDecrypt;
  }
  [[nodiscard]] WC_INLINE bool is_chunks() const { return pass == Pass::kSeal || pass == Pass::kUnseal; }
  [[nodiscard]] WC_INLINE bool is_xts() const { return warpcipher::is_xts(pass); }
  [[nodiscard]] WC_INLINE bool uses_previous_block() const {
    return pass == Pass::kCbcDecrypt || pass == Pass::kCfbDecrypt;
  }
  [[nodiscard]] WC_INLINE bool is_chained() const { return warpcipher::is_chained(pass); }
  [[nodiscard]] WC_INLINE bool is_inverse() const { return warpcipher::is_inverse(pass); }
  [[nodiscard]] WC_INLINE bool hashes() const { return warpcipher::hashes(pass); }
  [[nodiscard]] WC_INLINE bool authenticates() const {
    return pass == Pass::kGcmDecrypt || pass == Pass::kUnseal;
  }
  [[nodiscard]] WC_INLINE bool has_outcome() const {
    return is_message() || is_chained() || pass == Pass::kUnseal;
  }

  [[nodiscard]] WC_INLINE size_t units() const {
    return has_last_chunk ? size / kUnitSize + 1 : divide_up(size, kUnitSize);
  }
  [[nodiscard]] WC_INLINE size_t blocks() const { return divide_up(size, kBlockSize); }
  [[nodiscard]] WC_INLINE size_t in_stride() const {
    return in == nullptr ? 0 : pass == Pass::kUnseal ? kSealedChunkSize : kUnitSize;
  }
  [[nodiscard]] WC_INLINE size_t out_stride() const {
    return pass == Pass::kCbcMac ? 0 : pass == Pass::kSeal ? kSealedChunkSize : kUnitSize;
  }
  [[nodiscard]] WC_INLINE size_t in_size() const { return size_with(in_stride()); }
  [[nodiscard]] WC_INLINE size_t out_size() const { return size_with(out_stride()); }

  // The cipher's blocks in `bytes`, a multiple of 16.
  [[nodiscard]] WC_INLINE u64 counts_in(u64 bytes) const {
    return bytes / kBlockSize << (block_bytes == kBlockSize ? 0 : 1);
  }

  // Up to `count` units, from unit `first`.
  [[nodiscard]] WC_INLINE Task subtask(size_t first, size_t count) const {
    Task subtask = *this;
    subtask.in += first * in_stride();
    subtask.out += first * out_stride();
    subtask.size = smaller(size - first * kUnitSize, count * kUnitSize);
    subtask.first_unit += first;
    subtask.has_last_chunk = has_last_chunk && subtask.size < count * kUnitSize;
    if (pass == Pass::kCtr || is_message())
      subtask.counter = advance(counter, counts_in(first * kUnitSize), width);
    const size_t blocks_left = blocks() - first * kUnitBlocks - subtask.blocks();
    subtask.blocks_after += blocks_left;
    if (blocks_left != 0) subtask.last_mask = subtask.tag_mask = {};
    if (first != 0) {
      subtask.hash_before = {};
      subtask.previous_block =
          previous_blocks + (first - 1) * previous_stride;  // null if there are no previous blocks
      subtask.previous_blocks += first * previous_stride;
    }
    return subtask;
  }

  // Sets the input, and the previous blocks that lie in it.
  WC_INLINE void read_from(const u8* address) {
    in = address;
    if (!uses_previous_block() || size <= kUnitSize) return;
    previous_blocks = address + kUnitSize - block_bytes;
    previous_stride = kUnitSize;
  }

  // The host has copied the input to `address`, which may be on a GPU.
  WC_INLINE void move_input(const u8* address) {
    if (previous_block != nullptr) iv = read_block(previous_block, block_bytes);
    previous_block = nullptr;
    read_from(address);
  }

  // CTR: splits off the data that comes before the counter's last 32 bits wrap, since inner loops increment
  // only those.
  WC_INLINE Task take_until_carry() {
    const u64 counts = (u64{1} << 32) - static_cast<u32>(counter.low);
    Task front = *this;
    front.size = smaller(size, counts * block_bytes - skip);
    if (in != nullptr) in += front.size;
    out += front.size;
    size -= front.size;
    counter = advance(counter, counts, width);
    skip = 0;
    return front;
  }

  // Chunks: counter block `number` of the task's first chunk. Block 1 masks the tag; data starts at 2.
  [[nodiscard]] WC_INLINE Uint128 chunk_counter(u32 number) const {
    return counter ^ Uint128{first_unit << 32 | number, first_unit >> 32};
  }

 private:
  [[nodiscard]] WC_INLINE size_t size_with(size_t stride) const {
    return stride == 0 ? 0 : size + units() * (stride - kUnitSize);
  }
};

}  // namespace warpcipher
