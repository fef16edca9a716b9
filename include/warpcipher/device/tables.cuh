// Public: AES by tables in shared memory, which is faster than a BulkKey and takes one block at a time.
//
// THE TABLES ARE INDEXED BY SECRET BYTES. Each entry is repeated in all 32 banks, and a lane reads only its
// own bank, so no key or data can cause a bank conflict. That argument needs:
//
//   - memory that is really shared memory. In any other, the cache shows the index
//   - no table that lies across byte 128 Ki of the multiprocessor's shared memory, since on Hopper loads from
//     above there can be delayed. So give the start of the block's shared memory, keep your own data after
//     the tables, and launch so that a multiprocessor holds one block
//   - nothing else writing the tables while they are in use
//
// It is not a claim of constant time: see docs/security.md.
#pragma once

#include "warpcipher/detail/ciphers/aes/tables.hpp"
#include "warpcipher/device/keys.cuh"

namespace warpcipher::device {

// An AES key for Tables<kCount, kDirection>. It is made on the host or in a kernel.
template <class Cipher, int kCount = 2, Direction kDirection = Direction::kEncrypt>
class TableKey {
  static_assert(std::is_same_v<typename Cipher::Family, Aes>, "only AES has tables");
  using Form = GpuForm<Aes, kDirection, kCount == 2>;

 public:
  TableKey() = default;

  WC_INLINE explicit TableKey(const void* bytes) {
    Wiped<Aes::Schedule> schedule;
    detail::expand<Cipher>(bytes, kDirection, schedule);
    Form::set_keys(schedule, keys_);
  }

 private:
  template <int, Direction>
  friend class Tables;

  typename Form::Keys keys_;
};

// Two tables take 64 KiB, and four take 160 KiB and save a rotation. They serve any number of keys.
template <int kCount = 2, Direction kDirection = Direction::kEncrypt>
class Tables {
  static_assert(kCount == 2 || kCount == 4, "there are two tables or four");
  using Form = GpuForm<Aes, kDirection, kCount == 2>;

 public:
  static constexpr u32 kSharedBytes = Form::kSharedBytes;
  static constexpr u32 kBlocks = 8;  // of `keystream`

  // Fills kSharedBytes of shared memory, aligned to 4. All the threads of a block call this together, and
  // they must be whole warps. It traps if they are not, or if that is other memory.
  __device__ __forceinline__ explicit Tables(void* shared) : shared_(static_cast<u8*>(shared)) {
    const u32 threads = blockDim.x * blockDim.y * blockDim.z;
    if (!__isShared(shared) || threads % 32 != 0) __trap();
    const u32 index = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    lane_ = index % 32;
    static_cast<void>(AesTables<kDirection, kCount == 2>(Thread{shared_, lane_, index / 32, threads / 32}));
    __syncthreads();
  }

  // Encrypts or decrypts one block.
  template <class Cipher>
  [[nodiscard]] __device__ __forceinline__ Block apply(const TableKey<Cipher, kCount, kDirection>& key,
                                                       Block block) const {
    return form(key).apply_one(block);
  }

  // As BulkKey::keystream. It is fastest where the warp's first counter is a multiple of 256.
  template <class Cipher>
  __device__ __forceinline__ void keystream(const TableKey<Cipher, kCount, kDirection>& key, Block iv,
                                            u64 first, Block (&blocks)[kBlocks]) const {
    const Form aes = form(key);
    typename Form::Prefix prefix{};
    WC_UNROLL
    for (u32 i = 0; i < kBlocks; i++) {
      const Uint128 counter = detail::counter_at<kBlockSize>(iv, first + 32 * i);
      const auto last_byte = static_cast<u8>(counter.low);
      if (i == 0 || last_byte < 32) prefix = aes.prefix(to_block(counter));
      blocks[i] = aes.apply(prefix, last_byte);
    }
  }

 private:
  // The thread context of a form. A form fills the entries from `warp` on, so with 256 it fills none.
  struct Thread {
    u8* shared;
    u32 lane_number, warp_number, warp_count;

    WC_INLINE u8* shared_memory() const { return shared; }
    WC_INLINE u32 lane() const { return lane_number; }
    WC_INLINE u32 warp() const { return warp_number; }
    WC_INLINE u32 warps() const { return warp_count; }
    WC_INLINE void barrier() const {}
  };

  template <class Cipher>
  __device__ __forceinline__ Form form(const TableKey<Cipher, kCount, kDirection>& key) const {
    __builtin_assume(key.keys_.rounds == Cipher::kKeyBytes / 4 + 6);
    return {Thread{shared_, lane_, 256, 1}, key.keys_};
  }

  u8* shared_;
  u32 lane_;
};

}  // namespace warpcipher::device
