#include "message/cuda/launch.hpp"

#include "base/error.hpp"
#include "message/cpu/key.hpp"
#include "runtime/cuda/shapes.hpp"

namespace warpcipher::gpu {

Key::Key(const cpu::Key& key, bool hashes, CodePath code_path)
    : family(key.family()),
      schedule(key.schedule()),
      subkey(hashes ? key.subkey() : ghash::Subkey{}),
      code_path(code_path) {
  if (hashes) powers.fill(subkey);
}

Key::Key(const cpu::Key& key, const Task& task, CodePath code_path) : Key(key, false, code_path) {
  if (!task.hashes()) return;
  static_cast<ghash::Subkey&>(subkey) = key.subkey();
  powers.fill(subkey, task.is_message());
}

Outcome Key::initial_outcome(const Task& task) const {
  Outcome outcome;
  if (task.is_message())
    outcome.hash =
        to_block(subkey.shift(task.hash_before, task.blocks() + task.blocks_after)) ^ task.tag_mask;
  if (task.is_chained())
    outcome.hash = task.size != 0 ? task.iv : task.iv ^ task.tag_mask;  // no kernel will run to add the mask
  return outcome;
}

bool can_spread(const Gpu& gpu, CodePath code_path, size_t blocks) {
  return !code_path.no_tables && !code_path.mixed && !code_path.bulk &&
         spread_shared_bytes(gpu) >= kernels::kLeastSpreadSharedBytes &&
         blocks <= kernels::kMostSpreadUnitsPerMultiprocessor * gpu.description.properties.multiprocessors;
}

bool is_spread(const Gpu& gpu, const Key& key, const Task& task) {
  constexpr size_t kAes = 0;  // the first family
  return key.family == kAes && (task.pass == Pass::kCtr || task.hashes()) && task.units() != 0 &&
         can_spread(gpu, key.code_path, task.units());
}

u32 spread_shared_bytes(const Gpu& gpu) {
  return smaller<size_t>(gpu.description.properties.shared_bytes, kernels::kMostSpreadSharedBytes);
}

void launch_task(const Call& call, void (*launch)(const Call&)) {
  const size_t step = call.task.is_chained() ? kernels::kChainedLaunchUnits
                                             : kernels::kLaunchUnitsPerMultiprocessor *
                                                   call.gpu.description.properties.multiprocessors;
  for (size_t first = 0; first < call.task.units(); first += step)
    launch(call.with(call.task.subtask(first, step)));
}

QueuedTask::QueuedTask(Gpu& gpu, const Key& key, const Task& task, Stream stream)
    : gpu_(gpu), stream_(stream), outcome_(nullptr, {&gpu, stream, !task.is_chunks()}) {
  if (!task.has_outcome()) return;
  const Wiped<Outcome> initial(key.initial_outcome(task));
  // Kernels write the outcome of chunks only for a bad one, and a short task has few.
  if (task.is_chunks() && is_spread(gpu, key, task)) outcome_.reset(gpu.outcomes.take());
  if (outcome_) {
    outcome_.get_deleter().is_pinned = true;
    *outcome_ = initial;
  } else {
    outcome_.reset(static_cast<Outcome*>(gpu.memory.allocate(sizeof(Outcome), stream)));
    gpu.device->write(outcome_.get(), &initial, sizeof(Outcome), stream);
  }
}

void QueuedTask::launch(const Key& key, const Task& task, std::span<const u8> header) const {
  const Call call{gpu_, key, task, outcome_.get(), stream_};
  if (is_spread(gpu_, key, task) && header.size() <= kLongestSpreadHeader) return launch_spread(call, header);
  launch_task(call);
  if (!header.empty()) gpu_.device->write(task.out - header.size(), header.data(), header.size(), stream_);
}

void QueuedTask::write_hash(u8* to, size_t size) const {
  gpu_.device->copy(to, &outcome_->hash, size, stream_);
}

Outcome QueuedTask::wait() const {
  Outcome outcome;
  const WipeAndFree& place = outcome_.get_deleter();
  if (outcome_ && !place.is_pinned) gpu_.device->copy(&outcome, outcome_.get(), sizeof outcome, stream_);
  gpu_.device->wait(stream_);
  place.has_ended = true;
  return place.is_pinned ? *outcome_ : outcome;
}

// After a failed decryption the hash is the tag that a forger was looking for. Chunks leave none.
void QueuedTask::WipeAndFree::operator()(Outcome* outcome) const noexcept {
  if (is_pinned) {
    if (!has_ended) best_effort([&] { gpu->device->wait(stream); });
    return gpu->outcomes.give_back(outcome);
  }
  if (has_hash) best_effort([&] { gpu->device->zero(outcome, sizeof *outcome, stream); });
  gpu->memory.free(outcome);
}

}  // namespace warpcipher::gpu
