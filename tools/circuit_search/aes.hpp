// The S-box of AES and its inverse: where their walks start, and their header.
//
// A start has the tower of include/warpcipher/detail/ciphers/aes/sbox_circuit.hpp, in random bases. The
// inverse of y is y^16 / N, where the norm N = y^17 lies in GF(16). With y as two coordinates a and b over
// GF(16), N is a b plus linear terms, and the inverse is linear in a / N and b / N. Each of those three
// products takes nine ANDs, of the nine traces of either factor times three cosets of GF(4)'s units.
#pragma once

#include <optional>

#include "header.hpp"
#include "random.hpp"
#include "sums.hpp"

namespace circuit_search {

// AES's field, by logarithms to the base x + 1.
class AesField {
 public:
  constexpr AesField() {
    for (int exponent = 0, y = 1; exponent < 255; exponent++) {
      power_[exponent] = y;
      logarithm_[y] = exponent;
      y ^= y << 1 ^ (y >> 7) * 0x11b;
    }
  }

  // y^exponent, times the base to the power `factor`.
  [[nodiscard]] constexpr int power(int y, int exponent, int factor = 0) const {
    return y == 0 ? 0 : power_[(logarithm_[y] * exponent + factor) % 255];
  }

  // From the subfield of that many bits.
  [[nodiscard]] constexpr int trace(int y, int bits) const {
    int sum = 0;
    for (int i = 0; i < bits; i++) sum ^= power(y, 1 << i);
    return sum;
  }

  [[nodiscard]] constexpr int sbox(int x) const {
    const int y = power(x, 254), spread = y ^ y << 1 ^ y << 2 ^ y << 3 ^ y << 4;
    return (spread ^ spread >> 8 ^ 0x63) & 0xff;
  }

 private:
  std::array<int, 256> power_{}, logarithm_{};
};

struct Aes {
  static constexpr int kInputs = 8, kOutputs = 8, kMaxNodes = 128, kCount = 2, kClimbOneIn = 1000;
  static constexpr bool kMixes = false;

  // The smallest of many.
  static Circuit<Aes> start(int box, Random& random) {
    Table inverted{}, output{};
    for (int x = 0; x < 256; x++) {
      const int image = kField.sbox(x);
      inverted[box == 0 ? x : image] = box == 0 ? x : kField.power(x, 254);
      output[box == 0 ? x : image] = box == 0 ? image : x;
    }
    std::optional<Circuit<Aes>> best;
    for (int tries = 0; tries < kTowers || !best; tries++) {
      const auto circuit = tower(inverted, output, random);
      if (circuit && (!best || circuit->size < best->size)) best = circuit;
    }
    return *best;
  }

  static std::string name_of(int node) {
    const std::string number = std::to_string(node < kInputs ? kInputs - 1 - node : node - kInputs);
    return node < kInputs ? "x[" + number + "]" : "t" + number;
  }

  static void print(const std::vector<Finding<Aes>>& findings) {
    print_opening("aes replay", findings, "The S-box of AES and its inverse, in three-input gates.");
    std::printf(
        "// x[j] holds bit j of as many bytes as a word has bits.\ntemplate <bool kInverse>\nstruct "
        "AesSbox;\n\n");
    for (const auto& found : findings) print_box(found.box, found.circuit);
    std::printf("}  // namespace warpcipher\n");
  }

 private:
  using Truth = Bits<1 << kInputs>;
  using Table = std::array<int, 256>;

  static constexpr int kTowers = 200;
  static constexpr AesField kField{};
  static constexpr int kSubfield = 17;  // the logarithm of GF(16)'s generator

