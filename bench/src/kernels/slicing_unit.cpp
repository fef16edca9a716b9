#include "bench/src/kernels/slicing_rounds.hpp"
#include "bench/src/kernels/unit.hpp"

namespace warpcipher::bench {
namespace {

template <u32 kMostThreads, u32 kShared = 0>
struct SlicingKernel {
  using Arguments = SlicingArguments;
  static constexpr LaunchShape kShape = {kMostThreads, 1, 0};
  static constexpr u32 kSharedBytes = kShared;
};

using TableKernel = SlicingKernel<1024, sizeof(SlicingArguments::tables)>;

// A key in shared memory fixes the threads, and one in registers needs them all.
template <class Key>
using KeyedKernel =
    SlicingKernel<Key::kSharedWords != 0 ? kSlicedThreads : 256, Key::kSharedWords * kSlicedThreads * 4>;

template <class Thread>
WC_INLINE u32* own_shared_word(const Thread& thread) {
  return reinterpret_cast<u32*>(thread.shared_memory()) + thread.index();
}

// ---- Bulk --------------------------------------------------------------------------------------------

template <class Cipher, bool kStored>
struct TableBulkKernel : TableKernel {
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const u64* tables = copy_to_shared(thread, arguments.tables, 16 * 16);
    const auto encrypt = [&](u64 block) {
      return kStored ? by_tables<Cipher>(tables, arguments.round_keys, block)
                     : by_tables<Cipher>(tables, arguments.key, block);
    };
    for_each_lane_of<1>(thread, arguments.data, [&](u32(&words)[4]) {
      const Uint128 two = to_number({{words[0], words[1], words[2], words[3]}});
      const Block result = to_block({encrypt(two.low), encrypt(two.high)});
      WC_UNROLL
      for (int i = 0; i < 4; i++) words[i] = result.w[i];
    });
  }
};

// A lane's words become slices in the order of include/warpcipher/detail/ciphers/sliced.hpp, or the reverse.
template <bool kToSlices>
WC_INLINE void transpose_lane(u32 (&words)[64]) {
  u32 halves[64];
  WC_UNROLL
  for (int i = 0; i < 64; i++) halves[i] = words[kToSlices ? i % 32 * 2 + i / 32 : i];
  transpose_words(halves);
  transpose_words(halves + 32);
  WC_UNROLL
  for (int i = 0; i < 64; i++) words[kToSlices ? i : i % 32 * 2 + i / 32] = halves[i];
}

struct ToSlicesKernel : SlicingKernel<kSlicedThreads> {
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    for_each_lane_of<16>(thread, arguments.data, [](u32(&words)[64]) { transpose_lane<true>(words); });
  }
};

// The library's rounds.
template <class Cipher, bool kTransposes>
struct StoredBulkKernel : SlicingKernel<512> {
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    for_each_lane_of<16>(thread, arguments.data, [&](u32(&words)[64]) {
      if constexpr (kTransposes) transpose_lane<true>(words);
      Cipher::Family::template rounds<Direction::kEncrypt>(Cipher::schedule(arguments), words);
      if constexpr (kTransposes) transpose_lane<false>(words);
    });
  }
};

template <class Cipher, class Key>
struct KeyedBulkKernel : KeyedKernel<Key> {
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const SlicingArguments& arguments) {
    for_each_lane_of<16>(thread, arguments.data, [&](u32(&words)[64]) {
      transpose_lane<true>(words);
      u32 x[64];
      WC_UNROLL
      for (int i = 0; i < 64; i++) x[i] = words[Cipher::Family::slice_of(i)];
      Key key([&](int bit) { return arguments.key_masks[bit]; }, own_shared_word(thread));
      by_slices<Cipher>(key, x);
      WC_UNROLL
      for (int i = 0; i < 64; i++) words[Cipher::Family::slice_of(i)] = x[i];
      transpose_lane<false>(words);
    });
  }
};

// ---- Search ------------------------------------------------------------------------------------------

template <class Cipher, bool kStored>
struct TableSearchKernel : TableKernel {
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const Arguments& arguments) {
    const u64* tables = copy_to_shared(thread, arguments.tables, 16 * 16);
    WC_NO_UNROLL
    for (u32 i = thread_rank(thread); i < arguments.candidates; i += threads_in_grid(thread)) {
      const Uint128 key = arguments.key ^ Uint128{i, 0};
      u64 block;
      if constexpr (kStored) {
        u64 round_keys[Cipher::kRounds + 1];
        for_each_round_key<Cipher>(key, [&](int round, u64 round_key) { round_keys[round] = round_key; });
        block = by_tables<Cipher>(tables, round_keys, arguments.plain);
      } else {
        block = by_tables<Cipher>(tables, key, arguments.plain);
      }
      if (block == arguments.cipher) thread.atomic_min(arguments.lowest_match, i);
    }
  }
};

