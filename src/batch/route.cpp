// Chooses a batch's device, and runs it there, moving its rows if they lie elsewhere.
#include <optional>

#include "batch/batch.hpp"
#include "batch/cuda/pipeline.hpp"
#include "batch/work/splitter.hpp"
#include "dispatch/device_choice.hpp"
#include "message/cpu/key.hpp"
#include "runtime/host_stage.hpp"

namespace warpcipher {
namespace {

// What rows add to dispatch/cost_model.hpp, whose figures are for bulk data.
constexpr double kRowBytesOverPcie = 32;  // offsets, key index, tag and status
constexpr double kCallsForEachBulkOne = 2;
constexpr double kKeyUploadRate = 7.5e9;  // straight from pageable memory

// Rows in a chained mode have a lane each, which is some twenty times slower than a core.
constexpr double kLaneSlowdown = 20;

// The CPU takes rows that are on a GPU in subtasks of at most this size.
constexpr u64 kStagedRows = 65536, kStagedWeight = 2 << 20;
static_assert(2 * (kStagedWeight + gpu::PackedInput::kOverhead) <= gpu::Slot::kBytes &&
              WARPCIPHER_LONGEST_ROW < kStagedWeight);

class RowRoute {
 public:
  RowRoute(const Batch& batch, const warpcipher_batch_job& job, const Buffers& buffers, const RowTask& task)
      : batch_(batch),
        job_(job),
        buffers_(buffers),
        keys_(batch.keys.hold()),
        task_(task),
        choice_(batch.algorithm, batch.paths, job.device,
                {buffers.gpu(), nullptr, [this] { return on_cpu(); },
                 [this](const gpu::Gpu* started) { return on_gpu(started); }}) {
    task_.keys = keys_->on_host();
    task_.key_count = keys_->count();
    choice_.attempt([&] { choice_.self_test().require_rows(task.is_inverse()); });
  }

  void run() {
    if (task_.rows == 0) return;
    if (buffers_.gpu() == nullptr) {
      run_host_rows(task_);
    } else if (buffers_.gpu() == choice_.gpu()) {
      run_in_gpu_memory();
    } else {
      run_through_host();
    }
  }

  void report() const { choice_.fill(job_.report, threads_); }

 private:
  [[nodiscard]] CpuWork on_cpu() const {
    const double bytes = static_cast<double>(task_.weight()) -
                         (RowTask::kRowWeight - kRowBytesOverPcie) * static_cast<double>(task_.rows);
    return {batch_.cpu.seconds_for(task_), batch_.cpu.threads_for(task_, job_.threads), bytes};
  }

  [[nodiscard]] GpuWork on_gpu(const gpu::Gpu* started) const {
    const CpuWork cpu = on_cpu();
    const u64 subtasks = gpu::RowPipeline::subtasks_in(task_);
    const unsigned threads = gpu::Ring::threads_for(subtasks, job_.threads);
    double seconds = static_cast<double>(keys_->bytes_missing_from(started)) / kKeyUploadRate;
    if (!task_.is_parallel() && task_.rows != 0)
      seconds += static_cast<double>(subtasks) / threads * kLaneSlowdown * cpu.core_seconds /
                 static_cast<double>(task_.rows);
    return {GpuWork::kPageable, cpu.bytes, threads, kCallsForEachBulkOne, seconds};
  }

  // Gives `task` the GPU's copy of the keys, unless its kernel takes the only one ready expanded.
  gpu::RowCall call_for(RowTask& task, gpu::Stream stream) {
    const Algorithm& algorithm = batch_.algorithm;
    gpu::RowCall call{*choice_.gpu(), algorithm.family, choice_.gpu_path(), task, stream};
    if (gpu::takes_one_key(call.family, call.code_path, task)) {
      only_key_.emplace(batch_.paths.cpu, algorithm.family, algorithm.variant, keys_->on_host(),
                        cpu::Key::Extra::kHashKey);
      call.only_key = &only_gpu_key_.emplace(*only_key_, true, call.code_path);
      task.keys = nullptr;
    } else {
      task.keys = keys_->on_gpu(call.gpu, stream);
    }
    return call;
  }