  // Gives nothing if it does not fit.
  static std::optional<Circuit<Aes>> tower(const Table& y, const Table& output, Random& random) {
    const auto traces = [&](int bits, int exponent, int factor) {
      return Truth::where([&](int x) { return kField.trace(kField.power(y[x], exponent, factor), bits); });
    };
    // The logarithms of the factors that pick out a, b and 1 / N. The ratio of the first two is outside
    // GF(16).
    const int u = random.below(255), apart = 1 + random.below(16),
              v = u + apart + kSubfield * random.below(15);
    const int w = kSubfield * random.below(15), cosets[] = {0, 1, 2 + random.below(2)};
    std::vector<Truth> halves, norms, reciprocals, outputs;  // halves: each trace of a, and then b's
    for (int i = 0; i < 9; i++) {
      const int factor = kSubfield * (cosets[i / 3] + 5 * (i % 3));
      halves.insert(halves.end(), {traces(8, 1, u + factor), traces(8, 1, v + factor)});
      reciprocals.push_back(traces(4, 255 - 17, w + factor));
    }
    for (int i = 0, first = random.below(15); i < 4; i++)
      norms.push_back(traces(4, 17, kSubfield * (first + i)));
    for (int i = 0; i < kOutputs; i++)
      outputs.push_back(Truth::where([&](int x) { return output[x] >> i & 1; }));

    Circuit<Aes> circuit;
    Sums<Aes> top(circuit), middle(circuit), bottom(circuit);
    const auto product = [&](Truth a, Truth b) {
      return circuit.make(a & b, circuit.find(a), circuit.find(b), circuit.find(b));
    };
    for (int i = 0; i < kInputs; i++) top.add(i);
    top.make(halves);
    for (int i = 0; i < 18; i += 2) top.add(product(halves[i], halves[i + 1]));
    top.make(norms);
    for (const Truth wanted : reciprocals)
      middle.add(middle.gives(wanted) ? middle.make(wanted) : select(circuit, norms, wanted));
    for (int i = 0; i < 18; i++) bottom.add(product(halves[i], reciprocals[i / 2]));
    bottom.make(outputs);
    for (int i = 0; i < kOutputs; i++) {
      const int node = circuit.find(outputs[i]);
      if (node < 0) return std::nullopt;
      circuit.set_output(i, outputs[i], node);
    }
    return circuit;
  }

  // A function of the norm's four bits: the last selects one of two gates on the others.
  static int select(Circuit<Aes>& circuit, const std::vector<Truth>& bits, Truth wanted) {
    int in[4], parts[2];
    for (int i = 0; i < 4; i++) {
      in[i] = circuit.find(bits[i]);
      if (in[i] < 0) return -1;
    }
    for (int i = 0; i < 2; i++) {
      const Truth where = bits[3] ^ Truth::all_if(i == 0);
      const Gate gate = circuit.fit(fanins(in[0], in[1], in[2]), wanted & where, ~wanted & where);
      parts[i] = circuit.make(circuit.evaluate(gate), in[0], in[1], in[2]);
    }
    return circuit.make(wanted, in[3], parts[0], parts[1]);
  }

  // A node that has an output's complement is turned over, and so all the gates are fitted anew. A fanin
  // that makes no difference is dropped, since it would hold a register.
  static void print_box(int box, Circuit<Aes> circuit) {
    for (int i = kMaxNodes; i < kMaxNodes + kOutputs; i++)
      circuit.value[circuit.gates[i].in[0]] = circuit.value[i];
    for (int node = kInputs; node < circuit.size; node++) {
      const Truth on = circuit.value[node];
      Fanins in = circuit.gates[node].in;
      for (int i = 0; i < 3; i++) {
        const Fanins two = fanins(in[i], in[(i + 1) % 3], in[(i + 1) % 3]);
        if (circuit.separates(two, on, ~on)) in = two;
      }
      circuit.gates[node] = circuit.fit(in, on, ~on);
    }
    std::printf(
        "// %d gates.\ntemplate <>\nstruct AesSbox<%s> {\n"
        "  template <class Word>\n  static WC_INLINE void substitute(Word* x) {\n",
        circuit.gate_count(), box == 0 ? "false" : "true");
    print_gates(circuit);
    for (int i = 0; i < kOutputs; i++)
      std::printf("    x[%d] = %s;\n", i, name_of(circuit.gates[kMaxNodes + i].in[0]).c_str());
    std::printf("  }\n};\n\n");
  }
};

}  // namespace circuit_search
