#include "sealed/many/windows.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"
#include "message/cuda/launch.hpp"
#include "runtime/cuda/shapes.hpp"
#include "sealed/many/on_cpu.hpp"

namespace warpcipher::gpu {
namespace {

constexpr size_t kMostItems = 1 << 16;  // their states take about 100 MiB
constexpr size_t kMostStagedBytes = 128 << 20;
constexpr size_t kLongestContext = 16 << 10;  // one lane hashes it, twice

template <class T>
const T* upload(const std::vector<T>& table, StagedArrays& tables) {
  const auto* bytes = reinterpret_cast<const u8*>(table.data());
  tables.copy_in(bytes, {}, table.size() * sizeof(T));
  return reinterpret_cast<const T*>(bytes);
}

ItemUnits number_units(const ManyJob& job, size_t first, size_t count, StagedArrays& tables) {
  ItemUnits units{static_cast<u32>(count)};
  if (!(job.seals ? job.in : job.out).is_list()) {
    units.count = static_cast<u32>(count * chunks_in(job.text_size(first)));
    return units;
  }
  std::vector<u32> firsts(count);
  for (size_t item = 0; item < count; item++) {
    firsts[item] = units.count;
    units.count += static_cast<u32>(chunks_in(job.text_size(first + item)));
  }
  if (count > 1) units.firsts = upload(firsts, tables);
  return units;
}

// Contexts in host memory are read now, so the caller need not keep them.
Places upload_contexts(const Side& contexts, size_t first, size_t count, StagedArrays& tables) {
  Places places = contexts.given().after(first);
  if (contexts.is_list()) {
    std::vector<Place> list(places.list, places.list + count);
    std::vector<u8> packed;
    for (const Place& place : list) packed.insert(packed.end(), place.given, place.given + place.size);
    u8* next = const_cast<u8*>(upload(packed, tables));
    for (Place& place : list) place.near = std::exchange(next, next + place.size);
    places.list = upload(list, tables);
  } else if (contexts.holder(0) == nullptr && places.width != 0) {
    places.rows += std::exchange(places.first_row, 0) * places.pitch;
    tables.copy_in(places.rows, {}, (count - 1) * places.pitch + places.width);
  }
  return places;
}

// A window's kernels, with their scratch memory.
class WindowKernels {
 public:
  WindowKernels(const MemorySpace& space, CodePath code_path, ItemWindow& window) : gpu_(*space.gpu()) {
    const size_t items = window.units.items, parts = items + window.units.count;
    if (can_spread(gpu_, code_path, parts)) {
      parts_ = window.parts = static_cast<PartResult*>(
          gpu_.memory.allocate(std::bit_ceil(parts + 1) * sizeof(PartResult), space.stream(), true));
      window.count = reinterpret_cast<u32*>(window.parts + parts);
    } else {
      window.states = reinterpret_cast<ItemState*>(
          states_.emplace(space, items * sizeof(ItemState) + sizeof(u32)).data());
      window.count = reinterpret_cast<u32*>(window.states + items);
    }
  }

  WindowKernels(const WindowKernels&) = delete;
  WindowKernels& operator=(const WindowKernels&) = delete;
  ~WindowKernels() { gpu_.memory.free(parts_); }

  void launch(const ItemCall& call) const {
    if (parts_ != nullptr) return launch_spread_items(call);
    launch_items(call);
    try {
      launch_verdicts(call);
    } catch (const Error&) {
      best_effort([&] { launch_verdicts(call); });  // or a bad item's plaintext would stay
      throw;
    }
  }

