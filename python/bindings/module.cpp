#include <cstring>
#include <vector>

#include "bindings/bindings.hpp"

namespace warpcipher::bindings {
namespace {

// The call goes on, so a filter that makes the warning an exception can only have it shown.
void warn(const char* message) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_WarnEx(PyExc_RuntimeWarning, message, 1) != 0) PyErr_WriteUnraisable(nullptr);
}

}  // namespace

void raise(warpcipher_status status, uint64_t bad_chunk) {
  const char* text = warpcipher_last_error();
  const nb::object message =
      nb::steal(PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace"));
  const char* name = status == WARPCIPHER_AUTHENTICATION_FAILED ? "AuthenticationError"
                     : status == WARPCIPHER_INVALID_ARGUMENT    ? "InvalidArgument"
                                                                : "DeviceError";
  const nb::object type = status == WARPCIPHER_SYSTEM_ERROR
                              ? nb::borrow(PyExc_MemoryError)
                              : nb::getattr(nb::module_::import_("warpcipher._errors"), name);
  const nb::object error = type(message);
  if (bad_chunk != kNoChunk) error.attr("_chunk") = bad_chunk;
  PyErr_SetObject(type.ptr(), error.ptr());
  throw nb::python_error();
}

}  // namespace warpcipher::bindings

NB_MODULE(bindings, module) {
  using namespace warpcipher::bindings;
  nb::set_leak_warnings(false);  // other libraries may rightly hold our buffers until the process ends
  warpcipher_on_warning(warn);
  module.attr("VERSION") = warpcipher_version();
  bind_algorithms(module);
  bind_ciphers(module);
  bind_buffers(module);
  bind_devices(module);
  bind_batch(module.def_submodule("batch"));
  bind_kernels(module.def_submodule("kernels"));
  bind_postgres(module.def_submodule("postgres"));
  bind_random(module.def_submodule("random"));
  bind_sealed(module.def_submodule("sealed"));
  bind_search(module.def_submodule("search"));
  bind_tables(module.def_submodule("tables"));
  bind_transfer(module.def_submodule("transfer"));
}

// nanobind keeps one interpreter's objects in globals, so a subinterpreter is refused before it runs.
static int refuse_subinterpreter(PyObject* /*module*/) {
  if (PyInterpreterState_GetID(PyInterpreterState_Get()) == 0) return 0;
  PyErr_SetString(PyExc_ImportError,
                  "warpcipher cannot be imported in a subinterpreter. Use the main one: under mod_wsgi, set "
                  "WSGIApplicationGroup %{GLOBAL}.");
  return -1;
}

// From Python 3.13 this always runs in the main interpreter, and only the slots run in the importing one.
PyMODINIT_FUNC PyInit__core() {  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
  if (refuse_subinterpreter(nullptr) != 0) return nullptr;
  auto* definition = reinterpret_cast<PyModuleDef*>(PyInit_bindings());
  static auto& slots = *new std::vector<PyModuleDef_Slot>;
  if (definition != nullptr && slots.empty()) {
    slots.push_back({Py_mod_exec, reinterpret_cast<void*>(refuse_subinterpreter)});
    for (const PyModuleDef_Slot* slot = definition->m_slots; slots.back().slot != 0; slot++)
      slots.push_back(*slot);
    definition->m_slots = slots.data();
  }
  return reinterpret_cast<PyObject*>(definition);
}
