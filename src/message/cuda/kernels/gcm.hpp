// GCM in one pass, for sealed chunks and for one long message. A warp takes a unit at a time.
//
// A unit's blocks are laid out so that its last falls on the last lane of the last step. The block
// that lane l meets s steps before the end must then be multiplied by H^(32 s) * H^(32 - l). The
// first factor is the same across the warp. The second, and the reduction, are applied once a unit.
#pragma once

#include "message/cuda/kernels/hash_powers.hpp"
#include "message/cuda/kernels/keystream.hpp"
#include "message/cuda/kernels/tile.hpp"
#include "message/cuda/kernels/units.hpp"
#include "runtime/cuda/shapes.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher::kernels {

// With this form the kernel only hashes its input, for a cipher whose CTR is a launch of its own.
struct NoCipher {
  static constexpr u32 kLaneBlocks = 1, kSharedBytes = 0;
  struct Keys {};

  template <class Thread>
  WC_INLINE NoCipher(const Thread& /*thread*/, const Keys& /*keys*/) {}
};

template <class CipherForm, class Carryless>
struct GcmKernel {
  using Form = CipherForm;
  static constexpr LaunchShape kShape = kGcmShapeOf<Form>;
  static constexpr bool kEncrypts = !std::is_same_v<Form, NoCipher>;

  struct Arguments {
    Task task;  // the host accounts for its hash_before
    typename Form::Keys keys;
    HashPowers powers;
    Outcome* outcome;  // merged into, if the task has one
  };

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const Form form(thread, arguments.keys);
    const Task& task = arguments.task;
    const auto units = static_cast<u32>(task.units());
    const NextUnit<Form, Thread> next(thread);

    // Lane n keeps the hash of the warp's nth unit, so that 32 units are finished side by side.
    for (u32 unit = warp_rank(thread); unit < units;) {
      Uint128 kept{};
      u32 mine = units;
      WC_NO_UNROLL
      for (u32 n = 0; n < kLanes && unit < units; n++, unit = next(unit)) {
        const Uint128 hash = crypt_and_hash(thread, form, arguments.powers, task.subtask(unit, 1));
        if (n == thread.lane()) {
          kept = hash;
          mine = unit;
        }
      }
      if (task.is_chunks()) {
        if constexpr (kEncrypts) {
          const auto reject = [&](u64 chunk)
                                  WC_LAMBDA { thread.atomic_min(&arguments.outcome->bad_chunk, chunk); };
          if (mine < units)
            finish_chunk(form, arguments.powers.squares[0], task.subtask(mine, 1), kept, reject);
        }
      } else {
        if (mine < units) kept = shift(arguments.powers, kept, task.subtask(mine, 1).blocks_after);
        add_to_tag(thread, arguments.outcome->hash, kept);
      }
    }
  }

  // The whole warp runs one unit, and each lane gets its hash.
  template <class Thread>
  static WC_INLINE Uint128 crypt_and_hash(const Thread& thread, const Form& form, const UnitPowers& powers,
                                          const Task& unit) {
    const Uint128 sum = crypt_and_sum(thread, form, powers, unit);
    return thread.xor_across_warp(ghash::multiply<Carryless>(sum, powers.by_lane[thread.lane()]));
  }

  // Likewise, but each lane gets the hash of its own blocks, which still lacks the lane's power of H.
  // `is_full` is as for Tile, so a whole tile here may have fewer than 32 steps.
  template <class Thread>
  static WC_INLINE Uint128 crypt_and_sum(const Thread& thread, const Form& form, const UnitPowers& powers,
                                         const Task& unit, bool is_full = false) {
    const u32 idle_lanes = (0 - static_cast<u32>(unit.blocks())) % kLanes;
    const Tile tile(unit.in, unit.out, static_cast<u32>(unit.size), 16 * idle_lanes, thread.lane(), is_full);
    ghash::ProductSum<Carryless> sum;
    const auto add = [&](u32 step, Block ciphertext) {
      sum.add(to_number(ciphertext), powers.by_step[tile.steps() - 1 - step]);
    };
    if constexpr (kEncrypts) {
      const Uint128 counter = unit.is_chunks() ? unit.chunk_counter(2) : unit.counter;
      apply_keystream<true>(thread, form, tile, true,
                            advance(counter, 0 - u64{idle_lanes}, CounterWidth::kLast32),
                            [&](u32 step, Block in, Block out)
                                WC_LAMBDA { add(step, unit.authenticates() ? in : tile.clip(step, out)); });
    } else {
      WC_NO_UNROLL
      for (u32 step = 0; step < tile.steps(); step++) {
        Block in;
        tile.load<1>(step, &in);
        add(step, in);
      }
    }
    return sum.reduce();
  }

  // One lane writes or checks a chunk's tag. If that is wrong, it calls reject(the chunk's number).
  template <class Masker, class Reject>
  static WC_INLINE void finish_chunk(const Masker& form, const Uint128& h, const Task& chunk, Uint128 hash,
                                     Reject reject) {
    hash = ghash::multiply<Carryless>(hash ^ ghash::length_block(0, chunk.size), h);
    const Block tag = to_block(hash) ^ form.apply_one(to_block(chunk.chunk_counter(1)));
    const Bounds bounds(kBlockSize);
    if (chunk.pass == Pass::kSeal) {
      bounds.store(chunk.out + chunk.size, 0, tag);
    } else if (!equal_in_constant_time(tag, bounds.load(chunk.in + chunk.size, 0))) {
      reject(chunk.first_unit);
    }
  }

  // As ghash::Subkey::shift.
  static WC_INLINE Uint128 shift(const HashPowers& powers, Uint128 hash, u64 blocks) {
    WC_NO_UNROLL
    for (u32 bit = 0; blocks >> bit != 0; bit++) {
      if ((blocks >> bit & 1) != 0) hash = ghash::multiply<Carryless>(hash, powers.squares[bit]);
    }
    return hash;
  }

  template <class Thread>
  static WC_INLINE void add_to_tag(const Thread& thread, Block& tag, Uint128 share) {
    const Block sum = to_block(thread.xor_across_warp(share));
    if (thread.lane() != 0) return;
    WC_UNROLL
    for (int i = 0; i < 4; i++) thread.atomic_xor(&tag.w[i], sum.w[i]);
  }
};

}  // namespace warpcipher::kernels
