// AES-SIV on rows side by side, and its two parts, CTR and CMAC, which are also what LoRaWAN uses.
#pragma once

#include "algorithms/modes/siv.hpp"
#include "batch/cpu/aes/side_by_side.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

template <size_t kRounds>
class SideBySideCtr {
 public:
  // No short row then carries out of the counter's last 32 bits.
  static WC_INLINE bool takes(const Row& row) {
    return (read_counter(row.iv.bytes, kBlockSize).low >> 16 & 0xffff) != 0xffff;
  }

  WC_INLINE void work(const ShortRows& rows) {
    crypt(rows, 0, rows.gather([](const Row& row) WC_LAMBDA { return read_block(row.iv.bytes); }));
    rows.finish(Vector{}, [](const Row& /*row*/, Block /*tag*/) WC_LAMBDA { return WARPCIPHER_ROW_OK; });
  }

  WC_INLINE void crypt(const ShortRows& rows, u32 key_offset, Vector ivs) {
    keys_.take(rows, key_offset);
    Vector counter = reverse_bytes(ivs), unused{};
    rows.fold<&Row::in>(unused, [&](u32 at, Vector data, auto is_whole) WC_LAMBDA {
      rows.write(at, data ^ keys_.encrypt(reverse_bytes(counter)), is_whole);
      counter = add_words(counter, broadcast(Uint128{1, 0}));
      return unused;
    });
  }

 private:
  RowKeys<kRounds> keys_;
};

template <size_t kRounds>
class SideBySideCmac {
 public:
  static WC_INLINE bool takes(const Row& /*row*/) { return true; }

  WC_INLINE void work(const ShortRows& rows) {
    take_keys(rows);
    rows.finish(tags<&Row::in>(rows), [&](const Row& row, Block tag) WC_LAMBDA {
      HostExecutor executor;
      return finish_row(rows.task, executor, tag, row.iv.bytes, row.out);
    });
  }

 protected:
  WC_INLINE bool take_keys(const ShortRows& rows) {
    if (!keys_.take(rows)) return false;
    encrypted_zero_ = keys_.encrypt(Vector{});
    return true;
  }

  template <Cell Row::* kCell>
  [[nodiscard]] WC_INLINE Vector tags(const ShortRows& rows) const {
    return finish(chain<kCell>(rows, [](u32 /*at*/) WC_LAMBDA { return Vector{}; }),
                  [&](size_t i) WC_LAMBDA { return (rows[i].*kCell).size; });
  }

  // CBC-MAC without its last encryption. added(at) is XORed into each block.
  template <Cell Row::* kCell, class Added>
  [[nodiscard]] WC_INLINE Vector chain(const ShortRows& rows, Added added) const {
    Vector state{};
    rows.fold<kCell>(state, [&](u32 at, Vector data, auto /*is_whole*/) WC_LAMBDA {
      return data ^ added(at) ^ (at == 0 ? state : keys_.encrypt(state));
    });
    return state;
  }

  // The tags, for messages of size_of(i) bytes.
  template <class SizeOf>
  [[nodiscard]] WC_INLINE Vector finish(Vector state, SizeOf size_of) const {
    return keys_.encrypt(state ^ ShortRows::map(encrypted_zero_, [&](size_t i, Block zero) WC_LAMBDA {
                           return modes::Cmac::last_mask(zero, size_of(i), kBlockSize);
                         }));
  }

 private:
  RowKeys<kRounds> keys_;
  Vector encrypted_zero_;
};

template <size_t kRounds>
class SideBySideSiv : SideBySideCmac<kRounds> {
 public:
  static WC_INLINE bool takes(const Row& row) { return row.iv.size == 0; }

  WC_INLINE void work(ShortRows& rows) {
    if (this->take_keys(rows))
      start_ = ShortRows::doubled(this->finish(Vector{}, [](size_t /*i*/) WC_LAMBDA { return kBlockSize; }));
    rows.task.checks_tags ? decrypt(rows) : encrypt(rows);
  }

 private:
  WC_INLINE void encrypt(ShortRows& rows) {
    const Vector tags = s2v(rows);
    for (size_t i = 0; i < kVectorBlocks; i++) rows[i].out += kBlockSize;
    crypt(rows, tags);
    rows.finish(tags, [](const Row& row, Block tag) WC_LAMBDA {
      write_part(row.out - kBlockSize, tag, kBlockSize);
      return WARPCIPHER_ROW_OK;
    });
  }

  WC_INLINE void decrypt(ShortRows& rows) {
    const Vector given = rows.gather([](const Row& row) WC_LAMBDA { return read_block(row.in.bytes); });
    for (size_t i = 0; i < kVectorBlocks; i++) rows[i].in.bytes += kBlockSize;
    crypt(rows, given);
    for (size_t i = 0; i < kVectorBlocks; i++) rows[i].in.bytes = rows[i].out;
    rows.finish(s2v(rows) ^ given, [](const Row& /*row*/, Block difference) WC_LAMBDA {
      return equal_in_constant_time(difference, Block{}) ? WARPCIPHER_ROW_OK : WARPCIPHER_ROW_BAD_TAG;
    });
  }

  WC_INLINE void crypt(const ShortRows& rows, Vector tags) {
    const Vector kept = reverse_bytes(broadcast(Uint128{modes::Siv::kCounterBits, ~u64{0}}));
    ctr_.crypt(rows, rows.task.key_size, tags & kept);
  }

  // The AAD gives a block, D. It is added to the text's last 16 bytes, or doubled and added to a shorter text
  // with its padding.
  WC_INLINE Vector s2v(const ShortRows& rows) {
    const Vector d = this->template tags<&Row::aad>(rows) ^ start_;
    const Vector if_short = ShortRows::map(d, [&](size_t i, Block block) WC_LAMBDA {
      const bool is_short = rows[i].in.size < kBlockSize;
      ends_[i][1] = is_short ? Block{} : block;
      return is_short ? modes::Cmac::doubled(block, kBlockSize) ^ modes::Cmac::padding(rows[i].in.size)
                      : Block{};
    });
    const Vector state = this->template chain<&Row::in>(rows, [&](u32 at) WC_LAMBDA {
      return ShortRows::assemble([&](size_t i) WC_LAMBDA {
        const u32 before_end = rows[i].in.size - smaller(at, rows[i].in.size);
        return read_block(reinterpret_cast<const u8*>(ends_[i] + 2) -
                          smaller<u32>(before_end, 2 * kBlockSize));
      });
    });
    return this->finish(state ^ if_short, [&](size_t i) WC_LAMBDA {
      return rows[i].in.size < kBlockSize ? kBlockSize : rows[i].in.size;
    });
  }

  SideBySideCtr<kRounds> ctr_;
  Vector start_;                    // the CMAC of a block of zeros, doubled
  Block ends_[kVectorBlocks][3]{};  // each row's D, between zeros
};

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
