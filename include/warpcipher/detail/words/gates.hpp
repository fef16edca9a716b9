// Any function of three bits in the fewest two-input gates, for CPUs with no instruction for it.
#pragma once

#include "warpcipher/detail/portable.hpp"

namespace warpcipher {

// How to make each function, by its table, from two cheaper ones.
struct GateRecipes {
  enum Gate : u8 { kGiven, kAnd, kOr, kXor, kAndNot };

  struct Recipe {
    u8 cost = 0xff;
    Gate gate = kGiven;
    u8 left = 0, right = 0;
  };

  // Finds all that cost one gate, then two, and so on.
  constexpr GateRecipes() {
    u8 found[256] = {0xf0, 0xcc, 0xaa, 0x00, 0xff};
    int count = 5;
    for (int i = 0; i < count; i++) of[found[i]].cost = 0;
    for (u8 cost = 1; count < 256; cost++) {
      for (int i = 0, known = count; i < known; i++) {
        for (int j = 0; j < known && of[found[i]].cost + of[found[j]].cost < cost; j++) {
          const u8 x = found[i], y = found[j];
          const int results[] = {x & y, x | y, x ^ y, x & ~y};
          for (int gate = 0; gate < 4; gate++) {
            if (of[results[gate]].cost != 0xff) continue;
            of[results[gate]] = {cost, static_cast<Gate>(kAnd + gate), x, y};
            found[count++] = static_cast<u8>(results[gate]);
          }
        }
      }
    }
  }

  Recipe of[256];
};

inline constexpr GateRecipes kGateRecipes;

template <u8 kTable, class Word>
WC_INLINE Word lut3_by_gates(Word a, Word b, Word c) {
  constexpr GateRecipes::Recipe kRecipe = kGateRecipes.of[kTable];
  if constexpr (kRecipe.gate == GateRecipes::kGiven) {
    return kTable == 0xf0 ? a : kTable == 0xcc ? b : kTable == 0xaa ? c : kTable == 0 ? Word{} : ~Word{};
  } else {
    const Word x = lut3_by_gates<kRecipe.left>(a, b, c), y = lut3_by_gates<kRecipe.right>(a, b, c);
    if (kRecipe.gate == GateRecipes::kAnd) return x & y;
    if (kRecipe.gate == GateRecipes::kOr) return x | y;
    return kRecipe.gate == GateRecipes::kXor ? x ^ y : x & ~y;
  }
}

}  // namespace warpcipher
