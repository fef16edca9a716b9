// The steps around a pass over pages that need no cipher.
#pragma once

#include "message/cuda/kernels/tile.hpp"
#include "pages/work/pages.hpp"
#include "runtime/cuda/shapes.hpp"

namespace warpcipher::kernels {

// By a whole warp.
template <class Thread>
WC_INLINE void copy_clear_bytes(const Thread& thread, const Pages& pages, u32 page) {
  const Bounds clear(pages.clear_size);
  const size_t start = size_t{page} * pages.page_size;
  WC_NO_UNROLL
  for (u32 at = kBlockSize * thread.lane(); at < pages.clear_size; at += kBlockSize * kLanes)
    clear.store(pages.out + start, static_cast<int>(at), clear.load(pages.in + start, static_cast<int>(at)));
}

// Writes the raw initial blocks, a thread a page, and copies the clear bytes. GCM's kernel copies its own.
struct PageSetupKernel {
  static constexpr LaunchShape kShape = kPlainShape;

  struct Arguments {
    Pages pages;
    Block* initial_blocks;
  };

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const Pages& pages = arguments.pages;
    for (u32 page = thread_rank(thread); page < pages.count; page += threads_in_grid(thread))
      arguments.initial_blocks[page] = pages.raw_initial_block(page);
    if (!pages.copies_clear_bytes() || pages.hashes()) return;
    for (u32 page = warp_rank(thread); page < pages.count; page += warps_in_grid(thread))
      copy_clear_bytes(thread, pages, page);
  }
};

struct PageStealingKernel {
  static constexpr LaunchShape kShape = kPlainShape;
  using Arguments = PagePass;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const PagePass& ends) {
    for (u32 page = thread_rank(thread); page < ends.count; page += threads_in_grid(thread))
      steal(ends, page);
  }
};

}  // namespace warpcipher::kernels
