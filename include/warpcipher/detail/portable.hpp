// The integer names and function markers that let one source serve the CPU and the GPU.
#pragma once
#ifndef __CUDACC_RTC__
#include <bit>
#include <cstddef>
#include <cstdint>
#endif
// WC_INLINE never leaves a symbol behind. That matters on the CPU too: the linker could otherwise
// give the baseline path a copy that was compiled for AVX-512.
#ifdef __CUDACC__
#define WC_INLINE __host__ __device__ __forceinline__
#define WC_OUT_OF_LINE __host__ __device__ __noinline__
#else
#define WC_INLINE inline __attribute__((always_inline))
#define WC_OUT_OF_LINE __attribute__((noinline))
#endif
#define WC_LAMBDA __attribute__((always_inline))
#ifndef WC_KEY_SETUP  // marks the key schedules that the library makes on the host, and device.cuh anywhere
#define WC_KEY_SETUP
#endif

#if defined(__CUDA_ARCH__) || defined(__clang__)
#define WC_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || \
    defined(WC_KEEP_LOOPS)  // with a sanitizer, unrolled ones take minutes to compile
#define WC_UNROLL
#else
#define WC_UNROLL _Pragma("GCC unroll 128")
#endif

// For a loop over round keys. Unrolled, GCC would broadcast them all ahead of time, and spill them.
#ifdef __CUDA_ARCH__
#define WC_UNROLL_ON_GPU WC_UNROLL
#else
#define WC_UNROLL_ON_GPU
#endif

// For a kernel's outer loops, whose copies would outgrow the instruction cache.
#ifdef __CUDA_ARCH__
#define WC_NO_UNROLL _Pragma("unroll 1")
#else
#define WC_NO_UNROLL
#endif

namespace warpcipher {

using std::size_t;
using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

static_assert(std::endian::native == std::endian::little && sizeof(size_t) == 8,
              "warpcipher needs a 64-bit little-endian machine");

template <class T>
WC_INLINE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WC_INLINE constexpr T divide_up(T dividend, T divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

}  // namespace warpcipher
