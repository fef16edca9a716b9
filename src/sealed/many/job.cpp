#include "sealed/many/job.hpp"

#include <algorithm>
#include <cinttypes>

#include "message/checks.hpp"

namespace warpcipher {
namespace {

constexpr size_t kMostItems = size_t{1} << 32;

gpu::Gpu* holder_of(const void* address, size_t size, bool is_on_gpu) {
  return is_on_gpu && size != 0 ? &gpu::start(gpu_holding(address)) : nullptr;
}

template <class... Rest>
gpu::Gpu* first_of(gpu::Gpu* first, Rest... rest) {
  if constexpr (sizeof...(rest) != 0) {
    if (first == nullptr) return first_of(rest...);
  }
  return first;
}

const warpcipher_many& checked_fields(const warpcipher_many& job) {
  if ((job.flags & ~(u32{WARPCIPHER_ITEM_STATUS_ON_GPU} | WARPCIPHER_WAIT)) != 0)
    invalid_argument("the job has unknown flags, 0x%x. Zero the fields that you do not set.", job.flags);
  if (job.device < 0) invalid_argument("the job has an unknown device, %d. Use WARPCIPHER_AUTO.", job.device);
  if (job.count > kMostItems)
    invalid_argument("a call takes at most 2^32 items, and this has %zu. Split it.", job.count);
  check_buffer("the context", job.context, job.context_size);
  if (job.contexts != nullptr && job.context_size != 0)
    invalid_argument("the job has both a context for all items and one for each. Give one or the other.");
  if (job.contexts != nullptr && job.contexts->list == nullptr && job.contexts->index != nullptr)
    invalid_argument("contexts take no index. Give them in the items' order.");
  return job;  // NOLINT(bugprone-return-const-ref-from-parameter): its one caller passes no temporary
}

// Bytes that a job reads or writes.
struct Extent {
  std::uintptr_t start, end;
  bool is_written;
  const char* name;

