// The CPU's inner loops for a form whose vectors hold whole blocks, with the mode fused in. Each input byte
// is read once, so what is decrypted is what was hashed, even if someone else is changing the input.
#pragma once

#include "message/cpu/interleaved_cbc.hpp"
#include "message/cpu/loop_parts.hpp"
#include "message/cpu/vector_ghash.hpp"
#include "message/work/chain.hpp"
#include "warpcipher/detail/ciphers/forms.hpp"
#include "warpcipher/detail/modes/xts.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

template <class Family, Direction kDirection>
void ecb(const KeySchedule& schedule, const u8* in, u8* out, size_t size) {
  using Form = CpuForm<Family, kDirection, Vector>;
  const Form form(schedule.as<Family>());
  constexpr size_t kStride = Form::kWide * kVectorSize;
  for (; size >= kStride; in += kStride, out += kStride, size -= kStride) {
    prefetch<kStride>(in, out);
    Vector blocks[Form::kWide];
    WC_UNROLL
    for (size_t i = 0; i < Form::kWide; i++) blocks[i] = load_vector(in + i * kVectorSize);
    form.apply(blocks, kNoWork);
    WC_UNROLL
    for (size_t i = 0; i < Form::kWide; i++) store_vector(out + i * kVectorSize, blocks[i]);
  }
  for (size_t first = 0; first < size; first += Form::kNarrow * kVectorSize) {
    Vector blocks[Form::kNarrow] = {};
    for (size_t i = 0, at = first; i < Form::kNarrow && at < size; i++, at += kVectorSize) {
      blocks[i] = load_part(in + at, smaller(size - at, kVectorSize));
    }
    form.apply(blocks, kNoWork);
    for (size_t i = 0, at = first; i < Form::kNarrow && at < size; i++, at += kVectorSize) {
      store_part(out + at, blocks[i], smaller(size - at, kVectorSize));
    }
  }
}

#if WC_AES_INSTRUCTIONS
// As xts::step, for each block. The bits that leave the top come back times x^7 + x^2 + x + 1.
template <int kBlocks>
WC_INLINE Vector step_tweaks(Vector tweaks) {
  using Halves [[gnu::vector_size(kVectorSize)]] = u64;
  using Raw = decltype(tweaks.raw);
  const auto halves = reinterpret_cast<Halves>(tweaks.raw);
  const Vector carries = swap_halves({reinterpret_cast<Raw>(halves >> (64 - kBlocks))});
  return Vector{reinterpret_cast<Raw>(halves << kBlocks)} ^ carries ^
         multiply_halves<0, 0>(carries, broadcast(Uint128{0x86, 0}));
}

template <class Family, Direction kDirection>
void xts_loop(const KeySchedule& schedule, Uint128 tweak, const u8* in, u8* out, size_t size) {
  using Form = CpuForm<Family, kDirection, Vector>;
  const Form form(schedule.as<Family>());
  constexpr size_t kStride = Form::kWide * kVectorSize;
  Vector tweaks[Form::kWide];
  xts::fill_tweaks(reinterpret_cast<u8*>(tweaks), kVectorSize, tweak);
  WC_UNROLL
  for (size_t i = 1; i < Form::kWide; i++) tweaks[i] = step_tweaks<kVectorBlocks>(tweaks[i - 1]);
  for (; size >= kStride; in += kStride, out += kStride, size -= kStride) {
    prefetch<kStride>(in, out);
    Vector blocks[Form::kWide];
    WC_UNROLL
    for (size_t i = 0; i < Form::kWide; i++) blocks[i] = load_vector(in + i * kVectorSize) ^ tweaks[i];
    form.apply(blocks, kNoWork);
    WC_UNROLL
    for (size_t i = 0; i < Form::kWide; i++) {
      store_vector(out + i * kVectorSize, blocks[i] ^ tweaks[i]);
      tweaks[i] = step_tweaks<kStride / kBlockSize>(tweaks[i]);
    }
  }
  Vector mask = tweaks[0];
  for (size_t at = 0; at < size; at += kVectorSize, mask = step_tweaks<kVectorBlocks>(mask)) {
    const size_t part = smaller(size - at, kVectorSize);
    Vector blocks[1] = {load_part(in + at, part) ^ mask};
    form.apply(blocks, kNoWork);
    store_part(out + at, blocks[0] ^ mask, part);
  }
}
#endif

// Which side of a counter-mode pass is ciphertext that GCM must hash.
enum class Hashed : u8 { kNeither, kInput, kOutput };

template <class Family, Hashed kHashed>
class CounterLoop {
  using Form = CpuForm<Family, Direction::kEncrypt, Vector>;
  static_assert(kHashed == Hashed::kNeither || Form::kWide == kHashVectors);
  static constexpr size_t kStride = Form::kWide * kVectorSize;

 public:
  WC_INLINE CounterLoop(const KeySchedule& schedule, Uint128 counter, const u8* in, u8* out, size_t size)
      : form_(schedule.as<Family>()), in_(in), out_(out), size_(size) {
    static constexpr Uint128 kRamp[] = {{0, 0}, {1, 0}, {2, 0}, {3, 0}};
    counters_ = add_words(broadcast(counter), load_vector(kRamp));
  }

  WC_INLINE void run() {
    Vector unused[Form::kWide];
    while (size_ >= kStride) stride(unused, kNoWork);
    tail([](size_t /*index*/, Vector /*numbers*/) WC_LAMBDA {});
  }

