// GCM (SP 800-38D).
#pragma once

#include "algorithms/mode.hpp"
#include "warpcipher/detail/modes/ghash.hpp"

namespace warpcipher::modes {

struct Gcm : ModeDefaults {
  static constexpr Mode describe(size_t /*block_bytes*/) {
    return {.name = "gcm",
            .kind = Mode::kAead,
            .encrypt = {Pass::kGcmEncrypt},
            .decrypt = {Pass::kGcmDecrypt, Pass::kCtr},  // CTR restores the ciphertext after a bad tag
            .iv = {1, SizeRange::kNoLimit},
            .tag = {12, kBlockSize},
            .needs_wide_blocks = true,
            .has_pieces = true,
            .has_pages = true,
            .has_batches = true};
  }

  static void check_size(const char* /*name*/, const warpcipher_job& /*job*/, size_t size) {
    if (size <= (size_t{1} << 36) - 32) return;
    invalid_argument(
        "a GCM message has at most 2^36 - 32 bytes, and this one has %zu. Use seal, which has no such limit.",
        size);
  }

  static void start(const auto& cipher, const warpcipher_job& job, Task& task) {
    const auto& key = cipher.key;
    const auto* iv = static_cast<const u8*>(job.iv);
    const Uint128 j0 =
        job.iv_size == kGcmNonceSize
            ? to_number(read_block(iv, kGcmNonceSize)) ^ Uint128 { 1, 0 }
            : key.subkey().shift(key.absorb(iv, job.iv_size) ^ ghash::length_block(0, job.iv_size), 1);
    task.width = CounterWidth::kLast32;
    task.counter = advance(j0, 1, task.width);
    task.hash_before = key.absorb(static_cast<const u8*>(job.aad), job.aad_size);
    task.tag_mask = key.encrypt(to_block(j0));
  }

  static void update(const auto& steps, Task& task) {
    Wiped<Task> open(task);
    open.tag_mask = {};
    task.hash_before = to_number(steps.run(open).hash);
    task.counter = advance(task.counter, task.size / kBlockSize, task.width);
  }

  // The pass hashes all but the length block, which joins the tag's mask in `tag_mask`.
  static void finish(const auto& steps, Task& task) {
    const Uint128 lengths = ghash::length_block(steps.job.aad_size, steps.size_before + task.size);
    task.blocks_after = 1;
    task.tag_mask = task.tag_mask ^ to_block(steps.key.subkey().shift(lengths, 1));
    if (task.authenticates()) {
      steps.check_tag(task, Wiped<Outcome>(steps.run(task)));
    } else {
      steps.run_to_tag(task, task.out + task.size);
    }
  }

  static WC_INLINE RowStatus run_row(const RowTask& task, const Row& row, auto& worker) {
    worker.start_hash();
    const Uint128 j0 =
        row.iv.size == kGcmNonceSize
            ? to_number(worker.load(row.iv.bytes, kGcmNonceSize)) ^ Uint128 { 1, 0 }
            : worker.absorb(worker.absorb(Uint128{}, row.iv), ghash::length_block(0, row.iv.size));
    const Block mask = worker.encrypt(to_block(j0));
    const u32 size = task.text_size(row);
    Uint128 hash = worker.absorb(Uint128{}, row.aad);
    hash = worker.ctr_and_absorb(advance(j0, 1, CounterWidth::kLast32), row.in.bytes, row.out, size, hash,
                                 task.checks_tags);
    hash = worker.absorb(hash, ghash::length_block(row.aad.size, size));
    return finish_aead_row(task, row, worker, to_block(hash) ^ mask);
  }
};

}  // namespace warpcipher::modes
