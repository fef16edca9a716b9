// Batches, and their columns to and from lists.
#include <nanobind/ndarray.h>

#include <cstring>

#include "bindings/buffer.hpp"

namespace warpcipher::bindings {
namespace {

// A column as batch.pyi describes it, or None.
class GivenColumn {
 public:
  explicit GivenColumn(nb::handle fields) {
    if (fields.is_none()) return;
    const auto [data, size, offsets, width, validity, first_bit] =
        first_numbers<6>(nb::cast<nb::tuple>(fields));
    column_ = {sizeof column_,
               pointer(data),
               size,
               pointer(offsets),
               width,
               width,
               static_cast<const uint8_t*>(pointer(validity)),
               first_bit};
  }

  [[nodiscard]] const warpcipher_column* get() const { return column_.struct_size != 0 ? &column_ : nullptr; }

 private:
  warpcipher_column column_{};
};

class Batch {
 public:
  Batch(const char* algorithm, int32_t device, uint32_t threads, size_t tag_size)
      : device_(device), threads_(threads) {
    check(warpcipher_batch_new(algorithm, tag_size, &batch_));
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    without_gil([&] { warpcipher_batch_free(batch_); });
  }

  [[nodiscard]] size_t key_count() const { return warpcipher_batch_key_count(batch_); }

  size_t add_keys(Address keys, size_t count) {
    size_t first = 0;
    check(without_gil([&] { return warpcipher_batch_add_keys(batch_, pointer(keys), count, &first); }));
    return first;
  }

  void replace_keys(Address numbers, Address keys, size_t count) {
    check(without_gil([&] {
      return warpcipher_batch_replace_keys(batch_, static_cast<const int64_t*>(pointer(numbers)),
                                           pointer(keys), count);
    }));
  }

  void run(uint32_t operation, uint32_t flags, size_t rows, const nb::list& columns, size_t first_key,
           Address status, Address out_offsets, size_t out_offset_size, nb::handle make_output,
           Address stream, nb::handle explain) const {
    const GivenColumn messages(columns[0]), ivs(columns[1]), aad(columns[2]), tags(columns[3]),
        key_index(columns[4]);
    warpcipher_batch_job job{.struct_size = sizeof job,
                             .operation = operation,
                             .flags = flags | WARPCIPHER_QUEUE_OFFSETS,
                             .rows = rows,
                             .messages = messages.get(),
                             .ivs = ivs.get(),
                             .aad = aad.get(),
                             .tags = tags.get(),
                             .key_index = key_index.get(),
                             .first_key = first_key,
                             .status = static_cast<uint8_t*>(pointer(status)),
                             .out_offsets = pointer(out_offsets),
                             .out_offset_size = out_offset_size,
                             .out = nullptr,
                             .out_capacity = 0,
                             .device = device_,
                             .threads = threads_,
                             .stream = pointer(stream),
                             .report = nullptr};
    check(without_gil([&] { return warpcipher_batch_measure(batch_, &job, &job.out_capacity); }));
    job.out = pointer(nb::cast<Address>(make_output(job.out_capacity)));

    Report report(explain);
    job.report = report.address();
    check(without_gil([&] { return warpcipher_batch_run(batch_, &job); }));
    report.tell(job.messages->data_size);
  }

