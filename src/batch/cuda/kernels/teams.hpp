// GCM's pass over the texts of up to 32 rows under one key. Each lane brings a text. The warp takes them from
// the longest to the shortest, several at a time, each by a *team* of neighbouring lanes. So the rows that
// run side by side have about the same length, and a team's loads and stores are contiguous.
#pragma once

#include "batch/cuda/kernels/executor.hpp"
#include "batch/work/task.hpp"
#include "message/cuda/kernels/hash_powers.hpp"
#include "message/cuda/kernels/keystream.hpp"

namespace warpcipher::kernels {

struct TeamPowers {
  static constexpr u32 kSteps = 8, kTeamSizes = 6;

  Uint128 by_lane[kLanes];                  // H^(32 - l)
  Uint128 by_step[kTeamSizes][kSteps + 1];  // H^(2^b s), for a team of 2^b lanes

  void fill(const HashPowers& powers, const ghash::Subkey& subkey) {
    std::memcpy(by_lane, powers.by_lane, sizeof by_lane);
    for (u32 step = 0; step <= kSteps; step++) {
      for (u32 bits = 0; bits < kTeamSizes; bits++) {
        const Uint128 whole = powers.by_step[(step << bits) / kLanes];
        const u32 rest = (step << bits) % kLanes;
        by_step[bits][step] = rest == 0 ? whole : subkey.multiply(whole, by_lane[kLanes - rest]);
      }
    }
  }
};

template <class Form, class Carryless, class Thread>
class Teams {
 public:
  struct Text {
    Uint128 counter, hash;         // before its first block
    typename Form::Prefix prefix;  // of the counter before that
    const u8* in;
    u8* out;
    u32 size;
  };

  // The texts lie in the task's column of messages, and nothing outside that is read.
  WC_INLINE Teams(const Thread& thread, const Form& form, const TeamPowers& powers, const RowTask& task)
      : thread_(thread), form_(form), powers_(powers), task_(task) {}

  // The whole warp calls it together. Gives the hash after this lane's text, which is that of `row`.
  [[nodiscard]] WC_INLINE Uint128 crypt_and_hash(Text mine, const Row& row) const {
    const bool are_usual = thread_.ballot(row.iv.size != kGcmNonceSize && mine.size != 0) == 0;
    const bool have_aad = thread_.ballot(row.aad.size != 0) != 0;
    const u32 lane = thread_.lane(), count = count_ones(thread_.ballot(mine.size != 0));

    // Lane n learns the size and the owner of the nth longest text, and the place of its own.
    u32 nth = mine.size * kLanes + lane, my_place = lane;
    if (thread_.ballot(thread_.shuffle(mine.size, smaller(lane + 1, kLanes - 1)) > mine.size) != 0) {
      nth = ~sort(~nth);
      my_place = sort(nth % kLanes * kLanes + lane) % kLanes;
    }

    WC_NO_UNROLL
    for (u32 first = 0; first < count;) {
      const u32 longest = thread_.shuffle(nth, first) / kLanes;
      const u32 bits = team_bits(divide_up<u32>(longest, kBlock), count - first);
      const u32 place = first + (lane >> bits), entry = thread_.shuffle(nth, place % kLanes);
      const auto owners = [&](auto value) WC_LAMBDA { return thread_.shuffle(value, entry % kLanes); };
      const Text text{are_usual && longest <= kFirstRunSize ? Uint128{kFirstCount, 0} : owners(mine.counter),
                      have_aad ? owners(mine.hash) : Uint128{},
                      owners(mine.prefix),
                      owners(mine.in),
                      owners(mine.out),
                      place < count ? entry / kLanes : 0};
      const Uint128 hash =
          thread_.shuffle(run(text, bits, longest, are_usual), ((my_place - first) << bits) % kLanes);
      if (my_place - first < kLanes >> bits && my_place < count) mine.hash = hash;
      first += kLanes >> bits;
    }
    return mine.hash;
  }

 private:
  static constexpr u32 kSteps = TeamPowers::kSteps;
  static constexpr u32 kLaneBits = 5;
  static constexpr int kBlock = kBlockSize;

  // With the usual nonce a text's counter starts here, and this much of it lies in the first run.
  static constexpr u32 kFirstCount = 2, kFirstRunSize = (kRun - kFirstCount) * kBlock;

