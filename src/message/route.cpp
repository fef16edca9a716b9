#include "message/route.hpp"

#include <algorithm>
#include <utility>

#include "message/cuda/pipeline.hpp"
#include "runtime/host_stage.hpp"

namespace warpcipher {
namespace {

// For so little host data, estimating the costs would be a tenth of the job.
constexpr size_t kLongestWithoutEstimate = 256;

gpu::CopyPlan plan_copies(const Task& task, const Buffers& buffers, const warpcipher_job& job) {
  const gpu::Residence out = buffers.out.residence(task.out, task.out_size());
  return {task, task.in != nullptr ? buffers.in.residence(task.in, task.in_size()) : out, out, job.threads,
          job.device == WARPCIPHER_AUTO};
}

// A task as the cost model sees it.
struct TaskWork {
  const cpu::Key& key;
  const warpcipher_job& job;
  const Task& task;
  const Buffers& buffers;

  [[nodiscard]] CpuWork on_cpu() const {
    const auto bytes = static_cast<double>(task.size);
    return {bytes / key.bytes_per_second(task), key.threads_for(task, job.threads), bytes, true};
  }

  [[nodiscard]] GpuWork on_gpu() const {
    const gpu::CopyPlan plan = plan_copies(task, buffers, job);
    const GpuWork::Copies copies = plan.downloads_twice                        ? GpuWork::kPinnedTwice
                                   : !plan.has_pageable_end()                  ? GpuWork::kPinned
                                   : plan.only_keystream || task.in == nullptr ? GpuWork::kPageableKeystream
                                                                               : GpuWork::kPageable;
    return {copies, static_cast<double>(task.size), plan.threads};
  }
};

}  // namespace

DeviceChoice choose_device(const Cipher& cipher, const warpcipher_job& job, const Task& task,
                           const Buffers& buffers) {
  const TaskWork work{cipher.key, job, task, buffers};
  const bool is_tiny = task.size <= kLongestWithoutEstimate && buffers.gpu() == nullptr;
  return {cipher.algorithm,
          cipher.paths,
          job.device,
          {buffers.gpu(),
           task.is_chained() ? "one message in a chained mode can use only one thread, and a CPU's is faster"
           : is_tiny         ? "a CPU is done with so little before a GPU could start"
                             : nullptr,
           [&] { return work.on_cpu(); }, [&](const gpu::Gpu* /*started*/) { return work.on_gpu(); }}};
}

Route::Route(const warpcipher_job& job, const Buffers& buffers, DeviceChoice& choice, bool may_queue)
    : job_(job), buffers_(buffers), choice_(choice), queues_(may_queue && is_resident(buffers)) {
  if (!queues_) buffers.wait_for_stream();
}

Outcome Route::run(const cpu::Key& key, Task task, const Buffers& buffers, const Framing& framing) {
  std::optional<Scratch> previous_blocks;
  if (task.uses_previous_block()) save_previous_blocks(task, buffers, previous_blocks);
  if (is_resident(buffers)) return run_in_gpu_memory(key, task, buffers.out.stream(), framing);
  const Wiped<Outcome> outcome(choice_.gpu() != nullptr ? run_through_gpu(key, task, buffers, previous_blocks)
                                                        : run_on_cpu(key, task, buffers));
  buffers_.out.copy(framing.tag, &outcome.hash, framing.tag_size);
  buffers_.out.copy(task.out - framing.header.size(), framing.header.data(), framing.header.size());
  return static_cast<const Outcome&>(outcome);
}

void Route::copy(u8* to, const MemorySpace& source, const void* from, size_t size) {
  if (size == 0 || to == from) return;
  has_begun_ = true;
  if (queues_ && source.gpu() == nullptr) {
    choice_.gpu()->device->write(to, from, size, buffers_.stream);
  } else if (queues_) {
    choice_.gpu()->device->copy(to, from, size, buffers_.stream);
  } else {
    (buffers_.out.gpu() != nullptr ? buffers_.out : source).copy(to, from, size);
  }
}

void Route::wait() const {
  if (queues_) buffers_.wait_for_stream();
}

// CBC and CFB decryption need the ciphertext block before each unit. This copies those blocks out of an input
// that will be overwritten, or that the host cannot read while it splits the task.
void Route::save_previous_blocks(Task& task, const Buffers& buffers, std::optional<Scratch>& saved) const {
  task.read_from(task.in);
  gpu::Gpu* holder = buffers.in.gpu();
  if (task.units() < 2 || (task.in != task.out && (holder == nullptr || holder == choice_.gpu()))) return;
  const size_t count = task.units() - 1, block = task.block_bytes;
  u8* copies = saved.emplace(is_resident(buffers) ? buffers.in : MemorySpace(), count * block).data();
  if (holder != nullptr) {
    holder->device->gather(copies, task.previous_blocks, block, task.previous_stride, count,
                           buffers.in.stream());
    if (!is_resident(buffers)) holder->device->wait(buffers.in.stream());
  } else {
    for (size_t i = 0; i < count; i++)
      std::memcpy(copies + i * block, task.previous_blocks + i * task.previous_stride, block);
  }
  task.previous_blocks = copies;
  task.previous_stride = block;
}

Outcome Route::run_in_gpu_memory(const cpu::Key& key, const Task& task, gpu::Stream stream,
                                 const Framing& framing) {
  const gpu::Key gpu_key(key, task, choice_.gpu_path());
  const gpu::QueuedTask queued(*choice_.gpu(), gpu_key, task, stream);
  has_begun_ = true;
  queued.launch(gpu_key, task, framing.header);
  if (framing.tag != nullptr) queued.write_hash(framing.tag, framing.tag_size);
  const bool is_checked = task.authenticates() || (task.pass == Pass::kCbcMac && framing.tag == nullptr);
  return is_checked || !queues_ ? queued.wait() : Outcome{};
}

// Under `auto`, the CPU does whatever a failing GPU has left. Input on a GPU cannot have been overwritten,
// and needs its previous blocks brought to the host, so that task starts again.
Outcome Route::run_through_gpu(const cpu::Key& key, Task task, const Buffers& buffers,
                               std::optional<Scratch>& previous_blocks) {
  std::optional<gpu::Pipeline> pipeline;
  const bool is_done = choice_.attempt([&] {
    const gpu::CopyPlan plan = plan_copies(task, buffers, job_);
    pipeline.emplace(*choice_.gpu(), task, plan);
    has_begun_ = true;
    if (*remark_ == '\0') remark_ = plan.describe();
    threads_ = std::max(threads_, plan.threads);
    pipeline->run(gpu::Key(key, task, choice_.gpu_path()));
  });
  if (pipeline && (is_done || buffers.in.gpu() == nullptr)) {
    if (!is_done)
      pipeline->finish_elsewhere([&](const Task& rest) { return run_on_cpu(key, rest, buffers); });
    return pipeline->outcome();
  }
  if (task.uses_previous_block()) save_previous_blocks(task, buffers, previous_blocks);
  return run_on_cpu(key, task, buffers);
}

Outcome Route::run_on_cpu(const cpu::Key& key, const Task& task, const Buffers& buffers) {
  if (buffers.gpu() != nullptr && task.units() != 0) return run_through_host(key, task, buffers);
  const unsigned threads = key.threads_for(task, job_.threads);
  threads_ = std::max(threads_, threads);
  has_begun_ = true;
  return key.run(task, threads);
}

// A slow cipher takes shorter subtasks, so that each of the threads that it would use on the host gets one.
Outcome Route::run_through_host(const cpu::Key& key, const Task& task, const Buffers& buffers) {
  const size_t step = smaller(HostStage::kPartBytes / kUnitSize,
                              divide_up<size_t>(task.units(), key.threads_for(task, job_.threads)));
  const Task largest = task.subtask(0, step);
  const size_t in_room = buffers.in.gpu() != nullptr ? gpu::Slot::aligned(largest.in_size()) : 0;
  const size_t out_room = buffers.out.gpu() != nullptr ? largest.out_size() : 0;
  buffers.wait_for_stream();
  std::mutex merging;
  Outcome total;
  const auto run_part = [&](const HostStage& stage, size_t part) {
    if (part == 0) has_begun_ = true;
    const Wiped<Task> subtask(task.subtask(part * step, step));
    Wiped<Task> on_host(static_cast<const Task&>(subtask));
    if (in_room != 0) {
      stage.copy(buffers.in, stage.data(), subtask.in, subtask.in_size());
      on_host.move_input(stage.data());
    }
    if (out_room != 0) on_host.out = stage.data() + in_room;
    if (task.is_chained() && part != 0) on_host.iv = std::exchange(total.hash, {});
    const Wiped<Outcome> outcome(key.run(on_host, 1));
    if (out_room != 0) stage.copy(buffers.out, subtask.out, on_host.out, subtask.out_size());
    const std::scoped_lock lock(merging);
    total.merge(outcome);
  };
  threads_ = std::max(threads_, stage_parts(*buffers.gpu(), in_room + out_room, divide_up(task.units(), step),
                                            task.is_chained() ? 1 : job_.threads, run_part));
  return total;
}

}  // namespace warpcipher
