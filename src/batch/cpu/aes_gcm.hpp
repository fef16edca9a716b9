// AES-GCM on several short rows at once: each block of a vector has one row's key, H and data. It is a fast
// path for valid short rows with 12-byte nonces, and leaves all others to algorithms/modes/gcm.hpp. With
// kDerives it does the same for algorithms/modes/xaes.hpp.
#pragma once

#include "batch/cpu/aes_keys.hpp"
#include "batch/cpu/executor.hpp"
#include "message/cpu/vector_ghash.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

template <size_t kRounds, bool kDerives = false>
class SideBySideGcm {
 public:
  static WC_INLINE void run(const Path& path, size_t family, const RowTask& given,
                            decltype(BatchLoops::run) run_others) {
    SideBySideGcm self(given);
    const bool is_plain = given.is_plain();
    for (u64 first = 0; first < given.rows; first += kVectorBlocks) {
      if (first + kVectorBlocks <= given.rows &&
          (is_plain ? self.find(self.task_.as_plain(), first) : self.find(self.task_, first))) {
        self.work(first);
      } else {
        run_others(path, family, given.subtask(first, kVectorBlocks));
      }
    }
    wipe(&self, sizeof self);
  }

 private:
  using RoundKeys = Vector[kRounds + 1];

  static constexpr u32 kNonceSize = kDerives ? 24 : 12, kLongFrom = 512;

  WC_INLINE explicit SideBySideGcm(const RowTask& task) : task_(task) {}

  // Loads the rows from `first` on. False unless the fast path takes them all.
  WC_INLINE bool find(const RowTask& task, u64 first) {
    bool are_usual = true;
    WC_UNROLL
    for (size_t i = 0; i < kVectorBlocks; i++) {
      Row& row = rows_[i];
      are_usual &= task.find(first + i, row) == WARPCIPHER_ROW_OK && row.iv.size == kNonceSize &&
                   row.in.size + row.aad.size < kLongFrom;
      row.in.size = task.text_size(row);
    }
    return are_usual;
  }

  WC_INLINE void work(u64 first) {
    if (take_table_keys()) {
      const Vector encrypted_zero = encrypt(table_keys_, Vector{});
      (kDerives ? subkey_ : h_) = kDerives ? doubled(encrypted_zero) : first_power(encrypted_zero);
    }
    if constexpr (kDerives) derive_keys();

    const Vector one = broadcast(Uint128{1, 0});
    Vector counter = reverse_bytes(gather([](const Row& row) WC_LAMBDA {
                       return nonce_at(row.iv.bytes + kNonceSize - kGcmNonceSize);
                     })) ^
                     one;
    const Vector mask = encrypt(reverse_bytes(counter));
    hash_ = Vector{};
    absorb<&Row::aad>([](u32 /*at*/, Vector data, auto /*is_whole*/) WC_LAMBDA { return data; });
    absorb<&Row::in>([&](u32 at, Vector data, auto is_whole) WC_LAMBDA {
      counter = add_words(counter, one);
      const Vector result = data ^ encrypt(reverse_bytes(counter));
      scatter(result, [&](size_t i, Block block) WC_LAMBDA {
        store(rows_[i].out + at, block, is_whole ? kBlockSize : part(rows_[i].in, at));
      });
      return task_.checks_tags ? data : result;
    });
    const Vector lengths =
        gather([](const Row& row) WC_LAMBDA { return Block{{8 * row.in.size, 0, 8 * row.aad.size, 0}}; });
    scatter(reverse_bytes(multiply(hash_ ^ lengths, h_)) ^ mask, [&](size_t i, Block tag) WC_LAMBDA {
      const Row& row = rows_[i];
      HostExecutor executor;
      const RowStatus status = finish_aead_row(task_, row, executor, tag);
      if (status != WARPCIPHER_ROW_OK) wipe(row.out, row.out_size);
      task_.status[first + i] = status;
    });
  }

  // Expands the rows' keys. False if they are those of the rows before, whose expansion then stands.
  WC_INLINE bool take_table_keys() {
    bool are_new = false;
    WC_UNROLL
    for (size_t i = 0; i < kVectorBlocks; i++)
      are_new |= std::exchange(sources_[i], rows_[i].key) != rows_[i].key;
    if (!are_new) return false;
    table_keys_[0] = gather([](const Row& row) WC_LAMBDA { return read_block(row.key); });
    if (kRounds == 14)
      table_keys_[1] = gather([](const Row& row) WC_LAMBDA { return read_block(row.key + kBlockSize); });
    expand_round_keys(table_keys_);
    return true;
  }

