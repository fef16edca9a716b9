#include "sealed/many/staging.hpp"

#include <algorithm>

#include "runtime/cuda/ring.hpp"

namespace warpcipher::gpu {
namespace {

// A copy engine gets more of PCIe than a kernel does, but pauses between copies. It wins on runs of this
// size.
constexpr size_t kShortestRunToCopy = 512 << 10;

// What a host thread packs into a slot at a time: little enough to stay in its cache.
constexpr size_t kSlotShare = 1 << 20;
static_assert(kSlotShare <= Slot::kBytes);

}  // namespace

StagedSide::StagedSide(Side& side, size_t first, size_t count, const MemorySpace& space, StagedArrays& tables)
    : side_(side), first_(first), count_(count), places_(side.given().after(first)) {
  const auto look_at = [&](const u8* given, size_t size) {
    is_mapped_ = is_mapped_ && (size == 0 || MemorySpace().residence(given, size).is_mapped);
  };
  if (!side.is_list()) {
    if (side.index_holder() == nullptr) tables.copy_in(places_.index, {}, count * places_.index_size);
    if (side.holder(0) != nullptr || places_.width == 0) return;
    look_at(places_.rows, places_.row_count * places_.width);
    staged_size_ = count * places_.width;
    places_.staged = staged_.emplace(space, staged_size_).data();
    return;
  }

  std::vector<Place> list(places_.list, places_.list + count);
  for (size_t item = 0; item < count; item++)
    staged_size_ += side.holder(first + item) == nullptr ? list[item].size : 0;
  u8* next = staged_size_ != 0 ? staged_.emplace(space, staged_size_).data() : nullptr;
  for (size_t item = 0; item < count; item++) {
    if (side.holder(first + item) != nullptr) continue;
    look_at(list[item].given, list[item].size);
    list[item].near = next;
    next += list[item].size;
  }
  if (count == 1) {  // as a row, it needs no table
    places_ = {.rows = list[0].given, .staged = list[0].near, .width = list[0].size, .row_count = 1};
    return;
  }
  const u8* table = reinterpret_cast<const u8*>(list.data());
  tables.copy_in(table, {}, count * sizeof(Place));
  places_.list = reinterpret_cast<const Place*>(table);
}

std::vector<StagedSide::Run> StagedSide::runs() const {
  const Places& places = side_.seen();
  std::vector<Run> runs;
  size_t offset = 0;
  for (size_t item = first_; item < first_ + count_; item++) {
    if (side_.holder(item) != nullptr) continue;
    const Place place = places.at(item);
    side_.add_to_runs(runs, item, place, offset);
    offset += place.size;
  }
  return runs;
}

void StagedSide::copy(const ItemCall& call, bool is_input, unsigned thread_limit) {
  if (!staged_) return;
  if (!is_mapped_) return copy_through_slots(call, is_input, thread_limit);
  if (side_.index_holder() != nullptr) return launch_item_copies(call, is_input);

  const std::vector<Run> all = runs();
  if (all.size() > std::max<size_t>(1, staged_size_ / kShortestRunToCopy))
    return launch_item_copies(call, is_input);
  for (const Run& run : all) {
    u8* near = staged_->data() + run.offset;
    call.gpu.device->copy(is_input ? near : run.given, is_input ? run.given : near, run.size, call.stream);
  }
}

void StagedSide::copy_through_slots(const ItemCall& call, bool is_input, unsigned thread_limit) const {
  const std::vector<Run> all = runs();
  Device& device = *call.gpu.device;
  const auto size_of = [&](size_t share) { return smaller(kSlotShare, staged_size_ - share * kSlotShare); };
  const auto copy_on_host = [&](SlotState& state, size_t share) {
    const size_t start = share * kSlotShare, end = start + size_of(share);
    auto run =
        std::ranges::partition_point(all, [&](const Run& one) { return one.offset + one.size <= start; });
    for (; run != all.end() && run->offset < end; ++run) {
      const size_t from = std::max(start, run->offset), size = smaller(end, run->offset + run->size) - from;
      u8 *given = run->given + (from - run->offset), *pinned = state.slot.pinned + (from - start);
      std::memcpy(is_input ? pinned : given, is_input ? given : pinned, size);
    }
  };
  const auto begin = [&](SlotState& state, size_t share) {
    u8 *pinned = state.slot.pinned, *near = staged_->data() + share * kSlotShare;
    state.slot.mark_pinned_for_wipe(pinned, size_of(share));
    if (is_input) copy_on_host(state, share);
    device.copy(is_input ? near : pinned, is_input ? pinned : near, size_of(share), state.slot.stream);
  };
  device.wait(call.stream);
  const size_t shares = divide_up(staged_size_, kSlotShare);
  Ring(call.gpu, shares, Ring::threads_for(shares / 2, thread_limit), 2)
      .run(begin, is_input ? nullptr : Ring::Step(copy_on_host));
}

}  // namespace warpcipher::gpu
