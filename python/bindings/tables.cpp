// What tables need for whole columns and Arrow lacks: hex, base64, and a hash table that outlives a call.
// Python's own hold the GIL, so that threads would take turns. Arrow can join cells, but three times as
// slowly.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <list>
#include <string_view>
#include <vector>

#include "bindings/buffer.hpp"

namespace warpcipher::bindings {
namespace {

// The cells of a valid Arrow array: its offsets rise, and lie within its bytes.
class Cells {
 public:
  Cells(nb::handle offsets, nb::handle data) {
    if (!offsets_.hold(offsets) || !data_.hold(data) || offsets_.size() < sizeof(int32_t))
      throw nb::type_error("expected 32-bit offsets, and bytes");
  }

  [[nodiscard]] size_t count() const { return offsets_.size() / sizeof(int32_t) - 1; }
  [[nodiscard]] std::string_view all() const {
    return {static_cast<const char*>(data_.data()), data_.size()};
  }
  std::string_view operator[](size_t row) const {
    const auto* edges = static_cast<const int32_t*>(offsets_.data());
    return {all().data() + edges[row], all().data() + edges[row + 1]};
  }

 private:
  Buffer offsets_, data_;
};

template <class Item>
Item* items_of(const nb::object& bytes) {
  char* items = PyBytes_AsString(bytes.ptr());
  if (items == nullptr) throw nb::python_error();
  return reinterpret_cast<Item*>(items);
}

constexpr uint8_t kNoDigit = 64;

// An encoding writes each group of bytes as a group of digits. Hex is arithmetic, which compilers vectorize.
struct Hex {
  using Group = uint8_t;
  static constexpr size_t kBytes = 1, kDigits = 2, kBits = 4;

  static char digit(uint8_t value) {
    return static_cast<char>(value + '0' + (-(value > 9) & ('a' - '9' - 1)));
  }
  static uint8_t value(uint8_t digit) {
    const uint8_t number = digit - '0', letter = (digit | 0x20) - 'a';
    return std::min<uint8_t>(number, letter + 10) | -(uint8_t{number > 9} & uint8_t{letter > 5});
  }
};

struct Base64 {
  using Group = uint32_t;
  static constexpr size_t kBytes = 3, kDigits = 4, kBits = 6;
  static constexpr std::string_view kAll = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  static constexpr auto kValues = [] {
    std::array<uint8_t, 256> values{};
    values.fill(kNoDigit);
    for (size_t i = 0; i < kAll.size(); i++) values[kAll[i]] = i;
    values['-'] = values['+'];
    values['_'] = values['/'];
    return values;
  }();

