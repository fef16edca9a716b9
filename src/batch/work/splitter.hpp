// Hands out a task's rows to host threads, in subtasks of about equal work. A long row is a subtask of its
// own.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "batch/work/task.hpp"

namespace warpcipher {

class RowSplitter {
 public:
  RowSplitter(const RowTask& task, u64 subtask_weight) : rest_(task), subtask_weight_(subtask_weight) {}

  // False once there are no more.
  bool take(RowTask& subtask) {
    const std::scoped_lock lock(mutex_);
    if (rest_.rows == 0) return false;
    subtask = rest_.subtask(0, std::max<u64>(rest_.rows_within(subtask_weight_), 1));
    rest_ = rest_.subtask(subtask.rows, rest_.rows);
    return true;
  }

 private:
  std::mutex mutex_;
  RowTask rest_;
  u64 subtask_weight_;
};

inline std::vector<RowTask> split_rows(const RowTask& task, u64 subtask_weight) {
  std::vector<RowTask> subtasks;
  RowSplitter splitter(task, subtask_weight);
  for (RowTask subtask; splitter.take(subtask);) subtasks.push_back(subtask);
  return subtasks;
}

}  // namespace warpcipher
