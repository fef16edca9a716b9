// The sealed side of a transfer: a file, or a part of one that the caller holds in memory.
#pragma once

#include "base/error.hpp"
#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

class FileError : public Error {
 public:
  FileError(int number, const char* action);
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

// Offsets count from the transfer's first chunk. Any number of threads may call at once.
class SealedFile {
 public:
  explicit SealedFile(const warpcipher_transfer& transfer)
      : memory_(static_cast<u8*>(transfer.sealed)),
        descriptor_(transfer.descriptor),
        origin_(transfer.file_offset) {}

  [[nodiscard]] bool is_in_memory() const { return memory_ != nullptr; }
  [[nodiscard]] u8* memory() const { return memory_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] u64 file_offset(u64 offset) const { return origin_ + offset; }

  // Gives the bytes read: fewer only if the file ends.
  [[nodiscard]] size_t read(u8* to, size_t size, u64 offset) const;
  void write(const u8* from, size_t size, u64 offset) const;

  // Whether most of a range is in the page cache, going by a few samples.
  [[nodiscard]] bool is_cached(u64 offset, u64 size) const;

 private:
  u8* memory_;
  int descriptor_;
  u64 origin_;
};

}  // namespace warpcipher
