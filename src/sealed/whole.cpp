#include "sealed/whole.hpp"

#include <sys/random.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "dispatch/self_test/cpu.hpp"
#include "runtime/buffers.hpp"
#include "sealed/chunks.hpp"

namespace warpcipher {
namespace {

static_assert(kSaltSize == WARPCIPHER_SALT_SIZE && kHeaderSize == WARPCIPHER_HEADER_SIZE &&
              kGcmNonceSize == WARPCIPHER_NONCE_SIZE);

const Algorithm& algorithm_for_key(const u8* bytes, size_t size) {
  if (size != 16 && size != 32) {
    invalid_argument("a key has 16 or 32 bytes, and this one has %zu.%s", size,
                     size == 64 ? " If it is in hex, decode it first." : "");
  }
  check_buffer("the key", bytes, size);
  return find_algorithm(size == 16 ? "aes-128-gcm" : "aes-256-gcm");
}

std::array<u8, kSaltSize> new_salt() {
  std::array<u8, kSaltSize> salt;
  draw_random_bytes(salt.data(), salt.size());
  return salt;
}

const void* checked_context(const void* context, size_t size) {
  check_buffer("the context", context, size);
  return context;
}

// The job as if its header were chunks too.
warpcipher_job describe(const warpcipher_sealing& job, u32 operation) {
  if ((job.flags & ~u32{WARPCIPHER_IN_ON_GPU | WARPCIPHER_OUT_ON_GPU | WARPCIPHER_WAIT}) != 0)
    invalid_argument("the job has unknown flags, 0x%x. Zero the fields that you do not set.", job.flags);
  warpcipher_job chunks{};
  chunks.operation = operation;
  chunks.flags = job.flags;
  chunks.in = job.in;
  chunks.in_size = job.in_size;
  chunks.out = job.out;
  chunks.out_capacity = job.out_capacity;
  chunks.device = job.device;
  chunks.threads = job.threads;
  chunks.stream = job.stream;
  chunks.report = job.report;
  chunks.bad_chunk = job.bad_chunk;
  check_fields(chunks);
  return chunks;
}

void run_after_header(const SealingKey& key, const Header& header, warpcipher_job& chunks,
                      std::span<const u8> to_store = {}) {
  chunks.iv = header.nonce();
  chunks.iv_size = kGcmNonceSize;
  run_chunks(Cipher(key.algorithm, header.file_key()), chunks, to_store);
}

}  // namespace

SealingKey::SealingKey(const u8* bytes, size_t size) : algorithm(algorithm_for_key(bytes, size)) {
  cpu::require_key_derivation();
  input.hkdf.set_key(bytes, size);
  input.size = static_cast<u32>(size);
}

void draw_random_bytes(u8* bytes, size_t size) {
  while (size != 0) {
    const ssize_t count = getrandom(bytes, size, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw std::system_error(errno, std::generic_category(), "the system gave no random bytes");
    bytes += count;
    size -= count;
  }
}

NewHeader::NewHeader(const SealingKey& key, const void* context, size_t context_size)
    : Header(key.input, new_salt().data(), checked_context(context, context_size), context_size) {}

OpenedHeader::OpenedHeader(const SealingKey& key, const u8* stored, const void* context, size_t context_size)
    : Header(key.input, stored, checked_context(context, context_size), context_size) {
  if (matches(stored)) return;
  throw Error(WARPCIPHER_AUTHENTICATION_FAILED,
              "wrong key or context. If both are right, it is not sealed data or its header is damaged.");
}

size_t checked_unsealed_size(size_t size) {
  if (is_sealed_size(size)) return unsealed_size(size);
  throw Error(WARPCIPHER_AUTHENTICATION_FAILED,
              format("sealed data never has %zu bytes. It is cut short, or is not sealed data.", size));
}

void seal_whole(const SealingKey& key, const warpcipher_sealing& job) {
  warpcipher_job chunks = describe(job, WARPCIPHER_SEAL_CHUNKS);
  check_output(chunks, sealed_size(job.in_size), kSealingIsNotInPlace);
  const NewHeader header(key, job.context, job.context_size);
  chunks.out = static_cast<u8*>(job.out) + kHeaderSize;
  chunks.out_capacity -= kHeaderSize;
  u8 stored[kHeaderSize];
  header.store(stored);
  run_after_header(key, header, chunks, stored);
}

void unseal_whole(const SealingKey& key, const warpcipher_sealing& job) {
  warpcipher_job chunks = describe(job, WARPCIPHER_UNSEAL_CHUNKS);
  const size_t size = checked_unsealed_size(job.in_size);
  check_output(chunks, size, kSealingIsNotInPlace);
  const Buffers buffers(chunks, size);
  if (buffers.in.gpu() == nullptr) buffers.wait_for_stream();
  u8 stored[kHeaderSize];
  buffers.in.copy(stored, job.in, kHeaderSize);
  const OpenedHeader header(key, stored, job.context, job.context_size);
  chunks.in = static_cast<const u8*>(job.in) + kHeaderSize;
  chunks.in_size -= kHeaderSize;
  run_after_header(key, header, chunks);
}

}  // namespace warpcipher
