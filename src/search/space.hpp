// The candidates of a search, in their order.
#pragma once

#include <vector>

#include "search/work/window.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher {

// A candidate's number, with a word to spare so that the size of a space of 256 bits fits.
struct SearchIndex {
  u64 words[5];

  static SearchIndex read(const u8* little_endian);
  [[nodiscard]] SearchIndex plus(u64 count) const;
  [[nodiscard]] bool bit(size_t at) const { return (words[at / 64] >> at % 64 & 1) != 0; }
};

class SearchSpace {
 public:
  // `counted` has the bits of each byte that can be unknown.
  SearchSpace(const u8* key, const u8* unknown, size_t size, u8 counted);

  [[nodiscard]] size_t bits() const { return places_.size(); }
  [[nodiscard]] bool contains(const SearchIndex& index) const;
  void key_at(const SearchIndex& index, KeyBits& key) const;

  // Sets the keys of the window that `index` lies in, and gives its offset there.
  u32 window_at(SearchIndex index, Window& window) const;

 private:
  Wiped<KeyBits> first_;
  std::vector<u8> places_;  // of the unknown bits, from the lowest up
};

}  // namespace warpcipher
