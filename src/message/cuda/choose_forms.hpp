// Which of a family's forms its kernels take.
#pragma once

#include <type_traits>

#include "runtime/cuda/code_path.hpp"
#include "warpcipher/detail/ciphers/aes/slices.hpp"

namespace warpcipher::gpu {

template <class ForwardForm, class InverseForm>
struct Forms {
  using Forward = ForwardForm;
  using Inverse = InverseForm;
};

template <class Family, bool kSmall>
using UsualForms =
    Forms<GpuForm<Family, Direction::kEncrypt, kSmall>, GpuForm<Family, Direction::kDecrypt, kSmall>>;

// Calls use(Forms<...>{}).
template <class Family, class Use>
void with_forms(CodePath code_path, Use use) {
  if constexpr (std::is_same_v<Family, Aes>) {
    if (code_path.no_tables)
      return use(Forms<AesSlices<Direction::kEncrypt>, AesSlices<Direction::kDecrypt>>{});
    if (code_path.small_tables) return use(UsualForms<Family, true>{});
  }
  use(UsualForms<Family, false>{});
}

}  // namespace warpcipher::gpu
