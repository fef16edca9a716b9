// GPUDirect Storage: reads and writes between a file and GPU memory that pass by host memory.
// NVIDIA's libcufile is loaded here at run time, and nowhere else.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "warpcipher/detail/portable.hpp"

namespace warpcipher::gpu::cufile {

// From WARPCIPHER_CUFILE. Any other value is refused.
enum class Setting : u8 { kAuto, kOn, kOff };
Setting setting();

struct Status {
  // In compatibility mode cuFile itself copies through host memory, which the pinned ring does as well.
  enum Mode : u8 { kUnused, kCompatibility, kDirect } mode;
  std::string reason;
};

// Opening cuFile's driver is slow, so that is done at most once, and only if it might be used.
Status status();

class File {
 public:
  // Null if cuFile is unused; failed from the start if it refuses the file. The descriptor stays the
  // caller's.
  static std::unique_ptr<File> open(int descriptor, bool writes);

  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // These are complete on return, and any thread may call them. After one gives false, all do.
  bool read(u8* to_gpu, size_t size, u64 offset);
  bool write(const u8* from_gpu, size_t size, u64 offset);

  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  explicit File(int descriptor) : descriptor_(descriptor) {}

  template <class Call>
  bool move(const u8* on_gpu, size_t size, Call call);

  int descriptor_;
  void* handle_ = nullptr;
  std::atomic<bool> has_failed_{false};
};

}  // namespace warpcipher::gpu::cufile
