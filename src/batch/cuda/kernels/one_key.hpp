// The kernel for AES-GCM batches under one key. It takes the round keys and the powers of H from the host, as
// the kernel for messages does.
//
// A warp takes a few rows at a time. A lane checks each, and does its nonce, AAD and tag, and the texts go to
// batch/cuda/kernels/teams.hpp. A row that is far longer than most is only listed, and in a second launch has
// a warp to itself.
#pragma once

#include "batch/cuda/kernels/rows.hpp"
#include "batch/cuda/kernels/teams.hpp"
#include "runtime/cuda/shapes.hpp"
#include "warpcipher/detail/ciphers/aes/tables.hpp"

namespace warpcipher::kernels {

template <bool kSmall, bool kNoClmad>
struct OneKeyGcmKernel {
  using Form = GpuForm<Aes, Direction::kEncrypt, kSmall>;
  using Carryless = std::conditional_t<kNoClmad, SoftwareCarryless, GpuCarryless>;

  // A lane holds its own row and its team's in 128 registers.
  static constexpr LaunchShape kShape = {512, 1, 0};

  struct Arguments {
    RowArguments rows;
    u32 rows_per_warp;
    u32 longest_unlisted;
    u32 average_size;  // 0 unless the longer rows go first
    typename Form::Keys keys;
    TeamPowers powers;
  };

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const RowTask& task = arguments.rows.task;
    const RowQueue<Thread> queue(thread, arguments.rows);
    if (queue.count() == 0) return;
    const Form form(thread, arguments.keys);
    Cipher cipher;
    const Teams<Form, Carryless, Thread> teams(thread, form, arguments.powers, task);
    const u32 take = arguments.rows.takes_long_rows ? 1 : arguments.rows_per_warp;

    // Where a warp takes one row at a time, a long one that came last would keep the others waiting. So the
    // warps go through the rows twice, first for those that are longer than most.
    const bool goes_twice = arguments.average_size != 0 && !arguments.rows.takes_long_rows;
    const u32 count = queue.count(), end = goes_twice ? 2 * count : count;
    WC_NO_UNROLL
    for (u32 turn = take * warp_rank(thread); turn < end;
         turn = queue.after(turn, take, !task.is_uniform())) {
      const u32 next = turn < count ? turn : turn - count;
      const u32 place = smaller(next + smaller(thread.lane(), take - 1), count - 1);
      bool is_mine = next + thread.lane() == place;
      const u64 index = queue.index(place);
      Row row;
      RowStatus status = task.find(index, row);
      // Without the ballot, the compiler takes the lanes to diverge here, and every look-up costs an
      // addition.
      if (goes_twice && (thread.ballot(row.in.size > arguments.average_size) != 0) != (turn < count))
        continue;
      if (is_mine && status == WARPCIPHER_ROW_OK && row.in.size > arguments.longest_unlisted && take != 1)
        is_mine = !queue.leave_for_later(place);

      const bool runs = is_mine && status == WARPCIPHER_ROW_OK;
      Worker<Thread> worker{
          {cipher, GpuExecutor(thread, false, kNoClmad)}, form, teams, arguments.powers, row, runs};
      const RowStatus outcome = modes::Gcm::run_row(task, runs ? row : Row{}, worker);
      if (runs) status = outcome;
      if (is_mine) task.status[index] = status;
      zero_rows(thread, cipher, row, is_mine && status != WARPCIPHER_ROW_OK && row.out_size != 0);
    }
  }

 private:
  // BlockWorker's loops that encrypt are not used.
  struct Cipher {
    static WC_INLINE u32 block_bytes() { return kBlockSize; }
  };

  // A worker for batch/work/worker.hpp. Every lane goes through GCM's steps, so that all meet for the texts.
  // One with no row to run has an empty one, and touches no tag.
  template <class Thread>
  struct Worker : BlockWorker<Cipher, GpuExecutor<Thread>> {
    using Lane = BlockWorker<Cipher, GpuExecutor<Thread>>;

    const Form& form;
    const Teams<Form, Carryless, Thread>& teams;
    const TeamPowers& powers;
    const Row& row;
    bool has_row;
    typename Form::Prefix prefix{};

    WC_INLINE void start_hash() { Lane::start_hash(powers.by_lane[kLanes - 1]); }

    // GCM encrypts only the counter for the tag, whose prefix the text then shares.
    [[nodiscard]] WC_INLINE Block encrypt(Block counter) {
      prefix = form.prefix(counter);
      return form.apply(prefix, counter.w[3] >> 24);
    }

    [[nodiscard]] WC_INLINE Block load(const u8* bytes, u32 size) const {
      return has_row ? Lane::load(bytes, size) : Block{};
    }

    WC_INLINE void store(u8* bytes, Block block, u32 size) const {
      if (has_row) Lane::store(bytes, block, size);
    }

    [[nodiscard]] WC_INLINE Uint128 ctr_and_absorb(Uint128 counter, const u8* in, u8* out, u32 size,
                                                   Uint128 hash, bool /*hashes_input*/) const {
      return teams.crypt_and_hash({counter, hash, prefix, in, out, size}, row);
    }
  };

  // The whole warp zeroes the output of each lane's row that has failed.
  template <class Thread>
  static WC_INLINE void zero_rows(const Thread& thread, Cipher& cipher, const Row& row, bool has_failed) {
    const u32 failed = thread.ballot(has_failed);
    if (failed == 0) return;
#ifdef __CUDA_ARCH__
    __syncwarp();  // the zeros must land after the text that other lanes wrote
#endif
    const BlockWorker warp(cipher, GpuExecutor(thread, true, kNoClmad));
    WC_NO_UNROLL
    for (u32 lane = 0; lane < kLanes; lane++) {
      if ((failed >> lane & 1) != 0)
        warp.zero(thread.shuffle(row.out, lane), thread.shuffle(row.out_size, lane));
    }
  }
};

}  // namespace warpcipher::kernels
