// What every C function does at the boundary.
#pragma once

#include <algorithm>
#include <new>

#include "base/error.hpp"
#include "warpcipher/detail/portable.hpp"

namespace warpcipher::capi {

warpcipher_status remember(warpcipher_status status, const char* message) noexcept;

// No exception may cross into C.
template <class Body>
warpcipher_status guarded(Body body) noexcept {
  try {
    body();
    return WARPCIPHER_OK;
  } catch (const Error& error) {
    return remember(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return remember(WARPCIPHER_SYSTEM_ERROR, "the host is out of memory.");
  } catch (const std::exception& error) {
    return remember(WARPCIPHER_SYSTEM_ERROR, error.what());
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) invalid_argument("%s is a null pointer.", name);
  return *pointer;
}

// Every struct is still in its first version, so none may be shorter than ours. When one grows,
// compare with its first size here, and copy no more than struct_size bytes in or out.
template <class Struct>
Struct& sized(Struct* pointer, const char* name) {
  if (required(pointer, name).struct_size < sizeof(Struct)) {
    invalid_argument("%s has a struct_size of %zu. Set it to sizeof the struct.", name, pointer->struct_size);
  }
  return *pointer;
}

// Until a device is chosen, a report says that none was.
inline void reset_report(warpcipher_report* report) {
  if (report != nullptr) sized(report, "the report").device = 0;
}

// Checks a struct that the caller fills. A program built against a later header works as long as it leaves
// the later fields zero.
template <class Struct>
const Struct& readable(const Struct* pointer, const char* name) {
  constexpr size_t kLargestStruct = 4096;
  const Struct& given = sized(pointer, name);
  const auto* bytes = reinterpret_cast<const u8*>(&given);
  if (given.struct_size > kLargestStruct ||
      std::any_of(bytes + sizeof given, bytes + given.struct_size, [](u8 byte) { return byte != 0; })) {
    invalid_argument(
        "%s sets fields that warpcipher %s does not have. Check its struct_size, or upgrade the library.",
        name, WC_VERSION);
  }
  return given;
}

}  // namespace warpcipher::capi
