// The parts that all the printed headers have.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "circuit.hpp"

namespace circuit_search {

// A circuit, and how to come upon it again. Boxes count from 0.
template <class Boxes>
struct Finding {
  int box;
  std::uint64_t seed, steps;
  Circuit<Boxes> circuit;
};

template <class Boxes>
std::string recipe(const Finding<Boxes>& found) {
  return std::to_string(found.box + 1) + ":" + std::to_string(found.seed) + ":" + std::to_string(found.steps);
}

template <class Boxes>
void print_opening(const char* command, const std::vector<Finding<Boxes>>& findings,
                   const std::string& subject) {
  std::printf("// Made by tools/circuit_search; do not edit. The command is\n//\n//   circuit_search %s",
              command);
  for (std::size_t i = 0; i < findings.size(); i++)
    std::printf("%s%s", i % 4 == 0 ? "\n//       " : " ", recipe(findings[i]).c_str());
  std::printf(
      "\n//\n// %s\n#pragma once\n\n#include \"warpcipher/detail/words/word.hpp\"\n\nnamespace warpcipher "
      "{\n\n",
      subject.c_str());
}

template <class Boxes>
void print_gates(const Circuit<Boxes>& circuit) {
  for (int node = Boxes::kInputs; node < circuit.size; node++) {
    const Gate gate = circuit.gates[node];
    std::printf("    const Word %s = lut3<0x%02x>(%s, %s, %s);\n", Boxes::name_of(node).c_str(), gate.table,
                Boxes::name_of(gate.in[0]).c_str(), Boxes::name_of(gate.in[1]).c_str(),
                Boxes::name_of(gate.in[2]).c_str());
  }
}

}  // namespace circuit_search
