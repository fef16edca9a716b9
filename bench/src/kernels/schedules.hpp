// AES-128, DES and 3DES in ECB, with the key expanded on the host or by each block of the kernel.
#pragma once

#include "bench/src/kernels/variant.hpp"
#include "warpcipher/detail/ciphers/family.hpp"

namespace warpcipher::bench {

struct BareKey {
  Stretch data;
  u32 variant;
  alignas(16) u8 key[24];
};

// A launch takes only as much of these as its kernel uses.
template <class Schedule = KeySchedule>
struct ScheduleArguments {
  BareKey bare;
  alignas(16) Schedule schedule;
};

struct ScheduleCipher {
  const char* name;
  u32 variant;
  void (*expand)(const BareKey& bare, KeySchedule& schedule);
  KernelVariant on_host, on_device;
};

struct ScheduleCiphers {
  ScheduleCipher each[3];
};
ScheduleCiphers schedule_ciphers();

}  // namespace warpcipher::bench
