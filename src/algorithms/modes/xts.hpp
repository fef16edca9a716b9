// XTS (IEEE 1619), with ciphertext stealing.
#pragma once

#include "algorithms/mode.hpp"
#include "warpcipher/detail/modes/xts.hpp"

namespace warpcipher::modes {

struct Xts : ModeDefaults {
  static constexpr Mode describe(size_t /*block_bytes*/) {
    return {.name = "xts",
            .encrypt = {Pass::kXtsEncrypt},
            .decrypt = {Pass::kXtsDecrypt},
            .iv = {kBlockSize},
            .iv_role = ", the tweak",
            .needs_wide_blocks = true,
            .has_double_key = true,
            .has_pages = true};
  }

  static void check_size(const char* name, const warpcipher_job& /*job*/, size_t size) {
    if (size < kBlockSize)
      invalid_argument("%s takes at least one block of 16 bytes, and the data has %zu.", name, size);
  }

  static void start(const auto& cipher, const warpcipher_job& job, Task& task) {
    task.counter = xts::from_block(cipher.second_key->encrypt(read_block(job.iv)));
  }

  // With a partial block at the end, the last whole block goes through the cipher twice. In between,
  // its first bytes change places with the partial block. Decryption takes the two tweaks in reverse.
  static void finish(const auto& steps, Task& task) {
    const size_t partial = task.size % kBlockSize, last = task.size / kBlockSize - 1;
    if (partial == 0) return ModeDefaults::finish(steps, task);
    const auto held = steps.scratch(partial);
    const Wiped<Task> first(one_block(task, last, task.is_inverse() ? last + 1 : last));
    const Wiped<Task> second(one_block(task, last, task.is_inverse() ? last : last + 1));
    task.size = last * kBlockSize;
    steps.run(task);
    steps.run(first);
    steps.copy(held.data(), steps.buffers.in, first.in + kBlockSize, partial);
    steps.copy(first.out + kBlockSize, steps.buffers.out, first.out, partial);
    steps.copy(first.out, steps.buffers.out, held.data(), partial);
    steps.run_on_output(second, second.out);
  }

 private:
  // Block `index` alone, under the tweak of block `tweak_index`.
  static Task one_block(const Task& task, size_t index, size_t tweak_index) {
    Task one = task;
    one.in += index * kBlockSize;
    one.out += index * kBlockSize;
    one.size = kBlockSize;
    one.counter = xts::skip_blocks(task.counter, tweak_index);
    return one;
  }
};

}  // namespace warpcipher::modes
