// The kernels that take pages through a cipher.
#pragma once

#include "message/cuda/kernels/parallel.hpp"
#include "pages/work/pages.hpp"

namespace warpcipher::kernels {

template <class CipherForm>
struct PageKernel {
  using Form = CipherForm;
  static constexpr LaunchShape kShape = kShapeOf<Form>;

  struct Arguments {
    PagePass pass;
    Uint128 tweak_factor;
    typename Form::Keys keys;
  };
};

// A warp's position in its pages, which advances by a row of 32 blocks. It is the same in all lanes.
class PageCursor {
 public:
  static constexpr u32 kRowBytes = kLanes * kBlockSize;

  WC_INLINE PageCursor(const PagePass& pass, u32 first, u32 stride)
      : pass_(pass), page_(first), stride_(stride) {
    pass_over_skipped();
  }

  [[nodiscard]] WC_INLINE bool has_ended() const { return page_ >= pass_.count; }
  [[nodiscard]] WC_INLINE bool starts_page() const { return at_ == 0; }
  [[nodiscard]] WC_INLINE u32 page() const { return page_; }

  [[nodiscard]] WC_INLINE Block load(u32 lane) const {
    return Bounds(pass_.size).load(pass_.in + size_t{page_} * pass_.pitch, offset(lane));
  }
  WC_INLINE void store(u32 lane, Block block) const {
    Bounds(pass_.size).store(pass_.out + size_t{page_} * pass_.pitch, offset(lane), block);
  }

  WC_INLINE void advance() {
    at_ += kRowBytes;
    if (at_ < pass_.size) return;
    at_ = 0;
    page_ += stride_;
    pass_over_skipped();
  }

 private:
  [[nodiscard]] WC_INLINE int offset(u32 lane) const { return static_cast<int>(at_ + kBlockSize * lane); }

  WC_INLINE void pass_over_skipped() {
    while (pass_.skipped != nullptr && !has_ended() && pass_.skipped[page_] != 0) page_ += stride_;
  }

  const PagePass& pass_;
  u32 page_, stride_, at_ = 0;
};

// XTS, CTR and CBC decryption, each as out = E(block) ^ mask. A warp has whole pages to itself, so it can
// work in place, and a bitsliced lane fills up with rows of as many pages as it takes.
template <class Form>
struct ParallelPagesKernel : PageKernel<Form> {
  using Arguments = typename PageKernel<Form>::Arguments;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    constexpr u32 kBlocks = Form::kLaneBlocks;
    const Form form(thread, arguments.keys);
    Block state{};
    WC_NO_UNROLL
    for (PageCursor rows(arguments.pass, warp_rank(thread), warps_in_grid(thread)); !rows.has_ended();) {
      Block blocks[kBlocks] = {}, masks[kBlocks] = {};
      PageCursor ahead = rows;
      WC_NO_UNROLL
      for (u32 i = 0; i < kBlocks && (i == 0 || !ahead.has_ended()); i++) {
        if (ahead.starts_page())
          state = first_state(arguments, arguments.pass.initial_blocks[ahead.page()], thread.lane());
        prepare_block(thread, arguments.pass, ahead.load(thread.lane()), state, blocks[i], masks[i]);
        if (kBlocks > 1) ahead.advance();
      }
      form.apply(blocks);
      WC_NO_UNROLL
      for (u32 i = 0; i < kBlocks && (i == 0 || !rows.has_ended()); i++) {
        rows.store(thread.lane(), blocks[i] ^ masks[i]);
        rows.advance();
      }
    }
  }

 private:
  static constexpr bool kWide = Form::kBlockBytes == kBlockSize;
  static constexpr bool kForward = Form::kDirection == Direction::kEncrypt;  // so what is not XTS is CTR
  static constexpr u32 kCounts = kBlockSize / Form::kBlockBytes;

  // A lane's state is its tweak, its counter as a number, or in CBC the ciphertext before the row.
  static WC_INLINE Block first_state(const Arguments& arguments, Block initial_block, u32 lane) {
    const PagePass& pass = arguments.pass;
    if (kWide && pass.is_xts()) {
      Uint128 tweak = xts::from_block(initial_block);
      if (pass.blocks_before != 0) tweak = xts::multiply<GpuCarryless>(tweak, arguments.tweak_factor);
      return xts::as_block(xts::step(tweak, lane));
    }
    if constexpr (kForward) {
      const Uint128 number = to_number(initial_block), counter = kWide ? number : Uint128{number.high, 0};
      return xts::as_block(advance(counter, pass.blocks_before + kCounts * lane, CounterWidth::kWhole));
    }
    return kWide ? initial_block : Block{{0, 0, initial_block.w[0], initial_block.w[1]}};
  }

  // The whole warp calls it together.
  template <class Thread>
  static WC_INLINE void prepare_block(const Thread& thread, const PagePass& pass, Block data, Block& state,
                                      Block& block, Block& mask) {
    const Uint128 number = xts::from_block(state);
    if (kWide && pass.is_xts()) {
      block = data ^ state;
      mask = state;
      state = xts::as_block(xts::step(number, kLanes));
    } else if constexpr (kForward) {
      block = to_block(kWide ? number : Uint128{number.low + 1, number.low});
      mask = data;
      state = xts::as_block(advance(number, kCounts * kLanes, CounterWidth::kWhole));
    } else {
      block = data;
      mask = previous_block<Form::kBlockBytes>(thread, data, state);
    }
  }
};

// XTS and CBC decryption in a mixed form. A page, which has at most a unit, is a tile for the loop of the
// kernel for messages.
template <class Form>
struct MixedPagesKernel : PageKernel<Form> {
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const typename PageKernel<Form>::Arguments& arguments) {
    const Form form(thread, arguments.keys);
    const PagePass& pass = arguments.pass;
    const NextUnit<Form, Thread> next(thread);
    WC_NO_UNROLL
    for (u32 page = warp_rank(thread); page < pass.count; page = next(page)) {
      const size_t start = size_t{page} * pass.pitch;
      const Tile tile(pass.in + start, pass.out + start, pass.size, 0, thread.lane(),
                      Tile::fills_steps<Form>(pass.size));
      const Block initial = pass.initial_blocks[page];
      const Task task{.pass = Form::kDirection == Direction::kEncrypt ? Pass::kXtsEncrypt : pass.pass,
                      .counter = xts::from_block(initial),
                      .iv = initial};
      with_form_of_warp(thread, form, tile.is_whole_and_aligned<false>(), [&](const auto& part) WC_LAMBDA {
        BlockKernel<Form>::run_tile(thread, part, task, tile, 0);
      });
    }
  }
};

}  // namespace warpcipher::kernels
