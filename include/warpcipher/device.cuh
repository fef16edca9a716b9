// warpcipher's ciphers in your own kernels. docs/kernels.md is the manual.
//
// It is header-only C++20, for nvcc and for NVRTC, which also needs --device-as-default-execution-space.
// The public names are those of the namespace warpcipher::device, which the three files below declare.
// What lies under `detail`, and any other name, is private, and may change in any release.
#pragma once

#ifndef __CUDACC__
#error "warpcipher/device.cuh is for CUDA code. Host code includes warpcipher.h."
#endif

#ifdef __CUDACC_RTC__
#include "warpcipher/detail/nvrtc.hpp"
#endif

#define WC_KEY_SETUP __host__ __device__

// The ciphers call constexpr host functions, but only at compile time.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 20013, 20015
#if __GNUC__ >= 11  // unless it optimises, GCC warns of a short key in the dead branches for longer ones
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#include "warpcipher/device/keys.cuh"
#include "warpcipher/device/sealed.cuh"
#include "warpcipher/device/tables.cuh"
#if __GNUC__ >= 11
#pragma GCC diagnostic pop
#endif
#pragma nv_diagnostic pop
