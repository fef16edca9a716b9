#include "sealed/chunks.hpp"

#include <cinttypes>

#include "message/steps.hpp"

namespace warpcipher {

static_assert(kUnitSize == WARPCIPHER_CHUNK_SIZE && kBlockSize == WARPCIPHER_CHUNK_TAG_SIZE);

CheckedJob check_chunks(const Cipher& cipher, const warpcipher_job& job) {
  constexpr u64 kMostChunks = u64{1} << 38;
  check_fields(job);
  const std::string& name = cipher.algorithm.name;
  if (name != "aes-128-gcm" && name != "aes-256-gcm")
    invalid_argument("chunks are sealed with aes-128-gcm or aes-256-gcm, not %s.", name.c_str());
  if (job.aad_size != 0 || job.tag_size != 0 || (job.flags & WARPCIPHER_PKCS7) != 0)
    invalid_argument("the chunk layer takes no AAD, no tag size and no padding. Leave those zero.");
  if (job.iv_size != kGcmNonceSize)
    invalid_argument("chunks take a base nonce of 12 bytes, not %zu.", job.iv_size);

  const bool sealing = job.operation == WARPCIPHER_SEAL_CHUNKS;
  const bool has_last = (job.flags & WARPCIPHER_MORE_CHUNKS) == 0;
  const size_t stride = sealing ? kUnitSize : kSealedChunkSize;
  const size_t whole = job.in_size / stride, rest = job.in_size % stride;
  if (!has_last && rest != 0) {
    invalid_argument(
        "with WARPCIPHER_MORE_CHUNKS the input must be whole chunks of %zu bytes, and it has %zu.", stride,
        job.in_size);
  }
  if (job.position >= kMostChunks || whole >= kMostChunks - job.position)
    invalid_argument("sealed data has at most 2^38 chunks (4 PiB). Split the data.");
  const size_t tags = kBlockSize * (whole + (has_last ? 1 : 0));
  if (sealing) return {{Pass::kSeal}, job.in_size, 0, job.in_size + tags};
  if (has_last && rest < kBlockSize) reject_chunk(job, job.position + whole, "is cut short");
  return {{Pass::kUnseal}, job.in_size - tags, 0, job.in_size - tags, true};
}

void number_chunks(const warpcipher_job& job, Task& task) {
  task.counter = to_number(read_block(job.iv, kGcmNonceSize));
  task.first_unit = job.position;
  task.has_last_chunk = (job.flags & WARPCIPHER_MORE_CHUNKS) == 0;
}

void run_chunks(const Cipher& cipher, const warpcipher_job& job, std::span<const u8> header) {
  const CheckedJob checked = check_chunks(cipher, job);
  check_output(job, checked.out_size, kSealingIsNotInPlace);
  Wiped<Task> task;
  Steps::run_job(cipher, job, checked, task, true, [&task, &header](const Steps& steps) {
    number_chunks(steps.job, task);
    const u64 bad_chunk = steps.run_after(header, task).bad_chunk;
    if (bad_chunk == Outcome::kNoChunk) return;
    steps.buffers.out.zero(task.out, task.size);
    reject_chunk(steps.job, bad_chunk, "is damaged");
  });
}

void reject_chunk(const warpcipher_job& job, u64 chunk, const char* why) {
  if (job.bad_chunk != nullptr) *job.bad_chunk = chunk;
  throw Error(WARPCIPHER_AUTHENTICATION_FAILED,
              format("chunk %" PRIu64 " of the sealed data %s. Restore it from another copy.", chunk, why));
}

}  // namespace warpcipher
