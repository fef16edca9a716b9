#include "bench/src/kernels/ctr_rounds.hpp"
#include "bench/src/kernels/unit.hpp"
#include "warpcipher/detail/modes/counter.hpp"

namespace warpcipher::bench {
namespace {

template <class Rounds, u32 kUsed>
struct TechniqueKernel {
  using Arguments = CtrArguments;
  static constexpr LaunchShape kShape = kernels::kTableShape;
  static constexpr u32 kCopies = (kUsed & kTablesPerBank) != 0  ? kLanes
                                 : (kUsed & kSharedTables) != 0 ? 1
                                                                : 0;
  static constexpr u32 kKeyBytes = (kUsed & kSharedKeys) != 0 ? sizeof(CtrConstants::keys) : 0;
  static constexpr u32 kSharedBytes = kKeyBytes + kCopies * sizeof(CtrConstants::tables);

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const Operands with{place_keys(thread, arguments), place_tables(thread, arguments),
                        kCopies == kLanes ? 4 * thread.lane() : 0, arguments.factors};
    const Stretch& data = arguments.data;
    WC_NO_UNROLL
    for (u32 first = kCtrRun * warp_rank(thread); first < data.blocks;
         first += kCtrRun * warps_in_grid(thread)) {
      [[maybe_unused]] u32 cache[kCacheSlots] = {};
      const Block shared_by_run = to_block(advance(arguments.counter, first, CounterWidth::kWhole));
      if constexpr (kCaches) {
        Rounds::template encrypt<kUsed>(with, shared_by_run,
                                        [&](int slot, u32 value) { return cache[slot] = value; });
      }
      WC_NO_UNROLL
      for (u32 step = 0; step < kSteps; step++) {
        const u32 at =
            (kUsed & kCoalesced) != 0 ? kLanes * step + thread.lane() : kSteps * thread.lane() + step;
        const Block text = data.in != nullptr ? data.in[first + at] : Block{};
        const Block counter = kCaches
                                  ? shared_by_run ^ Block{{0, 0, 0, at << 24}}
                                  : to_block(advance(arguments.counter, first + at, CounterWidth::kWhole));
        data.out[first + at] =
            text ^ Rounds::template encrypt<kUsed>(
                       with, counter, [&](int slot, u32 value) { return kCaches ? cache[slot] : value; });
      }
    }
  }

 private:
  static constexpr bool kCaches = (kUsed & kCached) != 0;
  static constexpr u32 kSteps = kCtrRun / kLanes;

  template <class Thread>
  static WC_INLINE const u32* place_keys(const Thread& thread, const Arguments& arguments) {
    const u32* in_global_memory = arguments.in_global_memory->keys;
    if constexpr ((kUsed & kSharedKeys) != 0) {
      return copy_to_shared(thread, in_global_memory, CtrConstants::kKeyWords);
    } else {
      return (kUsed & kConstantKeys) != 0 ? arguments.in_constant_memory.keys : in_global_memory;
    }
  }

  template <class Thread>
  static WC_INLINE const u8* place_tables(const Thread& thread, const Arguments& arguments) {
    const u32* tables = (kUsed & kConstantTables) != 0 ? arguments.in_constant_memory.tables
                                                       : arguments.in_global_memory->tables;
    if constexpr (kCopies != 0) {
      u32* copies = reinterpret_cast<u32*>(thread.shared_memory() + kKeyBytes);
      for (u32 i = thread.index(); i < 4 * 256 * kCopies; i += thread.warps() * kLanes)
        copies[i] = tables[i / kCopies];
      thread.barrier();
      tables = copies;
    }
    return reinterpret_cast<const u8*>(tables);
  }
};

template <class Rounds, u32 kUsed>
KernelVariant with(const char* name) {
  return variant_of<TechniqueKernel<Rounds, kUsed>>(name);
}

template <class Rounds>
CtrCipher describe(const char* name) {
  constexpr u32 kAll =
      (Rounds::kHasTables ? kTablesPerBank : 0) | kConstantKeys | kCoalesced | kCached | kPtx;
  CtrCipher cipher{name,
                   Rounds::expand,
                   with<Rounds, 0>("plain kernel"),
                   with<Rounds, kAll>("all together"),
                   {{},
                    {},
                    {},
                    with<Rounds, kConstantKeys>("+ round keys in constant memory"),
                    with<Rounds, kSharedKeys>("+ round keys in shared memory"),
                    with<Rounds, kCoalesced>("+ coalesced access"),
                    with<Rounds, kCached>("+ counter caching"),
                    with<Rounds, kPtx>("+ inline PTX")},
                   {{},
                    with<Rounds, kAll ^ kConstantKeys>("- round keys in constant memory"),
                    with<Rounds, kAll ^ kCoalesced>("- coalesced access"),
                    with<Rounds, kAll ^ kCached>("- counter caching"),
                    with<Rounds, kAll ^ kPtx>("- inline PTX")}};
  if constexpr (Rounds::kHasTables) {
    cipher.alone[0] = with<Rounds, kConstantTables>("+ tables in constant memory");
    cipher.alone[1] = with<Rounds, kSharedTables>("+ tables in shared memory");
    cipher.alone[2] = with<Rounds, kTablesPerBank>("+ the same, repeated per bank");
    cipher.all_but[0] = with<Rounds, kAll ^ kTablesPerBank ^ kSharedTables>("- repeating per bank");
  }
  return cipher;
}

}  // namespace

CtrCiphers ctr_ciphers() {
  return {{describe<AesRounds>("aes-128-ctr"), describe<LeaRounds>("lea-128-ctr"),
           describe<ChamRounds>("cham-128-128-ctr")}};
}

}  // namespace warpcipher::bench
