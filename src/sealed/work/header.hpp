// The header of sealed data, the file key that follows from it, and the sizes (docs/formats.md).
#pragma once

#include "message/work/task.hpp"
#include "sealed/work/hkdf.hpp"

namespace warpcipher {

inline constexpr size_t kSaltSize = 24, kCommitmentSize = 32, kHeaderSize = kSaltSize + kCommitmentSize;

WC_INLINE constexpr u64 chunks_in(u64 text_size) { return text_size / kUnitSize + 1; }
WC_INLINE constexpr u64 sealed_size(u64 text_size) {
  return kHeaderSize + text_size + kBlockSize * chunks_in(text_size);
}

// Of the plaintext. It means nothing unless is_sealed_size.
WC_INLINE constexpr u64 unsealed_size(u64 size) {
  return size - kHeaderSize - kBlockSize * ((size - kHeaderSize) / kSealedChunkSize + 1);
}
WC_INLINE constexpr bool is_sealed_size(u64 size) {
  return size >= kHeaderSize && (size - kHeaderSize) % kSealedChunkSize >= kBlockSize;
}

// The key that a user holds, from which each header's file key is derived.
struct InputKey {
  Hkdf hkdf;
  u32 size;  // 16 or 32

  [[nodiscard]] WC_INLINE size_t aes_variant() const { return size / 8 - 2; }
  [[nodiscard]] WC_INLINE u32 aes_rounds() const { return size / 4 + 6; }
};

// A header, with what seals or unseals the chunks after it.
class Header {
 public:
  // It reads each byte of the salt once.
  WC_INLINE Header(const InputKey& key, const u8* salt, const void* context, size_t context_size)
      : key_size_(key.size) {
    std::memcpy(salt_, salt, kSaltSize);
    key.hkdf.expand([&](Sha512& hash) WC_LAMBDA { add_info(hash, key_size_, salt_, context, context_size); },
                    derived_, derived_size(key_size_));
  }

  // HKDF's info, and the size of its output: the file key, the nonce and the commitment.
  template <class Hash>
  static WC_INLINE void add_info(Hash& hash, u32 key_size, const u8* salt, const void* context,
                                 size_t context_size) {
    static constexpr char kLabels[2][48] = {"c2sp.org/chunked-encryption@v1+AEAD_AES_128_GCM",
                                            "c2sp.org/chunked-encryption@v1+AEAD_AES_256_GCM"};
    hash.update(kLabels[key_size / 32], sizeof kLabels[0]);  // with its zero byte
    hash.update(salt, kSaltSize);
    hash.update(context, context_size);
  }
  static WC_INLINE size_t derived_size(u32 key_size) { return key_size + kGcmNonceSize + kCommitmentSize; }

  Header(const Header&) = delete;
  Header& operator=(const Header&) = delete;
  WC_INLINE ~Header() { wipe_local(*this); }

  [[nodiscard]] WC_INLINE const u8* file_key() const { return derived_; }
  [[nodiscard]] WC_INLINE const u8* nonce() const { return derived_ + key_size_; }

  WC_INLINE void store(u8* to) const {
    std::memcpy(to, salt_, kSaltSize);
    std::memcpy(to + kSaltSize, commitment(), kCommitmentSize);
  }

  // Whether a stored header with this salt has this commitment. The time taken tells no more.
  [[nodiscard]] WC_INLINE bool matches(const u8* stored) const {
    Block difference{};
    WC_UNROLL
    for (size_t at = 0; at < kCommitmentSize; at += kBlockSize) {
      const Block part = read_block(commitment() + at) ^ read_block(stored + kSaltSize + at);
      WC_UNROLL
      for (int i = 0; i < 4; i++) difference.w[i] |= part.w[i];
    }
    return equal_in_constant_time(difference, {});
  }

 private:
  [[nodiscard]] WC_INLINE const u8* commitment() const { return nonce() + kGcmNonceSize; }

  u32 key_size_;
  u8 salt_[kSaltSize];
  u8 derived_[32 + kGcmNonceSize + kCommitmentSize];
};

}  // namespace warpcipher
