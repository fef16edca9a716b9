// Jobs on the chunks of sealed data (docs/formats.md), in memory.
#pragma once

#include <span>

#include "message/checks.hpp"

namespace warpcipher {

inline constexpr const char* kSealingIsNotInPlace =
    "the input and the output overlap, and sealing cannot work in place";

inline bool is_on_chunks(const warpcipher_job& job) {
  return job.operation == WARPCIPHER_SEAL_CHUNKS || job.operation == WARPCIPHER_UNSEAL_CHUNKS;
}

// Checks all but the output buffer.
CheckedJob check_chunks(const Cipher& cipher, const warpcipher_job& job);

// Says in a task which chunks it has.
void number_chunks(const warpcipher_job& job, Task& task);

// `header` is written just before the job's output.
void run_chunks(const Cipher& cipher, const warpcipher_job& job, std::span<const u8> header = {});

// Reports that `chunk` failed to authenticate.
[[noreturn]] void reject_chunk(const warpcipher_job& job, u64 chunk, const char* why);

}  // namespace warpcipher
