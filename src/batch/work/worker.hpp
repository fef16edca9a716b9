// What a mode runs a row with, on every device. A *worker* holds the row's key, and has the loops:
//
//   set_key(task, row)                     is called first. A mode with `changes_key` calls it again
//   encrypt(block), decrypt(block)
//   load(bytes, size)                      up to a block, then zeros
//   store(bytes, block, size), zero(bytes, size)
//   ctr(counter, in, out, size)            CTR
//   chain(state, Chain)                    CBC encryption or CBC-MAC. Gives the state after it
//   cbc_decrypt(iv, in, out, size)         CBC decryption
//   start_hash(), absorb(hash, cell), absorb(hash, number)      GHASH
//   ctr_and_absorb(counter, in, out, size, hash, hashes_input)  GCM's pass. Gives the hash
//   leads()                                a worker may be several lanes, of which one leads
#pragma once

#include "batch/work/task.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher {

struct Chain {
  Cell in;
  u8* out = nullptr;  // null for a MAC
  u32 end = 0;        // the blocks that start before this byte are taken, with zeros after the input
  Block last_mask{};  // added to the last of them
};

// Writes a row's tag to `out`, or compares it with the one `given`.
template <class Worker>
WC_INLINE RowStatus finish_row(const RowTask& task, Worker& worker, Block tag, const u8* given, u8* out) {
  if (!task.checks_tags) {
    worker.store(out, tag, task.tag_size);
    return WARPCIPHER_ROW_OK;
  }
  return equal_in_constant_time(front_mask(task.tag_size) & tag, worker.load(given, task.tag_size))
             ? WARPCIPHER_ROW_OK
             : WARPCIPHER_ROW_BAD_TAG;
}

// The same for a tag that follows the text.
template <class Worker>
WC_INLINE RowStatus finish_aead_row(const RowTask& task, const Row& row, Worker& worker, Block tag) {
  return finish_row(task, worker, tag, row.in.bytes + task.text_size(row), row.out + task.text_size(row));
}

}  // namespace warpcipher
