#include "batch/cpu/rows.hpp"

#include <vector>

#include "batch/work/splitter.hpp"
#include "runtime/cpu/threads.hpp"

namespace warpcipher::cpu {
namespace {

// The least work for which a thread is woken: in seconds when running rows, and in rows when measuring them.
constexpr double kSecondsPerThread = 40e-6;
constexpr u64 kMeasuredRowsPerSubtask = 16384;

// Subtasks are small enough for a late thread to cost little. The largest write about a huge page each, so
// that threads seldom wait for the same one to be faulted in.
constexpr u64 kSubtasksPerThread = 8;
constexpr u64 kHeaviestSubtask = 4 << 20;

// The layout of a subtask alone. With kWrites, its offsets are written, counted from `start`.
template <bool kWrites>
WC_INLINE RowLayout lay_out_each(const RowTask subtask, u64 start) {
  RowLayout layout;
  for (u64 index = 0; index < subtask.rows; index++) {
    if (!subtask.is_within(index)) return {index, 0};
    layout.size += subtask.room_for(index);
    if (kWrites) write_integer(subtask.output_offsets(), index + 1, subtask.out.width, start + layout.size);
  }
  return layout;
}

template <bool kWrites>
RowLayout lay_out(const RowTask& subtask, u64 start) {
  return subtask.is_plain() ? lay_out_each<kWrites>(subtask.as_plain(), start)
                            : lay_out_each<kWrites>(subtask, start);
}

}  // namespace

RowLayout measure_rows(const RowTask& task, unsigned thread_limit) {
  write_integer(task.output_offsets(), 0, task.out.width, 0);
  const u64 subtasks = divide_up(task.rows, kMeasuredRowsPerSubtask);
  const unsigned threads = subtasks < 4 ? 1 : threads_worth_using(subtasks, thread_limit);
  if (threads == 1) return lay_out<true>(task, 0);

  const auto subtask = [&](u64 i) {
    return task.subtask(i * kMeasuredRowsPerSubtask, kMeasuredRowsPerSubtask);
  };
  std::vector<RowLayout> layouts(subtasks);
  std::vector<u64> starts(subtasks + 1);
  parallel_for(subtasks, threads, [&](u64 i) { layouts[i] = lay_out<false>(subtask(i), 0); });
  for (u64 i = 0; i < subtasks; i++) starts[i + 1] = starts[i] + layouts[i].size;
  parallel_for(subtasks, threads, [&](u64 i) { layouts[i] = lay_out<true>(subtask(i), starts[i]); });

  // Later steps trust these offsets, so a subtask whose input changed between the two readings is refused
  // too.
  for (u64 i = 0; i < subtasks; i++) {
    const u64 first = i * kMeasuredRowsPerSubtask;
    if (layouts[i].bad_row != RowLayout::kNoRow) return {first + layouts[i].bad_row, 0};
    if (layouts[i].size != starts[i + 1] - starts[i]) return {first, 0};
  }
  return {RowLayout::kNoRow, starts[subtasks]};
}

double RowRunner::seconds_for(const RowTask& task) const {
  const auto bytes =
      static_cast<double>(smaller(task.weight(), task.weight_at_most()) - RowTask::kRowWeight * task.rows);
  const double speed = path_.families[family_]().variants[task.variant].speed;
  return (static_cast<double>(task.rows) * loops_.row_seconds + bytes / loops_.bytes_per_second) / speed;
}

unsigned RowRunner::threads_for(const RowTask& task, unsigned limit) const {
  const double useful = smaller(seconds_for(task) / kSecondsPerThread, static_cast<double>(task.rows));
  return threads_worth_using(static_cast<size_t>(useful), limit);
}

void RowRunner::run(const RowTask& task, unsigned threads) const {
  const auto run_here = [&](const RowTask part) {
    loops_.run(path_, family_, part);
    for (u64 index = 0; part.out_front != 0 && index < part.rows; index++) part.write_iv(index);
  };
  if (threads <= 1) return run_here(task);
  RowSplitter splitter(task, smaller(task.weight() / (threads * kSubtasksPerThread), kHeaviestSubtask));
  run_on_threads(threads, [&] {
    for (RowTask subtask; splitter.take(subtask);) run_here(subtask);
  });
}

}  // namespace warpcipher::cpu
