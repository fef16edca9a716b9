// Sealed data for users' kernels.
#include "warpcipher/kernels.h"

#include <cstring>

#include "bindings/bindings.hpp"

namespace warpcipher::bindings {
namespace {

template <class Call>
void call_on_chunks(Call call) {
  uint64_t bad_chunk = 0;
  const warpcipher_status status = without_gil([&] { return call(&bad_chunk); });
  check(status, bad_chunk);
}

void close_unread(warpcipher_chunks* chunks) {
  [[maybe_unused]] const warpcipher_status status = warpcipher_chunks_close(chunks, nullptr);
}

class KernelChunks {
 public:
  KernelChunks(const char* algorithm, const nb::bytes& key, const nb::bytes& nonce, Address sealed,
               size_t size, Address stream) {
    struct Header : warpcipher_header {
      ~Header() { explicit_bzero(file_key, sizeof file_key); }
    } header{{sizeof(warpcipher_header), algorithm, {}, key.size(), {}, {}}};
    if (key.size() > sizeof header.file_key || nonce.size() != sizeof header.nonce)
      throw nb::value_error("these are not a header's key and nonce.");
    std::memcpy(header.file_key, key.data(), key.size());
    std::memcpy(header.nonce, nonce.data(), nonce.size());
    warpcipher_chunks* chunks = nullptr;
    call_on_chunks([&](uint64_t* bad_chunk) {
      return warpcipher_chunks_open(&header, pointer(sealed), size, pointer(stream), &chunks, bad_chunk);
    });
    chunks_.reset(chunks);
  }

  [[nodiscard]] Address address() const {
    return reinterpret_cast<Address>(warpcipher_chunks_address(chunks_.get()));
  }
  [[nodiscard]] uint64_t size() const { return warpcipher_chunks_size(chunks_.get()); }

  void close() {
    warpcipher_chunks* chunks = chunks_.release();
    call_on_chunks([&](uint64_t* bad_chunk) { return warpcipher_chunks_close(chunks, bad_chunk); });
  }

 private:
  Handle<warpcipher_chunks, close_unread> chunks_;
};

}  // namespace

void bind_kernels(const nb::module_& module) {
  nb::class_<KernelChunks>(module, "Chunks")
      .def(nb::init<const char*, const nb::bytes&, const nb::bytes&, Address, size_t, Address>())
      .def("address", &KernelChunks::address)
      .def("size", &KernelChunks::size)
      .def("close", &KernelChunks::close);
}

}  // namespace warpcipher::bindings
