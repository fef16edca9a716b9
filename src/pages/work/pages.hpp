// Pages, and the passes that a back end makes over them.
//
// Each page's mode starts from an *initial block*: the encrypted tweak, the IV, or the first counter. A back
// end makes those of many pages at once, and then runs passes from them.
#pragma once

#include "message/work/task.hpp"
#include "warpcipher/detail/modes/xts.hpp"

namespace warpcipher {

// The passes that the loops over pages have.
constexpr bool runs_on_pages(Pass pass) {
  return is_xts(pass) || pass == Pass::kCbcEncrypt || pass == Pass::kCbcDecrypt || pass == Pass::kCtr ||
         pass == Pass::kGcmEncrypt || pass == Pass::kGcmDecrypt;
}

// One mode over the same span of every page. The pointers are to that span in the first page.
struct PagePass {
  Pass pass{};  // XTS, CBC or CTR
  const u8* in = nullptr;
  u8* out = nullptr;
  u32 size = 0;
  u32 pitch = 0;
  size_t count = 0;

  const Block* initial_blocks = nullptr;  // in CBC encryption, null to go on from the output before the span
  u32 blocks_before = 0;        // XTS and CTR: how far the span's first block is from the initial block
  const u8* skipped = nullptr;  // CTR: if given, nonzero for each page to leave alone

  [[nodiscard]] WC_INLINE bool is_xts() const { return warpcipher::is_xts(pass); }
  [[nodiscard]] WC_INLINE bool is_inverse() const { return warpcipher::is_inverse(pass); }

  // Bytes [start, start + size) of the span, with the same initial blocks.
  [[nodiscard]] PagePass part(u32 start, u32 length) const {
    PagePass part = *this;
    part.in += start;
    part.out += start;
    part.size = length;
    return part;
  }

  // XTS: what turns an initial block into the span's first tweak.
  [[nodiscard]] Uint128 tweak_factor() const { return xts::skip_blocks({1, 0}, blocks_before); }
};

// Validated pages, with all their arrays where the back end can reach them.
struct Pages {
  // kCtr with a status applies GCM's keystream again to the good pages, which restores their ciphertext.
  Pass pass{};
  u32 block_bytes = 0;
  u32 iv_size = 0;
  u32 page_size = 0;
  u32 clear_size = 0;

  const u8* in = nullptr;
  u8* out = nullptr;
  size_t count = 0;

  u64 first = 0;
  u64 step = 1;
  const u8* numbers = nullptr;
  const u8* ivs = nullptr;
  u8* tags = nullptr;
  u8* status = nullptr;
  u8* any_bad = nullptr;  // on a GPU, if given: set to 1 with any status

  [[nodiscard]] WC_INLINE u32 body_size() const { return page_size - clear_size; }
  [[nodiscard]] WC_INLINE bool copies_clear_bytes() const { return clear_size != 0 && in != out; }
  [[nodiscard]] WC_INLINE bool has_nonces() const { return iv_size == kGcmNonceSize; }
  [[nodiscard]] WC_INLINE bool hashes() const { return warpcipher::hashes(pass); }

  [[nodiscard]] WC_INLINE Block number(size_t page) const {
    if (numbers != nullptr) return read_block(numbers + page * sizeof(u64), sizeof(u64));
    return xts::as_block({first + page * step, 0});
  }

  // GCM's J0. A GPU reads what it does not know to be aligned a byte at a time.
  [[nodiscard]] WC_INLINE Block first_counter(size_t page) const {
    constexpr u32 kOne = 0x01000000;
    const u8* iv = ivs + page * kGcmNonceSize;
    if (reinterpret_cast<std::uintptr_t>(ivs) % sizeof(u32) != 0)
      return read_block(iv, kGcmNonceSize) ^ Block {
        {
          0, 0, 0, kOne
        }
      };
    const auto* words = reinterpret_cast<const u32*>(iv);
    return {{words[0], words[1], words[2], kOne}};
  }

  // The initial block, before any encryption.
  [[nodiscard]] WC_INLINE Block raw_initial_block(size_t page) const {
    if (ivs == nullptr) return number(page);
    if (has_nonces()) return first_counter(page);
    const u8* iv = ivs + page * iv_size;
    return iv_size == kBlockSize ? read_block(iv) : read_block(iv, kBlockSize / 2);
  }

  // Up to `most` pages, from page `start`.
  [[nodiscard]] Pages subtask(size_t start, size_t most) const {
    Pages subtask = *this;
    subtask.count = smaller(count - start, most);
    subtask.in += start * page_size;
    subtask.out += start * page_size;
    subtask.first += start * step;
    if (numbers != nullptr) subtask.numbers += start * sizeof(u64);
    if (ivs != nullptr) subtask.ivs += start * iv_size;
    if (tags != nullptr) subtask.tags += start * kBlockSize;
    if (status != nullptr) subtask.status += start;
    return subtask;
  }

  template <class Run>
  void in_subtasks(size_t most, Run run) const {
    for (size_t start = 0; start < count; start += most) run(subtask(start, most));
  }

  // The pass that encrypts or decrypts all but the clear bytes. GCM's data starts a block after J0.
  [[nodiscard]] PagePass bodies(const Block* initial_blocks) const {
    return {hashes() ? Pass::kCtr : pass,
            in + clear_size,
            out + clear_size,
            body_size(),
            page_size,
            count,
            initial_blocks,
            has_nonces() ? 1U : 0U,
            status};
  }
};

// Ciphertext stealing, for a span of one block and a part of another. That part changes places with the
// block's first bytes, which are already in the output.
WC_INLINE void steal(const PagePass& ends, size_t page) {
  const u8* part = ends.in + page * ends.pitch + kBlockSize;
  u8* block = ends.out + page * ends.pitch;
  for (u32 i = 0; i < ends.size - kBlockSize; i++) {
    const u8 stolen = block[i];
    block[i] = part[i];
    block[kBlockSize + i] = stolen;
  }
}

// Runs any pass by `run`, which takes only whole blocks in XTS. `steal_all` is `steal` on every page.
// With stealing the last whole block goes through the cipher twice; decryption takes its tweaks in reverse.
template <class Run, class StealAll>
void run_with_stealing(const PagePass& pass, Run run, StealAll steal_all) {
  if (!pass.is_xts() || pass.size % kBlockSize == 0) return run(pass);
  const u32 last = pass.size / kBlockSize - 1, start = last * kBlockSize;
  if (last != 0) run(pass.part(0, start));
  PagePass block = pass.part(start, kBlockSize);
  block.blocks_before = pass.is_inverse() ? last + 1 : last;
  run(block);
  steal_all(pass.part(start, pass.size - start));
  block.in = block.out;
  block.blocks_before = pass.is_inverse() ? last : last + 1;
  run(block);
}

}  // namespace warpcipher
