// A column of a batch, as Arrow lays it out. Nothing here trusts its offsets.
#pragma once

#include <cstring>

#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// A signed integer of 4 or 8 bytes. A negative one comes out huge. On a GPU it must be aligned.
WC_INLINE u64 read_integer(const u8* array, u64 index, u64 size) {
  const u8* address = array + index * size;
#ifdef __CUDA_ARCH__
  return size == 4 ? static_cast<u64>(*reinterpret_cast<const int*>(address))
                   : *reinterpret_cast<const u64*>(address);
#else
  int narrow = 0;
  u64 wide = 0;
  if (size == 4) std::memcpy(&narrow, address, sizeof narrow);
  if (size != 4) std::memcpy(&wide, address, sizeof wide);
  u64 value = size == 4 ? static_cast<u64>(narrow) : wide;
  asm("" : "+r"(value));  // or the compiler may read it again after it has been checked
  return value;
#endif
}

WC_INLINE void write_integer(u8* array, u64 index, u64 size, u64 value) {
  u8* address = array + index * size;
#ifdef __CUDA_ARCH__
  if (size == 4) *reinterpret_cast<u32*>(address) = static_cast<u32>(value);
  if (size != 4) *reinterpret_cast<u64*>(address) = value;
#else
  if (size == 4) std::memcpy(address, &value, 4);
  if (size != 4) std::memcpy(address, &value, 8);
#endif
}

struct Cell {
  // The size of a cell that is not within its column, or is longer than any row may be.
  static constexpr u32 kUnreadable = u32{1} << 30;

  const u8* bytes;
  u32 size;
};

// A column that is left out has empty cells.
struct Column {
  const u8* data = nullptr;
  u64 size = 0;
  const u8* offsets = nullptr;
  u64 width = 0;  // of an offset, or of a cell if there are no offsets
  u64 base = 0;   // the offset of data[0]
  const u8* validity = nullptr;
  u64 first_bit = 0;

  // Where a row's cell starts in `data`.
  [[nodiscard]] WC_INLINE u64 start(u64 row) const {
    return offsets != nullptr ? read_integer(offsets, row, width) - base : row * width;
  }
  [[nodiscard]] WC_INLINE u64 start_within(u64 row) const { return smaller(start(row), size); }

  // Whether a row's offsets, if there are any, are in order and within the data.
  [[nodiscard]] WC_INLINE bool is_within(u64 row) const {
    if (offsets == nullptr) return true;
    const u64 end = start(row + 1);
    return start(row) <= end && end <= size;
  }

  [[nodiscard]] WC_INLINE Cell cell(u64 row) const {
    const u64 begin = start(row), end = start(row + 1);
    if (begin > end || end > size || end - begin > Cell::kUnreadable) return {data, Cell::kUnreadable};
    return {data + begin, static_cast<u32>(end - begin)};
  }

  [[nodiscard]] WC_INLINE bool is_null(u64 row) const {
    return validity != nullptr && (validity[(first_bit + row) / 8] >> (first_bit + row) % 8 & 1) == 0;
  }

  // The same column without its first rows.
  [[nodiscard]] WC_INLINE Column from(u64 row) const {
    Column rest = *this;
    rest.first_bit += row;
    if (offsets != nullptr) {
      rest.offsets += row * width;
    } else {
      rest.data += row * width;
      rest.size -= row * width;
    }
    return rest;
  }
};

}  // namespace warpcipher