 private:
  Gpu& gpu_;
  PartResult* parts_ = nullptr;
  std::optional<Scratch> states_;
};

}  // namespace

size_t window_size(const ManyJob& job, const Gpu& gpu, size_t first) {
  struct Load {
    u64 units, staged_bytes;
    bool fits = true;
  };
  const auto load_of = [&](size_t item) {
    Load load{chunks_in(job.text_size(item)), 0, job.contexts.size_of(item) <= kLongestContext};
    for (const Side* side : {&job.in, &job.out, &job.contexts}) {
      const Gpu* holder = side->holder(item);
      load.staged_bytes += holder == nullptr ? side->size_of(item) : 0;
      load.fits = load.fits && (holder == nullptr || holder == &gpu);
    }
    return load;
  };
  const u64 most_units = kernels::kLaunchUnitsPerMultiprocessor * gpu.description.properties.multiprocessors;
  const size_t most = smaller(kMostItems, job.given.count - first);
  if (!job.in.is_list() && !job.out.is_list() && !job.contexts.is_list()) {
    const Load each = load_of(first);
    return each.fits ? std::min({most, most_units / each.units,
                                 kMostStagedBytes / std::max<u64>(each.staged_bytes, 1)})
                     : 0;
  }
  Load total{0, 0};
  for (size_t count = 0; count < most; count++) {
    const Load load = load_of(first + count);
    total.units += load.units;
    total.staged_bytes += load.staged_bytes;
    if (!load.fits || total.units > most_units || total.staged_bytes > kMostStagedBytes) return count;
  }
  return most;
}

WindowQueue::~WindowQueue() {
  best_effort([&] { join(); });
  for (Event event : copied_) {
    if (event != nullptr) space_.gpu()->device->destroy(event);
  }
}

void WindowQueue::join() {
  if (second_ != nullptr) space_.gpu()->device->wait(second_);
  second_ = nullptr;
}

// Left alone, the two streams would share PCIe, and so reach their kernels together.
void WindowQueue::copy_in_turn(StagedSide& side, const ItemCall& call, bool is_input) {
  Device& device = *call.gpu.device;
  Event& copied = copied_[is_input ? 1 : 0];
  if (copied != nullptr) device.order_after(copied, call.stream);
  side.copy(call, is_input, job_.given.threads);
  if (turns_ == 0 || !side.is_staged()) return;
  if (Event earlier = std::exchange(copied, device.record(call.stream))) device.destroy(earlier);
}

void WindowQueue::add(size_t first, size_t count, u8* status) {
  ManyJob& job = job_;
  Gpu& gpu = *space_.gpu();
  const bool is_staged = job.in.holder(first) == nullptr || job.out.holder(first) == nullptr;
  if (will_wait_ && is_staged && count != job.given.count && turns_++ == 0) {
    gpu.device->wait(
        space_.stream());  // other jobs share the second stream, so it must not wait for this one
    second_ = gpu.memory.own_stream();
  }
  const MemorySpace space = second_ != nullptr && turns_ % 2 == 0 ? MemorySpace(gpu, second_) : space_;
  StagedArrays tables(space);
  StagedSide in(job.in, first, count, space, tables), out(job.out, first, count, space, tables);
  Wiped<ItemWindow> window;
  job.prepare(window.task);
  window.task.in = in.places();
  window.task.out = out.places();
  window.task.contexts = upload_contexts(job.contexts, first, count, tables);
  window.units = number_units(job, first, count, tables);
  window.status = status;
  const WindowKernels kernels(space, code_path_, window);

  const ItemCall call{gpu, code_path_, window, space.stream()};
  copy_in_turn(in, call, true);
  kernels.launch(call);
  copy_in_turn(out, call, false);
}

bool items_pass_self_test(const Algorithm& algorithm, const MemorySpace& space, CodePath code_path) {
  constexpr size_t kSize = kUnitSize + 35;  // a whole chunk and a short one
  struct Memory {
    u8 text[kSize + 13], sealed[sealed_size(kSize) + 5], staged[sealed_size(kSize) + 5], unsealed[kSize],
        status[2];
  };
  const auto describe = [&](Memory* memory, bool seals, bool stages) {
    const auto one_row = [](u8* row, size_t size) {
      return Places{.rows = row, .width = size, .row_count = 1};
    };
    Places sealed = one_row(memory->sealed, sealed_size(kSize));
    if (stages) sealed.staged = memory->staged;
    ItemTask task{seals, seals ? one_row(memory->text, kSize) : sealed,
                  seals ? sealed : one_row(memory->unsealed, kSize), one_row(memory->text, 40)};
    task.key.size = static_cast<u32>(algorithm.key_size);
    return task;
  };
  const auto here = std::make_unique<Memory>(), result = std::make_unique<Memory>();
  for (size_t i = 0; i < kSize; i++) here->text[i] = static_cast<u8>(i * i >> 3);
  here->status[0] = here->status[1] = 0xff;
  const Scratch scratch(space, sizeof(Memory));
  auto* there = reinterpret_cast<Memory*>(scratch.data());
  space.copy(there, here.get(), sizeof(Memory));
  for (const bool seals : {true, false}) {
    ItemWindow window{describe(there, seals, seals), {1, chunks_in(kSize)}};
    window.status = there->status + (seals ? 0 : 1);
    const WindowKernels kernels(space, code_path, window);
    const ItemCall call{*space.gpu(), code_path, window, space.stream()};
    kernels.launch(call);
    if (seals) launch_item_copies(call, false);
  }
  space.copy(result.get(), there, sizeof(Memory));

  run_item_on_cpu(CodePaths(algorithm).cpu, algorithm, describe(here.get(), true, false), 0);
  return result->status[0] == WARPCIPHER_ITEM_OK && result->status[1] == WARPCIPHER_ITEM_OK &&
         std::memcmp(result->sealed, here->sealed, sizeof here->sealed) == 0 &&
         std::memcmp(result->unsealed, here->text, kSize) == 0;
}

}  // namespace warpcipher::gpu
