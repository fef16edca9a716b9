// The one kernel for a few short messages. A block of threads takes each *part*: an item's header, or one of
// its chunks. Each derives the item's key for itself, so the commitment is hashed while the chunks are
// decrypted. The block that ends last gives the verdicts.
#pragma once

#include "message/cuda/kernels/spread.hpp"
#include "sealed/many/cuda/launch.hpp"
#include "sealed/many/cuda/team_sha512.hpp"

namespace warpcipher::kernels {

template <class Cipher, class Carryless>
struct SpreadItemKernel {
  using Form = Cipher;
  using Arguments = gpu::ItemWindow;
  static constexpr LaunchShape kShape = kSpreadItemShape;

  // The headers are the first parts, since they take the longest.
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& window) {
    const SharedSecrets<Shared, Thread> secrets(thread);
    Shared& shared = *secrets;
    const bool is_header = thread.block() < window.units.items;
    const gpu::ItemUnits::Unit part = is_header ? gpu::ItemUnits::Unit{thread.block(), 0}
                                                : window.units.at(thread.block() - window.units.items);
    if (thread.index() == threads_in_block(thread) - 1) {  // its warp has the least of the tables to fill
      shared.item = window.task.item(part.item);
      shared.result = {{}, shared.item.status};
    }
    Hash<Thread>::prepare(thread);
    is_header ? run_header(thread, window.task, part.item, shared)
              : run_chunk(thread, window.task, part, shared);
    thread.barrier();
    if (thread.index() == 0) {
      window.parts[thread.block()] = shared.result;
      order_memory();
      shared.is_last = thread.atomic_add(window.count, 1) == thread.blocks() - 1;
      if (shared.is_last) order_memory();
    }
    thread.barrier();
    if (shared.is_last) give_verdicts(thread, window);
  }

 private:
  struct Shared {
    TeamSha512Memory hash;
    Sha512::Digest derived[2];
    Aes::Schedule schedule;
    UnitPowers powers;
    SpreadUnit::Memory unit;
    ItemTask::Item item;
    gpu::PartResult result;
    bool is_last;
  };

  // Stands for the cipher once a tag's mask has been worked out.
  struct KnownMask {
    Block block;

    [[nodiscard]] WC_INLINE Block apply_one(Block /*counter*/) const { return block; }
  };

  template <class Thread>
  using Hash = TeamSha512<Thread, Form::kSharedBytes>;

  // What this block has written, every block sees before what it writes next. Likewise for reading.
  static WC_INLINE void order_memory() {
#ifdef __CUDA_ARCH__
    asm volatile("fence.acq_rel.gpu;" : : : "memory");
#endif
  }

  // Works out HKDF's first `count` blocks. Only the hash's two warps call it.
  template <class Thread>
  static WC_INLINE void derive(const Thread& thread, const ItemTask& task, u64 item, u32 count,
                               Shared& shared) {
    const ItemTask::Item& given = shared.item;
    u8* salt = shared.result.salt_bytes();
    Hash<Thread> hash(thread);
    if (task.seals) task.make_salt(hash, item, shared.derived[0]);
    if (thread.index() < kSaltSize)
      salt[thread.index()] = (task.seals ? shared.derived[0].bytes() : given.in.near)[thread.index()];
    Hash<Thread>::barrier(thread);
    const auto add_info = [&](Hash<Thread>& inner) WC_LAMBDA {
      Header::add_info(inner, task.key.size, salt, given.context.near, given.context.size);
    };
    WC_NO_UNROLL
    for (u32 i = 0; i < count; i++)
      task.key.hkdf.next(hash, add_info, i + 1, shared.derived[0], shared.derived[i]);
  }

  template <class Thread>
  static WC_INLINE void run_header(const Thread& thread, const ItemTask& task, u32 item, Shared& shared) {
    static_assert(kCommitmentSize == kLanes);
    thread.barrier();
    if (thread.ballot(shared.item.status != WARPCIPHER_ITEM_OK) != 0) return;
    const u32 lane = thread.lane();
    const u8 stored = task.seals ? 0 : shared.item.in.near[kSaltSize + lane];
    const u32 count = divide_up(Header::derived_size(task.key.size), Sha512::kDigestBytes);
    Hash<Thread>::run(thread, [&]() WC_LAMBDA { derive(thread, task, item, count, shared); });
    if (thread.warp() != 0) return;
    const u8 commitment = reinterpret_cast<const u8*>(shared.derived)[task.key.size + kGcmNonceSize + lane];
    if (task.seals) {
      if (lane < kSaltSize) shared.item.out.near[lane] = shared.result.salt_bytes()[lane];
      shared.item.out.near[kSaltSize + lane] = commitment;
    } else if (thread.ballot(commitment != stored) != 0 && lane == 0) {
      shared.result.status = WARPCIPHER_ITEM_NOT_AUTHENTIC;
    }
  }