  class Range {
   public:
    WC_INLINE Range(int first, int end) : first_(first), size_(end - smaller(first, end)) {}
    [[nodiscard]] WC_INLINE bool has(int at) const { return static_cast<u32>(at - first_) < size_; }

   private:
    int first_;
    u32 size_;
  };

  // A team has 2^bits lanes. Each takes up to 8 blocks or, in a team whose loads fill a cache line, 16. The
  // last rows get wider teams, so that no lane is left idle.
  static WC_INLINE u32 team_bits(u32 blocks, u32 rows) {
    constexpr u32 kLineBits = 3;
    const u32 by_eight = bits_for(divide_up<u32>(blocks, 8));
    const u32 wanted = smaller(by_eight > kLineBits ? by_eight - 1 : by_eight, kLaneBits);
    return kLaneBits - smaller(kLaneBits - wanted, bits_for(rows));
  }

  // The least b for which 2^b is at least `number`, which is not 0.
  static WC_INLINE u32 bits_for(u32 number) {
#ifdef __CUDA_ARCH__
    return 32 - __clz(number - 1);
#else
    return std::bit_width(number - 1);
#endif
  }

  // Bitonic sort: lane n gets the nth smallest value.
  [[nodiscard]] WC_INLINE u32 sort(u32 value) const {
    const u32 lane = thread_.lane();
    WC_UNROLL
    for (u32 run = 2; run <= kLanes; run *= 2) {
      WC_UNROLL
      for (u32 distance = run / 2; distance != 0; distance /= 2) {
        const u32 other = thread_.shuffle(value, lane ^ distance);
        if ((other < value) == (((lane & distance) == 0) == ((lane & run) == 0))) value = other;
      }
    }
    return value;
  }

  // As in the kernel for messages, a text's last block falls on its team's last lane in the last step. So all
  // lanes multiply by the same power of H in a step, and reduce only now and then. Memory is read and written
  // in aligned blocks, whatever the text's address, and the bytes are shifted in registers.
  [[nodiscard]] WC_INLINE Uint128 run(const Text& text, u32 bits, u32 longest, bool are_usual) const {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(text.in));  // which the compiler forgets in a shuffle
    __builtin_assume(__isGlobal(text.out));
#endif
    const u32 lane = thread_.lane(), team = 1 << bits, rank = lane & (team - 1);
    const u32 lead = misalignment(text.in, kBlock), gap = (0 - misalignment(text.out, kBlock)) % kBlock;
    const bool shifts_in = thread_.ballot(lead != 0) != 0, shifts_out = thread_.ballot(gap != 0) != 0;
    const auto size = static_cast<int>(text.size), stride = static_cast<int>(team * kBlock);

    // A block is `loadable` if the aligned ones around it lie in the column. Those that are `inner` are also
    // whole, and not the first.
    const u64 start = text.in - task_.in.data;
    const auto room = static_cast<int>(smaller<u64>(task_.in.size - start + lead, size + 2 * kBlock));
    const Range loadable(start < lead ? kBlock : 0, smaller(size, room - (2 * kBlock - 1)));
    const Range inner(kBlock, smaller(size - (kBlock - 1), room - (2 * kBlock - 1)));

    u32 steps_after = (longest - 1) / kBlock >> bits;
    int at = (divide_up(size, kBlock) + static_cast<int>(rank - (steps_after + 1) * team)) * kBlock;
    u32 count = static_cast<u32>(text.counter.low) + at / kBlock;
    // An unusual nonce gives a secret counter, which must not decide when, so there every step makes a
    // prefix.
    int prefix_end = are_usual ? kFirstRunSize : 0;
    typename Form::Prefix prefix = text.prefix;
    ghash::ProductSum<Carryless> sum;
    Block data{}, rest{}, before{};

