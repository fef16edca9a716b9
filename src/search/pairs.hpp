// The known blocks of a search.
#pragma once

#include <vector>

#include "algorithms/algorithms.hpp"
#include "runtime/cpu/path.hpp"
#include "search/work/window.hpp"
#include "warpcipher/detail/secret.hpp"

namespace warpcipher {

class SearchPairs {
 public:
  struct Pair {
    Block plain, cipher;
  };

  // Refuses pairs that are not whole, or that contradict each other.
  SearchPairs(const Algorithm& ecb, const cpu::Path& path, const u8* bytes, size_t size);
  SearchPairs(const SearchPairs&) = delete;
  SearchPairs& operator=(const SearchPairs&) = delete;
  ~SearchPairs() { wipe(pairs_.data(), pairs_.size() * sizeof(Pair)); }

  [[nodiscard]] const Pair& first() const { return pairs_.front(); }

  // By the cipher that ordinary jobs use, which shares no key schedule with the sweeps.
  [[nodiscard]] bool all_hold_under(const KeyBits& key) const;

 private:
  const Algorithm& ecb_;
  const cpu::FamilyLoops& loops_;
  std::vector<Pair> pairs_;
};

}  // namespace warpcipher
