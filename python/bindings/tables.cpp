// What tables need for whole columns and Arrow lacks: hex, base64, a search for a byte, and a hash table that
// outlives a call. Python's own hold the GIL, so that threads would take turns. Arrow can join cells, but
// three times as slowly.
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
  [[nodiscard]] const int32_t* edges() const { return static_cast<const int32_t*>(offsets_.data()); }
  std::string_view operator[](size_t row) const {
    return {all().data() + edges()[row], all().data() + edges()[row + 1]};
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

// Each of these four converts one cell, and gives the end of what it wrote, or null if the cell is not in the
// encoding. Hex is arithmetic, which compilers vectorize.
char* to_hex(std::string_view cell, char* __restrict out) {
  const auto digit = [](uint8_t value) {
    return static_cast<char>(value + '0' + (-(value > 9) & ('a' - '9' - 1)));
  };
  for (const uint8_t byte : cell) {
    *out++ = digit(byte >> 4);
    *out++ = digit(byte & 15);
  }
  return out;
}

char* from_hex(std::string_view cell, char* __restrict out) {
  uint8_t seen = 0;
  const auto value = [&](uint8_t digit) {
    const uint8_t number = digit - '0', letter = (digit | 0x20) - 'a';
    seen |= std::min<uint8_t>(number > 9, letter > 5);
    return std::min<uint8_t>(number, letter + 10);
  };
  for (size_t i = 0; i < cell.size() / 2; i++)
    out[i] = static_cast<char>(value(cell[2 * i]) << 4 | value(cell[2 * i + 1]));
  return seen == 0 && cell.size() % 2 == 0 ? out + cell.size() / 2 : nullptr;
}

constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char* to_base64(std::string_view cell, char* __restrict out) {
  static constexpr auto kPairs = [] {
    std::array<std::array<char, 2>, 4096> pairs{};
    for (size_t i = 0; i < pairs.size(); i++) pairs[i] = {kBase64[i / 64], kBase64[i % 64]};
    return pairs;
  }();
  const auto write_group = [&](size_t at, size_t count) {
    uint32_t group = 0;
    for (size_t i = 0; i < 3; i++) group = group << 8 | static_cast<uint8_t>(i < count ? cell[at + i] : 0);
    for (const uint32_t half : {group >> 12, group & 4095}) out = std::copy_n(kPairs[half].data(), 2, out);
    std::fill(out - 3 + count, out, '=');
  };
  size_t at = 0;
  for (; at + 3 <= cell.size(); at += 3) write_group(at, 3);
  if (at < cell.size()) write_group(at, cell.size() - at);
  return out;
}

char* from_base64(std::string_view cell, char* __restrict out) {
  static constexpr auto kValues = [] {
    std::array<int32_t, 256> values{};
    values.fill(-1);
    for (int i = 0; i < 64; i++) values[kBase64[i]] = i;
    values['-'] = values['+'];
    values['_'] = values['/'];
    return values;
  }();
  if (cell.size() % 4 == 0 && cell.ends_with('=')) cell.remove_suffix(cell.ends_with("==") ? 2 : 1);
  uint32_t seen = 0;
  const auto read_group = [&](size_t at, size_t count) {
    uint32_t group = 0;
    for (size_t i = 0; i < count; i++) group |= kValues[static_cast<uint8_t>(cell[at + i])] << (18 - 6 * i);
    for (size_t i = 1; i < count; i++) *out++ = static_cast<char>(group >> (24 - 8 * i));
    seen |= group;
    return count > 1 && group % (1U << 8 * (4 - count)) == 0;  // spare bits would not come back
  };
  size_t at = 0;
  for (; at + 4 <= cell.size(); at += 4) read_group(at, 4);
  return (at == cell.size() || read_group(at, cell.size() - at)) && seen >> 24 == 0 ? out : nullptr;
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
  constexpr ptrdiff_t kShort = 32;  // a copy of a fixed size, past the cell's end, is cheaper than a call
  struct Part {
    const int32_t* edges;
    const char *data, *end;
    size_t step;
  };
  std::list<Cells> held;
  std::vector<Part> columns;
  size_t room = kShort;
  for (const nb::handle part : parts) {
    const Cells& cells = held.emplace_back(part[0], part[1]);
    if (cells.count() != 1 && cells.count() != count) throw nb::type_error("expected a cell for each row");
    columns.push_back({cells.edges(), cells.all().begin(), cells.all().end(), cells.count() == 1 ? 0U : 1U});
    room += cells.count() == 1 ? cells[0].size() * count : cells.all().size();
  }
  return make_cells(count, room, [&](size_t row, char* out) {
    for (const Part& part : columns) {
      const int32_t* edges = part.edges + row * part.step;
      const char* cell = part.data + edges[0];
      const ptrdiff_t size = edges[1] - edges[0];
      const bool is_short = (size <= kShort) && part.end - cell >= kShort;
      is_short ? std::memcpy(out, cell, kShort) : std::copy_n(cell, size, out);
      out += size;
    }
    return out;
  });
}

// The first `most` places of a byte.
nb::bytes find(nb::handle data, uint8_t byte, size_t most) {
  Buffer bytes;
  if (!bytes.hold(data) || bytes.size() > INT32_MAX)
    throw nb::type_error("expected less than 2 GiB of bytes");
  const std::string_view all(static_cast<const char*>(bytes.data()), bytes.size());
  std::vector<int32_t> places;
  without_gil([&] {
    for (size_t at = 0; places.size() < most && (at = all.find(static_cast<char>(byte), at)) < all.size();
         at++)
      places.push_back(static_cast<int32_t>(at));
  });
  return nb::bytes(places.data(), places.size() * sizeof(int32_t));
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
  module.def("to_hex", recode<to_hex, 1, 2>);
  module.def("to_base64", recode<to_base64, 3, 4>);
  module.def("from_hex", recode<from_hex, 2, 1>);
  module.def("from_base64", recode<from_base64, 4, 3>);
  module.def("find", find);
  module.def("join", join);
  nb::class_<Index>(module, "Index").def(nb::init<nb::handle, nb::handle>()).def("find", &Index::find);
}

}  // namespace warpcipher::bindings
