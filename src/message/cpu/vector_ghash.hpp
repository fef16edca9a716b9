// GHASH over the CPU's vectors, in the field of warpcipher/detail/modes/ghash.hpp. A hash lies in a vector's
// first block.
#pragma once

#include "runtime/cpu/path.hpp"
#include "warpcipher/detail/modes/ghash.hpp"
#include "warpcipher/detail/words/carryless.hpp"
#include "warpcipher/detail/words/vector.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

// Vectors that are hashed for one reduction.
inline constexpr size_t kHashVectors = 8;
inline constexpr size_t kHashBlocks = kHashVectors * kVectorBlocks;
static_assert(kHashBlocks <= HashKey::kPowers);

// As ghash::ProductSum, for each block.
class ProductSum {
 public:
#if WC_AES_INSTRUCTIONS
  // Four multiplications beat Karatsuba's three, whose shuffles need the same execution port.
  WC_INLINE void add(Vector a, Vector b) {
    low_ = low_ ^ multiply_halves<0, 0>(a, b);
    high_ = high_ ^ multiply_halves<1, 1>(a, b);
    middle_ = middle_ ^ multiply_halves<0, 1>(a, b) ^ multiply_halves<1, 0>(a, b);
    keep_in_registers(low_, middle_, high_);
  }

  [[nodiscard]] WC_INLINE Vector reduce() const {
    return divide_by_x64(divide_by_x64(low_) ^ middle_) ^ high_;
  }

 private:
  static WC_INLINE Vector divide_by_x64(Vector value) {
    return swap_halves(value) ^ multiply_halves<0, 0>(value, broadcast(Uint128{ghash::kModulusTop, 0}));
  }

  Vector low_{}, middle_{}, high_{};
#else
  [[gnu::noinline]] void add(Vector a, Vector b) {
    sum_.add(first_block<Uint128>(a), first_block<Uint128>(b));
  }
  [[nodiscard]] WC_INLINE Vector reduce() const { return from_number(sum_.reduce()); }

 private:
  ghash::ProductSum<SoftwareCarryless> sum_;
#endif
};

WC_INLINE Vector multiply(Vector a, Vector b) {
  ProductSum product;
  product.add(a, b);
  return product.reduce();
}

// Adds up to kHashBlocks blocks to a hash, a vector at a time.
class Absorber {
 public:
  WC_INLINE Absorber(const HashKey& key, size_t blocks, Vector hash)
      : powers_(key.from_power(blocks)), hash_(hash) {}

  // `numbers` is vector `index` of the data, with its bytes reversed.
  WC_INLINE void add(size_t index, Vector numbers) {
    sum_.add(index == 0 ? numbers ^ hash_ : numbers, load_vector(powers_ + index * kVectorBlocks));
  }

  [[nodiscard]] WC_INLINE Vector finish() const { return fold_blocks(sum_.reduce()); }

 private:
  const Uint128* powers_;
  Vector hash_;
  ProductSum sum_;
};

inline Uint128 multiply_numbers(Uint128 a, Uint128 b) {
  return first_block<Uint128>(multiply(from_number(a), from_number(b)));
}

inline Uint128 absorb(const HashKey& key, const u8* bytes, size_t size, Uint128 start) {
  Vector hash = from_number(start);
  while (size != 0) {
    const size_t taken = smaller(size, kHashBlocks * kBlockSize);
    Absorber absorber(key, divide_up(taken, kBlockSize), hash);
    for (size_t at = 0; at < taken; at += kVectorSize) {
      absorber.add(at / kVectorSize, reverse_bytes(load_part(bytes + at, smaller(taken - at, kVectorSize))));
    }
    hash = absorber.finish();
    bytes += taken;
    size -= taken;
  }
  return first_block<Uint128>(hash);
}

inline void prepare_hash(Uint128 h, HashKey& key) {
  Uint128* end = key.powers + HashKey::kPowers;
  end[0] = end[1] = end[2] = {};
  end[-1] = h;
  for (size_t i = 2; i <= kVectorBlocks; i++) *(end - i) = multiply_numbers(*(end - i + 1), h);
  for (size_t known = kVectorBlocks; known < kHashBlocks; known *= 2) {
    const Vector factor = broadcast(end - known);
    for (size_t i = kVectorBlocks; i <= known; i += kVectorBlocks) {
      store_vector(end - known - i, multiply(load_vector(end - i), factor));
    }
  }
}

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
