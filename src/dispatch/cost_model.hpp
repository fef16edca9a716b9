// What `auto` expects work on host data to cost on each device: latency + bytes / rate.
#pragma once

#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// Work as the CPU would do it.
struct CpuWork {
  double core_seconds;  // on one core, by its loops' built-in rates
  unsigned threads;
  double bytes;
  bool is_bulk = false;  // time is proportional to bytes, so a calibrated rate can be used
};

// Work as it would go through a GPU. Bulk kernels are left out, being far faster than PCIe.
struct GpuWork {
  enum Copies : u8 {
    kPinned,            // by the GPU alone
    kPinnedTwice,       // the same, with the output downloaded twice
    kPageable,          // host threads copy it to and from pinned slots
    kPageableKeystream  // they only XOR in what is downloaded
  };

  Copies copies;
  double bytes;
  unsigned threads = 1;
  double set_ups = 1;        // the number of its CUDA calls, as a multiple of a message's
  double other_seconds = 0;  // time that does not overlap the copies
};

// The built-in figures are from an H100 beside a 16-core Xeon (docs/performance.md). Rates are in bytes a
// second.
struct Costs {
  double memory_rate = 35e9;           // what all cores together can read and write
  double share_of_each_thread = 0.75;  // of its lone rate, with others beside it
  double thread_wake_seconds = 20e-6;
  double cuda_start_seconds = 0.6;
  double pipeline_seconds = 50e-6;
  double pipeline_seconds_per_thread = 40e-6;  // for each after the first: their CUDA calls take turns
  double link_rate = 28e9;                     // PCIe's, each way, with both in use
  double pageable_rate = 27e9;                 // the same through the pinned slots
  double pageable_rate_per_thread = 2.5e9;     // each byte is copied twice
  double keystream_rate_per_thread = 3.5e9;    // or once, if only keystream crosses

  // `core_rate` is a calibrated one, or 0.
  [[nodiscard]] double seconds(const CpuWork& work, double core_rate) const;
  [[nodiscard]] double seconds(const GpuWork& work, bool has_started) const;
};

}  // namespace warpcipher
