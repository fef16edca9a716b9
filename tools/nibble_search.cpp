// Finds small circuits of three-input gates for the S-boxes of PRESENT and GIFT, and their inverses.
//
//     g++ -std=c++20 -O3 -Iinclude tools/nibble_search.cpp -o /tmp/nibble_search
//     /tmp/nibble_search > include/warpcipher/detail/ciphers/nibble/sboxes.hpp
//
// A circuit includes its round key XORs, each on whichever side of the S-box is cheaper. A gate that
// reads a key bit has two inputs left: it either strips the key from an input and combines that with a
// wire, or combines two wires and adds the key to make an output.
//
// The search is depth first, with ever more gates allowed. It takes an output as soon as one gate can
// make it, and limits the *barren* gates, which bring no output within reach, and the states visited.
// So its results are small, but not proved minimal. Among circuits of one size, it keeps the one that
// needs the fewest two-input gates, for CPUs with no three-input instruction.
#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "warpcipher/detail/words/gates.hpp"

namespace {

using warpcipher::u64;
using warpcipher::u8;
using Function = std::uint16_t;  // bit x is the value at S-box input x
using Truth = std::bitset<256>;  // bit 16k + x is the value at S-box input x under key k
using Operands = std::array<int, 3>;

constexpr u64 kIdentity = 0xfedcba9876543210;
constexpr int kFirstKey = 16;  // operands below this are wires, of which 0 to 3 are the inputs
constexpr int kMostGates = 11;
constexpr int kMostBarren = 2;
constexpr size_t kMostStates = 16000;
constexpr int kMostCircuits = 200;

// Nibble x of `table` is S(x). The other two are sets of bits.
struct Problem {
  u64 table;
  int keyed_inputs;
  int keyed_outputs;
};

struct Wire {
  Function value;  // without the key
  int key = -1;    // the key bit that is XORed on to it
  int output = -1;
  Operands operands{};
  u8 table = 0;
};

struct Circuit {
  Problem problem{};
  std::vector<Wire> wires;
  int cost = 1000;  // in two-input gates
};

bool has(int set, int bit) { return (set >> bit & 1) != 0; }

Function coordinate(u64 table, int bit) {
  Function function = 0;
  for (int x = 0; x < 16; x++) function |= (table >> (4 * x + bit) & 1) << x;
  return function;
}

u64 inverse(u64 table) {
  u64 result = 0;
  for (u64 x = 0; x < 16; x++) result |= x << 4 * (table >> 4 * x & 15);
  return result;
}

template <class Bits>
Bits minterm(int index, Bits a, Bits b, Bits c) {
  return (has(index, 2) ? a : ~a) & (has(index, 1) ? b : ~b) & (has(index, 0) ? c : ~c);
}

Truth truth(Function value, int key) {
  Truth result;
  for (int k = 0; k < 16; k++) result |= Truth(key >= 0 && has(k, key) ? value ^ 0xffff : value) << 16 * k;
  return result;
}

// Gives each gate its cheapest table, and returns the total cost. This is also the proof that each
// gate makes its wire, for every input and key.
int fill_tables(std::vector<Wire>& wires) {
  std::array<Truth, kFirstKey + 4> truths;
  for (int key = 0; key < 4; key++) truths[kFirstKey + key] = truth(0, key);
  for (size_t i = 0; i < wires.size(); i++) truths[i] = truth(wires[i].value, wires[i].key);
  int total = 0;
  for (size_t i = 4; i < wires.size(); i++) {
    const auto [a, b, c] = wires[i].operands;
    int ones = 0, zeros = 0, cheapest = 1000;
    for (int index = 0; index < 8; index++) {
      const Truth cell = minterm(index, truths[a], truths[b], truths[c]);
      ones |= (cell & truths[i]).any() ? 1 << index : 0;
      zeros |= (cell & ~truths[i]).any() ? 1 << index : 0;
    }
    if ((ones & zeros) != 0) throw std::logic_error("a gate cannot make its wire");
    for (int table = 0; table < 256; table++) {
      const int cost = warpcipher::kGateRecipes.of[table].cost;
      if ((table & (ones | zeros)) != ones || cost >= cheapest) continue;
      cheapest = cost;
      wires[i].table = static_cast<u8>(table);
    }
    total += cheapest;
  }
  return total;
}

class Search {
 public:
  // Replaces `best` with any cheaper circuit of at most `gates` gates.
  static void improve(Circuit& best, Problem problem, int gates) {
    for (int barren = 0; barren <= kMostBarren; barren++) {
      Search search(best, problem);
      search.visit(0, gates - 4, barren);
      if (search.circuits_ > 0) return;
    }
  }

