// Finds small circuits of three-input gates for S-boxes. It prints
// include/warpcipher/detail/ciphers/des/sboxes.hpp or, with `aes` as its first word,
// include/warpcipher/detail/ciphers/aes/sbox_gates.hpp.
//
//   g++ -std=c++20 -O3 -march=native tools/circuit_search/main.cpp -o circuit_search
//
//   circuit_search [aes] race WALKS STEPS [BOX...]   searches, and prints the header
//   circuit_search [aes] replay BOX:SEED:STEPS...    repeats winning walks, and prints the header
//
// A race starts WALKS walks for each box (all by default), with seeds from 1. After STEPS steps it
// drops the worse half and doubles the steps, until one is left. DES has boxes 1 to 8, and a step takes
// about 3 microseconds. AES has the S-box and its inverse, and a step takes about 20.
// The header for DES holds the winners of `race 128 22000`, and that for AES of `race 16 20000`.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "aes.hpp"
#include "des.hpp"
#include "walk.hpp"

namespace circuit_search {
namespace {

// A walk, and the smallest circuit that it has met.
template <class Boxes>
struct Runner {
  Runner(int box, std::uint64_t seed) : walk(box, seed), best{box, seed, 0, walk.circuit()} {}

  void run_to(std::uint64_t last_step) {
    recent_gates = 0;
    while (steps < last_step) {
      walk.step();
      steps++;
      recent_gates += walk.circuit().gate_count();
      if (walk.circuit().size >= best.circuit.size) continue;
      best.circuit = walk.circuit();
      best.steps = steps;
    }
  }

  Walk<Boxes> walk;
  Finding<Boxes> best;
  std::uint64_t steps = 0, recent_gates = 0;
};

template <class Boxes>
Finding<Boxes> race(int box, std::uint64_t walks, std::uint64_t steps) {
  std::vector<Runner<Boxes>> runners;
  for (std::uint64_t seed = 1; seed <= walks; seed++) runners.emplace_back(box, seed);
  for (;; steps *= 2) {
    for (auto& runner : runners) runner.run_to(steps);
    std::ranges::sort(runners, {}, [](const auto& runner) {
      return std::tuple(runner.best.circuit.size, runner.recent_gates, runner.best.seed);
    });
    runners.erase(runners.begin() + (std::ssize(runners) + 1) / 2, runners.end());
    if (runners.size() == 1) return runners[0].best;
  }
}

// Takes a number, and the colon after it if there is one, off the front of the text.
std::uint64_t take_number(std::string_view& text, std::uint64_t least, std::uint64_t most) {
  const std::string digits(text.substr(0, text.find(':')));
  text.remove_prefix(std::min(digits.size() + 1, text.size()));
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || *end != '\0' || number < least || number > most) {
    throw std::invalid_argument("'" + digits + "' is not a number from " + std::to_string(least) + " to " +
                                std::to_string(most));
  }
  return number;
}

template <class Boxes>
void run(std::vector<std::string_view> words) {
  constexpr std::uint64_t kMostWalks = 1 << 16, kMostSteps = std::uint64_t{1} << 40;
  const auto take_box = [](std::string_view& text) {
    return static_cast<int>(take_number(text, 1, Boxes::kCount)) - 1;
  };
  std::vector<Finding<Boxes>> findings;
  if (words.size() >= 3 && words[0] == "race") {
    const auto walks = take_number(words[1], 1, kMostWalks), steps = take_number(words[2], 1, kMostSteps);
    const int named = static_cast<int>(words.size()) - 3;
    for (int i = 0; i < (named == 0 ? Boxes::kCount : named); i++) {
      const auto& found =
          findings.emplace_back(race<Boxes>(named == 0 ? i : take_box(words[3 + i]), walks, steps));
      std::fprintf(stderr, "%s has %d gates\n", recipe(found).c_str(), found.circuit.gate_count());
    }
  } else if (words.size() >= 2 && words[0] == "replay") {
    for (std::size_t i = 1; i < words.size(); i++) {
      const int box = take_box(words[i]);
      Runner<Boxes> runner(box, take_number(words[i], 0, UINT64_MAX));
      runner.run_to(take_number(words[i], 0, kMostSteps));
      findings.push_back(runner.best);
    }
  } else {
    throw std::invalid_argument("give `race WALKS STEPS [BOX...]` or `replay BOX:SEED:STEPS...`");
  }
  Boxes::print(findings);
}

}  // namespace
}  // namespace circuit_search

int main(int argc, char** argv) {
  try {
    if (argc > 1 && std::string_view(argv[1]) == "aes") {
      circuit_search::run<circuit_search::Aes>({argv + 2, argv + argc});
    } else {
      circuit_search::run<circuit_search::Des>({argv + 1, argv + argc});
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "circuit_search: %s.\n", error.what());
    return 2;
  }
}
