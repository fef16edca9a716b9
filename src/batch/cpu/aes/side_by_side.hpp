// AES on several short rows at once: each block of a vector has one row's key and data. This is a fast path
// for valid short rows of the usual kind, and leaves all others to their file in algorithms/modes. A mode's
// class for it has
//
//   takes(row)    static: whether the row is of that kind
//   work(rows)    writes the rows' output, and calls rows.finish
#pragma once

#include "batch/cpu/aes/keys.hpp"
#include "batch/cpu/executor.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

class ShortRows {
 public:
  WC_INLINE explicit ShortRows(const RowTask& given) : task(given) {}

  // Loads the rows from `first` on. False unless the fast path takes them all.
  template <class Mode>
  WC_INLINE bool find(const RowTask& known, u64 first) {
    first_ = first;
    bool are_usual = true;
    WC_UNROLL
    for (size_t i = 0; i < kVectorBlocks; i++) {
      prefetch_key(first + i + kRowsAhead);
      Row& row = rows_[i];
      are_usual &= known.find(first + i, row) == WARPCIPHER_ROW_OK && Mode::takes(row) &&
                   row.in.size + row.aad.size < kLongFrom;
      if (!known.is_mac) row.in.size = known.text_size(row);
    }
    return are_usual;
  }

  // A vector of read(i), for each row's place i.
  template <class Read>
  static WC_INLINE Vector assemble(Read read) {
    using Quarter [[gnu::vector_size(kBlockSize)]] = u32;
    const auto block = [&](size_t i) WC_LAMBDA { return std::bit_cast<Quarter>(read(i)); };
#if defined(__VAES__) && defined(__AVX512BW__)
    const auto pair = [&](size_t i)
                          WC_LAMBDA { return _mm256_set_m128i(__m128i(block(i + 1)), __m128i(block(i))); };
    return {_mm512_inserti64x4(_mm512_castsi256_si512(pair(0)), pair(2), 1)};
#elif defined(__VAES__)
    return {_mm256_set_m128i(__m128i(block(1)), __m128i(block(0)))};
#else
    return vector_of(block(0));
#endif
  }

  template <class Read>
  [[nodiscard]] WC_INLINE Vector gather(Read read) const {
    return assemble([&](size_t i) WC_LAMBDA { return read(rows_[i]); });
  }

  // Calls write(i, block) for each of the vector's blocks.
  template <class Write>
  static WC_INLINE void scatter(Vector vector, Write write) {
    Block blocks[kVectorBlocks];
    store_vector(blocks, vector);
    WC_UNROLL
    for (size_t i = 0; i < kVectorBlocks; i++) write(i, blocks[i]);
  }

  // A vector of change(i, block).
  template <class Change>
  static WC_INLINE Vector map(Vector vector, Change change) {
    Block blocks[kVectorBlocks];
    store_vector(blocks, vector);
    return assemble([&](size_t i) WC_LAMBDA { return change(i, blocks[i]); });
  }

  static WC_INLINE Vector doubled(Vector vector) {
    return map(vector,
               [](size_t /*i*/, Block block) WC_LAMBDA { return modes::Cmac::doubled(block, kBlockSize); });
  }

  // Sets `state` to step(at, data, is_whole) for each block of a cell, which is followed by zeros. A row that
  // has ended keeps its state. `is_whole` is a constant, and true while every row has a whole block.
  template <Cell Row::* kCell, class Step>
  WC_INLINE void fold(Vector& state, Step step) const {
    u32 shortest = kLongFrom, longest = 0, at = 0;
    WC_UNROLL
    for (const Row& row : rows_) {
      shortest = smaller(shortest, (row.*kCell).size);
      longest = (row.*kCell).size > longest ? (row.*kCell).size : longest;
    }
    for (; at + kBlockSize <= shortest; at += kBlockSize) {
      const Vector data =
          gather([&](const Row& row) WC_LAMBDA { return read_block((row.*kCell).bytes + at); });
      state = step(at, data, std::true_type{});
    }
    for (; at < longest; at += kBlockSize) {
      const Vector data = gather(
          [&](const Row& row) WC_LAMBDA { return load((row.*kCell).bytes + at, part(row.*kCell, at)); });
      const Vector goes_on =
          gather([&](const Row& row) WC_LAMBDA { return ones(at < (row.*kCell).size ? kBlockSize : 0); });
      state = state ^ ((state ^ step(at, data, std::false_type{})) & goes_on);
    }
  }

  // Zeroes what lies past each cell's end.
  template <Cell Row::* kCell>
  [[nodiscard]] WC_INLINE Vector clip(u32 at, Vector vector) const {
    return vector & gather([&](const Row& row) WC_LAMBDA { return ones(part(row.*kCell, at)); });
  }

  WC_INLINE void write(u32 at, Vector text, bool is_whole) const {
    scatter(text, [&](size_t i, Block block) WC_LAMBDA {
      store(rows_[i].out + at, block, is_whole ? kBlockSize : part(rows_[i].in, at));
    });
  }