 private:
  // The gates that could be added, one for each function up to complement.
  struct Candidates {
    std::vector<Function> values;
    std::vector<Operands> operands;
  };

  Search(Circuit& best, Problem problem) : best_(best), problem_(problem) {
    for (int bit = 0; bit < 4; bit++) {
      targets_[bit] = coordinate(problem.table, bit);
      wires_.push_back({coordinate(kIdentity, bit), has(problem.keyed_inputs, bit) ? bit : -1});
    }
  }

  [[nodiscard]] Function value(int operand) const { return operand < kFirstKey ? wires_[operand].value : 0; }

  [[nodiscard]] Function cell(int index, Operands from) const {
    return minterm(index, value(from[0]), value(from[1]), value(from[2]));
  }

  [[nodiscard]] std::vector<int> keyless_wires() const {
    std::vector<int> keyless;
    for (int i = 0; i < std::ssize(wires_); i++) {
      if (wires_[i].key < 0) keyless.push_back(i);
    }
    return keyless;
  }

  // Each two keyless wires, or one twice, and `third`.
  [[nodiscard]] std::vector<Operands> pairs(int third) const {
    std::vector<Operands> all;
    const std::vector<int> keyless = keyless_wires();
    for (size_t a = 0; a < keyless.size(); a++) {
      for (size_t b = a; b < keyless.size(); b++) all.push_back({keyless[a], keyless[b], third});
    }
    return all;
  }

  // What a gate may read to make a keyless wire.
  [[nodiscard]] std::vector<Operands> triples() const {
    std::vector<Operands> all;
    const std::vector<int> keyless = keyless_wires();
    for (const auto [a, b, none] : pairs(kFirstKey)) {
      for (const int c : keyless) {
        if (a < b && (b < c || keyless.size() == 2)) all.push_back({a, b, c});
      }
    }
    for (int input = 0; input < 4; input++) {
      if (wires_[input].key < 0) continue;
      if (keyless.empty()) all.push_back({input, input, kFirstKey + input});
      for (const int b : keyless) all.push_back({input, b, kFirstKey + input});
    }
    return all;
  }

  [[nodiscard]] bool makes(Operands from, Function target) const {
    for (int index = 0; index < 8; index++) {
      const Function part = cell(index, from);
      if ((part & target) != 0 && (part & ~target) != 0) return false;
    }
    return true;
  }

  // Adds every output that one gate can make, and returns the new set of those made.
  int take_outputs(int made) {
    for (int bit = 0; bit < 4; bit++) {
      if (has(made, bit)) continue;
      const bool keyed = has(problem_.keyed_outputs, bit);
      for (const Operands from : keyed ? pairs(kFirstKey + bit) : triples()) {
        if (!makes(from, targets_[bit])) continue;
        wires_.push_back({targets_[bit], keyed ? bit : -1, bit, from});
        return take_outputs(made | 1 << bit);
      }
    }
    return made;
  }

  [[nodiscard]] Candidates candidates() const {
    Candidates all;
    std::bitset<65536> seen = 1;
    for (const Operands from : triples()) {
      std::array<Function, 128> unions{};
      int count = 1;
      for (int index = 0; index < 8; index++) {
        const Function part = cell(index, from);
        if (part == 0 || has(part, 0)) continue;
        for (int i = 0; i < count; i++) unions[count + i] = unions[i] | part;
        count *= 2;
      }
      for (int i = 0; i < count; i++) {
        if (seen[unions[i]]) continue;
        seen[unions[i]] = true;
        all.values.push_back(unions[i]);
        all.operands.push_back(from);
      }
    }
    return all;
  }

