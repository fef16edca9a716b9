// The kernels for many messages. A lane starts each item, and then a warp takes each chunk.
#pragma once

#include "message/cuda/kernels/gcm.hpp"
#include "sealed/many/cuda/launch.hpp"
#include "warpcipher/detail/ciphers/aes/compact.hpp"
#include "warpcipher/detail/ciphers/aes/tables.hpp"

namespace warpcipher::kernels {

// Writes or checks each item's header, and prepares its round keys and its powers of H.
template <class Carryless>
struct ItemHeaderKernel {
  using Form = NoCipher;
  using Arguments = gpu::ItemWindow;
  static constexpr LaunchShape kShape = kItemHeaderShape;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& window) {
    if (thread_rank(thread) == 0) *window.count = 0;
    for (u32 item = thread_rank(thread); item < window.units.items; item += threads_in_grid(thread)) {
      gpu::ItemState& state = window.states[item];
      state.has_bad_chunk = 0;
      state.header_status = window.task.start(item, [&](const Header& header,
                                                        const ItemTask::Chunks& chunks) WC_LAMBDA {
        state.chunks = chunks;
        for (Block& round_key : state.schedule.encrypt) round_key = {};  // AES-128 leaves some unused
        CompactAes::expand(window.task.key.aes_variant(), header.file_key(), state.schedule);
        state.powers.fill(ghash::first_power(CompactAes::encrypt_one(state.schedule, {})),
                          [](Uint128 a, Uint128 b) WC_LAMBDA { return ghash::multiply<Carryless>(a, b); });
      });
    }
  }
};

// AES by tables, with the round keys of a warp's item in each lane's registers.
template <bool kSmall>
struct AesItemTables {
  using Form = GpuForm<Aes, Direction::kEncrypt, kSmall>;

  static WC_INLINE void load(const Aes::Schedule& schedule, u32 rounds, typename Form::Keys& keys) {
    WC_UNROLL
    for (u32 round = 0; round < Aes::kMaxRounds; round++) keys.round[round] = schedule.encrypt[round];
    keys.last = schedule.encrypt[rounds];
    keys.rounds = rounds;
  }
};

// AES with no table, a block at a time.
struct AesItemCircuit {
  class Form {
   public:
    static constexpr size_t kBlockBytes = Aes::kBlockBytes;
    static constexpr u32 kLaneBlocks = 1, kSharedBytes = 0;
    using Keys = const Aes::Schedule*;

    template <class Thread>
    WC_INLINE Form(const Thread& /*thread*/, const Keys& keys) : keys_(keys) {}

    [[nodiscard]] WC_INLINE Block apply_one(Block block) const {
      return CompactAes::encrypt_one(*keys_, block);
    }
    WC_INLINE void encrypt_counters(Uint128 counter, Block (&blocks)[1]) const {
      blocks[0] = apply_one(to_block(counter));
    }

   private:
    const Keys& keys_;
  };

  static WC_INLINE void load(const Aes::Schedule& schedule, u32 /*rounds*/, Form::Keys& keys) {
    keys = &schedule;
  }
};

// Chunks differ in length, so after its first a warp claims each by incrementing an atomic counter.
template <class Cipher, class Carryless>
struct ItemChunkKernel {
  using Form = typename Cipher::Form;
  using Arguments = gpu::ItemWindow;
  static constexpr LaunchShape kShape = kItemChunkShape;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& window) {
    using Gcm = GcmKernel<Form, Carryless>;
    typename Form::Keys keys{};
    const Form form(thread, keys);
    const u32 rounds = window.task.key.aes_rounds();
    WC_NO_UNROLL
    for (u32 unit = warp_rank(thread); unit < window.units.count;
         unit = warps_in_grid(thread) + claim(thread, window.count, 1)) {
      const auto [item, number] = window.units.at(unit);
      gpu::ItemState& state = window.states[item];
      if (state.header_status != WARPCIPHER_ITEM_OK) continue;
      const auto chunk = [&, number = number]()
                             WC_LAMBDA { return state.chunks.task(window.task.seals).subtask(number, 1); };
      Uint128 hash{};
      if (chunk().size != 0) {
        Cipher::load(state.schedule, rounds, keys);
        hash = Gcm::crypt_and_hash(thread, form, state.powers, chunk());
      }
      if (thread.lane() != 0) continue;
      Cipher::load(state.schedule, rounds, keys);  // again, which frees the first rounds' registers meanwhile
      Gcm::finish_chunk(form, state.powers.by_lane[kLanes - 1], chunk(), hash,
                        [&](u64 /*chunk*/) WC_LAMBDA { state.has_bad_chunk = 1; });
    }
  }
};

