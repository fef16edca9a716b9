// What a kernel unit tells the topics of a kernel. The units include little else, since nvcc parses
// them several times.
#pragma once

#include "warpcipher/detail/block.hpp"

namespace warpcipher::bench {

struct KernelVariant {
  const char* name;
  const void* entry;
  u32 threads;  // unless the experiment varies them
  u32 shared_bytes;
};

// Aligned data in GPU memory.
struct Stretch {
  const Block* in;
  Block* out;
  u32 blocks;
};

// Counts the threads that find a difference between `in` and `out`.
struct ComparisonArguments {
  Stretch data;
  u32* differences;
};
KernelVariant comparison();

}  // namespace warpcipher::bench
