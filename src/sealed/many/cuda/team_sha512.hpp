// SHA-512 by a block's first two warps, for the shortest wait on one message. A warp's instruction takes two
// cycles however few of its lanes work, so the work is cut up to need fewer. The threads copy a byte each.
// One warp runs the rounds, while the other works out the schedule's next 16 words.
#pragma once

#include "runtime/cuda/thread.hpp"
#include "sealed/work/sha512.hpp"

namespace warpcipher::kernels {

// Half of the working variables. With a[t] and e[t] as they are before round t, and kw for its constant and
// word,
//
//     e[t+1] = Σ1(e[t]) +  Ch(e[t], e[t-1], e[t-2]) + e[t-3] + a[t-3] + kw
//     a[t+1] = Σ0(a[t]) + Maj(a[t], a[t-1], a[t-2]) - a[t-3] + e[t+1]
//
// So an odd lane that has the e's and an even one that has the a's can share their instructions. The even one
// is two rounds behind, and then each needs the other's last value but one, which leaves time for the
// shuffle.
class Sha512Half {
 public:
  static constexpr int kLag = 2;

  WC_INLINE Sha512Half(u32 lane, const u64* half) : has_a_(lane % 2 == 0) {
    WC_UNROLL
    for (int i = 0; i < 4; i++) x_[i] = half[has_a_ ? (i + kLag) % 4 : i];
  }

  // The value that is `age` steps older than the newest, before step t. As in Sha512::round, only names move.
  WC_INLINE u64& at(int t, int age) { return x_[(age - t) & 3]; }

  // An even lane takes zeros for the constant and the word. In its first steps it only catches up with the
  // state that it was given.
  template <class Thread>
  WC_INLINE void step(const Thread& thread, int t, u64 constant, u64 word, bool is_first) {
    const u64 x = at(t, 0), y = at(t, 1), z = at(t, 2), oldest = at(t, 3), a_mask = 0 - u64{has_a_};
    const u64 sigma = rotr(x, has_a_ ? 28 : 14) ^ rotr(has_a_ ? swapped(x) : x, has_a_ ? 34 - 32 : 18) ^
                      rotr(swapped(x), (has_a_ ? 39 : 41) - 32);
    const u64 choice = z ^ ((x ^ (z & a_mask)) & (y ^ z));  // Maj(x, y, z) is Ch(x ^ z, y, z)
    const u64 early =
        apart(apart(oldest * (a_mask | 1) + constant) + word + thread.shuffle(y, thread.lane() ^ 1));
    at(t, 3) = t < kLag && is_first && has_a_ ? oldest : early + sigma + choice;
  }

 private:
  // Keeps the compiler from regrouping a sum, and so adding some of it last, while the next round waits.
  static WC_INLINE u64 apart(u64 sum) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(sum));
#endif
    return sum;
  }

  static WC_INLINE u64 swapped(u64 x) { return x >> 32 | x << 32; }

  // By fewer than 32 bits, which takes two instructions.
  static WC_INLINE u64 rotr(u64 x, u32 bits) {
    return swapped(x) >> bits << 32 | static_cast<u32>(x >> bits);
  }

  bool has_a_;
  u64 x_[4];
};

struct alignas(16) TeamSha512Memory {
  u64 schedule[Sha512::kRounds], constants[Sha512::kRounds], zeros[Sha512::kRounds], state[8];
};

// As Sha512. Both warps make each call together. `kOffset` is that of a TeamSha512Memory in shared memory.
template <class Thread, size_t kOffset>
class TeamSha512 {
 public:
  static constexpr u32 kWarps = 2, kThreads = kWarps * kLanes;

  // The whole block calls this first, and then meets at a barrier.
  static WC_INLINE void prepare(const Thread& thread) {
    for (u32 t = thread.index(); t < Sha512::kRounds; t += threads_in_block(thread)) {
      memory(thread).constants[t] = Sha512::constant(t);
      memory(thread).zeros[t] = 0;
    }
  }

  WC_INLINE explicit TeamSha512(const Thread& thread) : thread_(thread) {}

  WC_INLINE void start(const Sha512::State& state, u32 size) {
    if (thread_.index() == kLanes) {
      WC_UNROLL
      for (int i = 0; i < 8; i++) memory(thread_).state[i] = state.words[i];
    }
    size_ = size;
  }

  WC_INLINE void update(const void* data, size_t size) {
    append(static_cast<u32>(size), [&](u32 at) WC_LAMBDA { return static_cast<const u8*>(data)[at]; });
  }

