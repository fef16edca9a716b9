// Sealed files to and from memory.
#include <cerrno>
#include <vector>

#include "bindings/buffer.hpp"

namespace warpcipher::bindings {
namespace {

std::vector<warpcipher_extent> extents_of(const nb::list& list) {
  std::vector<warpcipher_extent> extents;
  extents.reserve(list.size());
  for (const nb::handle item : list) {
    extents.push_back({nb::cast<uint64_t>(item[0]), pointer(nb::cast<Address>(item[1])),
                       nb::cast<size_t>(item[2]), item[3].is_none() ? 0U : 1U});
  }
  return extents;
}

class Chunks {
 public:
  Chunks(const char* algorithm, const nb::bytes& key, const nb::bytes& nonce, uint32_t threads)
      : cipher_(new_cipher(algorithm, key)), nonce_(nonce), threads_(threads) {
    if (nonce.size() != kNonceSize) throw nb::value_error("a base nonce has 12 bytes.");
  }

  void run(uint32_t operation, int32_t device, uint64_t position, uint64_t size, bool has_last,
           nb::handle sealed, const nb::list& list, nb::handle explain) const {
    const std::vector<warpcipher_extent> extents = extents_of(list);
    warpcipher_transfer transfer{};
    transfer.struct_size = sizeof transfer;
    transfer.operation = operation;
    transfer.flags = has_last ? 0 : WARPCIPHER_MORE_CHUNKS;
    transfer.nonce = nonce_.data();
    transfer.position = position;
    transfer.size = size;
    transfer.extents = extents.data();
    transfer.extent_count = extents.size();
    transfer.device = device;
    transfer.threads = threads_;

    Buffer memory;
    if (nb::isinstance<nb::tuple>(sealed)) {
      transfer.descriptor = nb::cast<int32_t>(sealed[0]);
      transfer.file_offset = nb::cast<uint64_t>(sealed[1]);
      transfer.will_sync = nb::cast<bool>(sealed[2]) ? 1 : 0;
    } else {
      const uint64_t chunks = size / WARPCIPHER_CHUNK_SIZE + (has_last ? 1 : 0);
      if (!memory.hold(sealed) || (operation == WARPCIPHER_SEAL_CHUNKS && !memory.writable()) ||
          memory.size() < size + chunks * WARPCIPHER_CHUNK_TAG_SIZE)
        throw nb::value_error("the buffer cannot hold those chunks.");
      transfer.descriptor = -1;
      transfer.sealed = memory.data();
    }
    run_and_report(transfer, explain);
  }

 private:
  static constexpr size_t kNonceSize = 12;

  void run_and_report(warpcipher_transfer transfer, nb::handle explain) const {
    uint64_t bad_chunk = 0;
    int file_error = 0;
    Report report(explain);
    transfer.bad_chunk = &bad_chunk;
    transfer.file_error = &file_error;
    transfer.report = report.address();

    const warpcipher_status status =
        without_gil([&] { return warpcipher_transfer_run(cipher_.get(), &transfer); });
    report.tell(transfer.size);
    if (file_error != 0) {
      errno = file_error;
      PyErr_SetFromErrno(PyExc_OSError);
      throw nb::python_error();
    }
    check(status, bad_chunk);
  }

  CipherHandle cipher_;
  nb::bytes nonce_;
  uint32_t threads_;
};

struct Pinned {
  Pinned(int gpu, size_t size) : gpu(gpu), size(size) {
    check(without_gil([&] { return warpcipher_pinned_allocate(gpu, size, &address); }));
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned() {
    without_gil([&] { warpcipher_pinned_free(gpu, address); });
  }

  // A memoryview of it holds a reference to it.
  static int get_buffer(PyObject* object, Py_buffer* view, int flags) {
    const Pinned& self = *nb::inst_ptr<Pinned>(object);
    return PyBuffer_FillInfo(view, object, self.address, static_cast<Py_ssize_t>(self.size), 0, flags);
  }

  int gpu;
  size_t size;
  void* address = nullptr;
};

}  // namespace

void bind_transfer(nb::module_ module) {
  nb::class_<Chunks>(module, "Chunks")
      .def(nb::init<const char*, const nb::bytes&, const nb::bytes&, uint32_t>())
      .def("run", &Chunks::run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none());

  static const PyType_Slot kSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(Pinned::get_buffer)},
                                       {0, nullptr}};
  nb::class_<Pinned>(module, "Pinned", nb::type_slots(kSlots)).def(nb::init<int, size_t>());

  module.def("describe", [] {
    warpcipher_report report{};
    report.struct_size = sizeof report;
    check(without_gil([&] { return warpcipher_transfer_describe(&report); }));
    return nb::make_tuple(+report.path, +report.reason);
  });
  module.def("copy_on_gpu", [](int gpu, Address to, Address from, size_t size, Address stream) {
    check(without_gil(
        [&] { return warpcipher_gpu_copy(gpu, pointer(to), pointer(from), size, pointer(stream)); }));
  });
}

}  // namespace warpcipher::bindings
