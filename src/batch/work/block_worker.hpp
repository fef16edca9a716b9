// The worker of batch/work/worker.hpp that takes a block at a time. It is made of
//
//   a Cipher     set_key(task, row), block_bytes(), encrypt(block), decrypt(block)
//   an Executor  load(bytes, size), store(bytes, block, size), multiply(a, b) in GHASH's field, and
//                rank(), team(), xor_across_team(value): a team of lanes may share a row in a parallel mode,
//                and each then takes every team()th block
#pragma once

#include "batch/work/worker.hpp"
#include "warpcipher/detail/modes/ghash.hpp"

namespace warpcipher {

template <class Cipher, class Executor>
class BlockWorker {
 public:
  WC_INLINE BlockWorker(Cipher& cipher, Executor executor) : cipher_(cipher), executor_(executor) {}

  WC_INLINE void set_key(const RowTask& task, const Row& row) { cipher_.set_key(task, row); }
  [[nodiscard]] WC_INLINE Block encrypt(Block block) const { return cipher_.encrypt(block); }
  [[nodiscard]] WC_INLINE Block decrypt(Block block) const { return cipher_.decrypt(block); }
  [[nodiscard]] WC_INLINE bool leads() const { return executor_.rank() == 0; }
  [[nodiscard]] WC_INLINE Block load(const u8* bytes, u32 size) const { return executor_.load(bytes, size); }

  WC_INLINE void store(u8* bytes, Block block, u32 size) const {
    if (leads()) executor_.store(bytes, block, size);
  }

  // Each lane zeroes exactly the blocks that it wrote, so no lane has to wait for another.
  WC_INLINE void zero(u8* out, u32 size) const {
    each_block(size, [&](u32 at, u32 part) WC_LAMBDA { executor_.store(out + at, {}, part); });
  }

  WC_INLINE void ctr(Uint128 counter, const u8* in, u8* out, u32 size) const {
    const u32 block = cipher_.block_bytes();
    each_block(size, [&](u32 at, u32 part) WC_LAMBDA {
      const Block data = load(in + at, part);
      const Uint128 number = advance(counter, at / block, CounterWidth::kWhole);
      executor_.store(out + at, data ^ encrypt(counter_block(number, block)), part);
    });
  }

  [[nodiscard]] WC_INLINE Block chain(Block state, const Chain& chain) const {
    const u32 block = cipher_.block_bytes();
    WC_NO_UNROLL
    for (u32 at = 0; at < chain.end; at += block) {
      state = state ^ load(chain.in.bytes + at, smaller(chain.in.size - at, block));
      state = encrypt(at + block < chain.end ? state : state ^ chain.last_mask);
      if (chain.out != nullptr) executor_.store(chain.out + at, state, block);
    }
    return state;
  }

  WC_INLINE void cbc_decrypt(Block iv, const u8* in, u8* out, u32 size) const {
    const u32 block = cipher_.block_bytes();
    each_block(size, [&](u32 at, u32 /*part*/) WC_LAMBDA {
      const Block before = at == 0 ? iv : load(in + at - block, block);
      executor_.store(out + at, decrypt(load(in + at, block)) ^ before, block);
    });
  }

  WC_INLINE void start_hash() { start_hash(ghash::first_power(encrypt({}))); }
  WC_INLINE void start_hash(Uint128 h) { h_ = h; }

  [[nodiscard]] WC_INLINE Uint128 absorb(Uint128 hash, Uint128 number) const {
    return executor_.multiply(hash ^ number, h_);
  }

  [[nodiscard]] WC_INLINE Uint128 absorb(Uint128 hash, Cell cell) const {
    WC_NO_UNROLL
    for (u32 at = 0; at < cell.size; at += kBlockSize)
      hash = absorb(hash, to_number(load(cell.bytes + at, smaller<u32>(cell.size - at, kBlockSize))));
    return hash;
  }

  // Each lane hashes every team()th block by Horner's rule with H^team. Its last block is multiplied by the
  // power of H that reaches the row's end, so the lanes' hashes then only need XORing.
  [[nodiscard]] WC_INLINE Uint128 ctr_and_absorb(Uint128 counter, const u8* in, u8* out, u32 size,
                                                 Uint128 start, bool hashes_input) const {
    const u32 team = executor_.team(), blocks = divide_up<u32>(size, kBlockSize);
    Uint128 stride = h_, to_end = h_, hash = leads() ? start : Uint128{};
    WC_NO_UNROLL
    for (u32 bit = 1; bit < team; bit *= 2) {
      if (((blocks - 1 - executor_.rank()) & bit) != 0) to_end = executor_.multiply(to_end, stride);
      stride = executor_.multiply(stride, stride);
    }
    each_block(size, [&](u32 at, u32 part) WC_LAMBDA {
      const Block data = load(in + at, part);
      Block result = data ^ encrypt(to_block(advance(counter, at / kBlockSize, CounterWidth::kLast32)));
      if (part != kBlockSize) result = front_mask(part) & result;
      executor_.store(out + at, result, part);
      hash = executor_.multiply(hash ^ to_number(hashes_input ? data : result),
                                at / kBlockSize + team < blocks ? stride : to_end);
    });
    return executor_.xor_across_team(hash);
  }

 private:
  // Calls visit(offset, size) for this lane's blocks.
  template <class Visit>
  WC_INLINE void each_block(u32 size, Visit visit) const {
    const u32 block = cipher_.block_bytes();
    WC_NO_UNROLL
    for (u32 at = executor_.rank() * block; at < size; at += executor_.team() * block)
      visit(at, smaller(size - at, block));
  }

  Cipher& cipher_;
  Executor executor_;
  Uint128 h_{};
};

}  // namespace warpcipher
