// Kernels are written against a *thread context*, so that the same code runs on a GPU
// (runtime/cuda/entry.cuh) and in the tests' host emulator. A context has
//
//   lane(), warp(), warps()    its place in its warp, its warp's place in the block, warps a block
//   index()                    its place in the block
//   block(), blocks()          its block's place in the grid, blocks in the grid
//   shared_memory(), barrier()
//   shuffle(value, lane)       another lane's value; the whole warp must call it together
//   xor_across_warp(value)     the XOR of all lanes' values; likewise
//   ballot(condition)          a bit for each lane in which it holds; likewise
//   atomic_xor(address, value), atomic_min(address, value)
//   atomic_add(address, value) gives the value before
//
// A kernel is a struct with `Form`, `Arguments`, `kShape` and `run(thread, arguments)`.
#pragma once

#include "warpcipher/detail/portable.hpp"

namespace warpcipher::kernels {

inline constexpr u32 kLanes = 32;

// Consecutive ranks lie in different blocks, so that a small job still spreads over the whole GPU.
template <class Thread>
WC_INLINE u32 warp_rank(const Thread& thread) {
  return thread.warp() * thread.blocks() + thread.block();
}

template <class Thread>
WC_INLINE u32 warps_in_grid(const Thread& thread) {
  return thread.warps() * thread.blocks();
}

template <class Thread>
WC_INLINE u32 thread_rank(const Thread& thread) {
  return warp_rank(thread) * kLanes + thread.lane();
}

template <class Thread>
WC_INLINE u32 threads_in_block(const Thread& thread) {
  return thread.warps() * kLanes;
}

template <class Thread>
WC_INLINE u32 threads_in_grid(const Thread& thread) {
  return warps_in_grid(thread) * kLanes;
}

// Claims `count` items for the whole warp, which calls it together, by an atomic add. Gives the first one's
// index.
template <class Thread>
WC_INLINE u32 claim(const Thread& thread, u32* counter, u32 count) {
  return thread.shuffle(thread.lane() == 0 ? thread.atomic_add(counter, count) : 0, 0);
}

}  // namespace warpcipher::kernels
