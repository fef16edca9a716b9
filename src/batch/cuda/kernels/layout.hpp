// The kernels for batches that use no cipher.
#pragma once

#include "batch/work/task.hpp"
#include "runtime/cuda/shapes.hpp"
#include "runtime/cuda/thread.hpp"

namespace warpcipher::kernels {

// Measuring a batch, in two steps. Each warp has one run of rows. First it checks their offsets and adds up
// their output. Then it starts from the sums before its own, and writes the offsets. Those are two launches,
// unless there is only one block. A uniform task needs no sums.
struct RowLayoutKernel {
  static constexpr LaunchShape kShape = {1024, 1, 0};
  static constexpr u64 kRowsOfOneBlock = 2048;

  struct Arguments {
    RowTask task;
    RowLayout* whole;  // null for a uniform task
    RowLayout* parts;  // of each block's rows, and then of each warp's
    bool adds, writes;
  };

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const RowTask& task = arguments.task;
    if (arguments.whole == nullptr) {
      const u64 room = task.room_for(0);
      for (u64 index = thread_rank(thread); index <= task.rows; index += threads_in_grid(thread))
        write_integer(task.output_offsets(), index, task.out.width, index * room);
      return;
    }
    const u32 warp = thread.block() * thread.warps() + thread.warp(), lane = thread.lane();
    const u64 share = divide_up<u64>(task.rows, u64{kLanes} * warps_in_grid(thread)) * kLanes;
    const u64 first = warp * share, end = smaller(first + share, task.rows);
    RowLayout *of_blocks = arguments.parts, *of_warps = of_blocks + thread.blocks() + (warp - thread.warp());
    if (arguments.adds) {
      RowLayout mine;
      for (u64 index = first + lane; index < end; index += kLanes)
        mine = join(mine, {task.is_within(index) ? RowLayout::kNoRow : index, task.room_for(index)});
      mine = join_lanes(thread, mine);
      if (lane == 0) of_warps[thread.warp()] = mine;
      thread.barrier();
      if (thread.warp() == 0) mine = join_all(thread, of_warps, thread.warps());
      if (thread.index() == 0) of_blocks[thread.block()] = mine;
    }

    if (!arguments.writes || first >= end) return;
    const RowLayout before =
        join(join_all(thread, of_blocks, thread.block()), join_all(thread, of_warps, thread.warp()));
    u64 start = before.size;
    for (u64 index = first + lane; index - lane < end; index += kLanes) {
      const u32 reached = running_sum(thread, index < end ? task.room_for(index) : 0);
      if (index < end) write_integer(task.output_offsets(), index + 1, task.out.width, start + reached);
      start += thread.shuffle(reached, kLanes - 1);
    }
    if (lane == 0 && first == 0) write_integer(task.output_offsets(), 0, task.out.width, 0);
    if (lane == 0 && end == task.rows)
      *arguments.whole = {join(before, of_warps[thread.warp()]).bad_row, start};
  }

 private:
  static WC_INLINE RowLayout join(RowLayout a, RowLayout b) {
    return {smaller(a.bad_row, b.bad_row), a.size + b.size};
  }

  template <class Thread>
  static WC_INLINE RowLayout join_lanes(const Thread& thread, RowLayout layout) {
    WC_UNROLL
    for (u32 distance = 1; distance < kLanes; distance *= 2) {
      const u32 other = thread.lane() ^ distance;
      layout = join(layout, {thread.shuffle(layout.bad_row, other), thread.shuffle(layout.size, other)});
    }
    return layout;
  }

  template <class Thread>
  static WC_INLINE RowLayout join_all(const Thread& thread, const RowLayout* layouts, u32 count) {
    RowLayout mine;
    for (u32 index = thread.lane(); index < count; index += kLanes) mine = join(mine, layouts[index]);
    return join_lanes(thread, mine);
  }

  // The sum of this lane's value and those of the lanes before it.
  template <class Thread>
  static WC_INLINE u32 running_sum(const Thread& thread, u32 value) {
    WC_UNROLL
    for (u32 distance = 1; distance < kLanes; distance *= 2) {
      const u32 earlier = thread.shuffle(value, (thread.lane() - distance) % kLanes);
      if (thread.lane() >= distance) value += earlier;
    }
    return value;
  }
};

// Puts each row's IV in front of its output.
struct RowIvKernel {
  static constexpr LaunchShape kShape = {256, 4, 0};
  using Arguments = RowTask;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const RowTask& task) {
    for (u64 index = u64{kLanes} * warp_rank(thread) + thread.lane(); index < task.rows;
         index += u64{kLanes} * warps_in_grid(thread))
      task.write_iv(index);
  }
};

}  // namespace warpcipher::kernels
