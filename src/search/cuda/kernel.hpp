// The kernel of key search. Each lane tests a group of keys.
#pragma once

#include "runtime/cuda/thread.hpp"
#include "search/cuda/entry.hpp"
#include "search/sweeps/sweep.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::kernels {

template <class Sweep>
concept HasTables = requires { typename Sweep::Tables; };

// Small blocks, and as many as the registers allow.
template <class Sweep>
constexpr LaunchShape search_shape() {
  constexpr u32 kThreads = 128, kRegisterFile = 65536;
  if constexpr (HasTables<Sweep>) {
    return kTableShape;
  } else {
    return {kThreads, kRegisterFile / (kThreads * Sweep::kRegisters), 1};
  }
}

template <class Sweep>
struct SearchKernel {
  static constexpr LaunchShape kShape = search_shape<Sweep>();

  using Arguments = SearchArguments<typename Sweep::Plan>;

  static constexpr u32 shared_bytes() {
    if constexpr (HasTables<Sweep>) {
      return Sweep::Tables::kSharedBytes;
    } else {
      return Sweep::kScratchWords * kShape.threads * 4;
    }
  }

  // A warp's lanes loop together, so that the compiler can keep what they share in uniform registers. A
  // block's warps take neighbouring groups, so that they end together.
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const auto memory = make_memory(thread);
    const u32 rank = thread.block() * thread.warps() + thread.warp();
    WC_NO_UNROLL
    for (u32 lowest = arguments.first + kLanes * rank; lowest < arguments.end;
         lowest += threads_in_grid(thread)) {
      const u32 group = lowest + thread.lane();
      if (Sweep::test(arguments.plan, group, memory) != 0 && group < arguments.end) {
        const u32 at = thread.atomic_add(&arguments.hits->count, 1);
        if (at < SearchHits::kCapacity) arguments.hits->groups[at] = group;
      }
    }
    if constexpr (!HasTables<Sweep>) {
      if constexpr (Sweep::kScratchWords != 0) wipe_lane(memory.words, Sweep::kScratchWords, kShape.threads);
    }
  }

 private:
  template <class Thread>
  static WC_INLINE auto make_memory(const Thread& thread) {
    if constexpr (HasTables<Sweep>) {
      return typename Sweep::Tables(thread);
    } else if constexpr (Sweep::kScratchWords != 0) {
      return LaneMemory<u32, kShape.threads>{reinterpret_cast<u32*>(thread.shared_memory()) + thread.index()};
    } else {
      return LaneMemory<u32, 1>{};
    }
  }
};

}  // namespace warpcipher::kernels
