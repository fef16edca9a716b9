// Buffers and DLPack.
#include "bindings/buffer.hpp"

#include <fcntl.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/unique_ptr.h>
#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <string_view>

namespace warpcipher::bindings {
namespace {

// In a struct format these codes are references, except in a field's name between colons. "Z" is one
// only alone: "Zf" is a complex number.
bool holds_references(std::string_view format) {
  bool in_name = false;
  for (size_t i = 0; i < format.size(); i++) {
    if (format[i] == ':') in_name = !in_name;
    const bool is_complex = format[i] == 'Z' && format.find_first_of("efdg", i) == i + 1;
    if (!in_name && !is_complex && std::string_view("OPzZ&X").find(format[i]) != std::string_view::npos)
      return true;
  }
  return false;
}

// The buffer of NumPy's masked array is its data alone.
bool has_mask(nb::handle object) {
  return !PyByteArray_CheckExact(object.ptr()) && !PyMemoryView_Check(object.ptr()) &&
         nb::hasattr(object.type(), "recordmask");
}

// The start of DLPack's DLManagedTensorVersioned. The older DLManagedTensor starts with its tensor.
struct VersionedTensor {
  uint32_t major, minor;
  void* context;
  void (*deleter)(void*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};
constexpr uint64_t kReadOnly = 1, kCopied = 2, kSubBytePadded = 4;

// The capsule is not consumed: it keeps the array alive, and frees it when it goes.
std::pair<const nb::dlpack::dltensor*, uint64_t> tensor_and_flags(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* versioned =
        static_cast<const VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    if (versioned->major != 1) throw nb::type_error("the array uses a version of DLPack other than 1.");
    return {&versioned->tensor, versioned->flags};
  }
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") == 0)
    throw nb::type_error("the array's __dlpack__ gave no DLPack capsule.");
  return {static_cast<const nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor")), 0};
}

nb::object capsule_dtype(nb::handle capsule) {
  const nb::dlpack::dtype dtype = tensor_and_flags(capsule).first->dtype;
  return nb::make_tuple(dtype.code, dtype.bits, dtype.lanes);
}

nb::object describe_capsule(nb::handle capsule) {
  const auto [tensor, flags] = tensor_and_flags(capsule);
  int64_t count = 1;
  bool contiguous = true;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; axis--) {
    if (tensor->strides != nullptr && tensor->shape[axis] != 1 && tensor->strides[axis] != count)
      contiguous = false;
    count *= tensor->shape[axis];
  }
  const int64_t bits =
      ((flags & kSubBytePadded) != 0 ? 8 : int64_t{tensor->dtype.bits}) * tensor->dtype.lanes;
  return nb::make_tuple(reinterpret_cast<Address>(tensor->data) + tensor->byte_offset, (count * bits + 7) / 8,
                        contiguous || count == 0, (flags & (kReadOnly | kCopied)) == 0);
}

nb::object export_bytes(Address address, size_t size, nb::handle gpu, nb::handle owner) {
  using Bytes = nb::ndarray<nb::array_api, uint8_t>;
  const int kind = gpu.is_none() ? nb::device::cpu::value : nb::device::cuda::value;
  return Bytes(pointer(address), {size}, owner, {}, nb::dtype<uint8_t>(), kind,
               gpu.is_none() ? 0 : nb::cast<int>(gpu))
      .cast();
}

}  // namespace

bool Buffer::hold_view(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0 || has_mask(object)) return false;
  held_ = PyObject_GetBuffer(object.ptr(), &view_, PyBUF_FULL_RO) == 0;
  if (!held_) {
    PyErr_Clear();
    return false;
  }
  data_ = static_cast<char*>(view_.buf);
  size_ = view_.len;
  return PyBuffer_IsContiguous(&view_, 'C') != 0 &&
         (view_.format == nullptr || !holds_references(view_.format));
}

nb::object new_bytes(size_t size) {
  nb::object bytes = nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  if (!bytes.is_valid()) throw nb::python_error();
  // If padded input changes after it was measured, less than this may be written.
  const size_t end = size < 16 ? size : 16;
  std::memset(PyBytes_AsString(bytes.ptr()) + size - end, 0, end);
  // Faulting in fresh 4 KiB pages would take longer than encrypting them.
  constexpr Address kHugePage = Address{2} << 20;
  if (size >= 2 * kHugePage) {
    const auto start = reinterpret_cast<Address>(PyBytes_AsString(bytes.ptr()));
    const Address first = (start + kHugePage - 1) & ~(kHugePage - 1);
    madvise(pointer(first), (start + size - first) & ~(kHugePage - 1), MADV_HUGEPAGE);
  }
  return bytes;
}

void bind_buffers(nb::module_& module) {
  const nb::class_<Buffer> opaque(module, "Buffer");
  module.def(
      "hold_buffer",
      [](nb::handle object) -> nb::object {
        auto buffer = std::make_unique<Buffer>();
        if (!buffer->hold(object)) return nb::none();
        const Buffer& held = *buffer;
        return nb::make_tuple(reinterpret_cast<Address>(held.data()), held.size(), held.writable(),
                              std::move(buffer));
      },
      nb::arg().none());
  module.def("new_bytes", [](size_t size) {
    const nb::object bytes = new_bytes(size);
    return nb::make_tuple(bytes, reinterpret_cast<Address>(PyBytes_AsString(bytes.ptr())));
  });
  module.def("read_host", [](Address address, size_t size) { return nb::bytes(pointer(address), size); });
  module.def("write_host", [](Address address, const nb::bytes& bytes) {
    std::memcpy(pointer(address), bytes.data(), bytes.size());
  });
  module.def("wipe", [](nb::handle object) {
    Buffer buffer;
    if (!buffer.hold(object) || !buffer.writable())
      throw nb::type_error("only a writable buffer can be wiped");
    explicit_bzero(buffer.data(), buffer.size());
  });
  // os.posix_fallocate would write every block on a file system that lacks the call.
  module.def("reserve_space", [](int descriptor, off_t size) {
    return without_gil([&] { return fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, size) == 0; });
  });
  module.def("capsule_dtype", capsule_dtype);
  module.def("describe_capsule", describe_capsule);
  module.def("export_bytes", export_bytes, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace warpcipher::bindings
