// SIV (RFC 5297). S2V, which is made of CMACs under the key's first half, gives the tag. The tag is also the
// IV for CTR under the second half, and comes before the ciphertext.
//
// S2V's strings are the AAD, even if that is empty; the nonce, unless that is empty; and the plaintext.
#pragma once

#include <array>

#include "algorithms/modes/cmac.hpp"

namespace warpcipher::modes {

struct Siv : ModeDefaults {
  // The bits of the tag's last eight bytes that the counter keeps. No short message then carries.
  static constexpr u64 kCounterBits = 0x7fffffff7fffffff;

  static constexpr Mode describe(size_t /*block_bytes*/) {
    return {.name = "siv",
            .kind = Mode::kAead,
            .encrypt = {Pass::kCbcMac, Pass::kCtr},
            .iv = {0, SizeRange::kNoLimit},
            .tag = {kBlockSize},
            .needs_wide_blocks = true,
            .has_double_key = true,
            .changes_key = true,
            .has_batches = true};
  }

  static void start(const auto& /*cipher*/, const warpcipher_job& /*job*/, Task& /*task*/) {}

  // The text moves by a block, which no pass can do in place. There it goes through scratch memory.
  static void finish(const auto& steps, Task& task) {
    const auto with_ctr_key = steps.with_key(*steps.cipher.second_key);
    const auto &in = steps.buffers.in, &out = steps.buffers.out;
    const bool is_in_place = task.in == task.out && task.size != 0;
    const auto held = steps.scratch(is_in_place ? task.size : 0);
    Task ctr = task;
    ctr.pass = Pass::kCtr;
    Block tag;
    if (steps.job.operation == WARPCIPHER_ENCRYPT) {
      tag = s2v_of_message(steps, task, in, [&](const Task& mac) { return steps.run(mac); });
      ctr.counter = counter_from(tag);
      ctr.out = is_in_place ? held.data() : task.out + kBlockSize;
      with_ctr_key.run(ctr);
      steps.copy(task.out + kBlockSize, out, ctr.out, task.size);
      return steps.copy(task.out, {}, &tag, kBlockSize);
    }
    in.copy(&tag, task.in, kBlockSize);
    ctr.counter = counter_from(tag);
    ctr.in += kBlockSize;
    if (is_in_place) ctr.out = held.data();
    with_ctr_key.run(ctr);
    task.in = ctr.out;
    const Wiped<Block> computed(
        s2v_of_message(steps, task, out, [&](const Task& mac) { return steps.run_on_output(mac, mac.in); }));
    if (!equal_in_constant_time(tag, computed)) {
      out.zero(ctr.out, task.size);
      steps.refuse_tag();
    }
    steps.copy(task.out, out, ctr.out, task.size);
    steps.wait();
  }

  static WC_INLINE RowStatus run_row(const RowTask& task, const Row& row, auto& worker) {
    const u32 size = task.text_size(row);
    Row second = row;
    second.key += task.key_size;
    Block given{};
    if (task.checks_tags) {
      given = worker.load(row.in.bytes, kBlockSize);
      worker.set_key(task, second);
      worker.ctr(counter_from(given), row.in.bytes + kBlockSize, row.out, size);
      worker.set_key(task, row);
    }
    const u8* text = task.checks_tags ? row.out : row.in.bytes;
    const u32 head = head_of(size);
    const Block tag = s2v(worker, row.aad, row.iv, worker.chain({}, {{text, head}, nullptr, head}),
                          Cell{text + head, size - head});
    if (task.checks_tags)
      return equal_in_constant_time(tag, given) ? WARPCIPHER_ROW_OK : WARPCIPHER_ROW_BAD_TAG;
    worker.store(row.out, tag, kBlockSize);
    worker.set_key(task, second);
    worker.ctr(counter_from(tag), row.in.bytes, row.out + kBlockSize, size);
    return WARPCIPHER_ROW_OK;
  }

