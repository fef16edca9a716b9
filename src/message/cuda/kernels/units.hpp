// Which units a warp takes and, in a mixed form, whether it runs them by tables or bitsliced.
#pragma once

#include "runtime/cuda/shapes.hpp"
#include "runtime/cuda/thread.hpp"

namespace warpcipher::kernels {

// Gives a warp's next unit. Its first is its rank. In a mixed form the warps differ in speed, so each claims
// its next unit by incrementing an atomic counter in the block's shared memory.
template <class Form, class Thread>
class NextUnit {
 public:
  // All the threads of a block must construct theirs together.
  WC_INLINE explicit NextUnit(const Thread& thread) : thread_(thread) {
    if constexpr (IsMixed<Form>) {
      if (thread.index() == 0) *claimed_units() = thread.warps();
      thread.barrier();
    }
  }

  // The whole warp calls it together.
  WC_INLINE u32 operator()([[maybe_unused]] u32 unit) const {
    if constexpr (IsMixed<Form>) {
      return claim(thread_, claimed_units(), 1) * thread_.blocks() + thread_.block();
    } else {
      return unit + warps_in_grid(thread_);
    }
  }

 private:
  [[nodiscard]] WC_INLINE u32* claimed_units() const {
    return reinterpret_cast<u32*>(thread_.shared_memory() + Form::Tables::kSharedBytes);
  }

  const Thread& thread_;
};

// In a mixed form the tables get only whole, aligned tiles, so that their loop has no bounds checks.
template <IsMixed Form, class Thread>
WC_INLINE bool takes_tables(const Thread& thread, bool is_whole_and_aligned) {
  return is_whole_and_aligned && thread.warp() < kTableWarpsOf<Form>;
}

// Calls use(form) or, in a mixed form, use(form.tables) or use(form.slices).
template <class Form, class Thread, class Use>
WC_INLINE void with_form_of_warp([[maybe_unused]] const Thread& thread, const Form& form,
                                 [[maybe_unused]] bool is_whole_and_aligned, Use use) {
  if constexpr (!IsMixed<Form>) {
    use(form);
  } else if (takes_tables<Form>(thread, is_whole_and_aligned)) {
    use(form.tables);
  } else {
    use(form.slices);
  }
}

}  // namespace warpcipher::kernels
