// Many messages as plain data, and the step that a CPU thread or a GPU lane takes to start one.
#pragma once

#include <warpcipher/sealed.h>
#include "sealed/work/header.hpp"

namespace warpcipher {

// Where one item's input, output or context lies.
struct Place {
  u8* given;  // the caller's memory
  u8* near;   // where the work reaches it: the same, or its staged copy
  u64 size;
  bool exists;  // or its index names no row
};

// A place for each item: a list, or else the rows of an array.
struct Places {
  const Place* list = nullptr;

  u8* rows = nullptr;
  u8* staged = nullptr;  // if set, it has a copy of each item's row, in the items' order
  u64 width = 0;
  u64 pitch = 0;  // the width, or 0 if all rows are one
  u64 row_count = 0;
  const u8* index = nullptr;
  u32 index_size = 0;
  u64 first_row = 0;  // without an index

  [[nodiscard]] WC_INLINE u64 row_of(size_t item) const {
    if (index == nullptr) return first_row + item;
    if (index_size == sizeof(u64)) return reinterpret_cast<const u64*>(index)[item];
    return static_cast<u64>(std::int64_t{reinterpret_cast<const std::int32_t*>(index)[item]});
  }

  // The index is checked at each use, so not even one that is being changed leads outside the array.
  [[nodiscard]] WC_INLINE Place at(size_t item) const {
    if (list != nullptr) return list[item];
    const u64 row = row_of(item);
    if (row >= row_count) return {nullptr, nullptr, width, false};
    u8* given = rows + row * pitch;
    return {given, staged != nullptr ? staged + item * width : given, width, true};
  }

  // Without the first `count` items.
  [[nodiscard]] Places after(size_t count) const {
    Places rest = *this;
    if (list != nullptr) rest.list += count;
    if (index != nullptr) rest.index += count * index_size;
    rest.first_row += count;
    return rest;
  }
};

struct ItemTask {
  bool seals = false;
  Places in, out, contexts;
  InputKey key{};

  // An item's salt is the start of SHA-512(seed ‖ LE64(its number)). Each task has a fresh seed.
  u8 seed[32] = {};

  struct Item {
    Place in, out, context;
    u8 status;  // as far as its places tell
  };

  [[nodiscard]] WC_INLINE Item item(u64 number) const {
    const Place from = in.at(number), to = out.at(number);
    const u8 status = !from.exists || !to.exists                    ? WARPCIPHER_ITEM_BAD_INDEX
                      : !seals && from.size != sealed_size(to.size) ? WARPCIPHER_ITEM_NOT_AUTHENTIC
                                                                    : WARPCIPHER_ITEM_OK;
    return {from, to, contexts.at(number), status};
  }

  template <class Hash>
  WC_INLINE void make_salt(Hash& hash, u64 number, Sha512::Digest& salt) const {
    hash.start({}, 0);
    hash.update(seed, sizeof seed);
    hash.update_with_number(number, sizeof number);
    hash.finish(salt);
  }

  // Writes or checks an item's header. If it is good, this calls use(header, chunks). Gives the
  // item's status so far.
  template <class Use>
  WC_INLINE u8 start(u64 number, Use use) const {
    const Item given = item(number);
    if (given.status != WARPCIPHER_ITEM_OK) return given.status;
    Sha512::Digest salt{};
    if (seals) {
      Sha512 hash;
      make_salt(hash, number, salt);
    }
    const Header header(key, seals ? salt.bytes() : given.in.near, given.context.near, given.context.size);
    if (seals) {
      header.store(given.out.near);
    } else if (!header.matches(given.in.near)) {
      return WARPCIPHER_ITEM_NOT_AUTHENTIC;
    }
    use(header, chunks(given, to_number(read_block(header.nonce(), kGcmNonceSize))));
    return WARPCIPHER_ITEM_OK;
  }

  // An item, after its header.
  struct Chunks {
    const u8* in;
    u8* out;
    u64 text_size;
    Uint128 nonce;

    [[nodiscard]] WC_INLINE Task task(bool seals) const {
      Task task;
      task.pass = seals ? Pass::kSeal : Pass::kUnseal;
      task.in = in;
      task.out = out;
      task.size = text_size;
      task.counter = nonce;
      task.has_last_chunk = true;
      return task;
    }
  };

  [[nodiscard]] WC_INLINE Chunks chunks(const Item& item, Uint128 nonce) const {
    return {item.in.near + (seals ? 0 : kHeaderSize), item.out.near + (seals ? kHeaderSize : 0),
            seals ? item.in.size : item.out.size, nonce};
  }
};

}  // namespace warpcipher