 private:
  warpcipher_batch* batch_ = nullptr;
  int32_t device_;
  uint32_t threads_;
};

template <class T>
T* contents(nb::handle bytes) {
  return reinterpret_cast<T*>(PyBytes_AsString(bytes.ptr()));
}

nb::object pack(const nb::tuple& cells) {
  const size_t rows = cells.size();
  const nb::object offsets = new_bytes(8 * (rows + 1)), validity = new_bytes(rows / 8 + 1);
  auto* starts = contents<size_t>(offsets);
  auto* bits = contents<uint8_t>(validity);
  std::memset(bits, 0, rows / 8 + 1);
  starts[0] = 0;
  for (size_t row = 0; row < rows; row++) {
    const nb::handle item = PyTuple_GetItem(cells.ptr(), static_cast<Py_ssize_t>(row));
    Buffer cell;
    if (!item.is_none() && !cell.hold(item)) return nb::int_(row);
    if (!item.is_none()) bits[row / 8] |= 1 << row % 8;
    starts[row + 1] = starts[row] + cell.size();
  }
  const nb::object data = new_bytes(starts[rows]);
  for (size_t row = 0; row < rows; row++) {
    const size_t size = starts[row + 1] - starts[row];
    if (size == 0) continue;
    Buffer cell;
    if (!cell.hold(PyTuple_GetItem(cells.ptr(), static_cast<Py_ssize_t>(row))) || cell.size() != size)
      return nb::int_(row);
    std::memcpy(contents<char>(data) + starts[row], cell.data(), size);
  }
  return nb::make_tuple(data, offsets, validity);
}

nb::list unpack(const nb::bytes& data, const nb::bytes& offsets, const nb::bytes& status) {
  const auto* starts = contents<const size_t>(offsets);
  const char *bytes = data.c_str(), *failed = status.c_str();
  nb::list cells;
  for (size_t row = 0, rows = status.size(); row < rows; row++)
    cells.append(failed[row] != 0 ? nb::object(nb::none())
                                  : nb::bytes(bytes + starts[row], starts[row + 1] - starts[row]));
  return cells;
}

nb::object validity_of(Address status, size_t rows) {
  const auto* failed = static_cast<const uint8_t*>(pointer(status));
  uint8_t any = 0;
  for (size_t row = 0; row < rows; row++) any |= failed[row];
  if (any == 0) return nb::none();
  const size_t size = (rows + 7) / 8;
  nb::object validity = new_bytes(size);
  auto* bits = contents<uint8_t>(validity);
  for (size_t i = 0; i < size; i++) {
    uint64_t eight = 0;
    std::memcpy(&eight, failed + 8 * i, 8 * i + 8 <= rows ? 8 : rows % 8);
    // A status is below 128, so this sets the top bit of each good one, and the product gathers those.
    bits[i] = static_cast<uint8_t>(
        (((0x8080808080808080 - eight) >> 7 & 0x0101010101010101) * 0x0102040810204080) >> 56);
  }
  return validity;
}

nb::object check_cells(nb::handle fields, size_t rows, size_t size) {
  const GivenColumn given(fields);
  const warpcipher_column& column = *given.get();
  const auto start = [&](size_t row) {
    if (column.offsets == nullptr) return row * column.width;
    size_t offset = 0;
    std::memcpy(&offset, static_cast<const char*>(column.offsets) + row * column.width, column.width);
    return offset;
  };
  const size_t first = rows != 0 ? start(0) : 0;
  for (size_t row = 0; row < rows; row++) {
    const size_t bit = column.validity_offset + row;
    const bool is_null = column.validity != nullptr && (column.validity[bit / 8] >> bit % 8 & 1) == 0;
    const size_t begin = first + row * size, end = start(row + 1);
    if (is_null || end < begin || end > column.data_size || first > end) return nb::make_tuple(0, row, -1);
    if (end - begin != size) return nb::make_tuple(0, row, end - begin);
  }
  return nb::make_tuple(reinterpret_cast<Address>(column.data) + first, rows, size);
}

nb::object layout_of(const nb::ndarray<nb::ro>& array) {
  nb::list shape;
  for (size_t axis = 0; axis < array.ndim(); axis++) shape.append(array.shape(axis));
  const auto kind = static_cast<nb::dlpack::dtype_code>(array.dtype().code);
  const bool is_integer = kind == nb::dlpack::dtype_code::Int || kind == nb::dlpack::dtype_code::UInt;
  return nb::make_tuple(nb::tuple(shape), is_integer ? array.itemsize() : 0);
}

nb::object export_integers(Address address, size_t count, size_t size, int gpu, nb::handle owner) {
  return nb::ndarray<nb::array_api>(pointer(address), {count}, owner, {},
                                    size == 4 ? nb::dtype<int32_t>() : nb::dtype<int64_t>(),
                                    nb::device::cuda::value, gpu)
      .cast();
}

}  // namespace

void bind_batch(nb::module_ module) {
  const auto given = nb::arg();
  nb::class_<Batch>(module, "Batch")
      .def(nb::init<const char*, int32_t, uint32_t, size_t>())
      .def("key_count", &Batch::key_count)
      .def("add_keys", &Batch::add_keys)
      .def("replace_keys", &Batch::replace_keys)
      .def("run", &Batch::run, given, given, given, given, given, given, given, given, given, given,
           nb::arg().none());
  module.def("pack", pack);
  module.def("unpack", unpack);
  module.def("check_cells", check_cells);
  module.def("validity_of", validity_of);
  module.def("layout_of", layout_of);
  module.def("export_integers", export_integers);
  module.attr("IV_IN_FRONT") = static_cast<int>(WARPCIPHER_IV_IN_FRONT);
  module.attr("ONE_AAD") = static_cast<int>(WARPCIPHER_ONE_AAD);
  module.attr("VERIFY") = static_cast<int>(WARPCIPHER_VERIFY);
}

}  // namespace warpcipher::bindings
