// Hands out a task's rows to host threads, in subtasks of about equal work. A long row is a subtask of its
// own.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "batch/work/task.hpp"

namespace warpcipher {

class RowSplitter {
 public:
  RowSplitter(const RowTask& task, u64 subtask_weight) : task_(task), subtask_weight_(subtask_weight) {}

  // False once there are no more. It takes no lock, on which a thread would soon go to sleep.
  bool take(RowTask& subtask) {
    for (u64 first = next_; first != task_.rows;) {
      subtask = task_.subtask(first, task_.rows);
      subtask.rows = std::max<u64>(subtask.rows_within(subtask_weight_), 1);
      if (next_.compare_exchange_weak(first, first + subtask.rows)) return true;
    }
    return false;
  }

 private:
  const RowTask task_;
  u64 subtask_weight_;
  std::atomic<u64> next_{0};
};

inline std::vector<RowTask> split_rows(const RowTask& task, u64 subtask_weight) {
  std::vector<RowTask> subtasks;
  RowSplitter splitter(task, subtask_weight);
  for (RowTask subtask; splitter.take(subtask);) subtasks.push_back(subtask);
  return subtasks;
}

}  // namespace warpcipher
