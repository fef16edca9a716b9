// AES-GCM on rows side by side, if their nonces have 12 bytes. With kDerives it is XAES.
#pragma once

#include "batch/cpu/aes/side_by_side.hpp"
#include "message/cpu/vector_ghash.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

template <size_t kRounds, bool kDerives = false>
class SideBySideGcm {
 public:
  static WC_INLINE bool takes(const Row& row) { return row.iv.size == kNonceSize; }

  WC_INLINE void work(const ShortRows& rows) {
    if (table_keys_.take(rows)) {
      const Vector encrypted_zero = table_keys_.encrypt(Vector{});
      (kDerives ? subkey_ : h_) = kDerives ? ShortRows::doubled(encrypted_zero) : first_power(encrypted_zero);
    }
    if constexpr (kDerives) derive_keys(rows);
    const RowKeys<kRounds>& keys = kDerives ? derived_keys_ : table_keys_;

    const Vector one = broadcast(Uint128{1, 0});
    Vector counter = reverse_bytes(rows.gather([](const Row& row) WC_LAMBDA {
                       return nonce_at(row.iv.bytes + kNonceSize - kGcmNonceSize);
                     })) ^
                     one;
    const Vector mask = keys.encrypt(reverse_bytes(counter));
    hash_ = Vector{};
    rows.fold<&Row::aad>(hash_,
                         [&](u32 /*at*/, Vector data, auto /*is_whole*/) WC_LAMBDA { return absorb(data); });
    rows.fold<&Row::in>(hash_, [&](u32 at, Vector data, auto is_whole) WC_LAMBDA {
      counter = add_words(counter, one);
      const Vector result = data ^ keys.encrypt(reverse_bytes(counter));
      rows.write(at, result, is_whole);
      return absorb(rows.task.checks_tags ? data : is_whole ? result : rows.clip<&Row::in>(at, result));
    });
    const Vector lengths = rows.gather(
        [](const Row& row) WC_LAMBDA { return Block{{8 * row.in.size, 0, 8 * row.aad.size, 0}}; });
    const Vector tags = reverse_bytes(multiply(hash_ ^ lengths, h_)) ^ mask;
    rows.finish(tags, [&](const Row& row, Block tag) WC_LAMBDA {
      HostExecutor executor;
      return finish_aead_row(rows.task, row, executor, tag);
    });
  }

 private:
  static constexpr u32 kNonceSize = kDerives ? 24 : 12;

  [[nodiscard]] WC_INLINE Vector absorb(Vector data) const {
    return multiply(hash_ ^ reverse_bytes(data), h_);
  }

  WC_INLINE void derive_keys(const ShortRows& rows) {
    derived_keys_.expand([&](u32 half) WC_LAMBDA {
      return table_keys_.encrypt(subkey_ ^ rows.gather([&](const Row& row) WC_LAMBDA {
        return modes::Xaes::derivation_block(half, nonce_at(row.iv.bytes));
      }));
    });
    h_ = first_power(derived_keys_.encrypt(Vector{}));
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

  RowKeys<kRounds> table_keys_, derived_keys_;
  Vector subkey_, h_, hash_;
};

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
