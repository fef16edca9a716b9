// A row task is one operation on a batch's rows, all in one memory space. It splits into subtasks, which are
// row tasks too. batch/checks.cpp has checked the task as a whole. Each row is checked here, by the thread
// that runs it.
#pragma once

#include "batch/work/column.hpp"
#include "message/work/task.hpp"
#include "warpcipher.h"

namespace warpcipher {

using RowStatus = u8;  // one of WARPCIPHER_ROW_

struct Row {
  const u8* key;
  Cell in, iv, aad;
  u8* out;
  u32 out_size;
};

struct RowTask {
  // Work is divided by *weight*: a row's bytes, plus this much for its fixed costs. That also bounds what a
  // row adds to a packed copy of the task: offsets, key index and validity, or else tag and status.
  static constexpr u64 kRowWeight = 64;

  // From the mode (algorithms/rows.hpp).
  u8 mode = 0;  // its place in the table
  Pass pass{};  // the one that a message of its own would spend most time in
  bool is_mac = false;
  bool takes_whole_blocks = false;
  bool checks_tags = false;
  bool changes_key = false;
  u32 least_iv_size = 0, most_iv_size = 0;

  bool padded = false;
  bool measures_padding = false;  // only find each row's padding size, 0 if bad, and store that as its status
  u32 block_bytes = kBlockSize;
  u32 tag_size = 0;
  u32 variant = 0;

  // With WARPCIPHER_IV_IN_FRONT, the IV's size: before each message in decryption, or else each output.
  u32 in_front = 0, out_front = 0;

  // With WARPCIPHER_ONE_AAD, the size of that. The column `aad` then has it as its data, and a width of 0.
  u32 one_aad_size = 0;

  u64 rows = 0;
  Column in, aad, key_index;
  Column ivs;  // or the tags that CMAC verifies
  Column out;
  u8* status = nullptr;

  const u8* keys = nullptr;
  u32 key_size = 0;    // the cipher's
  u32 key_stride = 0;  // twice that for a double key
  u64 key_count = 0;
  u64 first_key = 0;

  [[nodiscard]] WC_INLINE bool is_inverse() const { return warpcipher::is_inverse(pass); }

  // Whether a row's blocks can be worked on side by side.
  [[nodiscard]] WC_INLINE bool is_parallel() const { return !is_chained(pass) && !measures_padding; }

  [[nodiscard]] WC_INLINE bool removes_padding() const { return padded && is_inverse(); }
  [[nodiscard]] WC_INLINE u8* output() const { return const_cast<u8*>(out.data); }
  [[nodiscard]] WC_INLINE u8* output_offsets() const { return const_cast<u8*>(out.offsets); }

  [[nodiscard]] WC_INLINE bool takes_message(u32 size) const {
    if (checks_tags && !is_mac) return size - tag_size <= WARPCIPHER_LONGEST_ROW;
    const bool is_whole = (size & (block_bytes - 1)) == 0;
    if (removes_padding()) return is_whole && size - block_bytes <= WARPCIPHER_LONGEST_ROW;
    return size <= WARPCIPHER_LONGEST_ROW && (is_whole || padded || !takes_whole_blocks);
  }

  // The output size for a valid message of `size` bytes, before any padding is removed.
  [[nodiscard]] WC_INLINE u32 output_size(u32 size) const {
    if (is_mac) return checks_tags ? 0 : tag_size;
    if (padded && !is_inverse()) return (size | (block_bytes - 1)) + 1;
    return checks_tags ? size - tag_size : size + tag_size;
  }

  // Measuring: whether a row's offsets are in order, and the bytes of output that it gets.
  [[nodiscard]] WC_INLINE bool is_within(u64 index) const {
    return in.is_within(index) && ivs.is_within(index) && aad.is_within(index);
  }

  [[nodiscard]] WC_INLINE u32 room_for(u64 index) const {
    const u32 size = behind(in.cell(index), in_front).size;
    if (!is_mac && (in.is_null(index) || !takes_message(size))) return 0;
    if (!removes_padding() || measures_padding) return out_front + output_size(size);
    const u32 padding = status[index];
    return padding == 0 || padding > size ? 0 : size - padding;
  }

  // Whether no column has offsets to check, and every row gets the same room, which no array decides.
  [[nodiscard]] WC_INLINE bool is_uniform() const {
    return in.offsets == nullptr && ivs.offsets == nullptr && aad.offsets == nullptr &&
           in.validity == nullptr && !removes_padding();
  }

  // Most AEAD tasks are *plain*: they have no nulls, no padding, and nonces and AAD without offsets. Code
  // that runs on as_plain() is the same, but the compiler leaves out its tests for those.
  [[nodiscard]] WC_INLINE bool is_plain() const {
    return in.validity == nullptr && ivs.validity == nullptr && aad.validity == nullptr &&
           key_index.validity == nullptr && ivs.offsets == nullptr && aad.offsets == nullptr && !padded &&
           !is_mac && !takes_whole_blocks && in_front == 0 && out_front == 0;
  }
  [[nodiscard]] WC_INLINE RowTask as_plain() const {
    RowTask task = *this;
    task.in.validity = task.ivs.validity = task.aad.validity = task.key_index.validity = nullptr;
    task.ivs.offsets = task.aad.offsets = nullptr;
    task.padded = task.is_mac = task.takes_whole_blocks = false;
    task.in_front = task.out_front = 0;
    return task;
  }

