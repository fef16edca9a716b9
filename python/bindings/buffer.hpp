// Python's buffer protocol.
#pragma once

#include "bindings/bindings.hpp"

namespace warpcipher::bindings {

// An object's bytes, held in place for as long as this lives.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (held_) PyBuffer_Release(&view_);
  }

  // False unless the object is a C-contiguous buffer of plain values. The caller in Python then
  // works out what else it is, or what is wrong with it.
  bool hold(nb::handle object) {
    if (!PyBytes_CheckExact(object.ptr())) return hold_view(object);
    bytes_ = nb::borrow(object);  // it cannot change, so a reference is enough to hold it
    return PyBytes_AsStringAndSize(object.ptr(), &data_, &size_) == 0;
  }

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] size_t size() const { return static_cast<size_t>(size_); }
  [[nodiscard]] bool writable() const { return held_ && view_.readonly == 0; }

 private:
  bool hold_view(nb::handle object);

  char* data_ = nullptr;
  Py_ssize_t size_ = 0;
  Py_buffer view_;
  bool held_ = false;
  nb::object bytes_;
};

// A bytes object whose contents are yet to be written.
nb::object new_bytes(size_t size);

}  // namespace warpcipher::bindings
