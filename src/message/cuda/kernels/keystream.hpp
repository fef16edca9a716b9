// A warp's keystream for one tile. Only the counter's last 32 bits increment.
#pragma once

#include "message/cuda/kernels/tile.hpp"
#include "message/cuda/kernels/units.hpp"
#include "warpcipher/detail/modes/counter.hpp"
#include "warpcipher/detail/words/arithmetic.hpp"

namespace warpcipher::kernels {

template <class Form, class Thread, u32 kRuns = 1>
class Keystream {
 public:
  // `counter` belongs to lane 0's block of step 0.
  WC_INLINE Keystream(const Form& form, const Thread& thread, Uint128 counter)
      : form_(form), first_(advance(counter, kCounts * thread.lane(), CounterWidth::kLast32)) {}

  // This lane's blocks, from `step` on. The whole warp calls it together, for its steps in order.
  WC_INLINE void next(u32 step, Block (&blocks)[Form::kLaneBlocks]) const {
    form_.encrypt_counters(advance(first_, kCounts * kLanes * step, CounterWidth::kLast32), blocks);
  }

 private:
  static constexpr u32 kCounts = kBlockSize / Form::kBlockBytes;

  const Form& form_;
  Uint128 first_;
};

// Counters come in runs that differ only in their last byte, and a tile meets at most five.
inline constexpr u32 kRun = 256, kRunSteps = kRun / kLanes;

WC_INLINE Block block_of_run(Uint128 counter, u32 run) {
  return to_block(advance(counter, u64{kRun} * run, CounterWidth::kLast32));
}

template <class Form>
concept HasPrefix = requires { typename Form::Prefix; };

// Lane n works out the cipher's prefix for run n, once. Each lane then fetches the prefix that it
// needs by a shuffle, in the steps where some lane enters a new run.
// With kRuns of 4, a call gives the blocks of four steps that lie a run apart, and there are only 8 calls.
template <HasPrefix Form, class Thread, u32 kRuns>
class Keystream<Form, Thread, kRuns> {
 public:
  WC_INLINE Keystream(const Form& form, const Thread& thread, Uint128 counter)
      : form_(form),
        thread_(thread),
        mine_(static_cast<u32>(counter.low) % kRun + thread.lane()),
        fetches_(steps_that_fetch(static_cast<u32>(counter.low) % kRun)),
        offered_(form.prefix(block_of_run(counter, thread.lane()))) {}

  WC_INLINE void next(u32 /*step*/, Block (&blocks)[kRuns]) {
    if ((fetches_ & 1) != 0) {
      WC_UNROLL
      for (u32 i = 0; i < 4 * kRuns; i++)
        current_[i / 4].state[i % 4] = thread_.shuffle(offered_.state[i % 4], mine_ / kRun + i / 4);
    }
    current_[0].column = offered_.column;
    form_.apply(current_, mine_, blocks);
    fetches_ >>= 1;
    mine_ += kLanes;
  }

 private:
  // A bit for each step. After the first, a run starts in every eighth. Unless it starts in lane 0, the lanes
  // before it follow in the next step.
  static WC_INLINE u32 steps_that_fetch(u32 first) {
    return rotate_left<u32>(first % kLanes == 0 ? 0x01010101 : 0x03030303,
                            -static_cast<int>(divide_up(first, kLanes))) |
           1;
  }

  const Form& form_;
  const Thread& thread_;
  u32 mine_, fetches_;
  typename Form::Prefix offered_;
  typename Form::Prefix current_[kRuns] = {};
};

// Byte i of the result is the byte of a (0 to 3) or b (4 to 7) that nibble i of the selector names.
WC_INLINE u32 select_bytes(u32 a, u32 b, u32 selector) {
  u32 picked = 0;
#ifdef __CUDA_ARCH__
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(a), "r"(b), "r"(selector));
#else
  for (int i = 0; i < 4; i++)
    picked |= static_cast<u32>((u64{b} << 32 | a) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
#endif
  return picked;
}

template <class Form>
concept HasColumns = requires { typename Form::Column; };

// Bitsliced AES, which works out all before round 2's MixColumns once for the tile. Column 0 then depends
// only on the counter's last byte, so a lane's eight blocks have the same in every call. The other columns
// depend only on the run, and lane 4 n + c works out column c of run n.
//
// A lane's blocks lie in two runs, the earlier and the later. So a byte of a slice is either a byte of column
// 0, or one of four masks, chosen by that bit in the two runs. One select_bytes makes the slice. Its selector
// is the same in all lanes, and lane i prepares that of slice i.
template <HasColumns Form, class Thread>
class Keystream<Form, Thread, 1> {
 public:
  WC_INLINE Keystream(const Form& form, const Thread& thread, Uint128 counter)
      : form_(form), thread_(thread) {
    const u32 lane = thread.lane();
    const auto column = form.start_column(block_of_run(counter, lane / 4), lane % 4, {});
    WC_UNROLL
    for (int bit = 0; bit < 8; bit++) offered_ |= column.slices[bit] & 0x01010101U << bit;

    // The blocks lie 32 apart, so the top three bits of their last byte count up from `eighth`.
    const u32 mine = static_cast<u32>(counter.low) % kRun + lane, eighth = mine / kLanes;
    const auto counting = [&](u32 bits) WC_LAMBDA { return bits >> eighth << 24; };
    own_ = form.start_column(to_block({counter.low / kRun * kRun + mine % kLanes, counter.high}), 0,
                             {{0, 0, 0, 0, 0, counting(0xaaaa), counting(0xcccc), counting(0xf0f0)}});
    const u32 later = 0xff00 >> eighth & 0xff;
    masks_ = 0xff000000 | later << 16 | (later ^ 0xff) << 8;
  }