 private:
  static WC_INLINE Uint128 counter_from(Block tag) {
    const Uint128 number = to_number(tag);
    return {number.low & kCounterBits, number.high};
  }

  // S2V changes the plaintext's last 16 bytes. The *head* is the whole blocks before those, and the *tail*
  // the rest, of at most 31 bytes.
  template <class Size>
  static WC_INLINE Size head_of(Size size) {
    return size < kBlockSize ? 0 : (size / kBlockSize - 1) * kBlockSize;
  }

  // `state` is the CBC-MAC of the head. The strings have `bytes` and a `size`.
  template <class String>
  static WC_INLINE Block s2v(auto& worker, String aad, String nonce, Block state, Cell tail) {
    const Block encrypted_zero = worker.encrypt({});
    const auto last_mask = [&](size_t size)
                               WC_LAMBDA { return Cmac::last_mask(encrypted_zero, size, kBlockSize); };
    Block d = worker.encrypt(last_mask(kBlockSize));
    WC_NO_UNROLL
    for (int i = 0; i < (nonce.size != 0 ? 2 : 1); i++) {
      const String string = i == 0 ? aad : nonce;
      d = Cmac::doubled(d, kBlockSize) ^
          worker.chain({}, {string, nullptr, string.size == 0 ? 1 : string.size, last_mask(string.size)});
    }

    const u32 partial = tail.size % kBlockSize;
    Block last = worker.load(tail.bytes + tail.size - partial, partial);
    if (tail.size < kBlockSize) {
      last = last ^ Cmac::padding(partial) ^ Cmac::doubled(d, kBlockSize) ^ last_mask(kBlockSize);
    } else if (partial == 0) {
      last = state ^ worker.load(tail.bytes, kBlockSize) ^ d ^ last_mask(kBlockSize);
    } else {
      const Uint128 number = to_number(d);
      state = state ^ worker.load(tail.bytes, kBlockSize) ^ to_block(shift_right(number, 8 * partial));
      last =
          last ^ worker.encrypt(state) ^ to_block(shift_left(number, 128 - 8 * partial)) ^ last_mask(partial);
    }
    return worker.encrypt(last);
  }

  // What `s2v` needs of a worker, for a message of any size.
  template <class Key>
  struct HostWorker {
    struct String {
      const u8* bytes;
      size_t size;
    };
    struct Mac {
      String in;
      u8* out;
      size_t end;
      Block last_mask;
    };

    static Block load(const u8* bytes, size_t size) { return size == 0 ? Block{} : read_block(bytes, size); }
    [[nodiscard]] Block encrypt(Block block) const { return key.encrypt(block); }
    [[nodiscard]] Block chain(Block state, const Mac& mac) const {
      const size_t last = (mac.end - 1) / kBlockSize * kBlockSize;
      return encrypt(key.mac(state, mac.in.bytes, last) ^ load(mac.in.bytes + last, mac.in.size - last) ^
                     mac.last_mask);
    }

    const Key& key;
  };

  // The plaintext is the task's input, which lies in `space`, where `run` can read it.
  static Block s2v_of_message(const auto& steps, Task mac, const auto& space, auto run) {
    using Worker = HostWorker<std::remove_cvref_t<decltype(steps.key)>>;
    using String = typename Worker::String;
    const warpcipher_job& job = steps.job;
    const size_t head = head_of(mac.size);
    const auto tail_size = static_cast<u32>(mac.size - head);
    Wiped<std::array<u8, 2 * kBlockSize>> tail;
    space.copy(tail.data(), mac.in + head, tail_size);
    mac.size = head;
    const Wiped<Outcome> state(head != 0 ? run(mac) : Outcome{});
    const Worker worker{steps.key};
    return s2v(worker, String{static_cast<const u8*>(job.aad), job.aad_size},
               String{static_cast<const u8*>(job.iv), job.iv_size}, state.hash, {tail.data(), tail_size});
  }
};

}  // namespace warpcipher::modes
