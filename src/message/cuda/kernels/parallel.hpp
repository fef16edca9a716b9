// The kernels for modes in which no block depends on another's output, so each lane takes its own blocks.
#pragma once

#include "message/cuda/kernels/keystream.hpp"
#include "message/cuda/kernels/tile.hpp"
#include "message/cuda/kernels/units.hpp"
#include "message/work/task.hpp"
#include "runtime/cuda/shapes.hpp"
#include "warpcipher/detail/ciphers/family.hpp"
#include "warpcipher/detail/modes/xts.hpp"
#include "warpcipher/detail/words/carryless.hpp"

namespace warpcipher::kernels {

template <class CipherForm>
struct ParallelKernel {
  using Form = CipherForm;
  static constexpr LaunchShape kShape = kShapeOf<Form>;

  struct Arguments {
    Task task;
    typename Form::Keys keys;
  };

  // Calls visit(tile, index) for each of this warp's tiles. Tiles follow the keystream's blocks, so
  // with a skip they are out of step with the task's units, and there may be one more.
  template <class Thread, class Visit>
  static WC_INLINE void for_each_tile(const Thread& thread, const Task& task, Visit visit) {
    const size_t end = task.skip + task.size;
    const NextUnit<Form, Thread> next(thread);
    WC_NO_UNROLL
    for (u32 index = warp_rank(thread); index * kUnitSize < end; index = next(index)) {
      const u32 lead = index == 0 ? task.skip : 0;
      const size_t start = index * kUnitSize + lead - task.skip;
      const auto size = static_cast<u32>(smaller(task.size - start, kUnitSize - lead));
      visit(Tile(task.in != nullptr ? task.in + start : nullptr, task.out + start, size, lead, thread.lane()),
            index);
    }
  }
};

// The task must not carry out of its counter's last 32 bits.
template <class Form>
struct CtrKernel : ParallelKernel<Form> {
  using Base = ParallelKernel<Form>;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const typename Base::Arguments& arguments) {
    const Form form(thread, arguments.keys);
    const Task& task = arguments.task;
    const bool has_input = task.in != nullptr;
    Base::for_each_tile(thread, task, [&](const Tile& tile, u32 index) {
      const Uint128 counter =
          advance(task.counter, index * (kUnitSize / Form::kBlockBytes), CounterWidth::kLast32);
      apply_keystream<false>(thread, form, tile, has_input, counter, [](u32, Block, Block) WC_LAMBDA {});
    });
  }
};

// CTR for a cheap cipher, which is bound by the ALUs and would be slowed by bounds checks. The task must be
// whole, aligned units, with input. Each unit gets a thread block, whose warps interleave its steps.
template <class Form>
struct WholeCtrKernel : ParallelKernel<Form> {
  static constexpr LaunchShape kShape = kWholeUnitShape;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const typename ParallelKernel<Form>::Arguments& arguments) {
    const Form form(thread, arguments.keys);
    const Task& task = arguments.task;
    const auto* in = reinterpret_cast<const Block*>(task.in + thread.block() * kUnitSize);
    auto* out = reinterpret_cast<Block*>(task.out + thread.block() * kUnitSize);
    const Uint128 counter = advance(task.counter, thread.block() * kUnitBlocks, CounterWidth::kLast32);
    WC_NO_UNROLL
    for (u32 i = thread.index(); i < kUnitBlocks; i += thread.warps() * kLanes) {
      const Block data = in[i];
      Block keystream[1];
      form.encrypt_counters(advance(counter, i, CounterWidth::kLast32), keystream);
      out[i] = data ^ keystream[0];
    }
  }
};

// Gives each lane the ciphertext one cipher block before its own. It comes by shuffle, since in
// place a neighbour may already have overwritten it. The whole warp calls it together, for its steps in
// order.
template <size_t kBlockBytes, class Thread>
WC_INLINE Block previous_block(const Thread& thread, Block own, Block& from_last_step) {
  const Block neighbours = thread.shuffle(own, thread.lane() + kLanes - 1);
  const Block previous = thread.lane() == 0 ? from_last_step : neighbours;
  from_last_step = neighbours;
  return kBlockBytes == kBlockSize ? previous : Block{{previous.w[2], previous.w[3], own.w[0], own.w[1]}};
}

