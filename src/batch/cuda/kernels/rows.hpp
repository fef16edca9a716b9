// The kernel for batches. It is launched at least twice, except that a batch with no more rows than there are
// warps needs only the second launch.
//
// 1. A warp takes 32 rows at a time, a lane each. Rows that are much longer than their neighbours would
//    keep the other lanes waiting, so they are only listed.
// 2. Warps claim rows from that list. In a parallel mode a whole warp shares a row. In a chained one each
//    lane still takes its own, but now beside other long ones. A slow cipher repeats this launch for each
//    segment of those (batch/cuda/kernels/segments.hpp).
#pragma once

#include <type_traits>

#include "algorithms/rows.hpp"
#include "batch/cuda/kernels/executor.hpp"
#include "batch/cuda/kernels/segments.hpp"

namespace warpcipher::kernels {

struct LongRows {
  // A row of up to kShortRow bytes is never listed, and one above kLongRow always is.
  static constexpr u32 kShortRow = 128, kLongRow = 4096;

  struct Counts {
    u32 listed;
    u32 taken[1 + RowSegments::kMost];  // by the first launch, and then by that for each segment
  };

  Counts* counts;  // null if a single launch takes every row
  u32* rows;       // counted from the launch's first
  u32 capacity;
};

struct RowArguments {
  RowTask task;
  u64 first_weight = 0, end_weight = kToEnd;  // the launch's share of the task, for RowTask::rows_within
  LongRows long_rows;
  RowSegments segments;
  bool takes_long_rows;
  bool no_clmad;

  static constexpr u64 kToEnd = ~u64{0};
};

// The rows that a launch takes. Each has a *place*, below count().
template <class Thread>
class RowQueue {
 public:
  WC_INLINE RowQueue(const Thread& thread, const RowArguments& arguments)
      : thread_(thread), arguments_(arguments), first_(arguments.task.rows_within(arguments.first_weight)) {
    const RowTask& task = arguments.task;
    if (reads_list()) {
      count_ = smaller(list().counts->listed, list().capacity);
    } else {
      const u64 end =
          arguments.end_weight == RowArguments::kToEnd ? task.rows : task.rows_within(arguments.end_weight);
      count_ = static_cast<u32>(end - smaller(first_, end));
    }
  }

  [[nodiscard]] WC_INLINE u32 count() const { return count_; }
  [[nodiscard]] WC_INLINE u64 index(u32 place) const {
    return first_ + (reads_list() ? list().rows[place] : place);
  }

  // A warp takes `take` places at a time, and starts from its rank. This gives the first of its next ones.
  // Where their work may be uneven, the whole warp claims them together by an atomic add.
  [[nodiscard]] WC_INLINE u32 after(u32 place, u32 take, bool is_uneven) const {
    if (is_uneven && list().counts != nullptr) {
      const u32 launch = arguments_.takes_long_rows ? 1 + arguments_.segments.current : 0;
      place = claim(thread_, &list().counts->taken[launch], take);
    }
    return place + take * warps_in_grid(thread_);
  }

  // Adds a row to the list of long rows. False if there is no room.
  [[nodiscard]] WC_INLINE bool leave_for_later(u32 place) const {
    if (list().capacity == 0) return false;
    const u32 listed = thread_.atomic_add(&list().counts->listed, 1);
    if (listed < list().capacity) list().rows[listed] = place;
    return listed < list().capacity;
  }

 private:
  [[nodiscard]] WC_INLINE const LongRows& list() const { return arguments_.long_rows; }
  [[nodiscard]] WC_INLINE bool reads_list() const {
    return arguments_.takes_long_rows && list().counts != nullptr;
  }

  const Thread& thread_;
  const RowArguments& arguments_;
  u64 first_;
  u32 count_;
};

template <class Cipher, RowModes kModes>
struct RowKernel {
  using Form = Cipher;
  using Arguments = RowArguments;
  static constexpr auto kShape = Cipher::kShape;

  // SIV's keystream depends on the end of its chain, so it cannot go a segment at a time.
  static constexpr bool kSplitsChains = Cipher::kSplitsChains && kModes != RowModes::kChangedKey;

  // The tasks of kHashed that have only one key go to batch/cuda/kernels/one_key.hpp.
  static constexpr bool kMayKeepKey = kModes != RowModes::kChangedKey && kModes != RowModes::kHashed;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const RowTask& task = arguments.task;
    const RowSegments& segments = arguments.segments;
    const bool is_second = arguments.takes_long_rows, shares_rows = is_second && task.is_parallel();
    const RowQueue<Thread> queue(thread, arguments);
    if (queue.count() == 0) return;

    Cipher cipher(thread, kMayKeepKey && task.key_count == 1);
    Worker<GpuExecutor<Thread>> worker(cipher, GpuExecutor(thread, shares_rows, arguments.no_clmad));
    const u32 take = shares_rows ? 1 : kLanes;
    WC_NO_UNROLL
    for (u32 next = take * warp_rank(thread); next < queue.count();
         next = queue.after(next, take, is_second)) {
      const u32 place = smaller(next + (shares_rows ? 0 : thread.lane()), queue.count() - 1);
      bool is_mine = shares_rows || next + thread.lane() < queue.count();

      const u64 index = queue.index(place);
      Row row;
      const RowStatus status = task.find(index, row);
      if (!is_second) {
        const bool has_text = is_mine && status == WARPCIPHER_ROW_OK && !task.measures_padding;
        if (is_long_row(thread, has_text ? row.in.size + row.aad.size : 0))
          is_mine = !queue.leave_for_later(place);
      }
      if constexpr (kSplitsChains) {
        if (is_second && is_mine) is_mine = worker.take_segment(segments, task, row);
      }
      if (is_mine) run_row<kModes>(task, index, row, status, worker);
    }
  }

 private:
  template <class Executor>
  using Worker =
      std::conditional_t<kSplitsChains, SegmentWorker<Cipher, Executor>, BlockWorker<Cipher, Executor>>;

  // Whether a row should be left to the second launch: it is, if few of the warp's rows are as long. Sharing
  // one row costs a warp about as much as 96 more bytes in each lane's own row.
  static constexpr u32 kSharingCost = 96;

  template <class Thread>
  static WC_INLINE bool is_long_row(const Thread& thread, u32 size) {
    u32 limit = LongRows::kShortRow;
    WC_NO_UNROLL
    while (limit < LongRows::kLongRow && kSharingCost * count_ones(thread.ballot(size > limit)) > limit)
      limit *= 2;
    return size > limit;
  }
};

}  // namespace warpcipher::kernels
