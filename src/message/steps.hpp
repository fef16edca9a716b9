// What a mode is written with: the passes and small copies that make up a job, the same on every device.
#pragma once

#include "message/checks.hpp"
#include "message/route.hpp"

namespace warpcipher {

class Steps {
 public:
  using Body = std::function<void(const Steps&)>;

  // Chooses the device for a job, and runs `body` on it. The task has the job's data, in its main pass. After
  // a failure, no unauthenticated plaintext is left. If `may_queue`, work in a GPU's own memory is not waited
  // for.
  static void run_job(const Cipher& cipher, const warpcipher_job& job, const CheckedJob& checked, Task& task,
                      bool may_queue, const Body& body);

  // Runs a pass from the job's input to its output. The outcome is blank if the pass is only queued, which
  // one that authenticates never is.
  Outcome run(const Task& task) const { return route_.run(key, task, buffers); }

  // The same with other input: `in`, which lies where the output does.
  Outcome run_on_output(const Task& task, const u8* in) const;

  // The same on host memory of the mode's own.
  Outcome run_on_host(const Task& task) const { return route_.run(key, task, Buffers()); }

  // Runs a pass, and writes the tag that it ends with to the output.
  void run_to_tag(const Task& task, u8* tag) const { route_.run(key, task, buffers, {tag, tag_size}); }

  // Runs a pass, and writes `header` just before its output.
  Outcome run_after(std::span<const u8> header, const Task& task) const {
    return route_.run(key, task, buffers, {.header = header});
  }

  // Runs a pass that starts from an IV, and gives the IV for the data after it.
  [[nodiscard]] Block run_to_next_iv(const Task& task) const;

  // Compares `computed` with the tag that follows the ciphertext of `decryption`, a pass of counters. If they
  // differ, it discards the plaintext and throws.
  void check_tag(const Task& decryption, const Outcome& computed) const;

  [[noreturn]] static void refuse_tag();

  // The same steps under another key, which must outlive them. `expand` makes one from its bytes.
  [[nodiscard]] Steps with_key(const cpu::Key& other) const { return {*this, other}; }
  [[nodiscard]] cpu::Key expand(const u8* bytes) const { return cipher.expand(bytes); }

  // Memory where the output lies, and a copy into that or into the output.
  [[nodiscard]] Scratch scratch(size_t size) const { return {buffers.out, size}; }
  void copy(u8* to, const MemorySpace& source, const void* from, size_t size) const {
    route_.copy(to, source, from, size);
  }

  [[nodiscard]] bool queues() const { return route_.queues(); }
  void wait() const { route_.wait(); }

  const Cipher& cipher;
  const cpu::Key& key;        // the one that passes run under
  const warpcipher_job& job;  // after a message's first piece, its `iv` and `aad` may not be read
  const Buffers& buffers;
  const size_t tag_size;
  const u64 size_before;  // of the plaintext in earlier pieces

 private:
  Steps(const Cipher& cipher, const warpcipher_job& job, const Buffers& buffers, const CheckedJob& checked,
        Route& route)
      : cipher(cipher),
        key(cipher.key),
        job(job),
        buffers(buffers),
        tag_size(checked.tag_size),
        size_before(checked.size_before),
        route_(route) {}

  Steps(const Steps& steps, const cpu::Key& key)
      : cipher(steps.cipher),
        key(key),
        job(steps.job),
        buffers(steps.buffers),
        tag_size(steps.tag_size),
        size_before(steps.size_before),
        route_(steps.route_) {}

  void discard_unauthenticated_plaintext(Task decryption) const;

  Route& route_;
};

}  // namespace warpcipher
