#include "bench/src/kernels/schedules.hpp"

#include "bench/src/kernels/aes_128.hpp"
#include "bench/src/kernels/aes_on_host.hpp"
#include "bench/src/kernels/unit.hpp"
#include "warpcipher/detail/ciphers/des.hpp"

namespace warpcipher::bench {
namespace {

struct AesForm {
  using Schedule = Aes::Schedule;
  using Tables = AesTables<Direction::kEncrypt, false>;
  static constexpr LaunchShape kShape = kernels::kTableShape;
  static constexpr u32 kTableBytes = Tables::kSharedBytes, kLaneBlocks = 1;

  static void expand_on_host(const BareKey& bare, KeySchedule& schedule) {
    schedule.create<Aes>() = aes_128_schedule(bare.key, Direction::kEncrypt);
  }

  template <class Thread>
  WC_INLINE explicit AesForm(const Thread& thread) : tables(thread) {}

  // On four equal columns, the last round is the S-box alone.
  template <class Thread>
  WC_INLINE void expand(const Thread& thread, const BareKey& bare, Schedule& schedule) const {
    if (thread.index() != 0) return;
    Aes::expand(bare.key, 16, false, schedule,
                [&](u32 word) { return tables.last_round({{word, word, word, word}}, {}).w[0]; });
  }

  WC_INLINE void apply(const Schedule& schedule, u32 (&words)[4]) const {
    const Block block = aes_128(tables, schedule.encrypt, {{words[0], words[1], words[2], words[3]}});
    WC_UNROLL
    for (int i = 0; i < 4; i++) words[i] = block.w[i];
  }

  Tables tables;
};

struct DesForm {
  using Schedule = Des::Schedule;
  static constexpr LaunchShape kShape = {128, 4, 0};
  static constexpr u32 kTableBytes = 0, kLaneBlocks = Des::kLaneBlocks;

  static void expand_on_host(const BareKey& bare, KeySchedule& schedule) {
    Des::expand(bare.variant, bare.key, schedule.create<Des>());
  }

  template <class Thread>
  WC_INLINE explicit DesForm(const Thread& /*thread*/) {}

  // Each bit of a round key is a bit of the key, so a thread takes one in every round.
  template <class Thread>
  static WC_INLINE void expand(const Thread& thread, const BareKey& bare, Schedule& schedule) {
    const int stages = bare.variant == 0 ? 1 : 3;
    if (thread.index() == 0) {
      schedule.stages = stages;
      schedule.two = 2;
    }
    if (thread.index() >= 48) return;
    WC_NO_UNROLL
    for (int round = 0; round < Des::kRounds; round++) {
      const int bit = Des::key_bit(round, static_cast<int>(thread.index()));
      for (int stage = 0; stage < stages; stage++) {
        const int at = Des::kRounds * stage + (stage == 1 ? Des::kRounds - 1 - round : round);
        schedule.masks[at][thread.index()] = -(bare.key[8 * stage + bit / 8] >> (7 - bit % 8) & 1);
      }
    }
  }

  static WC_INLINE void apply(const Schedule& schedule, u32 (&words)[Des::kSlices]) {
    Des::apply<Direction::kEncrypt>(schedule, words);
  }
};

template <class Form>
struct HostScheduleKernel {
  using Arguments = ScheduleArguments<typename Form::Schedule>;
  static constexpr LaunchShape kShape = Form::kShape;
  static constexpr u32 kSharedBytes = Form::kTableBytes;

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const Form form(thread);
    for_each_lane_of<Form::kLaneBlocks>(thread, arguments.bare.data,
                                        [&](auto& words) { form.apply(arguments.schedule, words); });
  }
};

template <class Form>
struct DeviceScheduleKernel {
  using Arguments = BareKey;
  static constexpr LaunchShape kShape = Form::kShape;
  static constexpr u32 kSharedBytes = Form::kTableBytes + sizeof(typename Form::Schedule);

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const BareKey& bare) {
    const Form form(thread);
    auto& schedule = *reinterpret_cast<typename Form::Schedule*>(thread.shared_memory() + Form::kTableBytes);
    form.expand(thread, bare, schedule);
    thread.barrier();
    for_each_lane_of<Form::kLaneBlocks>(thread, bare.data, [&](auto& words) { form.apply(schedule, words); });
  }
};

template <class Form>
ScheduleCipher describe(const char* name, u32 variant) {
  return {name, variant, Form::expand_on_host, variant_of<HostScheduleKernel<Form>>("on the host"),
          variant_of<DeviceScheduleKernel<Form>>("on the device")};
}

}  // namespace

ScheduleCiphers schedule_ciphers() {
  return {{describe<AesForm>("aes-128", 0), describe<DesForm>("des", 0), describe<DesForm>("des-ede3", 2)}};
}

}  // namespace warpcipher::bench
