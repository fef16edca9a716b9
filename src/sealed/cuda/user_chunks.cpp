#include "sealed/cuda/user_chunks.hpp"

#include "runtime/buffers.hpp"
#include "sealed/chunks.hpp"
#include "warpcipher/detail/modes/opened_chunks.hpp"

namespace warpcipher {
namespace {

// On the CPU, so that its plaintext never lies in the GPU's memory. Gives the size of all the plaintext.
u64 check_last_chunk(const Cipher& cipher, const u8* nonce, const MemorySpace& space, const u8* sealed,
                     size_t size, u64* bad_chunk) {
  const Scratch last({}, kSealedChunkSize), text({}, kUnitSize);
  warpcipher_job job{};
  job.operation = WARPCIPHER_UNSEAL_CHUNKS;
  job.in = last.data();
  job.in_size = size % kSealedChunkSize;
  job.out = text.data();
  job.out_capacity = kUnitSize;
  job.iv = nonce;
  job.iv_size = kGcmNonceSize;
  job.position = size / kSealedChunkSize;
  job.device = WARPCIPHER_CPU;
  job.bad_chunk = bad_chunk;
  space.copy(last.data(), sealed + size - job.in_size, job.in_size);
  run_chunks(cipher, job);
  return size - kBlockSize * (job.position + 1);
}

}  // namespace

UserChunks::UserChunks(const warpcipher_header& header, const u8* sealed, size_t size, gpu::Stream stream,
                       u64* bad_chunk)
    : gpu_(gpu::start_for(gpu_holding(size != 0 ? sealed : nullptr), stream)) {
  check_buffer("the sealed data", sealed, size);
  if (header.algorithm == nullptr)
    invalid_argument("the header is blank. Fill it with warpcipher_header_open.");
  const Cipher cipher(header.algorithm, header.file_key, header.file_key_size);
  size_ = check_last_chunk(cipher, header.nonce, {gpu_, stream}, sealed, size, bad_chunk);

  Wiped<OpenedChunks> opened(OpenedChunks{OpenedChunks::kLayout,
                                          OpenedChunks::kNoFailure,
                                          sealed,
                                          size_,
                                          to_number(read_block(header.nonce, kGcmNonceSize)),
                                          {},
                                          {}});
  const Wiped<ghash::Subkey> subkey(cipher.key.subkey());
  opened.powers[0] = subkey.h;
  for (size_t i = 1; i < std::size(opened.powers); i++)
    opened.powers[i] = subkey.multiply(opened.powers[i - 1], subkey.h);
  AesSlices<Direction::kEncrypt>::set_keys(cipher.key.schedule().as<Aes>(), opened.keys);

  const gpu::Stream own = gpu_.memory.own_stream();
  on_gpu_.reset(static_cast<OpenedChunks*>(gpu_.memory.allocate(sizeof(OpenedChunks), own)));
  MemorySpace(gpu_, own).copy(on_gpu_.get(), &opened, sizeof(OpenedChunks));
}

void UserChunks::check(u64* bad_chunk) const {
  gpu_.device->wait_for_all();
  u64 failure = 0;
  MemorySpace(gpu_, gpu_.memory.own_stream()).copy(&failure, &on_gpu_->failure, sizeof failure);
  if (failure == OpenedChunks::kNoFailure) return;
  if (failure == OpenedChunks::kOtherLayout)
    invalid_argument("a kernel was compiled with the device.cuh of another release. Compile it again.");
  if (failure == OpenedChunks::kNoSuchChunk)
    invalid_argument("a kernel asked for a chunk past the end of the sealed data. Stop at count().");
  warpcipher_job job{};
  job.bad_chunk = bad_chunk;
  reject_chunk(job, failure, "is damaged");
}

}  // namespace warpcipher