  WC_INLINE void update_with_number(u64 number, u32 size) {
    append(size, [&](u32 at) WC_LAMBDA { return static_cast<u8>(number >> 8 * at); });
  }

  // `digest` is in shared memory.
  WC_INLINE void finish(Sha512::Digest& digest) {
    const u32 bits = 8 * size_, size = 17 + (0 - size_ - 17) % kBlockBytes;
    append(size, [&](u32 at) WC_LAMBDA {
      return static_cast<u8>(at == 0 ? 0x80 : at + 4 < size ? 0 : bits >> 8 * (size - 1 - at));
    });
    static_assert(sizeof digest == kThreads);
    reinterpret_cast<u8*>(digest.words)[thread_.index()] =
        big_endian_byte(memory(thread_).state, thread_.index());
    barrier(thread_);
  }

  // The whole block calls this. The two warps run `work`, while the others only meet them at its barriers.
  // A named barrier for two warps would do, but compute-sanitizer's racecheck then loses track of the
  // block's.
  template <class Work>
  static WC_INLINE void run(const Thread& thread, Work work) {
    if (thread.warp() < kWarps) work();
    while (barrier(thread, false)) {
    }
  }

  // Gives whether any thread `is_working`. The emulator's block has only the two warps.
  static WC_INLINE bool barrier([[maybe_unused]] const Thread& thread, bool is_working = true) {
#ifdef __CUDA_ARCH__
    u32 any = 0;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"(u32{is_working})
                 : "memory");
    return any != 0;
#else
    thread.barrier();
    return is_working;
#endif
  }

 private:
  static constexpr u32 kBlockBytes = Sha512::kBlockBytes;

  static WC_INLINE TeamSha512Memory& memory(const Thread& thread) {
    return *reinterpret_cast<TeamSha512Memory*>(thread.shared_memory() + kOffset);
  }

  static WC_INLINE u8& big_endian_byte(u64* words, u32 at) { return reinterpret_cast<u8*>(words)[at ^ 7]; }

  template <class ByteAt>
  WC_INLINE void append(u32 size, ByteAt byte_at) {
    const u32 at = thread_.index();
    WC_NO_UNROLL
    for (u32 done = 0; done < size;) {
      const u32 used = size_ % kBlockBytes,
                part = smaller(smaller(size - done, kBlockBytes - used), kThreads);
      if (at < part) big_endian_byte(memory(thread_).schedule, used + at) = byte_at(done + at);
      done += part;
      size_ += part;
      if (used + part == kBlockBytes) compress(thread_);
    }
  }

  static WC_OUT_OF_LINE void compress(Thread thread) {
    barrier(thread);
    thread.warp() == 0 ? run_rounds(thread) : extend_schedule(thread);
    barrier(thread);
  }

  static WC_INLINE void run_rounds(const Thread& thread) {
    TeamSha512Memory& shared = memory(thread);
    const bool has_e = thread.lane() % 2 != 0;
    const u64 *words = has_e ? shared.schedule : shared.zeros,
              *constants = has_e ? shared.constants : shared.zeros;
    u64* state = shared.state + (has_e ? 4 : 0);
    Sha512Half half(thread.lane(), state);
    WC_NO_UNROLL
    for (u32 first = 0; first < Sha512::kRounds; first += 16) {
      if (first != 0) barrier(thread);
      WC_UNROLL
      for (int t = 0; t < 16; t++) half.step(thread, t, constants[first + t], words[first + t], first == 0);
    }
    Sha512Half later = half;
    WC_UNROLL
    for (int t = 0; t < Sha512Half::kLag; t++) later.step(thread, t, 0, 0, false);
    if (thread.lane() >= 2) return;
    WC_UNROLL
    for (int i = 0; i < 4; i++) state[i] += has_e ? half.at(0, i) : later.at(Sha512Half::kLag, i);
  }

  static WC_INLINE void extend_schedule(const Thread& thread) {
    u64* schedule = memory(thread).schedule;
    u64 w[16];
    WC_UNROLL
    for (int t = 0; t < 16; t++) w[t] = schedule[t];
    WC_NO_UNROLL
    for (u32 first = 16; first < Sha512::kRounds; first += 16) {
      WC_UNROLL
      for (int t = 0; t < 16; t++) {
        const u64 word = Sha512::extend(w, t);
        if (thread.lane() == 0) schedule[first + t] = word;
      }
      barrier(thread);
    }
  }

  const Thread& thread_;
  u32 size_ = 0;
};

}  // namespace warpcipher::kernels
