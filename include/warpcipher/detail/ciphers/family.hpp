// What every cipher has, as concepts. docs/contributing.md walks through adding one.
#pragma once
#ifndef __CUDACC_RTC__
#include <concepts>
#include <new>
#include <type_traits>
#endif
#include "warpcipher/detail/block.hpp"

namespace warpcipher {

enum class Direction : u8 { kEncrypt, kDecrypt };

struct Variant {
  const char* name;
  size_t key_size;

  // A published example of one block, in hex, for the self-test.
  const char *key, *plaintext, *ciphertext;

  double speed = 1;         // as a multiple of its family's kLaneBytesPerSecond
  u8 used_key_bits = 0xff;  // of each byte
};

// Room for any family's Schedule. 3DES holds a word for each round key bit.
struct KeySchedule {
  template <class Family>
  WC_INLINE typename Family::Schedule& create() {
    static_assert(sizeof(typename Family::Schedule) <= sizeof bytes);
    return *new (bytes) typename Family::Schedule;
  }

  template <class Family>
  [[nodiscard]] WC_INLINE const typename Family::Schedule& as() const {
    return *std::launder(reinterpret_cast<const typename Family::Schedule*>(bytes));
  }

  alignas(16) std::byte bytes[16384];
};

// A *family* is one cipher with all its key sizes. AES meets only this concept, since it has separate rounds
// for each kind of hardware (forms.hpp).
template <class Family>
concept NamedFamily = requires {
  { Family::kVariants[0] } -> std::same_as<const Variant&>;
  requires Family::kBlockBytes == 8 || Family::kBlockBytes == 16;

  // The expanded key.
  requires std::is_trivially_copyable_v<typename Family::Schedule>;
  requires sizeof(typename Family::Schedule) <= sizeof(KeySchedule);
};

// A family with one source for the CPU's vectors and the GPU's registers. None of its functions may branch on
// a secret, or use one as an index. sliced.hpp gives a bitsliced family its kBlockBytes, kLaneBlocks and
// apply.
template <class Family>
concept CipherFamily =
    NamedFamily<Family> &&
    requires(size_t variant, const u8* key, Block block, typename Family::Schedule schedule,
             typename Family::Compact compact, u32 (&words)[4 * Family::kLaneBlocks]) {
      Family::expand(variant, key, schedule);

      // The cipher, in place, on the words of the kLaneBlocks Blocks that a lane takes at once, in the order
      // of memory. It is a template on the word: a u32 on the GPU, and a vector of them on the CPU.
      Family::template apply<Direction::kEncrypt>(schedule, words);
      Family::template apply<Direction::kDecrypt>(schedule, words);

      // A rough rate for each 32-bit lane of a CPU vector, for the cost model.
      { Family::kLaneBytesPerSecond } -> std::convertible_to<double>;

      // One block alone, for chained modes. An 8-byte block is words 0 and 1.
      { Family::encrypt_one(schedule, block) } -> std::same_as<Block>;

      // Batches and search give each lane a key of its own. A Compact is the smallest key schedule that
      // serves one block at a time, and may be the Schedule itself. These three functions run on the GPU too.
      requires std::is_trivially_copyable_v<typename Family::Compact>;
      Family::expand(variant, key, compact);
      { Family::encrypt_one(compact, block) } -> std::same_as<Block>;
      { Family::decrypt_one(compact, block) } -> std::same_as<Block>;
    };

}  // namespace warpcipher