// To copy or zero an item, a warp takes a *stretch* of it for each of its chunks. The stretches are cut at
// the cache lines of the caller's memory, since PCIe moves whole lines fastest.
template <class Visit>
WC_INLINE void for_each_block_of_stretch(const Place& place, u32 number, u32 lane, Visit visit) {
  constexpr u32 kLine = 128, kStep = kLanes * kBlockSize, kStretch = kUnitSize + kStep;
  static_assert(kStretch >= kLine + kHeaderSize + kSealedChunkSize);
  const u32 lead = reinterpret_cast<std::uintptr_t>(place.given) % kLine;
  const u64 start = number == 0 ? 0 : u64{number} * kStretch - lead;
  const u64 end = smaller(u64{number + 1} * kStretch - lead, place.size);
  if (!place.exists || start >= end) return;
  const auto size = static_cast<int>(end - start);
  WC_NO_UNROLL
  for (auto offset = static_cast<int>(kBlockSize * lane - (number == 0 ? lead : 0)); offset < size;
       offset += kStep)
    visit(Bounds(size), start, offset);
}

struct ItemVerdictKernel {
  using Form = NoCipher;
  using Arguments = gpu::ItemWindow;
  static constexpr LaunchShape kShape = kPlainShape;

  // Each lane looks at one chunk's item. The whole warp then zeroes the stretches of those that are bad.
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& window) {
    for (u32 first = warp_rank(thread) * kLanes; first < window.units.count;
         first += threads_in_grid(thread)) {
      const gpu::ItemUnits::Unit mine =
          window.units.at(smaller(first + thread.lane(), window.units.count - 1));
      const gpu::ItemState& state = window.states[mine.item];
      const u32 status = state.has_bad_chunk != 0 ? u32{WARPCIPHER_ITEM_NOT_AUTHENTIC} : state.header_status;
      const bool counts = first + thread.lane() < window.units.count;
      if (counts && mine.chunk == 0) window.status[mine.item] = static_cast<u8>(status);
      const u32 bad = thread.ballot(counts && status != WARPCIPHER_ITEM_OK);
      for (u32 lane = 0; lane < kLanes && bad >> lane != 0; lane++) {
        if ((bad >> lane & 1) == 0) continue;
        const gpu::ItemUnits::Unit unit = thread.shuffle(mine, lane);
        const Place out = window.task.out.at(unit.item);
        for_each_block_of_stretch(out, unit.chunk, thread.lane(),
                                  [&](Bounds bounds, u64 start, int offset)
                                      WC_LAMBDA { bounds.store(out.near + start, offset, {}); });
      }
    }
  }
};

struct ItemCopyKernel {
  using Form = NoCipher;
  static constexpr LaunchShape kShape = kItemCopyShape;

  struct Arguments {
    Places places;
    gpu::ItemUnits units;
    bool is_input;
  };

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    for (u32 unit = warp_rank(thread); unit < arguments.units.count; unit += warps_in_grid(thread)) {
      const auto [item, number] = arguments.units.at(unit);
      const Place place = arguments.places.at(item);
      if (place.near == place.given) continue;
      const u8* from = arguments.is_input ? place.given : place.near;
      u8* to = arguments.is_input ? place.near : place.given;
      for_each_block_of_stretch(place, number, thread.lane(),
                                [&](Bounds bounds, u64 start, int offset) WC_LAMBDA {
                                  bounds.store(to + start, offset, bounds.load(from + start, offset));
                                });
    }
  }
};

}  // namespace warpcipher::kernels
