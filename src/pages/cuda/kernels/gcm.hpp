// GCM on pages. A warp takes a page at a time through the loop of the kernel for messages.
#pragma once

#include "message/cuda/kernels/gcm.hpp"
#include "pages/cuda/kernels/steps.hpp"

namespace warpcipher::kernels {

// With a cipher, this is the whole job: a bad page's plaintext is written, and discarded before the kernel
// ends. With NoCipher it runs after CTR has encrypted, or before CTR decrypts and passes over the bad pages.
template <class CipherForm, class Carryless>
struct GcmPagesKernel {
  using Form = CipherForm;
  static constexpr LaunchShape kShape = kGcmShapeOf<Form>;

  struct Arguments {
    Pages pages;
    const Block* masks;  // with NoCipher: each page's encrypted J0
    typename Form::Keys keys;
    HashPowers powers;
    Uint128 first_factor, clear_factor;  // these move the AAD's first block, and its others, to their places
  };

  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const Form form(thread, arguments.keys);
    const auto count = static_cast<u32>(arguments.pages.count);
    const NextUnit<Form, Thread> next(thread);

    // Lanes read different constants one after another, which a small page would feel. The shuffle stops the
    // compiler from doing so for each page. A mixed form has larger pages, and no registers to spare.
    Uint128 lane_power = arguments.powers.by_lane[thread.lane()];
    if constexpr (!IsMixed<Form>) lane_power = thread.shuffle(lane_power, thread.lane());

    // Lane n keeps the hash of the warp's nth page, so that 32 pages are finished side by side.
    for (u32 page = warp_rank(thread); page < count;) {
      Uint128 kept{};
      u32 mine = count;
      WC_NO_UNROLL
      for (u32 n = 0; n < kLanes && page < count; n++, page = next(page)) {
        const Uint128 sum = run_page(thread, form, arguments, page);
        const Uint128 hash = thread.xor_across_warp(ghash::multiply<Carryless>(sum, lane_power));
        if (n == thread.lane()) {
          kept = hash;
          mine = page;
        }
      }
      const bool is_bad = mine < count && !finish(form, arguments, mine, kept);
      WC_NO_UNROLL
      for (u32 bad = thread.ballot(is_bad), lane = 0; bad != 0; bad >>= 1, lane++) {
        if ((bad & 1) != 0) discard(thread, form, arguments.pages, thread.shuffle(mine, lane));
      }
    }
  }

 private:
  // The AAD's first block is the page's number and this many of its clear bytes.
  static constexpr u32 kBesideNumber = kBlockSize - sizeof(u64);
  static constexpr bool kEncrypts = GcmKernel<Form, Carryless>::kEncrypts;

  static WC_INLINE bool decrypts(const Pages& pages) { return pages.pass == Pass::kGcmDecrypt; }

  // The whole warp runs a page. Each lane gets its sum, of all but the AAD's first block and the lengths.
  template <class Thread>
  static WC_INLINE Uint128 run_page(const Thread& thread, const Form& form, const Arguments& arguments,
                                    u32 page) {
    const Pages& pages = arguments.pages;
    const size_t start = size_t{page} * pages.page_size;
    const u8* in = kEncrypts || decrypts(pages) ? pages.in : pages.out;
    Task span{.pass = decrypts(pages) ? Pass::kGcmDecrypt : Pass::kGcmEncrypt,
              .in = in + start + pages.clear_size,
              .out = pages.out + start + pages.clear_size,
              .size = pages.body_size(),
              .width = CounterWidth::kLast32};
    if constexpr (kEncrypts) span.counter = advance(to_number(pages.first_counter(page)), 1, span.width);
    const Uint128 sum = run_span(thread, form, arguments.powers, span);
    if (pages.copies_clear_bytes()) copy_clear_bytes(thread, pages, page);
    if (pages.clear_size <= kBesideNumber) return sum;
    span.in = pages.in + start + kBesideNumber;
    span.size = pages.clear_size - kBesideNumber;
    const Uint128 clear = run_span(thread, NoCipher(thread, {}), arguments.powers, span);
    return sum ^ ghash::multiply<Carryless>(clear, arguments.clear_factor);
  }

  template <class Thread, class SpanForm>
  static WC_INLINE Uint128 run_span(const Thread& thread, const SpanForm& form, const HashPowers& powers,
                                    const Task& span) {
    using Gcm = GcmKernel<SpanForm, Carryless>;
    const bool is_full = Tile::fills_steps<SpanForm>(static_cast<u32>(span.size));
    Uint128 sum{};
    WC_NO_UNROLL
    for (u32 index = 0; index < static_cast<u32>(span.units()); index++) {
      const Task unit = span.subtask(index, 1);
      sum = sum ^
            Gcm::shift(powers, Gcm::crypt_and_sum(thread, form, powers, unit, is_full), unit.blocks_after);
    }
    return sum;
  }

  // One lane writes or checks a page's tag. Gives whether the page is good.
  static WC_INLINE bool finish(const Form& form, const Arguments& arguments, u32 page, Uint128 hash) {
    const Pages& pages = arguments.pages;
    const Block clear =
        Bounds(pages.clear_size).load(pages.in + size_t{page} * pages.page_size, -int{sizeof(u64)});
    hash = hash ^ ghash::multiply<Carryless>(to_number(pages.number(page) ^ clear), arguments.first_factor) ^
           ghash::length_block(sizeof(u64) + pages.clear_size, pages.body_size());
    Block tag = to_block(ghash::multiply<Carryless>(hash, arguments.powers.squares[0]));
    if constexpr (kEncrypts) {
      tag = tag ^ form.apply_one(pages.first_counter(page));
    } else {
      tag = tag ^ arguments.masks[page];
    }
    u8* stored = pages.tags + size_t{page} * kBlockSize;
    if (!decrypts(pages)) {
      Bounds(kBlockSize).store(stored, 0, tag);
      return true;
    }
    const bool is_good = equal_in_constant_time(tag, Bounds(kBlockSize).load(stored, 0));
    pages.status[page] = is_good ? 0 : 1;
    if (!is_good && pages.any_bad != nullptr) *pages.any_bad = 1;
    return is_good;
  }

  // The whole warp zeroes a bad page or, in place, gives it back its ciphertext.
  template <class Thread>
  static WC_INLINE void discard(const Thread& thread, [[maybe_unused]] const Form& form, const Pages& pages,
                                u32 page) {
#ifdef __CUDA_ARCH__
    __syncwarp();  // other lanes wrote these bytes
#endif
    u8* out = pages.out + size_t{page} * pages.page_size;
    if (pages.in != pages.out) {
      WC_NO_UNROLL
      for (u32 at = kBlockSize * thread.lane(); at < pages.page_size; at += kBlockSize * kLanes)
        Bounds(pages.page_size).store(out, static_cast<int>(at), {});
    } else if constexpr (kEncrypts) {
      const Bounds body(pages.body_size());
      const Uint128 counter = to_number(pages.first_counter(page));
      out += pages.clear_size;
      WC_NO_UNROLL
      for (u32 at = kBlockSize * thread.lane(); at < pages.body_size(); at += kBlockSize * kLanes) {
        const Block keystream =
            form.apply_one(to_block(advance(counter, 1 + at / kBlockSize, CounterWidth::kLast32)));
        body.store(out, static_cast<int>(at), body.load(out, static_cast<int>(at)) ^ keystream);
      }
    }
  }
};

}  // namespace warpcipher::kernels
