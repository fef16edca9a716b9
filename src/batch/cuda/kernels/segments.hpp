// A row in a chained mode has one lane, which in a slow cipher could hold a launch for a second. So a long
// one takes several launches. Each goes through the row's mode from its start, but does only one segment of
// the text. The chain's state is carried from each to the next, and only the last writes a tag or a status.
#pragma once

#include "batch/work/block_worker.hpp"

namespace warpcipher::kernels {

struct RowSegments {
  // No less than the longest AAD, whose chain is thus never split.
  static constexpr u32 kSize = WARPCIPHER_LONGEST_ROW_AAD;
  static constexpr u32 kMost = WARPCIPHER_LONGEST_ROW / kSize;

  // Rows of several segments start more than kSize apart, and those of a launch lie within `span` bytes.
  static constexpr u32 states_for(u64 span) { return static_cast<u32>(span / kSize) + 1; }

  Block* states;
  u32 state_count = 1;
  u32 current;    // the segment that this launch does
  bool is_final;  // it does all the rest too
};

// A worker for batch/work/worker.hpp. It does whole rows until it is given a segment.
template <class Cipher, class Executor>
class SegmentWorker : public BlockWorker<Cipher, Executor> {
  using Whole = BlockWorker<Cipher, Executor>;

 public:
  WC_INLINE SegmentWorker(Cipher& cipher, Executor executor) : Whole(cipher, executor) {}

  // False if the row has ended before this segment.
  WC_INLINE bool take_segment(const RowSegments& segments, const RowTask& task, const Row& row) {
    from_ = segments.current * RowSegments::kSize;
    is_last_ = segments.is_final || row.in.size <= from_ + RowSegments::kSize;
    state_ = segments.states +
             static_cast<u32>((row.in.bytes - task.in.data) / RowSegments::kSize) % segments.state_count;
    return from_ == 0 || from_ < row.in.size;
  }

  [[nodiscard]] WC_INLINE bool leads() const { return is_last_ && Whole::leads(); }

  WC_INLINE void store(u8* bytes, Block block, u32 size) const {
    if (is_last_) Whole::store(bytes, block, size);
  }

  WC_INLINE void zero(u8* out, u32 size) const {
    if (is_last_) Whole::zero(out, size);
  }

  // Of the chained modes only CCM counts, and its blocks have 16 bytes.
  WC_INLINE void ctr(Uint128 counter, const u8* in, u8* out, u32 size) const {
    const u32 from = smaller(from_, size);
    Whole::ctr(advance(counter, from / kBlockSize, CounterWidth::kWhole), in + from, out + from,
               end_within(size) - from);
  }

  [[nodiscard]] WC_INLINE Block chain(Block state, Chain chain) const {
    const bool is_split = chain.end > RowSegments::kSize;
    if (is_split) {
      if (from_ != 0) state = *state_;
      const u32 from = smaller(from_, chain.in.size);
      chain = {{chain.in.bytes + from, chain.in.size - from},
               chain.out != nullptr ? chain.out + from : nullptr,
               end_within(chain.end) - from,
               is_last_ ? chain.last_mask : Block{}};
    }
    state = Whole::chain(state, chain);
    if (is_split && !is_last_) *state_ = state;
    if (is_split && is_last_ && from_ != 0) *state_ = {};
    return state;
  }

 private:
  [[nodiscard]] WC_INLINE u32 end_within(u32 size) const {
    return is_last_ ? size : smaller(size, from_ + RowSegments::kSize);
  }

  Block* state_ = nullptr;
  u32 from_ = 0;
  bool is_last_ = true;
};

}  // namespace warpcipher::kernels