    WC_NO_UNROLL
    for (;; steps_after--, at += stride, count += team) {
      if (loadable.has(at)) {
        const auto* in = reinterpret_cast<const Block*>(text.in + (at - static_cast<int>(lead)));
        data = in[0];
        if (lead != 0) rest = in[1];
      }
      if (const bool enters = at >= prefix_end; thread_.ballot(enters) != 0) {
        enter_run(text, count, team, enters, prefix);
        if (enters && are_usual) prefix_end += kRun * kBlock;
      }
      Block result = form_.apply(prefix, count);
      if (shifts_in) data = bytes_from(data, rest, lead);
      result = result ^ data;
      Block ciphertext = task_.checks_tags ? data : result;
      if (!inner.has(at)) mend_edge(text, at, loadable.has(at), data, result, ciphertext);
      sum.add(to_number(ciphertext), powers_.by_step[bits][steps_after % kSteps]);

      int to = at;
      if (shifts_out) {
        to -= static_cast<int>(kBlock - gap);
        const Block earlier =
            thread_.shuffle(rank == team - 1 ? before : result, lane - rank + ((rank - 1) & (team - 1)));
        before = result;
        result = bytes_from(earlier, result, gap);
      }
      if (inner.has(at)) {
        *reinterpret_cast<Block*>(text.out + to) = result;
      } else if (at >= 0) {
        store_within(text.out, to, size, result);
      }
      if (steps_after % kSteps == 0) {
        const Uint128 hash = sum.reduce();
        sum = {};
        if (steps_after == 0) {
          sum.add(hash, powers_.by_lane[kLanes - team + rank]);
          break;
        }
        sum.add(hash, powers_.by_step[bits][kSteps]);
      }
    }
    if (shifts_out && rank == team - 1 && at + static_cast<int>(gap) < size && size != 0)
      store_within(text.out, at + static_cast<int>(gap), size, bytes_from(before, {}, gap));
    return xor_across_team(sum.reduce(), team);
  }

  // Renews the prefix in the lanes whose `count` enters a run. A team's last lane does so first, and the
  // others can then copy from it.
  WC_INLINE void enter_run(const Text& text, u32 count, u32 team, bool enters,
                           typename Form::Prefix& prefix) const {
    const u32 last = thread_.lane() | (team - 1);
    Block counter = to_block(text.counter);
    counter.w[3] = reverse_bytes(count);
    const auto next = thread_.ballot(enters && thread_.lane() == last) != 0 ? form_.prefix(counter)
                                                                            : thread_.shuffle(prefix, last);
    if (enters) prefix = next;
  }

  // For a block that is not inner. Loads it if `data` is not its own, and makes `ciphertext` what is to be
  // hashed.
  WC_INLINE void mend_edge(const Text& text, int at, bool was_loaded, Block data, Block& result,
                           Block& ciphertext) const {
    const u32 part = at < 0 ? 0 : smaller(static_cast<int>(text.size) - at, kBlock);
    if (part != 0 && !was_loaded) {
      const Block exact = GpuExecutor<Thread>::load(text.in + at, part);
      result = result ^ data ^ exact;
      ciphertext = task_.checks_tags ? exact : result;
    }
    ciphertext = ciphertext & front_mask(part);
    if (at == 0) ciphertext = ciphertext ^ to_block(text.hash);
  }

  [[nodiscard]] WC_INLINE Uint128 xor_across_team(Uint128 hash, u32 team) const {
    WC_NO_UNROLL
    for (u32 distance = 1; distance < team; distance *= 2)
      hash = hash ^ thread_.shuffle(hash, thread_.lane() ^ distance);
    return hash;
  }

  // Stores an aligned block that starts `at` bytes into a text, apart from what falls outside that.
  static WC_INLINE void store_within(u8* text, int at, int size, Block block) {
    u8* address = text + at;
    const u32 bytes = ((1 << smaller(size - at, kBlock)) - 1) & (~u32{0} << -smaller(at, 0));
    const u32 words = bytes & bytes >> 3 & 0x1111, rest = bytes & ~(words * 15);
    WC_UNROLL
    for (u32 i = 0; i < 4; i++) {
      if ((words >> 4 * i & 1) != 0) reinterpret_cast<u32*>(address)[i] = block.w[i];
    }
    if (rest == 0) return;
    WC_UNROLL
    for (u32 i = 0; i < kBlock; i++) {
      if ((rest >> i & 1) != 0) address[i] = static_cast<u8>(block.w[i / 4] >> 8 * (i % 4));
    }
  }

  const Thread& thread_;
  const Form& form_;
  const TeamPowers& powers_;
  const RowTask& task_;
};

}  // namespace warpcipher::kernels
