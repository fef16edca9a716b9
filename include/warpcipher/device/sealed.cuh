// Public: a warp authenticates and decrypts one chunk of sealed data, into registers or shared memory.
// It uses no table. It reads the chunk once, and decrypts nothing until the tag is right.
#pragma once

#include "warpcipher/detail/modes/ghash.hpp"
#include "warpcipher/detail/modes/opened_chunks.hpp"
#include "warpcipher/detail/words/carryless.hpp"
#include "warpcipher/device/keys.cuh"

namespace warpcipher::device {

// A kernel takes a pointer to this, which comes from warpcipher_chunks_open or wc.open_chunks.
class SealedChunks {
 public:
  static constexpr u32 kChunkBytes = kUnitSize;
  static constexpr u32 kLaneBlocks = kUnitBlocks / 32;

  SealedChunks(const SealedChunks&) = delete;  // a copy's failures would never reach the host

  // The plaintext's size, which is authentic, and the number of chunks that hold it.
  [[nodiscard]] __device__ u64 size() const { return has_our_layout() ? opened_.size : 0; }
  [[nodiscard]] __device__ u64 count() const { return divide_up<u64>(size(), kChunkBytes); }

  // For both of these, all 32 lanes of a warp call together, with the same `chunk`. They get its plaintext,
  // then zeros up to kChunkBytes, and true. If it is damaged, or there is no such chunk, they get only zeros
  // and false, and the host's call to close fails.

  // Into registers: blocks[i] is the chunk's Block 32 * i + lane. Index them only in unrolled loops, and
  // have at most 256 threads in a block, or the compiler moves them to local memory, which is off the chip.
  [[nodiscard]] __device__ __forceinline__ bool unseal(u64 chunk, Block (&blocks)[kLaneBlocks]) const {
    return unseal_steps<kLaneBlocks>(chunk, [&](u32 step) -> Block& { return blocks[step]; });
  }

  // Into kChunkBytes of shared memory that are this warp's own, aligned to 16. On return each lane may read
  // all.
  [[nodiscard]] __device__ __forceinline__ bool unseal_to_shared(u64 chunk, void* shared) const {
    if (!__isShared(shared)) __trap();
    Block* mine = static_cast<Block*>(shared) + lane();
    __syncwarp();
    const bool is_good = unseal_steps<1>(chunk, [&](u32 step) -> Block& { return mine[32 * step]; });
    __syncwarp();
    return is_good;
  }

 private:
  using Form = AesSlices<Direction::kEncrypt>;

  static __device__ __forceinline__ u32 lane() {
    u32 number;
    asm("mov.u32 %0, %%laneid;" : "=r"(number));
    return number;
  }

  __device__ void report(u64 failure) const {
    atomicMin(reinterpret_cast<unsigned long long*>(const_cast<u64*>(&opened_.failure)), failure);
  }

  __device__ bool has_our_layout() const {
    if (opened_.layout != OpenedChunks::kLayout) report(OpenedChunks::kOtherLayout);
    return opened_.layout == OpenedChunks::kLayout;
  }

  // `at(step)` is where this lane keeps its Block of that step.
  template <u32 kUnroll, class At>
  __device__ __forceinline__ bool unseal_steps(u64 chunk, At at) const {
    const bool exists = chunk < count();
    const u32 size =
        exists ? static_cast<u32>(smaller<u64>(opened_.size - chunk * kChunkBytes, kChunkBytes)) : 0;
    const u8* in = opened_.chunks + chunk * (kChunkBytes + kBlockSize);
    const auto bytes_from = [&](u32 step) { return size - smaller(size, 16 * (32 * step + lane())); };
    const Uint128 counter = opened_.nonce ^ Uint128{chunk << 32, chunk >> 32};
    const Form aes(detail::AnyThread{}, opened_.keys);

#pragma unroll kUnroll
    for (u32 step = 0; step < kLaneBlocks; step++)
      at(step) = load(in + 16 * (32 * step + lane()), bytes_from(step));

    // Each lane hashes its own Blocks by Horner's rule in H^32.
    Uint128 hash{};
#pragma unroll kUnroll
    for (u32 step = 0; step < kLaneBlocks; step++) {
      if (bytes_from(step) != 0) hash = multiply(hash, opened_.powers[31]) ^ to_number(at(step));
    }
    const bool is_good =
        exists &&
        equal_in_constant_time(load(in + size, kBlockSize),
                               finish_hash(hash, size) ^ aes.apply_one(to_block(counter ^ Uint128{1, 0})));
    if (!__all_sync(0xffffffff, is_good)) {
      if (lane() == 0) report(exists ? chunk : OpenedChunks::kNoSuchChunk);
#pragma unroll kUnroll
      for (u32 step = 0; step < kLaneBlocks; step++) at(step) = {};
      return false;
    }

    // Registers have no index, so there each pass takes the first Blocks, and moves them to the back.
    constexpr u32 kPass = Form::kLaneBlocks;
#pragma unroll 1
    for (u32 first = 0; first < kLaneBlocks; first += kPass) {
      Block blocks[kPass];
      aes.encrypt_counters(counter ^ Uint128{2 + 32 * first + lane(), 0}, blocks);
#pragma unroll
      for (u32 i = 0; i < kPass; i++) {
        u32 step = kUnroll == 1 ? first + i : i;
        const Block plain = at(step) ^ (blocks[i] & front_mask(bytes_from(first + i)));
#pragma unroll
        for (; kUnroll != 1 && step + kPass < kLaneBlocks; step += kPass) at(step) = at(step + kPass);
        at(step) = plain;
      }
    }
    return true;
  }

  // Moves each lane's hash to the place of its last Block, and joins them.
  __device__ __forceinline__ Block finish_hash(Uint128 hash, u32 size) const {
    hash = multiply(hash, opened_.powers[(divide_up<u32>(size, kBlockSize) - 1 - lane()) % 32]);
    for (int distance = 16; distance != 0; distance /= 2) {
      hash.low ^= __shfl_xor_sync(0xffffffff, hash.low, distance);
      hash.high ^= __shfl_xor_sync(0xffffffff, hash.high, distance);
    }
    return to_block(multiply(hash ^ ghash::length_block(0, size), opened_.powers[0]));
  }

  // Out of line, since 32 unrolled copies would take long to compile and overflow the instruction cache.
  static __device__ __noinline__ Uint128 multiply(Uint128 a, Uint128 b) {
    return ghash::multiply<GpuCarryless>(a, b);
  }

  // Up to 16 of `size` bytes, then zeros. The header of sealed data leaves its chunks aligned to 8.
  static __device__ __forceinline__ Block load(const u8* address, u32 size) {
    if (size < kBlockSize || reinterpret_cast<u64>(address) % 8 != 0) return load_bytes(address, size);
    const uint2 front = reinterpret_cast<const uint2*>(address)[0],
                back = reinterpret_cast<const uint2*>(address)[1];
    return {{front.x, front.y, back.x, back.y}};
  }

  static __device__ __noinline__ Block load_bytes(const u8* address, u32 size) {
    Block block{};
#pragma unroll
    for (u32 i = 0; i < kBlockSize; i++) {
      if (i < size) block.w[i / 4] |= u32{address[i]} << 8 * (i % 4);
    }
    return block;
  }

  OpenedChunks opened_;
};

}  // namespace warpcipher::device