  static char digit(uint8_t value) { return kAll[value]; }
  static uint8_t value(uint8_t digit) { return kValues[digit]; }
};

// These two give the end of what they wrote, or null if the cell is not in the encoding.
template <class E>
char* encode(std::string_view cell, char* __restrict out) {
  const auto write_group = [&](const char* bytes, size_t count) {
    typename E::Group group = 0;
    for (size_t i = 0; i < E::kBytes; i++)
      group = group << 8 | static_cast<uint8_t>(i < count ? bytes[i] : 0);
    for (size_t i = 0; i < E::kDigits; i++)
      *out++ =
          i <= count ? E::digit((group >> E::kBits * (E::kDigits - 1 - i)) & ((1 << E::kBits) - 1)) : '=';
  };
  for (size_t i = 0; i < cell.size() / E::kBytes; i++) write_group(&cell[i * E::kBytes], E::kBytes);
  if (const size_t rest = cell.size() % E::kBytes) write_group(&cell[cell.size() - rest], rest);
  return out;
}

template <class E>
char* decode(std::string_view cell, char* __restrict out) {
  if (cell.size() % E::kDigits == 0 && cell.ends_with('='))
    cell.remove_suffix(E::kBytes > 1 && cell.ends_with("==") ? 2 : 1);
  uint8_t seen = 0;
  const auto read_group = [&](const char* digits, size_t count) {
    typename E::Group group = 0;
    for (size_t i = 0; i < E::kDigits; i++) {
      const uint8_t value = i < count ? E::value(digits[i]) : 0;
      seen |= value;
      group = group << E::kBits | value;
    }
    for (size_t i = 1; i < count; i++) *out++ = static_cast<char>(group >> 8 * (E::kBytes - i));
    return count > 1 && group % (1U << 8 * (E::kDigits - count)) == 0;  // spare bits would not come back
  };
  for (size_t i = 0; i < cell.size() / E::kDigits; i++) read_group(&cell[i * E::kDigits], E::kDigits);
  const size_t rest = cell.size() % E::kDigits;
  return (rest == 0 || read_group(&cell[cell.size() - rest], rest)) && seen < kNoDigit ? out : nullptr;
}

// `convert` writes a row's cell, within `room` for them all, and gives its end or null.
template <class Convert>
nb::tuple make_cells(size_t count, size_t room, Convert convert) {
  if (room > INT32_MAX) throw nb::value_error("a column's text must be smaller than 2 GiB");
  const nb::object offsets = new_bytes(4 * (count + 1)), data = new_bytes(room), valid = new_bytes(count);
  auto* edges = items_of<int32_t>(offsets);
  char *out = items_of<char>(data), *is_valid = items_of<char>(valid);
  without_gil([&] {
    edges[0] = 0;
    for (size_t row = 0; row < count; row++) {
      const char* end = convert(row, out + edges[row]);
      is_valid[row] = static_cast<char>(end != nullptr);
      edges[row + 1] = end != nullptr ? static_cast<int32_t>(end - out) : edges[row];
    }
    std::fill(out + edges[count], out + room, 0);
  });
  return nb::make_tuple(offsets, data, valid);
}

// Each group of kFrom bytes, whole or not, becomes at most kTo.
template <auto kConvert, size_t kFrom, size_t kTo>
nb::tuple recode(nb::handle offsets, nb::handle data) {
  const Cells cells(offsets, data);
  const size_t room = (cells.all().size() + cells.count() * (kFrom - 1)) / kFrom * kTo;
  return make_cells(cells.count(), room, [&](size_t row, char* out) { return kConvert(cells[row], out); });
}

// Each of `parts` is offsets and data. One with a single cell stands for that cell in every row.
nb::tuple join(size_t count, const nb::list& parts) {
  constexpr ptrdiff_t kShort = 16;  // a copy of a fixed size, past the cell's end, is cheaper than a call
  std::list<Cells> columns;
  size_t room = kShort;
  for (const nb::handle part : parts) {
    const Cells& cells = columns.emplace_back(part[0], part[1]);
    if (cells.count() != 1 && cells.count() != count) throw nb::type_error("expected a cell for each row");
    room += cells.count() == 1 ? cells[0].size() * count : cells.all().size();
  }
  return make_cells(count, room, [&](size_t row, char* out) {
    for (const Cells& cells : columns) {
      const std::string_view cell = cells[cells.count() == 1 ? 0 : row];
      const bool is_short = cell.size() <= kShort && cells.all().end() - cell.begin() >= kShort;
      is_short ? std::memcpy(out, cell.data(), kShort) : std::copy_n(cell.data(), cell.size(), out);
      out += cell.size();
    }
    return out;
  });
}

// Open addressing, at most half full.
class Index {
 public:
  Index(nb::handle offsets, nb::handle data)
      : cells_(offsets, data), rows_(std::bit_ceil(2 * cells_.count() + 1), -1) {
    for (size_t row = 0; row < cells_.count(); row++)
      rows_[slot_from(home_of(cells_[row]), cells_[row])] = static_cast<int32_t>(row);
  }

  [[nodiscard]] nb::object find(nb::handle offsets, nb::handle data) const {
    const Cells wanted(offsets, data);
    nb::object result = new_bytes(wanted.count() * sizeof(int64_t));
    auto* found = items_of<int64_t>(result);
    without_gil([&] {  // in two passes, so that the second has several cache misses under way at once
      for (size_t i = 0; i < wanted.count(); i++) found[i] = static_cast<int64_t>(home_of(wanted[i]));
      for (size_t i = 0; i < wanted.count(); i++) {
        if (i + 16 < wanted.count()) __builtin_prefetch(&rows_[found[i + 16]]);
        if (i + 8 < wanted.count() && rows_[found[i + 8]] >= 0)
          __builtin_prefetch(cells_[rows_[found[i + 8]]].data());
        found[i] = rows_[slot_from(found[i], wanted[i])];
      }
    });
    return result;
  }

 private:
  [[nodiscard]] size_t home_of(std::string_view cell) const {
    return std::hash<std::string_view>{}(cell) & (rows_.size() - 1);
  }

  // The slot that has the cell, or else an empty one.
  [[nodiscard]] size_t slot_from(size_t slot, std::string_view cell) const {
    while (rows_[slot] >= 0 && cells_[rows_[slot]] != cell) slot = (slot + 1) & (rows_.size() - 1);
    return slot;
  }

  Cells cells_;
  std::vector<int32_t> rows_;
};

}  // namespace

void bind_tables(nb::module_ module) {
  module.def("to_hex", recode<encode<Hex>, Hex::kBytes, Hex::kDigits>);
  module.def("to_base64", recode<encode<Base64>, Base64::kBytes, Base64::kDigits>);
  module.def("from_hex", recode<decode<Hex>, Hex::kDigits, Hex::kBytes>);
  module.def("from_base64", recode<decode<Base64>, Base64::kDigits, Base64::kBytes>);
  module.def("join", join);
  nb::class_<Index>(module, "Index").def(nb::init<nb::handle, nb::handle>()).def("find", &Index::find);
}

}  // namespace warpcipher::bindings
