#include "message/padding.hpp"

#include "warpcipher/detail/modes/pkcs7.hpp"

namespace warpcipher {

Unpadded decrypt_last_block(const Cipher& cipher, const warpcipher_job& job) {
  const size_t block = cipher.algorithm.block_bytes, size = smaller(job.in_size, 2 * block);
  const Buffers buffers(job, job.out != nullptr ? 1 : 0);
  buffers.wait_for_stream();
  u8 end[2 * kBlockSize] = {};  // the last two blocks, or the IV and the only one
  if (job.iv_size != 0) std::memcpy(end, job.iv, block);
  buffers.in.copy(end + 2 * block - size, static_cast<const u8*>(job.in) + job.in_size - size, size);

  Unpadded last{};
  const Task task{.pass = cipher.algorithm.mode.decrypt.main,
                  .block_bytes = static_cast<u8>(block),
                  .in = end + block,
                  .out = reinterpret_cast<u8*>(&last.block),
                  .size = block,
                  .iv = read_block(end, block)};
  static_cast<void>(cipher.key.run(task, 1));
  const size_t padding = pkcs7::size_in(last.block, static_cast<u32>(block));
  if (padding == 0) {
    invalid_argument(
        "the decrypted data does not end in PKCS#7 padding (1 to %zu bytes that each hold their count). "
        "The key or IV is wrong, or the data is damaged or was not padded.",
        block);
  }
  last.size = block - padding;
  return last;
}

// The whole blocks go first, and then the last from scratch memory, so no plaintext enters the output.
void encrypt_with_padding(const Steps& steps, Task& task) {
  const size_t block = task.block_bytes, whole = task.size - block, rest = steps.job.in_size - whole;
  const Block padding = pkcs7::padding(static_cast<u32>(block - rest), task.block_bytes);
  const Scratch padded = steps.scratch(block);
  steps.copy(padded.data(), MemorySpace(), &padding, block);
  steps.copy(padded.data(), steps.buffers.in, task.in + whole, rest);

  task.size = whole;
  const Outcome outcome = steps.run(task);
  task.out += whole;
  task.size = block;
  if (!steps.queues()) {
    task.iv = outcome.hash;
  } else if (whole != 0) {
    task.previous_block = task.out - block;  // CBC's state, which has yet to be computed
  }
  steps.run_on_output(task, padded.data());
}

void decrypt_without_padding(const Steps& steps, Task& task, const Unpadded& last) {
  task.size -= task.block_bytes;
  steps.run(task);
  steps.copy(task.out + task.size, MemorySpace(), &last.block, last.size);
}

}  // namespace warpcipher