  WC_INLINE void next(u32 step, Block (&blocks)[Form::kLaneBlocks]) const {
    const u32 lane = thread_.lane(), row = lane / 8;
    u32 nibbles = 0x4440 + row;
    WC_UNROLL
    for (u32 later = 0; later < 2; later++) {
      WC_UNROLL
      for (u32 c = 1; c < 4; c++)
        nibbles += (thread_.shuffle(offered_, 4 * (step / kRunSteps + later) + c) >> lane & 1)
                   << (4 * c + later);
    }
    const u32 selector = nibbles * 0x10001 >> 4 * row;  // ShiftRows
    const u32 offered_pair = pick_bytes<0x5410>(selector, thread_.shuffle(selector, lane ^ 16));
    typename Form::Slices state;
    WC_UNROLL
    for (u32 i = 0; i < 16; i++) {
      const u32 pair = thread_.shuffle(offered_pair, i);
      state[i] = select_bytes(own_.slices[i % 8], masks_, pair);
      state[i + 16] = select_bytes(own_.slices[i % 8], masks_, add_upper_half(pair, 0));
    }
    form_.finish(state, blocks);
  }

 private:
  const Form& form_;
  const Thread& thread_;
  typename Form::Column own_;
  u32 offered_ = 0, masks_;
};

// XORs the keystream into a tile, and calls visit(step, in, out) with each of the lane's blocks.
// kHalves is as for Tile::load.
template <bool kHalves, class Form, class Thread, class Visit>
WC_INLINE void apply_keystream(const Thread& thread, const Form& form, const Tile& tile, bool has_input,
                               Uint128 counter, Visit visit) {
  constexpr u32 kBlocks = Form::kLaneBlocks, kGroup = kGroupOf<Form>;
  Keystream<Form, Thread> keystream(form, thread, counter);
  TileWriter<Form, kHalves> writer(tile);
  WC_NO_UNROLL
  for (u32 step = 0; step < tile.steps(); step += kBlocks) {
    Block blocks[kBlocks], data[kGroup] = {};
    if (has_input && kBlocks == 1)
      tile.load<kGroup, kHalves>(step, data);  // early, so that the rounds hide it
    if (has_input && kBlocks > 1) tile.prefetch<kBlocks>(step);
    keystream.next(step, blocks);
    WC_UNROLL
    for (u32 first = 0; first < kBlocks; first += kGroup) {
      if (has_input && kBlocks > 1) tile.load<kGroup, kHalves>(step + first, data);
      WC_UNROLL
      for (u32 i = 0; i < kGroup; i++) blocks[first + i] = blocks[first + i] ^ data[i];
      writer.store(thread, step + first, blocks + first);
      WC_UNROLL
      for (u32 i = 0; i < kGroup; i++) {
        if (kBlocks == 1 || step + first + i < tile.steps())
          visit(step + first + i, data[i], blocks[first + i]);
      }
    }
  }
}

// Likewise in a mixed form. Its table warps may visit the steps in any order.
template <bool kHalves, IsMixed Form, class Thread, class Visit>
WC_INLINE void apply_keystream(const Thread& thread, const Form& form, const Tile& tile, bool has_input,
                               Uint128 counter, Visit visit) {
  if (!takes_tables<Form>(thread, has_input && tile.is_whole_and_aligned<kHalves>()))
    return apply_keystream<kHalves>(thread, form.slices, tile, has_input, counter, visit);

  constexpr u32 kRuns = Form::kRuns;
  Keystream<typename Form::Tables, Thread, kRuns> keystream(form.tables, thread, counter);
  tile.with_one_kind_of_load([&](const Tile& same) WC_LAMBDA {
    WC_NO_UNROLL
    for (u32 step = 0; step < same.steps() / kRuns; step++) {
      Block blocks[kRuns], data[kRuns];
      WC_UNROLL
      for (u32 i = 0; i < kRuns; i++) same.load<1, kHalves>(step + kRunSteps * i, data + i);
      keystream.next(step, blocks);
      WC_UNROLL
      for (u32 i = 0; i < kRuns; i++) {
        blocks[i] = blocks[i] ^ data[i];
        same.store<1, kHalves>(step + kRunSteps * i, blocks + i);
        visit(step + kRunSteps * i, data[i], blocks[i]);
      }
    }
  });
}

}  // namespace warpcipher::kernels
