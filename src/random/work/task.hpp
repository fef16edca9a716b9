// A checked draw, as plain data. It splits at *tiles*: the numbers that one unit of keystream gives.
//
// A number takes a word of 4 or 8 bytes. Each array starts at a tile of its own.
#pragma once

#include "warpcipher/detail/block.hpp"

namespace warpcipher::draws {

enum class Method : u8 { kIntegers, kUniform, kNormal, kNoise };

// How a number is stored. Signed integers are stored as unsigned ones are.
enum class Format : u8 { kInt8, kInt16, kInt32, kInt64, kFloat16, kBfloat16, kFloat32, kFloat64 };

WC_INLINE constexpr size_t width_of(Format format) {
  return format == Format::kFloat64   ? 8
         : format == Format::kFloat32 ? 4
         : format >= Format::kFloat16 ? 2
                                      : size_t{1} << static_cast<int>(format);
}

// A *step* is 32 blocks. Noise adds up the normal numbers of this many steps, each in the same place.
inline constexpr u32 kStepBlocks = 32, kNoiseDraws = 4;

// An integer is least + floor(word * span / 2^bits). A word is rejected if the product's low half is below
// `threshold`, which leaves each integer the same number of words (Lemire, 2019).
struct IntegerRange {
  // Up to here words have 4 bytes, and at most one in 65,536 is rejected.
  static constexpr u64 kLongestNarrowSpan = 1 << 16;

  u64 least = 0;
  u64 span = 0;  // 0 for 2^64
  u64 threshold = 0;

  [[nodiscard]] WC_INLINE bool is_wide() const { return span - 1 >= kLongestNarrowSpan; }
};

// A real is offset + scale * x, and a uniform one is then clamped.
template <class Real>
struct RealRange {
  Real offset = 0, scale = 0, lowest = 0, highest = 0;
};

struct Recipe {
  Method method{};
  IntegerRange integers;
  RealRange<float> floats;
  RealRange<double> doubles;

  // Whether a number of that format takes a word of 8 bytes.
  [[nodiscard]] WC_INLINE bool is_wide(Format format) const {
    return method == Method::kIntegers ? integers.is_wide() : format == Format::kFloat64;
  }
  [[nodiscard]] WC_INLINE u32 steps_per_number() const { return method == Method::kNoise ? kNoiseDraws : 1; }
  [[nodiscard]] WC_INLINE u32 numbers_per_step(Format format) const {
    return kStepBlocks * (is_wide(format) ? 2 : 4);
  }
  [[nodiscard]] WC_INLINE u32 numbers_per_tile(Format format) const {
    return numbers_per_step(format) * (kUnitBlocks / kStepBlocks) / steps_per_number();
  }
};

// An array, or a part of one that starts at a tile. It is never empty.
struct Target {
  u8* data;
  u64 count;
  u64 first_tile;  // in the generator's keystream
  Format format;

  [[nodiscard]] WC_INLINE u64 end_tile(const Recipe& recipe) const {
    return first_tile + divide_up<u64>(count, recipe.numbers_per_tile(format));
  }

  // Up to that many tiles, from `tile`.
  [[nodiscard]] WC_INLINE Target part(const Recipe& recipe, u64 tile, u64 tiles) const {
    const u64 each = recipe.numbers_per_tile(format), before = (tile - first_tile) * each;
    return {data + before * width_of(format), smaller(count - before, tiles * each), tile, format};
  }

  // The steps of keystream that it takes, if it is one tile.
  [[nodiscard]] WC_INLINE u32 steps(const Recipe& recipe) const {
    return divide_up(static_cast<u32>(count), recipe.numbers_per_step(format)) * recipe.steps_per_number();
  }
};

// Targets whose tiles follow one another.
struct Targets {
  const Target* list;
  size_t count;

  [[nodiscard]] WC_INLINE const Target& holding(u64 tile) const {
    size_t first = 0;
    for (size_t left = count; left > 1; left -= left / 2) {
      if (list[first + left / 2].first_tile <= tile) first += left / 2;
    }
    return list[first];
  }
};

}  // namespace warpcipher::draws
