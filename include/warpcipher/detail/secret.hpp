// Wiping and comparing secrets.
#pragma once
#ifndef __CUDACC_RTC__
#include <cstring>
#include <type_traits>
#endif
#include "warpcipher/detail/block.hpp"

namespace warpcipher {

WC_INLINE void wipe(void* bytes, size_t size) {
  std::memset(bytes, 0, size);
#ifndef __CUDA_ARCH__
  asm volatile("" : : "r"(bytes) : "memory");  // or the compiler drops stores that nothing reads
#endif
}

// For a lane's local or shared memory, where `wipe` would be dropped. Its words are `stride` apart.
inline WC_OUT_OF_LINE void wipe_lane(volatile u32* words, u32 count, u32 stride) {
  WC_NO_UNROLL
  for (u32 at = 0; at < count * stride; at += stride) words[at] = 0;
}

// A T that is wiped when it goes out of scope.
template <class T>
struct Wiped : T {
  static_assert(std::is_trivially_copyable_v<T>);

  Wiped() = default;
  explicit Wiped(const T& value) : T(value) {}
  Wiped(const Wiped&) = delete;
  Wiped& operator=(const Wiped&) = delete;
  WC_KEY_SETUP ~Wiped() { wipe(static_cast<T*>(this), sizeof(T)); }
};

// The time taken does not depend on where the blocks differ.
WC_INLINE bool equal_in_constant_time(Block a, Block b) {
  const Block difference = a ^ b;
  u32 any = difference.w[0] | difference.w[1] | difference.w[2] | difference.w[3];
#ifndef __CUDA_ARCH__
  asm volatile("" : "+r"(any));  // or the compiler may compare word by word
#endif
  return any == 0;
}

}  // namespace warpcipher
