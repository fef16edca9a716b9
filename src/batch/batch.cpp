#include "batch/batch.hpp"

#include "base/error.hpp"
#include "batch/cuda/launch.hpp"
#include "dispatch/device_choice.hpp"
#include "message/checks.hpp"
#include "runtime/staged_arrays.hpp"

namespace warpcipher {
namespace {

const Algorithm& algorithm_for_batches(std::string_view name) {
  const Algorithm& algorithm = find_algorithm(name);
  if (algorithm.mode.has_batches) return algorithm;
  invalid_argument("there are no batches of %s. Use %s.", algorithm.name.c_str(),
                   modes_where([](const Mode& mode) { return mode.has_batches; }).c_str());
}

RowLayout measure_on_host(RowTask task, const MemorySpace& home, unsigned thread_limit) {
  StagedArrays arrays({});
  for (Column* column : {&task.in, &task.ivs, &task.aad})
    arrays.copy_in(column->offsets, home, (task.rows + 1) * column->width);
  arrays.copy_in(task.in.validity, home, divide_up<u64>(task.in.first_bit + task.rows, 8));
  if (task.removes_padding()) arrays.copy_in(task.status, home, task.rows);
  u8* offsets = task.output_offsets();
  arrays.reserve_output(offsets, home, (task.rows + 1) * task.out.width);
  task.out.offsets = offsets;
  const RowLayout layout = cpu::measure_rows(task, thread_limit);
  arrays.copy_out();
  return layout;
}

// Checks the input's offsets and writes the output's, on the device that holds them. The CPU stands in for a
// GPU that has failed its self-test.
size_t lay_out(const Batch& batch, const RowTask& task, const warpcipher_batch_job& job,
               const Buffers& buffers) {
  DeviceChoice choice(batch.algorithm, batch.paths,
                      buffers.gpu() != nullptr ? WARPCIPHER_AUTO : WARPCIPHER_CPU, {buffers.gpu()});
  const RowLayout layout = choice.attempt([&] { choice.self_test().require_layout(); })
                               ? gpu::measure_rows(*choice.gpu(), task, job.stream)
                               : measure_on_host(task, buffers.in, job.threads);
  if (choice.gpu() != nullptr && task.is_uniform() && (job.flags & WARPCIPHER_QUEUE_OFFSETS) == 0)
    buffers.wait_for_stream();
  if (layout.bad_row != RowLayout::kNoRow) refuse_offsets(task, layout.bad_row, buffers.in);
  return layout.size;
}

}  // namespace

Batch::Batch(std::string_view name, size_t tag_size)
    : algorithm(algorithm_for_batches(name)),
      tag_size(static_cast<u32>(algorithm.checked_tag_size(tag_size))),
      paths(algorithm),
      cpu(paths.cpu, algorithm.family),
      keys(algorithm.key_size) {}

size_t measure_batch(const Batch& batch, const warpcipher_batch_job& job) {
  RowTask task = check_batch_job(batch, job);
  task.out.data = nullptr;
  task.out.size = 0;
  refuse_overlap(task);
  const Buffers buffers = locate_arrays(task, job);
  if (buffers.gpu() == nullptr) buffers.wait_for_stream();
  if (task.rows == 0) {
    buffers.out.zero(job.out_offsets, job.out_offset_size);
    return 0;
  }
  if (task.removes_padding()) {
    RowTask padding = task;
    padding.measures_padding = true;
    lay_out(batch, padding, job, buffers);
    padding.out = {};
    route_rows(batch, job, buffers, padding);
  }
  const size_t size = lay_out(batch, task, job, buffers);
  if (job.out_offset_size == 4 && size > INT32_MAX)
    invalid_argument("the output has %zu bytes, too many for offsets of 32 bits. Use those of 64.", size);
  return size;
}

void run_batch(const Batch& batch, const warpcipher_batch_job& job) {
  const RowTask task = check_batch_job(batch, job);
  check_buffer("the output", job.out, job.out_capacity);
  refuse_overlap(task);
  const Buffers buffers = locate_arrays(task, job);
  if (buffers.gpu() == nullptr) {
    buffers.wait_for_stream();
    if (task.out.start(task.rows) > task.out.size) {
      invalid_argument(
          "the output has room for %zu bytes, fewer than its offsets need. Measure the job first.",
          job.out_capacity);
    }
  }
  try {
    route_rows(batch, job, buffers, task);
  } catch (const std::exception&) {
    best_effort([&] { buffers.out.zero(job.out, job.out_capacity); });
    throw;
  }
}

}  // namespace warpcipher