  // For each value, the set of outputs that it brings within one gate. It must match the output or
  // its complement in each cell of the gate's other inputs where the output is not constant.
  [[nodiscard]] std::vector<Function> fruits(const std::vector<Function>& values, int made) const {
    std::vector<Function> reached(values.size());
    for (int bit = 0; bit < 4; bit++) {
      if (has(made, bit)) continue;
      for (const Operands others : pairs(kFirstKey)) {
        if (has(problem_.keyed_outputs, bit) && others[0] != others[1]) continue;
        const Function target = targets_[bit], flag = 1 << bit;
        std::array<Function, 4> mixed{};
        for (int i = 0; i < 4; i++) {
          const Function part = cell(2 * i, others);
          if ((part & target) != 0 && (part & ~target) != 0) mixed[i] = part;
        }
        for (size_t i = 0; i < values.size(); i++) {
          Function fits = flag;
          for (const Function part : mixed) {
            const Function differs = (values[i] ^ target) & part;
            fits &= (differs == 0 ? 0xffff : 0) | (differs == part ? 0xffff : 0);
          }
          reached[i] |= fits;
        }
      }
    }
    return reached;
  }

  // A wire that is no output may be complemented, which can save two-input gates.
  void record() {
    circuits_++;
    Circuit circuit{problem_, wires_};
    circuit.cost = fill_tables(circuit.wires);
    for (size_t i = 4; i < wires_.size(); i++) {
      if (wires_[i].output >= 0) continue;
      Circuit other = circuit;
      other.wires[i].value ^= 0xffff;
      other.cost = fill_tables(other.wires);
      if (other.cost < circuit.cost) circuit = other;
    }
    if (circuit.cost < best_.cost) best_ = std::move(circuit);
  }

  [[nodiscard]] bool exhausted() const {
    return visited_.size() >= kMostStates || circuits_ >= kMostCircuits;
  }

  bool first_visit() {
    u64 hash = 0;
    for (const Wire& wire : wires_) {
      const u64 spread = (wire.value + (u64{1} << (20 + wire.key))) * 0x9e3779b97f4a7c15;
      hash += (spread ^ spread >> 29) * spread;
    }
    return visited_.insert(hash).second;
  }

  // A gate seldom brings two keyed outputs within reach, so this counts on at most one that does.
  [[nodiscard]] bool promising(int made, int spare) const {
    return spare > 0 && std::popcount(static_cast<unsigned>(problem_.keyed_outputs & ~made)) <= spare + 1;
  }

  // Barren gates would multiply the states beyond reach, so they must read the same wires as the first
  // gate that is no output.
  [[nodiscard]] bool may_be_barren(Operands from) const {
    const auto first =
        std::find_if(wires_.begin() + 4, wires_.end(), [](const Wire& w) { return w.output < 0; });
    return first == wires_.end() || first->operands == from;
  }

  // `spare` more gates may be no output, and `barren` of those may be barren. Stripping a key does not
  // count as barren, since there are few ways to do it.
  void visit(int made, int spare, int barren) {
    if (exhausted() || !first_visit()) return;
    const size_t size = wires_.size();
    made = take_outputs(made);
    if (made == 15) {
      record();
    } else if (promising(made, spare)) {
      const Candidates next = candidates();
      const std::vector<Function> reached = fruits(next.values, made);
      const bool last = spare == 1, chained = (15 & ~made & ~problem_.keyed_outputs) != 0;
      for (const bool fruitful : {true, false}) {
        for (size_t i = 0; i < reached.size(); i++) {
          if ((reached[i] != 0) != fruitful) continue;
          if (last && (chained ? !fruitful : (reached[i] | made) != 15)) continue;
          const int left = fruitful || next.operands[i][2] >= kFirstKey ? barren : barren - 1;
          if (left < 0 || (left < barren && !may_be_barren(next.operands[i]))) continue;
          wires_.push_back({next.values[i], -1, -1, next.operands[i]});
          visit(made, spare - 1, left);
          wires_.pop_back();
        }
      }
    }
    wires_.resize(size);
  }

