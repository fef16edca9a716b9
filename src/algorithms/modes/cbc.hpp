// CBC (SP 800-38A).
#pragma once

#include "algorithms/mode.hpp"
#include "warpcipher/detail/modes/pkcs7.hpp"

namespace warpcipher::modes {

struct Cbc : ModeDefaults {
  static constexpr Mode describe(size_t block_bytes) {
    return {.name = "cbc",
            .encrypt = {Pass::kCbcEncrypt},
            .decrypt = {Pass::kCbcDecrypt},
            .iv = {block_bytes},
            .takes_whole_blocks = true,
            .has_pieces = true,
            .has_pages = true,
            .has_batches = true};
  }

  static WC_INLINE RowStatus run_row(const RowTask& task, const Row& row, auto& worker) {
    const Block padding = pkcs7::padding(row.out_size - row.in.size, task.block_bytes);
    static_cast<void>(
        worker.chain(worker.load(row.iv.bytes, task.block_bytes), {row.in, row.out, row.out_size, padding}));
    return WARPCIPHER_ROW_OK;
  }

  static WC_INLINE RowStatus decrypt_row(const RowTask& task, const Row& row, auto& worker,
                                         u32& padding_size) {
    const u32 block = task.block_bytes, whole = row.in.size - (task.padded ? block : 0);
    if (task.padded) {
      const Block last = worker.decrypt(worker.load(row.in.bytes + whole, block)) ^
                         worker.load(whole == 0 ? row.iv.bytes : row.in.bytes + whole - block, block);
      padding_size = pkcs7::size_in(last, block);
      if (padding_size == 0) return WARPCIPHER_ROW_BAD_PADDING;
      if (task.measures_padding) return WARPCIPHER_ROW_OK;
      if (row.out_size != row.in.size - padding_size) return WARPCIPHER_ROW_BAD_LENGTH;
      worker.store(row.out + whole, last, block - padding_size);
    }
    worker.cbc_decrypt(worker.load(row.iv.bytes, block), row.in.bytes, row.out, whole);
    return WARPCIPHER_ROW_OK;
  }
};

}  // namespace warpcipher::modes