template <size_t kBlockBytes>
class PreviousBlocks {
 public:
  WC_INLINE PreviousBlocks(const Task& task, u32 unit) {
    if (!task.uses_previous_block()) return;
    const u8* previous_address =
        unit == 0 ? task.previous_block : task.previous_blocks + (unit - 1) * task.previous_stride;
    const Block first = previous_address != nullptr ? Bounds(kBlockBytes).load(previous_address, 0) : task.iv;
    from_last_step_ = kBlockBytes == kBlockSize ? first : Block{{0, 0, first.w[0], first.w[1]}};
  }

  template <class Thread>
  WC_INLINE Block before(const Thread& thread, Block own) {
    return previous_block<kBlockBytes>(thread, own, from_last_step_);
  }

 private:
  Block from_last_step_{};
};

// ECB, XTS, and the decryption of CBC and CFB. The mode is a run-time value, so that a cipher needs
// only one such kernel in each direction.
template <class Form>
struct BlockKernel : ParallelKernel<Form> {
  using Base = ParallelKernel<Form>;
  static constexpr bool kForward =
      Form::kDirection == Direction::kEncrypt;  // with previous blocks, forward means CFB

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const typename Base::Arguments& arguments) {
    const Form form(thread, arguments.keys);
    Base::for_each_tile(thread, arguments.task, [&](const Tile& tile, u32 unit) {
      with_form_of_warp(thread, form, tile.is_whole_and_aligned<false>(), [&](const auto& part) WC_LAMBDA {
        run_tile(thread, part, arguments.task, tile, unit);
      });
    });
  }

  template <class Thread, class Part>
  static WC_INLINE void run_tile(const Thread& thread, const Part& form, const Task& task, const Tile& tile,
                                 u32 unit) {
    constexpr u32 kBlocks = Part::kLaneBlocks, kGroup = kGroupOf<Part>;
    const bool is_xts = Form::kBlockBytes == kBlockSize && task.is_xts(),
               uses_previous_block = task.uses_previous_block();
    PreviousBlocks<Form::kBlockBytes> previous_blocks(task, unit);
    Uint128 tweak{};
    if (is_xts)
      tweak = xts::step(xts::skip_units<GpuCarryless>(task.counter, task.first_unit + unit), thread.lane());
    TileWriter<Part> writer(tile);
    Block ahead{};
    if constexpr (kBlocks == 1) tile.load<1>(0, &ahead);  // a step early, so that the rounds hide it
    WC_NO_UNROLL
    for (u32 step = 0; step < tile.steps(); step += kBlocks) {
      Block blocks[kBlocks] = {ahead}, own[kGroup] = {ahead};
      if constexpr (kBlocks > 1) {
        tile.load<kBlocks>(step, blocks);
      } else if (step + 1 < tile.steps()) {
        tile.load<1>(step + 1, &ahead);
      }
      if (is_xts) add_tweaks<kBlocks>(blocks, tweak);
      if (uses_previous_block && kForward) {
        WC_UNROLL
        for (Block& block : blocks) block = previous_blocks.before(thread, block);
      }
      form.apply(blocks);
      WC_UNROLL
      for (u32 first = 0; first < kBlocks; first += kGroup) {
        if (is_xts) tweak = add_tweaks<kGroup>(blocks + first, tweak);
        if (uses_previous_block) {
          if (kBlocks > 1) tile.load<kGroup>(step + first, own);
          WC_UNROLL
          for (u32 i = 0; i < kGroup; i++)
            blocks[first + i] =
                blocks[first + i] ^ (kForward ? own[i] : previous_blocks.before(thread, own[i]));
        }
        writer.store(thread, step + first, blocks + first);
      }
    }
  }

 private:
  // Gives the tweak of the step after them.
  template <u32 kCount>
  static WC_INLINE Uint128 add_tweaks(Block* blocks, Uint128 tweak) {
    WC_UNROLL
    for (u32 i = 0; i < kCount; i++) {
      blocks[i] = blocks[i] ^ xts::as_block(tweak);
      tweak = xts::step(tweak, kLanes);
    }
    return tweak;
  }
};

}  // namespace warpcipher::kernels