  // HKDF's first block has the file key and the nonce. The first warp prepares the key and the hash, while
  // the others run the cipher.
  template <class Thread>
  static WC_INLINE void run_chunk(const Thread& thread, const ItemTask& task, gpu::ItemUnits::Unit part,
                                  Shared& shared) {
    const Form form(thread, shared.schedule, task.key.aes_rounds());
    if (thread.ballot(shared.item.status != WARPCIPHER_ITEM_OK) != 0) return;
    Hash<Thread>::run(thread, [&]() WC_LAMBDA { derive(thread, task, part.item, 1, shared); });

    const u8* file_key = shared.derived[0].bytes();
    if (thread.index() == 0) {
      Aes::expand(file_key, task.key.size, false, shared.schedule,
                  [&](u32 word) WC_LAMBDA { return form.sub_word(word); });
    }
    Task chunk = task.chunks(shared.item, {}).task(task.seals).subtask(part.chunk, 1);
    const SpreadUnit spread(chunk, shared.unit);
    thread.barrier();

    chunk.counter = to_number(read_block(file_key + task.key.size, kGcmNonceSize));
    KnownMask mask{};
    if (thread.warp() != 0) {
      spread.crypt(thread, 1, form, chunk.chunk_counter(2));
    } else {
      mask.block = form.apply_one(thread.lane() == 0 ? to_block(chunk.chunk_counter(1)) : Block{});
      fill_powers(thread, ghash::first_power(thread.shuffle(mask.block, 1)), shared.powers);
    }
    thread.barrier();

    const Uint128 hash = spread.hash<Carryless>(thread, shared.powers);
    if (thread.index() != 0) return;
    GcmKernel<Form, Carryless>::finish_chunk(
        mask, shared.powers.by_lane[kLanes - 1], chunk, hash,
        [&](u64 /*chunk*/) WC_LAMBDA { shared.result.status = WARPCIPHER_ITEM_NOT_AUTHENTIC; });
  }

  // As UnitPowers::fill, by a warp. Each turn doubles the powers that are known, one to a lane.
  template <class Thread>
  static WC_INLINE void fill_powers(const Thread& thread, Uint128 h, UnitPowers& powers) {
    const u32 lane = thread.lane();
    WC_NO_UNROLL
    for (u32 table = 0; table < 2; table++, h = thread.shuffle(h, kLanes - 1)) {
      WC_UNROLL
      for (u32 known = 1; known < kLanes; known *= 2) {
        const Uint128 factor = thread.shuffle(h, known - 1);
        if ((lane & known) != 0) h = ghash::multiply<Carryless>(h, factor);
      }
      if (table == 0) {
        powers.by_lane[kLanes - 1 - lane] = h;
      } else {
        powers.by_step[(lane + 1) % kLanes] = lane + 1 < kLanes ? h : ghash::one();
      }
    }
  }

  // A warp takes each item. Its parts must all have read one salt, or an input that was being changed could
  // pass with chunks of two messages.
  template <class Thread>
  static WC_INLINE void give_verdicts(const Thread& thread, const Arguments& window) {
    if (thread.index() == 0) *window.count = 0;
    for (u32 item = thread.warp(); item < window.units.items; item += thread.warps()) {
      const gpu::PartResult header = window.parts[item];
      bool is_bad = false;
      const u32 end = window.units.first_of(item + 1);
      for (u32 unit = window.units.first_of(item) + thread.lane(); unit < end; unit += kLanes) {
        gpu::PartResult& chunk = window.parts[window.units.items + unit];
        is_bad |= !chunk.agrees_with(header);
        chunk = {};
      }
      const u64 status = thread.ballot(is_bad) != 0 ? u64{WARPCIPHER_ITEM_NOT_AUTHENTIC} : header.status;
      if (thread.lane() == 0) {
        window.status[item] = static_cast<u8>(status);
        window.parts[item] = {};
      }
      if (status == WARPCIPHER_ITEM_OK) continue;
      const Place out = window.task.out.at(item);
      const Bounds bounds(out.exists ? static_cast<u32>(out.size) : 0);
      for (u32 at = thread.lane() * kBlockSize; at < out.size; at += kLanes * kBlockSize)
        bounds.store(out.near, static_cast<int>(at), {});
    }
  }
};

}  // namespace warpcipher::kernels
