// The table of algorithms.
#include "bindings/bindings.hpp"

namespace warpcipher::bindings {

using Info = warpcipher_algorithm_info;

static Info describe(const char* algorithm) {
  Info info{};
  info.struct_size = sizeof info;
  check(warpcipher_algorithm_describe(algorithm, &info));
  return info;
}

void bind_algorithms(nb::module_& module) {
  const auto has = [](uint32_t property) {
    return [property](const Info& info) { return (info.properties & property) != 0; };
  };
  nb::class_<Info>(module, "Algorithm")
      .def("__init__", [](Info* info, const char* name) { *info = describe(name); })
      .def_ro("name", &Info::name)
      .def_ro("cipher", &Info::cipher)
      .def_ro("mode", &Info::mode)
      .def_ro("key_size", &Info::key_size)
      .def_ro("block_size", &Info::block_size)
      .def_ro("least_iv_size", &Info::least_iv_size)
      .def_ro("most_iv_size", &Info::most_iv_size)
      .def_ro("least_tag_size", &Info::least_tag_size)
      .def_ro("most_tag_size", &Info::most_tag_size)
      .def_ro("tag_size_step", &Info::tag_size_step)
      .def_prop_ro("is_aead", has(WARPCIPHER_MODE_AEAD))
      .def_prop_ro("is_mac", has(WARPCIPHER_MODE_MAC))
      .def_prop_ro("takes_whole_blocks", has(WARPCIPHER_MODE_WHOLE_BLOCKS))
      .def_prop_ro("takes_offset", has(WARPCIPHER_MODE_POSITION))
      .def_prop_ro("has_pieces", has(WARPCIPHER_MODE_PIECES))
      .def_prop_ro("has_batches", has(WARPCIPHER_MODE_BATCHES));

  module.def("algorithms", [] {
    nb::list names;
    for (size_t index = 0; const char* name = warpcipher_algorithm(index); index++) names.append(name);
    return names;
  });
  module.def("key_size", [](const char* algorithm) { return describe(algorithm).key_size; });
  module.def("block_size", [](const char* algorithm) { return describe(algorithm).block_size; });
}

}  // namespace warpcipher::bindings