  void run_in_gpu_memory() {
    const gpu::RowCall call = call_for(task_, job_.stream);
    try {
      gpu::launch_rows(call);
      if (call.only_key == nullptr) keys_->record_reader(call.gpu, job_.stream);
    } catch (const std::exception&) {
      best_effort([&] { buffers_.wait_for_stream(); });  // queued launches still read the keys
      throw;
    }
    if ((job_.flags & WARPCIPHER_WAIT) != 0) buffers_.wait_for_stream();
  }

  // Under `auto`, the CPU does whatever a failing GPU has left.
  void run_host_rows(const RowTask& task) {
    if (choice_.gpu() == nullptr) return run_on_cpu(task);
    std::optional<gpu::RowPipeline> pipeline;
    const bool is_done = choice_.attempt([&] {
      RowTask with_gpu_keys = task;
      const gpu::RowCall call = call_for(with_gpu_keys, nullptr);
      threads_ = std::max(threads_, pipeline.emplace(*choice_.gpu(), task, job_.threads).threads());
      pipeline->run(call);
    });
    if (is_done) return;
    if (!pipeline) return run_on_cpu(task);
    pipeline->finish_elsewhere([&](const RowTask& rest) { run_on_cpu(rest); });
  }

  void run_on_cpu(const RowTask& task) {
    const unsigned threads = batch_.cpu.threads_for(task, job_.threads);
    threads_ = std::max(threads_, threads);
    batch_.cpu.run(task, threads);
  }

  // Runs rows that lie on a GPU other than the chosen device. The offsets are downloaded first, since they
  // say how many rows' cells fit in the staging buffer.
  void run_through_host() {
    const gpu::PackedInput::Copy copy = [&](void* to, const void* from, size_t size) {
      buffers_.in.copy(to, from, size);
    };
    const size_t layout_room =
        smaller(task_.rows, kStagedRows) * RowTask::kRowWeight + gpu::PackedInput::kOverhead;
    const size_t room = divide_up(smaller(task_.weight_at_most(), kStagedWeight), kBlockSize) * kBlockSize +
                        gpu::PackedInput::kOverhead;
    const Scratch layout({}, layout_room);
    buffers_.wait_for_stream();
    for (u64 first = 0; first < task_.rows; first += kStagedRows) {
      const RowTask rows = gpu::PackedInput(layout.data(), layout.data(), layout_room, copy)
                               .pack_layout(task_.subtask(first, kStagedRows));
      const std::vector<RowTask> subtasks = split_rows(rows, kStagedWeight);
      const bool takes_turns = choice_.gpu() != nullptr || subtasks.size() == 1;
      const auto run_part = [&](const HostStage& stage, size_t part) {
        const gpu::PackedInput::Copy queue = [&](void* to, const void* from, size_t size) {
          stage.queue_copy(buffers_.in, to, from, size);
        };
        RowTask packed = subtasks[part];
        gpu::PackedInput(stage.data(), stage.data(), room, queue).pack_cells(subtasks[part], packed);
        const gpu::PackedOutput output(subtasks[part], packed, stage.data() + room, room);
        stage.wait();
        takes_turns ? run_host_rows(packed) : batch_.cpu.run(packed, 1);
        output.unpack(stage.data() + room, queue);
        stage.wait();
      };
      const unsigned threads =
          stage_parts(*buffers_.gpu(), 2 * room, subtasks.size(), takes_turns ? 1 : job_.threads, run_part);
      threads_ = std::max(threads_, threads);
    }
  }

  const Batch& batch_;
  const warpcipher_batch_job& job_;
  const Buffers& buffers_;
  std::shared_ptr<KeySnapshot> keys_;
  RowTask task_;
  DeviceChoice choice_;
  std::optional<cpu::Key> only_key_;
  std::optional<gpu::Key> only_gpu_key_;
  unsigned threads_ = 1;
};

}  // namespace

void route_rows(const Batch& batch, const warpcipher_batch_job& job, const Buffers& buffers,
                const RowTask& task) {
  RowRoute route(batch, job, buffers, task);
  route.run();
  route.report();
}

}  // namespace warpcipher
