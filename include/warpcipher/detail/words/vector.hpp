// `Vector`: as many blocks as this source's instruction set can encrypt at once. It lies in a namespace named
// by WC_ISA, so a template that takes it has a separate symbol for each instruction set. Operations work on
// each block separately, unless they say otherwise.
#pragma once

#include <cstring>

#include "warpcipher/detail/block.hpp"

#if defined(__x86_64__) && defined(__AES__) && !defined(WC_PORTABLE)
#define WC_AES_INSTRUCTIONS 1
#include "warpcipher/detail/words/vector/x86.hpp"
#elif defined(__aarch64__) && !defined(WC_PORTABLE)
#define WC_AES_INSTRUCTIONS 1
#include "warpcipher/detail/words/vector/arm.hpp"
#else
#define WC_AES_INSTRUCTIONS 0
#include "warpcipher/detail/words/vector/portable.hpp"
#endif

namespace warpcipher {
inline namespace WC_ISA {

inline constexpr size_t kVectorSize = sizeof(Vector);
inline constexpr size_t kVectorBlocks = kVectorSize / kBlockSize;

WC_INLINE Vector operator^(Vector a, Vector b) { return {a.raw ^ b.raw}; }
WC_INLINE Vector operator&(Vector a, Vector b) { return {a.raw & b.raw}; }

WC_INLINE Vector load_vector(const void* bytes) {
  Vector vector;
  std::memcpy(&vector.raw, bytes, kVectorSize);
  return vector;
}

WC_INLINE void store_vector(void* bytes, Vector vector) { std::memcpy(bytes, &vector.raw, kVectorSize); }

// The first `size` bytes, which may be none, then zeros.
WC_INLINE Vector load_part(const void* bytes, size_t size) {
#ifdef __AVX512BW__
  return {_mm512_maskz_loadu_epi8(_bzhi_u64(~u64{0}, static_cast<u32>(size)), bytes)};
#else
  if (size == kVectorSize) return load_vector(bytes);
  Vector vector{};
  std::memcpy(&vector.raw, bytes, size);
  return vector;
#endif
}

WC_INLINE void store_part(void* bytes, Vector vector, size_t size) {
#ifdef __AVX512BW__
  _mm512_mask_storeu_epi8(bytes, _bzhi_u64(~u64{0}, static_cast<u32>(size)), vector.raw);
#else
  if (size == kVectorSize) {
    store_vector(bytes, vector);
  } else {
    std::memcpy(bytes, &vector.raw, size);
  }
#endif
}

// Zeroes all but the first `size` bytes.
WC_INLINE Vector keep_part(Vector vector, size_t size) {
  constexpr u64 kOnes = ~u64{0};
  static constexpr u64 kOnesThenZeros[16] = {kOnes, kOnes, kOnes, kOnes, kOnes, kOnes, kOnes, kOnes};
  return vector & load_vector(reinterpret_cast<const u8*>(kOnesThenZeros) + 64 - size);
}

// Adds 32-bit words, with no carry between them.
WC_INLINE Vector add_words(Vector a, Vector b) {
  using Words [[gnu::vector_size(kVectorSize)]] = u32;
  return {reinterpret_cast<decltype(a.raw)>(reinterpret_cast<Words>(a.raw) + reinterpret_cast<Words>(b.raw))};
}

// The first block as it lies in the register, with no change of byte order.
template <class T>
WC_INLINE T first_block(Vector vector) {
  T value;
  std::memcpy(&value, &vector.raw, kBlockSize);
  return value;
}

// `number` in the first block, and zeros in the rest.
WC_INLINE Vector from_number(Uint128 number) {
  Vector vector{};
  vector.raw[0] = static_cast<long long>(number.low);
  vector.raw[1] = static_cast<long long>(number.high);
  return vector;
}

}  // namespace WC_ISA
}  // namespace warpcipher
