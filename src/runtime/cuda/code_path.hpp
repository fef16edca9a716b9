// Which variant of the kernels a GPU runs.
#pragma once

#include <string>

namespace warpcipher::gpu {

struct CodePath {
  bool small_tables = false;  // for GPUs with at most 160 KiB of shared memory
  bool no_clmad = false;
  bool no_tables = false;  // bitsliced AES, whatever `small_tables` says
  bool mixed = false;      // even short AES jobs take the kernels with tables and slices, to test those
  bool bulk = false;       // no job is spread, likewise

  // The restrictions that WARPCIPHER_GPU asks for.
  static CodePath from_environment();

  [[nodiscard]] CodePath restricted_by(CodePath other) const {
    return {small_tables || other.small_tables, no_clmad || other.no_clmad, no_tables || other.no_tables,
            mixed || other.mixed, bulk || other.bulk};
  }

  [[nodiscard]] std::string name() const {
    return std::string(no_tables      ? "no-tables,"
                       : small_tables ? "small-tables,"
                                      : "tables,") +
           (no_clmad ? "no-clmad" : "clmad");
  }
};

}  // namespace warpcipher::gpu