  // Each row gets the status check(row, its block of `tags`), and zeros if that is a failure.
  template <class Check>
  WC_INLINE void finish(Vector tags, Check check) const {
    scatter(tags, [&](size_t i, Block tag) WC_LAMBDA {
      const RowStatus status = check(rows_[i], tag);
      if (status != WARPCIPHER_ROW_OK) wipe(rows_[i].out, rows_[i].out_size);
      task.status[first_ + i] = status;
    });
  }

  WC_INLINE Row& operator[](size_t i) { return rows_[i]; }  // `in` is the text alone, without its tag
  WC_INLINE const Row& operator[](size_t i) const { return rows_[i]; }

  const RowTask task;  // a copy, which the compiler knows that no store to the output can change

 private:
  static constexpr u32 kLongFrom = 512, kRowsAhead = 16;

  // A large table's keys are not in the cache, and all of a row's work waits for its key.
  WC_INLINE void prefetch_key(u64 index) const {
    if (task.key_index.width == 0 || index >= task.rows) return;
    const u64 key = read_integer(task.key_index.data, index, task.key_index.width);
    __builtin_prefetch(task.keys + (key < task.key_count ? key : 0) * task.key_stride);
  }

#ifdef __AVX512BW__
  // With masks, a ragged end takes no branch.
  static WC_INLINE __mmask16 first_bytes(u32 size) { return static_cast<__mmask16>((1U << size) - 1); }
  static WC_INLINE Block load(const u8* bytes, u32 size) {
    return std::bit_cast<Block>(_mm_maskz_loadu_epi8(first_bytes(size), bytes));
  }
  static WC_INLINE void store(u8* bytes, Block block, u32 size) {
    _mm_mask_storeu_epi8(bytes, first_bytes(size), std::bit_cast<__m128i>(block));
  }
#else
  static WC_INLINE Block load(const u8* bytes, u32 size) { return HostExecutor::load(bytes, size); }
  static WC_INLINE void store(u8* bytes, Block block, u32 size) { HostExecutor::store(bytes, block, size); }
#endif

  static WC_INLINE u32 part(Cell cell, u32 at) {
    return at < cell.size ? smaller<u32>(cell.size - at, kBlockSize) : 0;
  }

  static WC_INLINE Block ones(u32 size) {
    static constexpr u8 kOnesThenZeros[2 * kBlockSize] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                          255, 255, 255, 255, 255, 255, 255, 255};
    return read_block(kOnesThenZeros + kBlockSize - size);
  }

  u64 first_ = 0;
  Row rows_[kVectorBlocks];
};

// Each row's round keys.
template <size_t kRounds>
class RowKeys {
 public:
  // Expands the keys that lie `offset` bytes into the rows' keys in the table. False if they are those of the
  // rows before, whose expansion then stands.
  WC_INLINE bool take(const ShortRows& rows, u32 offset = 0) {
    bool are_new = false;
    WC_UNROLL
    for (size_t i = 0; i < kVectorBlocks; i++)
      are_new |= std::exchange(sources_[i], rows[i].key) != rows[i].key;
    if (!are_new) return false;
    expand([&](u32 half) WC_LAMBDA {
      return rows.gather([&](const Row& row)
                             WC_LAMBDA { return read_block(row.key + offset + half * kBlockSize); });
    });
    return true;
  }

  // block_of(0) is the keys' first 16 bytes, and block_of(1) any more.
  template <class BlockOf>
  WC_INLINE void expand(BlockOf block_of) {
    keys_[0] = block_of(0);
    if (kRounds == 14) keys_[1] = block_of(1);
    expand_round_keys(keys_);
  }

  [[nodiscard]] WC_INLINE Vector encrypt(Vector state) const {
    const Vector* keys = keys_ + (kAesKeyComesFirst ? 0 : 1);
    if (!kAesKeyComesFirst) state = state ^ keys_[0];
    WC_UNROLL
    for (size_t round = 0; round + 1 < kRounds; round++) state = aes_round<false, false>(state, keys[round]);
    state = aes_round<false, true>(state, keys[kRounds - 1]);
    return kAesKeyComesFirst ? state ^ keys_[kRounds] : state;
  }

 private:
  Vector keys_[kRounds + 1];
  const u8* sources_[kVectorBlocks]{};
};

template <class Mode>
void run_side_by_side(const Path& path, size_t family, const RowTask& given,
                      decltype(BatchLoops::run) run_others) {
  ShortRows rows(given);
  Mode mode;
  const bool is_plain = given.is_plain();
  u64 done = 0;
  for (u64 first = 0; first + kVectorBlocks <= given.rows; first += kVectorBlocks) {
    if (!(is_plain ? rows.find<Mode>(rows.task.as_plain(), first) : rows.find<Mode>(rows.task, first)))
      continue;
    if (done != first) run_others(path, family, given.subtask(done, first - done));
    mode.work(rows);
    done = first + kVectorBlocks;
  }
  if (done != given.rows) run_others(path, family, given.subtask(done, given.rows - done));
  wipe(&mode, sizeof mode);
}

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
