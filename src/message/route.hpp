// Runs a job's tasks on the device that was chosen, moving the data if it lies elsewhere.
#pragma once

#include <optional>

#include "dispatch/device_choice.hpp"
#include "message/cipher.hpp"
#include "runtime/buffers.hpp"

namespace warpcipher {

// Chooses the device for a job whose running time is mostly that of `task`.
DeviceChoice choose_device(const Cipher& cipher, const warpcipher_job& job, const Task& task,
                           const Buffers& buffers);

// What goes into the job's output along with a task's own.
struct Framing {
  u8* tag = nullptr;  // where the task's tag goes
  size_t tag_size = 0;
  std::span<const u8> header = {};  // comes just before the task's output
};

// If the whole job lies on the GPU that does it, its steps may be only queued. Otherwise each is
// complete on return.
class Route {
 public:
  Route(const warpcipher_job& job, const Buffers& buffers, DeviceChoice& choice, bool may_queue);

  // `buffers` says where the task's own input and output lie. A task that is only queued gives a blank
  // outcome. One whose outcome the caller must check, such as a tag, is always waited for.
  Outcome run(const cpu::Key& key, Task task, const Buffers& buffers, const Framing& framing = {});

  // Copies into the job's output, or into scratch memory in the same place.
  void copy(u8* to, const MemorySpace& source, const void* from, size_t size);

  [[nodiscard]] bool queues() const { return queues_; }
  void wait() const;

  // Whether any output may have been written.
  [[nodiscard]] bool has_begun() const { return has_begun_; }

  void report() const { choice_.fill(job_.report, threads_, remark_); }

 private:
  [[nodiscard]] bool is_resident(const Buffers& buffers) const { return buffers.are_on(choice_.gpu()); }
  void save_previous_blocks(Task& task, const Buffers& buffers, std::optional<Scratch>& saved) const;
  Outcome run_in_gpu_memory(const cpu::Key& key, const Task& task, gpu::Stream stream,
                            const Framing& framing);
  Outcome run_through_gpu(const cpu::Key& key, Task task, const Buffers& buffers,
                          std::optional<Scratch>& previous_blocks);
  Outcome run_on_cpu(const cpu::Key& key, const Task& task, const Buffers& buffers);
  Outcome run_through_host(const cpu::Key& key, const Task& task, const Buffers& buffers);

  const warpcipher_job& job_;
  const Buffers& buffers_;
  DeviceChoice& choice_;
  bool queues_;
  bool has_begun_ = false;
  const char* remark_ = "";  // on how host data crossed
  unsigned threads_ = 1;
};

}  // namespace warpcipher