  Circuit& best_;
  Problem problem_;
  std::array<Function, 4> targets_{};
  std::vector<Wire> wires_;
  std::unordered_set<u64> visited_;
  int circuits_ = 0;
};

// GIFT's permutation keeps each bit's place in its nibble, so each key bit may choose its side. PRESENT's
// does not, so its four go together.
Circuit find(u64 table, int keyed) {
  Circuit best;
  for (int gates = 4; best.wires.empty(); gates++) {
    if (gates > kMostGates) throw std::runtime_error("found no circuit; raise kMostStates");
    for (int inputs = 0; inputs < 16; inputs++) {
      if ((inputs & ~keyed) != 0 || (keyed == 15 && inputs % 15 != 0)) continue;
      Search::improve(best, {table, inputs, keyed & ~inputs}, gates);
    }
  }
  return best;
}

std::string name_of(const Circuit& circuit, int operand) {
  const auto indexed = [](std::string array, int index) { return array.append(std::to_string(index)) + ']'; };
  if (operand >= kFirstKey) return indexed("k[", operand - kFirstKey);
  if (operand < 4) return indexed("x[", operand);
  const int output = circuit.wires[operand].output;
  return output >= 0 ? indexed("y[", output) : std::string("t").append(std::to_string(operand - 4));
}

void print(const std::string& name, const Circuit& circuit) {
  std::printf("// %zu gates, or %d of two inputs.\n", circuit.wires.size() - 4, circuit.cost);
  std::printf("struct %s {\n", name.c_str());
  std::printf("  static constexpr int kKeyedInputs = 0x%x, kKeyedOutputs = 0x%x;\n\n",
              circuit.problem.keyed_inputs, circuit.problem.keyed_outputs);
  std::puts("  template <class Word>");
  std::puts("  static WC_INLINE void apply(const Word (&x)[4], const Word (&k)[4], Word (&y)[4]) {");
  for (int i = 4; i < std::ssize(circuit.wires); i++) {
    const Wire& wire = circuit.wires[i];
    std::printf("    %s%s = lut3<0x%02x>(%s, %s, %s);\n", wire.output < 0 ? "const Word " : "",
                name_of(circuit, i).c_str(), wire.table, name_of(circuit, wire.operands[0]).c_str(),
                name_of(circuit, wire.operands[1]).c_str(), name_of(circuit, wire.operands[2]).c_str());
  }
  std::puts("  }\n};\n");
}

void print_both_ways(const std::string& cipher, u64 table, int keyed) {
  print(cipher + "Sbox", find(table, keyed));
  print(cipher + "InverseSbox", find(inverse(table), keyed));
}

constexpr const char* kPreamble = R"(// Generated by tools/nibble_search.cpp. Do not edit.
//
// The S-boxes of PRESENT and GIFT with their round key XORs. Index 0 is a nibble's lowest bit, and
//
//     y = S(x ^ (k & kKeyedInputs)) ^ (k & kKeyedOutputs)
#pragma once

#include "warpcipher/detail/words/word.hpp"

namespace warpcipher {
)";

}  // namespace

int main() try {
  constexpr u64 kPresent = 0x21748fe3da09b65c, kGift = 0xe8057bd293f6c4a1;
  std::puts(kPreamble);
  print_both_ways("Present", kPresent, 0b1111);
  print_both_ways("Gift64", kGift, 0b0011);
  print_both_ways("Gift128", kGift, 0b0110);
  std::puts("}  // namespace warpcipher");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "nibble_search: %s\n", error.what());
  return 1;
}
