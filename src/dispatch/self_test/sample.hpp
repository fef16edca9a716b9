// A little work of each kind for the self-tests, built around a variant's known answer. Its key is the
// published one, its input is the published block over and over, and its IVs are the published plaintext.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "algorithms/rows.hpp"
#include "message/cpu/key.hpp"
#include "pages/work/pages.hpp"
#include "search/work/window.hpp"

namespace warpcipher::cpu {

// All that a sample reads and writes, contiguous so that it can be copied to a GPU.
struct alignas(16) SampleMemory {
  static constexpr size_t kCount = FamilyLoops::kInterleavedPages;  // pages or rows

  // A whole unit and a short one, since a cipher may have a kernel for each.
  static constexpr size_t kLongest = kUnitSize + 3 * kBlockSize;

  u8 key[2 * kMostKeyBytes];
  u8 in[kLongest + 2 * kBlockSize], out[kLongest + 2 * kBlockSize];
  u8 ivs[2 * kCount * kBlockSize], tags[kCount * kBlockSize], status[kCount * kBlockSize];
};

// Of at most 32 bytes.
KeyBits from_hex(std::string_view hex);

class Sample {
 public:
  Sample(const Path& path, size_t family, size_t variant);

  // Each fills `memory`, and describes the work as if that had been copied to `there`.
  Task task(Pass pass, size_t size, SampleMemory* there);
  Pages pages(Pass pass, SampleMemory* there);
  RowTask rows(const Mode& mode, bool decrypts, SampleMemory* there);

  // Whether a sweep over the key and a neighbour suspects the key.
  using Sweep = std::function<void(const Window& window, u32 end, Suspects& suspects)>;
  [[nodiscard]] bool is_found_by(const Sweep& sweep) const;

 private:
  void fill(bool is_ciphertext, size_t iv_size);

  size_t variant_;
  KeyBits key_bits_;

 public:
  const Block plaintext, ciphertext;
  const size_t block_bytes;
  const Key key;
  const std::unique_ptr<SampleMemory> memory = std::make_unique<SampleMemory>();
};

}  // namespace warpcipher::cpu