  // Finds a row's cells and key, but reads none of them. Even a bad row gets its place in the output.
  [[nodiscard]] WC_INLINE RowStatus find(u64 index, Row& row) const {
    const Cell place = behind(out.cell(index), out_front);
    row.out = const_cast<u8*>(place.bytes);
    row.out_size = place.size == Cell::kUnreadable ? 0 : place.size;
    row.in = behind(in.cell(index), in_front);
    row.iv = in_front != 0 ? Cell{row.in.bytes - in_front, in_front} : ivs.cell(index);
    row.aad = aad.is_null(index) ? Cell{} : aad.cell(index);
    row.aad.size += one_aad_size;
    const u64 key = key_index.width != 0 ? read_integer(key_index.data, index, key_index.width)
                    : key_count == 1     ? 0
                                         : first_key + index;
    row.key = keys + (key < key_count ? key : 0) * key_stride;

    if (in.is_null(index) || ivs.is_null(index) || key_index.is_null(index)) return WARPCIPHER_ROW_NULL;
    if (!takes_message(row.in.size)) return WARPCIPHER_ROW_BAD_LENGTH;
    if (!removes_padding() && row.out_size != output_size(row.in.size)) return WARPCIPHER_ROW_BAD_LENGTH;
    if (row.iv.size < least_iv_size || row.iv.size > most_iv_size)
      return is_mac ? WARPCIPHER_ROW_BAD_TAG : WARPCIPHER_ROW_BAD_IV;
    if (row.aad.size > WARPCIPHER_LONGEST_ROW_AAD) return WARPCIPHER_ROW_BAD_LENGTH;
    return key < key_count ? WARPCIPHER_ROW_OK : WARPCIPHER_ROW_BAD_KEY_INDEX;
  }

  // After the rows have run: puts a row's IV in front of its output, or zeros if it has failed.
  WC_INLINE void write_iv(u64 index) const {
    const Cell place = out.cell(index), iv = ivs.cell(index);
    if (behind(place, out_front).size == Cell::kUnreadable) return;
    u8* to = const_cast<u8*>(place.bytes);
    if (status[index] == WARPCIPHER_ROW_OK && iv.size == out_front) {
      std::memcpy(to, iv.bytes, out_front);
    } else {
      std::memset(to, 0, out_front);
    }
  }

  // The size of an AEAD row's plaintext.
  [[nodiscard]] WC_INLINE u32 text_size(const Row& row) const {
    return checks_tags ? row.out_size : row.in.size;
  }

  // The weight of the rows before `index`, plus a constant: only differences have a meaning.
  [[nodiscard]] WC_INLINE u64 weight_before(u64 index) const {
    return in.start_within(index) + ivs.start_within(index) + aad.start_within(index) +
           (kRowWeight + one_aad_size) * index;
  }
  [[nodiscard]] WC_INLINE u64 weight() const { return weight_before(rows) - weight_before(0); }

  // An upper bound on weight(), for when the offsets are on a GPU.
  [[nodiscard]] WC_INLINE u64 weight_at_most() const {
    return in.size + ivs.size + aad.size + (kRowWeight + one_aad_size) * rows;
  }

  // How many of the first rows together weigh no more than `limit`.
  [[nodiscard]] WC_INLINE u64 rows_within(u64 limit) const {
    const u64 origin = weight_before(0);
    u64 low = 0, high = smaller(rows, limit / kRowWeight);
    while (low < high) {
      const u64 middle = high - (high - low) / 2;
      const bool fits = weight_before(middle) - origin <= limit;
      low = fits ? middle : low;
      high = fits ? high : middle - 1;
    }
    return low;
  }

  // Up to `count` rows, from row `first`.
  [[nodiscard]] WC_INLINE RowTask subtask(u64 first, u64 count) const {
    RowTask subtask = *this;
    subtask.rows = smaller(count, rows - first);
    subtask.in = in.from(first);
    subtask.ivs = ivs.from(first);
    subtask.aad = aad.from(first);
    subtask.key_index = key_index.from(first);
    subtask.out = out.from(first);
    subtask.status += first;
    subtask.first_key += first;
    return subtask;
  }

 private:
  // A cell without its first bytes. It is unreadable if it has fewer.
  static WC_INLINE Cell behind(Cell cell, u32 front) {
    if (cell.size < front || cell.size == Cell::kUnreadable) return {cell.bytes, Cell::kUnreadable};
    return {cell.bytes + front, cell.size - front};
  }
};

// What measuring finds.
struct RowLayout {
  static constexpr u64 kNoRow = ~u64{0};

  u64 bad_row = kNoRow;  // the first whose offsets are out of order
  u64 size = 0;
};

}  // namespace warpcipher
