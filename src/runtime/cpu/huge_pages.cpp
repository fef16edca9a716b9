#include "runtime/cpu/huge_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

#include "runtime/cpu/threads.hpp"
#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

void* map_huge_pages(size_t size) {
  constexpr size_t kHugePage = 2 << 20, kLeastForThread = 64 << 20;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (size > SIZE_MAX / 2) return nullptr;
  size = divide_up(size, page) * page;
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t before = (0 - reinterpret_cast<std::uintptr_t>(mapped)) % kHugePage;
  u8* start = static_cast<u8*>(mapped) + before;
  if (before != 0) munmap(mapped, before);
  munmap(start + size, kHugePage - before);
  madvise(start, size, MADV_HUGEPAGE);
  madvise(start, size, MADV_DONTFORK);  // or a fork would copy every pinned page at once

  parallel_for(divide_up(size, kHugePage), threads_worth_using(size / kLeastForThread, 0), [&](size_t index) {
    for (size_t at = index * kHugePage; at < smaller(size, (index + 1) * kHugePage); at += page)
      start[at] = 0;
  });
  return start;
}

}  // namespace warpcipher