  Extent(const void* address, size_t size, bool is_written, const char* name)
      : start(reinterpret_cast<std::uintptr_t>(address)),
        end(start + size),
        is_written(is_written),
        name(name) {}
};

// Gives two that overlap, of which at least one is written, or else nulls.
std::pair<const char*, const char*> find_overlap(std::vector<Extent>& extents) {
  std::erase_if(extents, [](const Extent& extent) { return extent.start == extent.end; });
  std::ranges::sort(extents, {}, &Extent::start);
  const Extent *furthest = nullptr, *furthest_written = nullptr;
  for (const Extent& extent : extents) {
    const Extent* rival = extent.is_written ? furthest : furthest_written;
    if (rival != nullptr && rival->end > extent.start) return {rival->name, extent.name};
    if (furthest == nullptr || extent.end > furthest->end) furthest = &extent;
    if (extent.is_written) furthest_written = &extent;
  }
  return {};
}

// With `each_row`, an array counts only for the rows that the host can see to be used.
void add_extents(const Side& side, size_t count, bool is_written, bool each_row,
                 std::vector<Extent>& extents) {
  const Places& places = side.given();
  extents.emplace_back(places.index, count * places.index_size, false, "an index");
  if (side.is_list() || (each_row && places.index != nullptr && side.index_holder() == nullptr)) {
    for (size_t item = 0; item < count; item++)
      extents.emplace_back(places.at(item).given, side.size_of(item), is_written, side.name());
  } else {
    extents.emplace_back(places.rows, places.pitch != 0 ? places.row_count * places.pitch : places.width,
                         is_written, side.name());
  }
}

// A bit for each row finds a repeat in linear time. For a few rows of a vast array, sorting is cheaper.
bool repeats_a_row(const Places& places, size_t count) {
  if (places.row_count / 1024 > count) {
    std::vector<u64> rows(count);
    for (size_t item = 0; item < count; item++) rows[item] = places.row_of(item);
    std::ranges::sort(rows);
    return std::ranges::adjacent_find(rows) != rows.end();
  }
  std::vector<bool> is_taken(places.row_count);
  for (size_t item = 0; item < count; item++) {
    auto taken = is_taken.at(places.row_of(item));
    if (taken) return true;
    taken = true;
  }
  return false;
}

}  // namespace

Side::Side(const char* name, const warpcipher_items& items, size_t count, gpu::Stream stream)
    : name_(name), count_(count), stream_(stream) {
  if (items.list != nullptr && count != 0) {
    take_list(items.list);
  } else {
    take_rows(items);
  }
  seen_ = places_;
}

Side::Side(const void* bytes, size_t size, size_t count) : name_("the context"), count_(count), holders_(1) {
  places_.rows = static_cast<u8*>(const_cast<void*>(bytes));
  places_.width = size;
  places_.row_count = count;
  seen_ = places_;
}

void Side::take_list(const warpcipher_span* spans) {
  list_.reserve(count_);
  holders_.reserve(count_);
  for (const warpcipher_span& span : std::span(spans, count_)) {
    check_buffer(name_, span.data, span.size);
    if ((span.flags & ~u64{WARPCIPHER_ITEMS_ON_GPU}) != 0)
      invalid_argument("%s has unknown flags. Zero the fields that you do not set.", name_);
    auto* bytes = static_cast<u8*>(span.data);
    list_.push_back({bytes, bytes, span.size, true});
    holders_.push_back(holder_of(bytes, span.size, span.flags != 0));
  }
  places_.list = list_.data();
}

void Side::take_rows(const warpcipher_items& items) {
  if ((items.flags & ~u32{WARPCIPHER_ITEMS_ON_GPU | WARPCIPHER_INDEX_ON_GPU}) != 0)
    invalid_argument("%s has unknown flags. Zero the fields that you do not set.", name_);
  size_t size = 0;
  if (__builtin_mul_overflow(items.row_size, items.row_count, &size)) size = SIZE_MAX;
  check_buffer(name_, items.rows, size);
  check_buffer(name_, &items, items.row_size);
  places_.rows = static_cast<u8*>(items.rows);
  places_.width = places_.pitch = items.row_size;
  places_.row_count = items.row_count;
  holders_.push_back(holder_of(items.rows, size, (items.flags & WARPCIPHER_ITEMS_ON_GPU) != 0));
  if (items.index == nullptr) {
    if (items.row_count != count_)
      invalid_argument("%s has %zu rows, for %zu items. Give one for each.", name_, items.row_count, count_);
    return;
  }
  if ((items.index_size != 4 && items.index_size != 8) ||
      reinterpret_cast<std::uintptr_t>(items.index) % items.index_size != 0) {
    invalid_argument("the index of %s must be aligned integers of 4 or 8 bytes.", name_);
  }
  places_.index = static_cast<const u8*>(items.index);
  places_.index_size = items.index_size;
  index_holder_ = holder_of(items.index, count_, (items.flags & WARPCIPHER_INDEX_ON_GPU) != 0);
}

gpu::Gpu* Side::any_holder() const {
  const auto found = std::ranges::find_if(holders_, [](const gpu::Gpu* holder) { return holder != nullptr; });
  return found != holders_.end() ? *found : nullptr;
}

const Places& Side::seen() {
  if (index_holder_ == nullptr || seen_.index != places_.index) return seen_;
  index_copy_.resize(count_);
  MemorySpace(*index_holder_, stream_).copy(index_copy_.data(), places_.index, count_ * places_.index_size);
  seen_.index = reinterpret_cast<const u8*>(index_copy_.data());
  return seen_;
}

// Listed items may be neighbours from separate allocations, which one copy must not span.
void Side::add_to_runs(std::vector<Run>& runs, size_t item, const Place& place, size_t offset) const {
  if (!place.exists || place.size == 0) return;
  Run* last = runs.empty() || is_list() ? nullptr : &runs.back();
  if (last != nullptr && last->given + last->size == place.given && last->offset + last->size == offset) {
    last->size += place.size;
  } else {
    runs.push_back({place.given, offset, place.size, holder(item)});
  }
}

ManyJob::ManyJob(const SealingKey& key, const warpcipher_many& given, bool seals)
    : key(key),
      given(checked_fields(given)),
      seals(seals),
      in("an input", given.in, given.count, given.stream),
      out("an output", given.out, given.count, given.stream),
      contexts(given.contexts != nullptr ? Side("a context", *given.contexts, given.count, given.stream)
                                         : Side(given.context, given.context_size, given.count)),
      status_holder(holder_of(given.status, given.status != nullptr ? given.count : 0,
                              (given.flags & WARPCIPHER_ITEM_STATUS_ON_GPU) != 0)),
      data_holder(first_of(in.any_holder(), out.any_holder())),
      stream_owner([&] {
        const gpu::Gpu* holder = first_of(data_holder, in.index_holder(), out.index_holder(),
                                          contexts.any_holder(), status_holder);
        if (holder != nullptr) return &gpu::start_for(holder->number, given.stream);
        const bool is_named = given.stream != nullptr && gpu::inventory().problem.empty();
        return is_named ? &gpu::start_for(gpu::current_gpu(), given.stream) : nullptr;
      }()) {
  if (contexts.is_list() && contexts.any_holder() != nullptr)
    invalid_argument("a list of contexts must lie in host memory. On a GPU, give the rows of an array.");
  for (const gpu::Gpu* holder :
       {in.index_holder(), out.index_holder(), contexts.any_holder(), status_holder}) {
    if (holder != nullptr && holder != stream_owner) {
      invalid_argument(
          "an index, the contexts or the status lies on cuda:%d, and the items on cuda:%d. Move it there.",
          holder->number, stream_owner->number);
    }
  }
  // The host reads these now, and a queued copy may be filling them.
  for (const u8* array :
       {in.given().index, out.given().index, static_cast<const u8*>(contexts.given().rows)}) {
    if (stream_owner != nullptr && array != nullptr && gpu::locate(array).kind == gpu::Residence::kPinned)
      wait_for_stream();
  }
  check_sizes();
  check_indices();
  check_overlaps();
}

void ManyJob::prepare(ItemTask& task) const {
  task.seals = seals;
  task.key = key.input;
  if (seals) draw_random_bytes(task.seed, sizeof task.seed);
}

void ManyJob::wait_for_stream() const {
  if (stream_owner != nullptr) stream_owner->device->wait(given.stream);
}

u64 ManyJob::needed_size(size_t item) const {
  return seals ? sealed_size(in.size_of(item)) : unsealed_size(in.size_of(item));
}

void ManyJob::refuse_output(size_t item) const {
  invalid_argument("item %zu needs an output of %" PRIu64 " bytes, and has %" PRIu64 ". %s", item,
                   needed_size(item), out.size_of(item),
                   out.is_list() ? "Give a larger one." : "Rows must have exactly that width.");
}

// A listed item whose size no sealed data has is left to fail alone, and all its output is zeroed.
void ManyJob::check_sizes() {
  const size_t count = in.is_list() || out.is_list() ? given.count : smaller<size_t>(given.count, 1);
  for (size_t item = 0; item < count; item++) {
    const u64 size = in.size_of(item), room = out.size_of(item);
    if (!seals && !is_sealed_size(size)) {
      if (in.is_list()) continue;
      invalid_argument(
          "sealed data never has %" PRIu64 " bytes, as these rows do. Give rows of the sealed size.", size);
    }
    const u64 needed = needed_size(item);
    if (out.is_list() ? room < needed : room != needed) {
      if (seals || !in.is_list()) refuse_output(item);
      misfits.push_back(item);
    } else if (out.is_list()) {
      out.shorten(item, needed);
    }
  }
}

void ManyJob::check_indices() const {
  for (const Side* side : {&in, &out}) {
    const Places& places = side->given();
    if (places.index == nullptr || side->index_holder() != nullptr) continue;
    for (size_t item = 0; item < given.count; item++) {
      if (places.row_of(item) < places.row_count) continue;
      invalid_argument("the index of item %zu names row %" PRId64 " of %s array, which has %" PRIu64 " rows.",
                       item, static_cast<std::int64_t>(places.row_of(item)), side->name(), places.row_count);
    }
    if (side == &out && repeats_a_row(places, given.count))
      invalid_argument("the outputs overlap, since their index names a row twice. Give each item its own.");
  }
}

// Arrays that lie apart as wholes need no look at their rows.
void ManyJob::check_overlaps() const {
  std::pair<const char*, const char*> found;
  for (const bool each_row : {false, true}) {
    std::vector<Extent> extents;
    extents.emplace_back(given.status, given.status != nullptr ? given.count : 0, true, "the status");
    for (const Side* side : {&in, &out, &contexts})
      add_extents(*side, given.count, side == &out, each_row, extents);
    found = find_overlap(extents);
    if (found.first == nullptr) return;
  }
  invalid_argument("%s and %s overlap. Give each output memory of its own.", found.first,
                   found.first == found.second ? "another" : found.second);
}

}  // namespace warpcipher