  // Each stride's ciphertext is hashed among the next stride's rounds.
  WC_INLINE Vector run(const HashKey& key, Vector hash) {
    if (size_ >= kStride) {
      Vector pending[Form::kWide];
      stride(pending, kNoWork);
      while (size_ >= kStride) {
        Absorber absorber(key, kHashBlocks, hash);
        stride(pending, [&](size_t i) WC_LAMBDA { absorber.add(i, pending[i]); });
        hash = absorber.finish();
      }
      Absorber absorber(key, kHashBlocks, hash);
      WC_UNROLL
      for (size_t i = 0; i < Form::kWide; i++) absorber.add(i, pending[i]);
      hash = absorber.finish();
    }
    if (size_ == 0) return hash;
    Absorber absorber(key, divide_up(size_, kBlockSize), hash);
    tail([&](size_t i, Vector numbers) WC_LAMBDA { absorber.add(i, numbers); });
    return absorber.finish();
  }

 private:
  template <size_t kCount, class Work>
  WC_INLINE void make_keystream(Vector (&keystream)[kCount], Work work) {
    WC_UNROLL
    for (size_t i = 0; i < kCount; i++) {
      keystream[i] = reverse_bytes(counters_);
      counters_ = add_words(counters_, broadcast(Uint128{kVectorBlocks, 0}));
    }
    form_.apply(keystream, work);
  }

  template <class Work>
  WC_INLINE void stride(Vector (&numbers)[Form::kWide], Work work) {
    prefetch<kStride>(in_, out_);
    Vector keystream[Form::kWide];
    make_keystream(keystream, work);
    // All loads come before the stores: sealing shifts the output by a few bytes a chunk, and a load
    // stalls behind a store to the same place in another page.
    WC_UNROLL
    for (size_t i = 0; i < Form::kWide; i++) {
      const Vector data = load_vector(in_ + i * kVectorSize);
      keystream[i] = keystream[i] ^ data;
      if (kHashed != Hashed::kNeither)
        numbers[i] = reverse_bytes(kHashed == Hashed::kInput ? data : keystream[i]);
    }
    WC_UNROLL
    for (size_t i = 0; i < Form::kWide; i++) store_vector(out_ + i * kVectorSize, keystream[i]);
    in_ += kStride;
    out_ += kStride;
    size_ -= kStride;
  }

  template <class Hash>
  WC_INLINE void tail(Hash hash) {
    for (size_t at = 0; at < size_;) {
      Vector keystream[Form::kNarrow];
      make_keystream(keystream, kNoWork);
      for (size_t i = 0; i < Form::kNarrow && at < size_; i++, at += kVectorSize) {
        const size_t part = smaller(size_ - at, kVectorSize);
        const Vector data = load_part(in_ + at, part);
        const Vector result = keep_part(data ^ keystream[i], part);
        store_part(out_ + at, result, part);
        hash(at / kVectorSize, reverse_bytes(kHashed == Hashed::kInput ? data : result));
      }
    }
  }

  Form form_;
  Vector counters_;
  const u8* in_;
  u8* out_;
  size_t size_;
};

template <class Family>
void ctr(const KeySchedule& schedule, Uint128 counter, const u8* in, u8* out, size_t size) {
  CounterLoop<Family, Hashed::kNeither>(schedule, counter, in, out, size).run();
}

template <class Family, Hashed kHashed>
Uint128 gcm(const KeySchedule& schedule, const HashKey& key, Uint128 counter, const u8* in, u8* out,
            size_t size, Uint128 hash) {
  return first_block<Uint128>(
      CounterLoop<Family, kHashed>(schedule, counter, in, out, size).run(key, from_number(hash)));
}

template <class Family>
Block chain(const KeySchedule& schedule, const Task& task) {
  using Form = CpuForm<Family, Direction::kEncrypt, Vector>;
  const Form form(schedule.as<Family>());
  return run_chain<kBlockSize>(task, task.iv, [&](Block block) WC_LAMBDA {
    Vector blocks[Form::kNarrow] = {broadcast(&block)};
    form.apply(blocks, kNoWork);
    return first_block<Block>(blocks[0]);
  });
}

template <class Family>
void expand(size_t variant, const u8* key, bool with_inverse, KeySchedule& schedule) {
  CpuForm<Family, Direction::kEncrypt, Vector>::expand(key, Family::kVariants[variant].key_size, with_inverse,
                                                       schedule.create<Family>());
}

template <class Family>
const FamilyLoops& fused_loops() {
  using Form = CpuForm<Family, Direction::kEncrypt, Vector>;
  static constexpr FamilyLoops kLoops = {Family::kVariants,
                                         Family::kBlockBytes,
                                         sizeof(typename Family::Schedule),
                                         Form::kBytesPerSecond,
                                         Form::kWide * kVectorSize,
                                         expand<Family>,
                                         chain<Family>,
                                         ecb<Family, Direction::kEncrypt>,
                                         ecb<Family, Direction::kDecrypt>,
                                         ctr<Family>,
                                         gcm<Family, Hashed::kOutput>,
                                         gcm<Family, Hashed::kInput>,
#if WC_AES_INSTRUCTIONS
                                         xts_loop<Family, Direction::kEncrypt>,
                                         xts_loop<Family, Direction::kDecrypt>,
                                         InterleavedCbc<Family>::run
#endif
  };
  return kLoops;
}

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
