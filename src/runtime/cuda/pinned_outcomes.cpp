#include "runtime/cuda/pinned_outcomes.hpp"

namespace warpcipher::gpu {

Outcome* PinnedOutcomes::take() {
  constexpr size_t kCount = 128;  // one page
  const std::scoped_lock lock(mutex_);
  if (!is_made_) {
    idle_.reserve(kCount);  // so that giving back cannot fail
    auto* first = static_cast<Outcome*>(device_.allocate_pinned(kCount * sizeof(Outcome)));
    is_made_ = first != nullptr;
    for (size_t i = 0; is_made_ && i < kCount; i++) idle_.push_back(first + i);
  }
  if (idle_.empty()) return nullptr;
  Outcome* outcome = idle_.back();
  idle_.pop_back();
  return outcome;
}

void PinnedOutcomes::give_back(Outcome* outcome) noexcept {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(outcome);
}

}  // namespace warpcipher::gpu
