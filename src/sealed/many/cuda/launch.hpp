// Queuing the kernels for many messages, on memory that a GPU can reach.
#pragma once

#include "message/cuda/kernels/hash_powers.hpp"
#include "runtime/cuda/gpu.hpp"
#include "sealed/many/work/items.hpp"
#include "warpcipher/detail/ciphers/aes.hpp"

namespace warpcipher::gpu {

// What the kernels keep of an item between them. It holds secrets.
struct ItemState {
  ItemTask::Chunks chunks;
  u32 header_status;
  u32 has_bad_chunk;
  Aes::Schedule schedule;
  kernels::UnitPowers powers;
};

// What a block of the spread kernel leaves for the last one.
struct alignas(16) PartResult {
  u64 salt[kSaltSize / sizeof(u64)];
  u64 status;

  [[nodiscard]] WC_INLINE u8* salt_bytes() { return reinterpret_cast<u8*>(salt); }
  [[nodiscard]] WC_INLINE bool agrees_with(const PartResult& other) const {
    return ((salt[0] ^ other.salt[0]) | (salt[1] ^ other.salt[1]) | (salt[2] ^ other.salt[2]) |
            (status ^ other.status)) == 0;
  }
};

// The chunks of all items, numbered in order.
struct ItemUnits {
  struct Unit {
    u32 item, chunk;
  };

  u32 items = 0, count = 0;
  const u32* firsts = nullptr;  // each item's first; null if all have as many

  // `item` may be one past the last.
  [[nodiscard]] WC_INLINE u32 first_of(u32 item) const {
    return item == items ? count : firsts == nullptr ? item * (count / items) : firsts[item];
  }

  [[nodiscard]] WC_INLINE Unit at(u32 unit) const {
    if (firsts == nullptr) return {unit / (count / items), unit % (count / items)};
    u32 low = 0;
    for (u32 high = items; high - low > 1;) {
      const u32 middle = (low + high) / 2;
      (firsts[middle] <= unit ? low : high) = middle;
    }
    return {low, unit - firsts[low]};
  }
};

// Few enough items for one launch of each kernel. All its pointers are for the GPU.
struct ItemWindow {
  ItemTask task;
  ItemUnits units;
  ItemState* states = nullptr;
  PartResult* parts = nullptr;  // in their place, if the window is spread
  u32* count = nullptr;         // of the units that are claimed, or of the parts that have ended
  u8* status = nullptr;
};

struct ItemCall {
  Gpu& gpu;
  CodePath code_path;
  const ItemWindow& window;
  Stream stream;
};

// Derives each item's key, and seals or unseals its chunks.
void launch_items(const ItemCall& call);

// Writes each item's status, and zeroes the outputs of bad ones.
void launch_verdicts(const ItemCall& call);

// Does all of those two, for a window that can be spread. It finds the parts and the count zero, and leaves
// them so.
void launch_spread_items(const ItemCall& call);

// Copies staged inputs from the caller's pinned memory, or staged outputs to it.
void launch_item_copies(const ItemCall& call, bool of_inputs);

}  // namespace warpcipher::gpu