// With kTransposes the candidates are made one by one, and their blocks are compared one by one.
template <class Cipher, class Key, bool kTransposes = false>
struct SlicedSearchKernel : KeyedKernel<Key> {
  template <class Thread>
  static WC_INLINE void run(const Thread& thread, const SlicingArguments& arguments) {
    WC_NO_UNROLL
    for (u32 warp = warp_rank(thread); 32 * kLanes * warp < arguments.candidates;
         warp += warps_in_grid(thread)) {
      const u32 first = 32 * (kLanes * warp + thread.lane());
      u32 low[32], x[64];
      WC_UNROLL
      for (u32 i = 0; i < 32; i++)
        low[i] = kTransposes ? first + i : i < 5 ? ~(~0U / ((1U << (1 << i % 5)) + 1)) : -(first >> i & 1);
      if constexpr (kTransposes) transpose_words(low);
      Key key([&](int bit) { return bit < 32 ? low[bit] : arguments.key_masks[bit]; },
              own_shared_word(thread));
      WC_UNROLL
      for (int i = 0; i < 64; i++) x[i] = arguments.plain_masks[i];
      by_slices<Cipher>(key, x);
      for (u32 found = matches(arguments, x), key_number = first; found != 0; found >>= 1, key_number++) {
        if ((found & 1) != 0) thread.atomic_min(arguments.lowest_match, key_number);
      }
    }
  }

 private:
  // A bit for each of the 32 keys.
  static WC_INLINE u32 matches(const SlicingArguments& arguments, u32 (&x)[64]) {
    u32 differ = 0;
    if constexpr (kTransposes) {
      transpose_words(x);
      transpose_words(x + 32);
      WC_UNROLL
      for (int i = 0; i < 32; i++) differ |= u32{(u64{x[32 + i]} << 32 | x[i]) != arguments.cipher} << i;
    } else {
      WC_UNROLL
      for (int i = 0; i < 64; i++) differ |= x[i] ^ arguments.cipher_masks[i];
    }
    return ~differ;
  }
};

// ---- The list ----------------------------------------------------------------------------------------

template <class Cipher>
void expand(const u8* key, SlicingArguments& arguments) {
  constexpr size_t kSize = Cipher::kRegisterBits / 8;
  u8 padded[kBlockSize] = {};
  std::memcpy(padded + kBlockSize - kSize, key, kSize);
  arguments.key = to_number(read_block(padded));
  for (int i = 0; i < 128; i++) arguments.key_masks[i] = mask_of<128>(read_block(padded), i);
  for_each_round_key<Cipher>(arguments.key,
                             [&](int round, u64 round_key) { arguments.round_keys[round] = round_key; });
  for (int entry = 0; entry < 16 * 16; entry++) {
    u32 x[4], y[4];
    for (int i = 0; i < 4; i++) x[i] = entry >> i & 1;
    const u32 no_key[4] = {};
    Cipher::Sbox::apply(x, no_key, y);
    arguments.tables[entry] = 0;
    for (int i = 0; i < 4; i++)
      arguments.tables[entry] |= u64{y[i] & 1} << Cipher::permute(entry / 16 * 4 + i);
  }
  Cipher::Family::expand(0, key, *new (&arguments.present) typename Cipher::Family::Schedule);
}

template <class Cipher>
SlicingCipher describe() {
  using InRegisters = KeyInRegisters<Cipher>;
  using InShared = KeyInSharedMemory<Cipher>;
  const char *tables_stored = "tables, stored round keys", *tables_fly = "tables, round keys on the fly",
             *stored = "bitsliced, stored round keys", *registers = "bitsliced, on the fly in registers",
             *shared = "bitsliced, on the fly in shared memory";
  return {Cipher::Family::kVariants[0].name,
          Cipher::Family::kVariants[0].key_size,
          expand<Cipher>,
          {variant_of<TableBulkKernel<Cipher, true>>(tables_stored),
           variant_of<TableBulkKernel<Cipher, false>>(tables_fly),
           variant_of<StoredBulkKernel<Cipher, true>>(stored),
           variant_of<KeyedBulkKernel<Cipher, InRegisters>>(registers, kSlicedThreads),
           variant_of<KeyedBulkKernel<Cipher, InShared>>(shared)},
          variant_of<StoredBulkKernel<Cipher, false>>("bitsliced, stored, with no transposing"),
          {variant_of<TableSearchKernel<Cipher, true>>(tables_stored),
           variant_of<TableSearchKernel<Cipher, false>>(tables_fly),
           variant_of<SlicedSearchKernel<Cipher, StoredKeys<Cipher>>>(stored, kSlicedThreads),
           variant_of<SlicedSearchKernel<Cipher, InRegisters>>(registers, kSlicedThreads),
           variant_of<SlicedSearchKernel<Cipher, InShared>>(shared),
           variant_of<SlicedSearchKernel<Cipher, InRegisters, true>>(
               "bitsliced, in registers, with transposing", kSlicedThreads)}};
}

}  // namespace

SlicingCiphers slicing_ciphers() {
  return {{describe<Present80Keys>(), describe<Gift64Keys>()}, variant_of<ToSlicesKernel>("to slices")};
}

}  // namespace warpcipher::bench
