#include "runtime/cuda/code_path.hpp"

#include <cstdlib>
#include <string_view>

#include "base/error.hpp"

namespace warpcipher::gpu {

CodePath CodePath::from_environment() {
  const char* setting = std::getenv("WARPCIPHER_GPU");
  CodePath code_path;
  for (std::string_view rest = setting == nullptr ? "" : setting; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(", "));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    if (word == "small-tables") {
      code_path.small_tables = true;
    } else if (word == "no-tables") {
      code_path.no_tables = true;
    } else if (word == "mixed") {
      code_path.mixed = true;
    } else if (word == "bulk") {
      code_path.bulk = true;
    } else if (word == "no-clmad") {
      code_path.no_clmad = true;
    } else if (!word.empty() && word != "tables" && word != "clmad") {
      invalid_argument(
          "WARPCIPHER_GPU=%.60s names no code path. Unset it, or use no-tables or small-tables, no-clmad, or "
          "two of them with a comma.",
          setting);
    }
  }
  return code_path;
}

}  // namespace warpcipher::gpu
