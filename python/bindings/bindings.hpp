// warpcipher._core: the C interface for Python. python/warpcipher/_core/*.pyi document it.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <memory>

#include "warpcipher.h"

namespace warpcipher::bindings {

namespace nb = nanobind;

// Owns one of the C interface's handles.
template <class T, void (*kFree)(T*)>
using Handle = std::unique_ptr<T, std::integral_constant<void (*)(T*), kFree>>;
using CipherHandle = Handle<warpcipher_cipher, warpcipher_cipher_free>;

// Addresses and streams cross as integers.
using Address = std::uintptr_t;

inline void* pointer(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The first fields of a tuple, which are addresses or sizes.
template <size_t kCount>
std::array<size_t, kCount> first_numbers(const nb::tuple& fields) {
  std::array<size_t, kCount> numbers;
  for (size_t index = 0; index < kCount; index++) numbers[index] = nb::cast<size_t>(fields[index]);
  return numbers;
}

inline constexpr uint64_t kNoChunk = ~uint64_t{0};

// Raises the package's exception for a status, with the library's message.
[[noreturn]] void raise(warpcipher_status status, uint64_t bad_chunk);

inline void check(warpcipher_status status, uint64_t bad_chunk = kNoChunk) {
  if (status != WARPCIPHER_OK) raise(status, bad_chunk);
}

inline CipherHandle new_cipher(const char* algorithm, const nb::bytes& key) {
  warpcipher_cipher* cipher = nullptr;
  check(warpcipher_cipher_new(algorithm, key.data(), key.size(), &cipher));
  return CipherHandle(cipher);
}

// As nb::gil_scoped_release. But while it exits, Python ends a daemon thread that asks for the GIL by
// unwinding its stack, which would abort the process at a destructor. So that thread sleeps instead.
class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <class Call>
auto without_gil(Call call) {
  const GilReleased released;
  return call();
}

// Below this, work on the CPU takes less time than handing over the GIL and getting it back.
inline constexpr size_t kReleaseGilFrom = 2048;

// The report of a call, if `explain` is not None. It is called with the input's size and the report's fields.
class Report {
 public:
  explicit Report(nb::handle explain) : explain_(explain) {
    report_.struct_size = sizeof report_;
    report_.device = 0;
  }

  warpcipher_report* address() { return explain_.is_none() ? nullptr : &report_; }

  void tell(size_t in_size) const {
    if (report_.device != 0)
      explain_(in_size, report_.device, +report_.path, report_.threads, +report_.reason);
  }

 private:
  nb::handle explain_;
  warpcipher_report report_;
};

void bind_algorithms(nb::module_& module);
void bind_ciphers(nb::module_& module);
void bind_buffers(nb::module_& module);
void bind_devices(nb::module_& module);

// Each of these fills a submodule.
void bind_batch(nb::module_ module);
void bind_kernels(const nb::module_& module);
void bind_postgres(nb::module_ module);
void bind_random(nb::module_ module);
void bind_sealed(const nb::module_& module);
void bind_search(nb::module_ module);
void bind_tables(nb::module_ module);
void bind_transfer(nb::module_ module);

}  // namespace warpcipher::bindings
