#include "random/checks.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "message/checks.hpp"

namespace warpcipher::draws {
namespace {

struct Type {
  const char* name;
  Format format;
  int digits;  // an integer's bits, less any sign; or a float's precision
  bool is_signed = true;
  int max_exponent = 0;  // as in std::numeric_limits, for a float

  [[nodiscard]] bool is_float() const { return max_exponent != 0; }
  [[nodiscard]] u64 greatest_integer() const { return ~u64{0} >> (64 - digits); }
  [[nodiscard]] double greatest_float() const { return std::ldexp(1 - std::ldexp(1, -digits), max_exponent); }
  [[nodiscard]] double least_normal_float() const { return std::ldexp(1, 2 - max_exponent); }

  // The least float of this type that is not below x.
  [[nodiscard]] double round_up(double x) const {
    const double gap = std::ldexp(1, std::ilogb(std::max(std::abs(x), least_normal_float())) + 1 - digits);
    return std::ceil(x / gap) * gap;
  }
};

// In the order of WARPCIPHER_BOOL and the rest.
constexpr Type kTypes[] = {{"bool", Format::kInt8, 1, false},
                           {"int8", Format::kInt8, 7},
                           {"uint8", Format::kInt8, 8, false},
                           {"int16", Format::kInt16, 15},
                           {"uint16", Format::kInt16, 16, false},
                           {"int32", Format::kInt32, 31},
                           {"uint32", Format::kInt32, 32, false},
                           {"int64", Format::kInt64, 63},
                           {"uint64", Format::kInt64, 64, false},
                           {"float16", Format::kFloat16, 11, true, 16},
                           {"bfloat16", Format::kBfloat16, 8, true, 128},
                           {"float32", Format::kFloat32, 24, true, 128},
                           {"float64", Format::kFloat64, 53, true, 1024}};

const Type& type_of(const warpcipher_array& array) {
  if (array.type - 1 >= std::size(kTypes))
    invalid_argument("an array has an unknown type, %u. Set one such as WARPCIPHER_FLOAT32.", array.type);
  return kTypes[array.type - 1];
}

void check_array(const warpcipher_array& array, u32 distribution) {
  const Type& type = type_of(array);
  const size_t width = width_of(type.format);
  const auto address = reinterpret_cast<std::uintptr_t>(array.data);
  if ((array.flags & ~u32{WARPCIPHER_OUT_ON_GPU}) != 0)
    invalid_argument("an array has unknown flags, 0x%x. Set WARPCIPHER_OUT_ON_GPU or none.", array.flags);
  check_buffer("an array", array.data, smaller(array.count, SIZE_MAX / width) * width);
  if (distribution == WARPCIPHER_BYTES) return;
  if (array.flags != 0 && array.count != 0 && address % width != 0)
    invalid_argument("an array of %s on a GPU must be aligned to %zu bytes. Copy it.", type.name, width);
  if (type.is_float() != (distribution >= WARPCIPHER_UNIFORM)) {
    invalid_argument("an array of %s cannot hold these numbers. Give one of %s.", type.name,
                     type.is_float() ? "integers" : "floats");
  }
}

// Two threads would add to the same number, and one's noise could be lost.
void refuse_overlap(std::span<const warpcipher_array> arrays) {
  std::vector<std::pair<std::uintptr_t, size_t>> starts;
  for (size_t i = 0; i < arrays.size(); i++) {
    if (arrays[i].count != 0) starts.emplace_back(reinterpret_cast<std::uintptr_t>(arrays[i].data), i);
  }
  std::ranges::sort(starts);
  for (size_t i = 1; i < starts.size(); i++) {
    const auto [start, index] = starts[i - 1];
    if (start + size_of(arrays[index]) > starts[i].first)
      invalid_argument("arrays %zu and %zu overlap. Give each one once.", index, starts[i].second);
  }
}

Recipe integers(const Type& type, u64 least, u64 greatest) {
  const u64 below_zero = type.is_signed ? type.greatest_integer() + 1 : 0;
  if (least + below_zero > greatest + below_zero ||
      greatest + below_zero > type.greatest_integer() + below_zero)
    invalid_argument("the range is empty, or passes that of %s. Change it, or give a wider type.", type.name);
  IntegerRange range{least, greatest - least + 1, 0};
  if (range.span != 0) range.threshold = (range.is_wide() ? 0 - range.span : u64{1} << 32) % range.span;
  return {Method::kIntegers, range, {}, {}};
}

Recipe reals(Method method, RealRange<double> range) {
  const auto narrow = [](double x) { return std::abs(x) < 0x1p128 ? static_cast<float>(x) : 0; };
  return {method,
          {},
          {narrow(range.offset), narrow(range.scale), narrow(range.lowest), narrow(range.highest)},
          range};
}

Recipe uniform(const Type& type, double low, double high) {
  const double widest = type.format == Format::kFloat16 ? HUGE_VAL : type.greatest_float();
  if (!(low < high) || std::max(-low, high) > type.greatest_float() || high - low > widest) {
    invalid_argument(
        "low must be below high, and they and their difference must fit %s, but they are %g and %g.",
        type.name, low, high);
  }
  const double lowest = type.round_up(low), highest = -type.round_up(-std::nextafter(high, low));
  if (lowest > highest)
    invalid_argument("no %s lies from %.17g to below %.17g. Widen the range or the type.", type.name, low,
                     high);
  return reals(Method::kUniform, {low, high - low, lowest, highest});
}

// `reach` is more than the most deviations that a number can be from its mean.
void check_deviation(const Type& type, double mean, double deviation, double reach) {
  if (!(deviation >= 0) || !std::isfinite(deviation))
    invalid_argument("std must be finite and not negative, and is %g.", deviation);
  if (!std::isfinite(mean)) invalid_argument("the mean must be finite, and is %g.", mean);
  if (std::abs(mean) + reach * deviation > type.greatest_float()) {
    invalid_argument("with a mean of %g and a std of %g, numbers could overflow %s. Give a wider type.", mean,
                     deviation, type.name);
  }
  if (deviation != 0 && deviation < type.least_normal_float())
    invalid_argument("a std of %g would be lost in %s. Give a wider type.", deviation, type.name);
}

}  // namespace

Format format_of(const warpcipher_array& array) { return type_of(array).format; }

Recipe check_draw(const warpcipher_draw& draw) {
  if (draw.distribution < WARPCIPHER_BYTES || draw.distribution > WARPCIPHER_ADD_NOISE)
    invalid_argument("the draw has an unknown distribution, %u. Set one such as WARPCIPHER_NORMAL.",
                     draw.distribution);
  if ((draw.flags & ~u32{WARPCIPHER_WAIT}) != 0)
    invalid_argument("the draw has unknown flags, 0x%x. Zero the fields that you do not set.", draw.flags);
  if (draw.device < 0)
    invalid_argument("the draw has an unknown device, %d. Use WARPCIPHER_AUTO.", draw.device);
  if (draw.arrays == nullptr && draw.array_count != 0)
    invalid_argument("the list of arrays is a null pointer.");
  if (draw.distribution != WARPCIPHER_ADD_NOISE && draw.array_count != 1)
    invalid_argument("this draw fills one array, not %zu. Only noise is added to several.", draw.array_count);
  const std::span arrays(draw.arrays, draw.array_count);
  for (const warpcipher_array& array : arrays) check_array(array, draw.distribution);

  constexpr double kReach = 10.1;
  if (draw.distribution == WARPCIPHER_ADD_NOISE) {
    check_deviation(kTypes[WARPCIPHER_FLOAT64 - 1], 0, draw.std, 0);
    for (const warpcipher_array& array : arrays) check_deviation(type_of(array), 0, draw.std, 2 * kReach);
    refuse_overlap(arrays);
    return reals(Method::kNoise, {.scale = draw.std / 2});
  }
  const Type& type = type_of(arrays[0]);
  if (draw.distribution == WARPCIPHER_INTEGERS) return integers(type, draw.least, draw.greatest);
  if (draw.distribution == WARPCIPHER_UNIFORM) return uniform(type, draw.low, draw.high);
  if (draw.distribution == WARPCIPHER_NORMAL) {
    check_deviation(type, draw.mean, draw.std, kReach);
    return reals(Method::kNormal, {.offset = draw.mean, .scale = draw.std});
  }
  if (draw.distribution == WARPCIPHER_PERMUTATION && arrays[0].count != 0 &&
      arrays[0].count - 1 > type.greatest_integer()) {
    invalid_argument("a permutation of %zu numbers does not fit %s. Give a wider type.", arrays[0].count,
                     type.name);
  }
  return {};
}

}  // namespace warpcipher::draws
