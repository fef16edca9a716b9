// Short AES jobs, *spread* over the GPU: a whole block of threads takes each unit, and a lane a block or two.
#pragma once

#include "message/cuda/kernels/gcm.hpp"
#include "message/cuda/launch.hpp"
#include "warpcipher/detail/ciphers/aes/tables.hpp"

namespace warpcipher::kernels {

// AES by the small tables, which are the quicker to fill. Its rounds are a loop, since each instruction's
// first use waits for the cache.
class SpreadAes {
  using Tables = AesTables<Direction::kEncrypt, true, 8>;

 public:
  static constexpr u32 kLaneBlocks = 1, kSharedBytes = Tables::kSharedBytes;
  using Keys = Aes::Schedule;

  // All the threads of a block must construct theirs together. The keys may be filled in later.
  template <class Thread>
  WC_INLINE SpreadAes(const Thread& thread, const Keys& keys, u32 rounds)
      : keys_(keys), rounds_(rounds), tables_(thread) {}

  [[nodiscard]] WC_INLINE Block apply_one(Block block) const {
    block = block ^ keys_.encrypt[0];
    WC_NO_UNROLL
    for (u32 round = 1; round < rounds_; round++) block = tables_.round(block, keys_.encrypt[round]);
    return tables_.last_round(block, keys_.encrypt[rounds_]);
  }

  // With four equal columns, ShiftRows changes nothing.
  [[nodiscard]] WC_INLINE u32 sub_word(u32 word) const {
    return tables_.last_round({{word, word, word, word}}, {}).w[0];
  }

 private:
  const Keys& keys_;
  u32 rounds_;
  Tables tables_;
};

// What a block of threads keeps in shared memory, after the tables. It is wiped as the kernel ends.
template <class Contents, class Thread>
class SharedSecrets {
 public:
  static_assert(SpreadAes::kSharedBytes + sizeof(Contents) <= kLeastSpreadSharedBytes);

  WC_INLINE explicit SharedSecrets(const Thread& thread) : thread_(thread) {}
  SharedSecrets(const SharedSecrets&) = delete;
  SharedSecrets& operator=(const SharedSecrets&) = delete;

  WC_INLINE ~SharedSecrets() {
    thread_.barrier();
    volatile u64* words = reinterpret_cast<u64*>(&**this);
    for (u32 at = thread_.index(); at < sizeof(Contents) / sizeof(u64); at += threads_in_block(thread_))
      words[at] = 0;
  }

  WC_INLINE Contents& operator*() const {
    return *reinterpret_cast<Contents*>(thread_.shared_memory() + SpreadAes::kSharedBytes);
  }

 private:
  const Thread& thread_;
};

// One unit of CTR or GCM, laid out as in gcm.hpp.
class SpreadUnit {
 public:
  struct Memory {
    Uint128 numbers[kUnitBlocks];  // the ciphertext, and then each thread's sum
  };

  WC_INLINE SpreadUnit(const Task& unit, Memory& memory)
      : unit_(unit),
        numbers_(memory.numbers),
        bounds_(static_cast<u32>(unit.size)),
        idle_lanes_(unit.hashes() ? (0 - static_cast<u32>(unit.blocks())) % kLanes : 0),
        steps_(static_cast<u32>(divide_up(unit.skip + unit.size, kLanes * kBlockSize))) {}

  // Writes the output, and keeps the ciphertext. `counter` is that of the unit's first block. The warps
  // before `first_warp` do not call this.
  template <class Thread>
  WC_INLINE void crypt(const Thread& thread, u32 first_warp, const SpreadAes& aes, Uint128 counter) const {
    // The broadcast tells the compiler that all lanes stay together, which saves an addition for each
    // look-up.
    const u32 steps = thread.shuffle(steps_, 0);
    WC_NO_UNROLL
    for (u32 step = thread.warp() - first_warp; step < steps; step += thread.warps() - first_warp) {
      const u32 at = step * kLanes + thread.lane(), number = at - idle_lanes_;
      const auto offset = static_cast<int>(number * kBlockSize - unit_.skip);
      const Block in = unit_.in != nullptr ? bounds_.load(unit_.in, offset) : Block{};
      const Block out = in ^ aes.apply_one(to_block(advance(counter, number, unit_.width)));
      bounds_.store(unit_.out, offset, out);
      if (unit_.hashes()) numbers_[at] = to_number(unit_.authenticates() ? in : bounds_.clip(out, offset));
    }
  }

  // By the whole block, after a barrier unless every warp called `crypt`. The first warp gets the hash.
  template <class Carryless, class Thread>
  [[nodiscard]] WC_INLINE Uint128 hash(const Thread& thread, const UnitPowers& powers) const {
    ghash::ProductSum<Carryless> sum;
    WC_NO_UNROLL
    for (u32 step = thread.warp(); step < steps_; step += thread.warps())
      sum.add(numbers_[step * kLanes + thread.lane()], powers.by_step[steps_ - 1 - step]);
    numbers_[thread.index()] = sum.reduce();
    thread.barrier();
    if (thread.warp() != 0) return {};
    Uint128 total{};
    for (u32 warp = 0; warp < thread.warps(); warp++) total = total ^ numbers_[warp * kLanes + thread.lane()];
    return thread.xor_across_warp(ghash::multiply<Carryless>(total, powers.by_lane[thread.lane()]));
  }

 private:
  const Task& unit_;
  Uint128* numbers_;
  Bounds bounds_;
  u32 idle_lanes_, steps_;
};

template <class Cipher, class Carryless>
struct SpreadKernel {
  using Form = Cipher;
  using Gcm = GcmKernel<Form, Carryless>;
  static constexpr LaunchShape kShape = kSpreadShape;

  struct Arguments : Gcm::Arguments {
    u8 header[gpu::kLongestSpreadHeader];  // goes just before the output
    u32 header_size;
  };

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    if (thread.block() == 0 && thread.index() < arguments.header_size)
      (arguments.task.out - arguments.header_size)[thread.index()] = arguments.header[thread.index()];
    const Form form(thread, arguments.keys, arguments.keys.rounds);
    const Task unit = arguments.task.subtask(thread.block(), 1);
    const SharedSecrets<SpreadUnit::Memory, Thread> memory(thread);
    const SpreadUnit spread(unit, *memory);
    spread.crypt(thread, 0, form, unit.is_chunks() ? unit.chunk_counter(2) : unit.counter);
    if (!unit.hashes()) return;
    const Uint128 hash = spread.hash<Carryless>(thread, arguments.powers);
    if (thread.warp() == 0 && unit.is_message()) {
      Gcm::add_to_tag(thread, arguments.outcome->hash,
                      Gcm::shift(arguments.powers, thread.lane() == 0 ? hash : Uint128{}, unit.blocks_after));
    } else if (thread.index() == 0 && unit.is_chunks()) {
      Gcm::finish_chunk(form, arguments.powers.squares[0], unit, hash, [&](u64 chunk) WC_LAMBDA {
        thread.atomic_min(&arguments.outcome->bad_chunk, chunk);
      });
    }
  }
};

}  // namespace warpcipher::kernels