  WC_INLINE void derive_keys() {
    WC_UNROLL
    for (u32 half = 0; half < 2; half++) {
      const Vector block = gather([&](const Row& row) WC_LAMBDA {
        return modes::Xaes::derivation_block(half, nonce_at(row.iv.bytes));
      });
      derived_keys_[half] = encrypt(table_keys_, block ^ subkey_);
    }
    expand_round_keys(derived_keys_);
    h_ = first_power(encrypt(Vector{}));
  }

  static WC_INLINE Vector doubled(Vector vector) {
    Block blocks[kVectorBlocks];
    scatter(vector,
            [&](size_t i, Block block) WC_LAMBDA { blocks[i] = modes::Cmac::doubled(block, kBlockSize); });
    return load_vector(blocks);
  }

  // Hashes what `step` makes of each block of a cell. A row that has ended keeps its hash.
  template <Cell Row::* kCell, class Step>
  WC_INLINE void absorb(Step step) {
    u32 shortest = kLongFrom, longest = 0, at = 0;
    WC_UNROLL
    for (const Row& row : rows_) {
      shortest = smaller(shortest, (row.*kCell).size);
      longest = (row.*kCell).size > longest ? (row.*kCell).size : longest;
    }
    for (; at + kBlockSize <= shortest; at += kBlockSize) {
      const Vector data =
          gather([&](const Row& row) WC_LAMBDA { return read_block((row.*kCell).bytes + at); });
      hash_ = multiply(hash_ ^ reverse_bytes(step(at, data, std::true_type{})), h_);
    }
    for (; at < longest; at += kBlockSize) {
      const Vector data = gather(
          [&](const Row& row) WC_LAMBDA { return load((row.*kCell).bytes + at, part(row.*kCell, at)); });
      const Vector within = gather([&](const Row& row) WC_LAMBDA { return ones(part(row.*kCell, at)); });
      const Vector goes_on =
          gather([&](const Row& row) WC_LAMBDA { return ones(at < (row.*kCell).size ? kBlockSize : 0); });
      const Vector next = multiply(hash_ ^ reverse_bytes(step(at, data, std::false_type{}) & within), h_);
      hash_ = hash_ ^ ((hash_ ^ next) & goes_on);
    }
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

  // Word by word, since a vector cannot be loaded at once from smaller stores.
  static WC_INLINE Block nonce_at(const u8* bytes) {
    const auto word = [&](size_t i) WC_LAMBDA {
      u32 value = 0;
      std::memcpy(&value, bytes + 4 * i, sizeof value);
      return value;
    };
    return {{word(0), word(1), word(2), 0}};
  }

  // As ghash::first_power.
  static WC_INLINE Vector first_power(Vector encrypted_zero) {
    using Halves [[gnu::vector_size(kVectorSize)]] = u64;
    const auto as_vector = [](Halves halves) WC_LAMBDA { return vector_of(reinterpret_cast<Words>(halves)); };
    const auto h = reinterpret_cast<Halves>(reverse_bytes(encrypted_zero).raw);
    return as_vector(h << 1) ^ swap_halves(as_vector(h >> 63)) ^
           (as_vector(-(h >> 63)) & broadcast(Uint128{0, ghash::kModulusTop}));
  }

  [[nodiscard]] WC_INLINE Vector encrypt(Vector state) const {
    return encrypt(kDerives ? derived_keys_ : table_keys_, state);
  }

  static WC_INLINE Vector encrypt(const RoundKeys& all, Vector state) {
    const Vector* keys = all + (kAesKeyComesFirst ? 0 : 1);
    if (!kAesKeyComesFirst) state = state ^ all[0];
    WC_UNROLL
    for (size_t round = 0; round + 1 < kRounds; round++) state = aes_round<false, false>(state, keys[round]);
    state = aes_round<false, true>(state, keys[kRounds - 1]);
    return kAesKeyComesFirst ? state ^ all[kRounds] : state;
  }

  using Quarter [[gnu::vector_size(kBlockSize)]] = u32;

  template <class Read>
  [[nodiscard]] WC_INLINE Vector gather(Read read) const {
    const auto block = [&](size_t i) WC_LAMBDA { return std::bit_cast<Quarter>(read(rows_[i])); };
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

  template <class Write>
  static WC_INLINE void scatter(Vector vector, Write write) {
    Block blocks[kVectorBlocks];
    store_vector(blocks, vector);
    WC_UNROLL
    for (size_t i = 0; i < kVectorBlocks; i++) write(i, blocks[i]);
  }

  RoundKeys table_keys_, derived_keys_;
  Vector subkey_, h_, hash_;
  const u8* sources_[kVectorBlocks]{};  // of table_keys_
  RowTask task_;             // a copy, which the compiler knows that no store to the output can change
  Row rows_[kVectorBlocks];  // `in` is the text alone, without its tag
};

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
