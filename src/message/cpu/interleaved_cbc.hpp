// CBC encryption of pages side by side, for a form whose vectors hold whole blocks: each block of a vector
// belongs to another page.
#pragma once

#include <utility>

#include "message/cpu/loop_parts.hpp"
#include "runtime/cpu/path.hpp"
#include "warpcipher/detail/ciphers/forms.hpp"
#include "warpcipher/detail/words/vector.hpp"

namespace warpcipher::cpu {
inline namespace WC_ISA {

// Swaps the odd runs of kRun 64-bit words in `a` with the even ones in `b`.
template <size_t kRun, size_t... kWord>
WC_INLINE void swap_runs(Vector& a, Vector& b, std::index_sequence<kWord...> /*words*/) {
  constexpr size_t kWords = sizeof...(kWord);
  const Vector evens{__builtin_shufflevector(a.raw, b.raw, (kWord + kWord / kRun % 2 * (kWords - kRun))...)};
  b = {__builtin_shufflevector(a.raw, b.raw, (kWord + kRun + kWord / kRun % 2 * (kWords - kRun))...)};
  a = evens;
}

// Block j of vector i changes places with block i of vector j.
template <size_t kDistance = kVectorBlocks / 2>
WC_INLINE void transpose_square(Vector (&square)[kVectorBlocks]) {
  if constexpr (kDistance != 0) {
    WC_UNROLL
    for (size_t i = 0; i < kVectorBlocks; i++) {
      if ((i & kDistance) == 0)
        swap_runs<2 * kDistance>(square[i], square[i | kDistance],
                                 std::make_index_sequence<kVectorSize / 8>{});
    }
    transpose_square<kDistance / 2>(square);
  }
}

#if defined(__x86_64__) && WC_AES_INSTRUCTIONS
// A non-temporal store to an aligned address. It bypasses the caches, and so does not first read the line.
WC_INLINE void stream_vector(u8* bytes, Vector vector) {
  auto* place = reinterpret_cast<decltype(vector.raw)*>(bytes);
#if defined(__VAES__) && defined(__AVX512BW__)
  _mm512_stream_si512(place, vector.raw);
#elif defined(__VAES__)
  _mm256_stream_si256(place, vector.raw);
#else
  _mm_stream_si128(place, vector.raw);
#endif
}
WC_INLINE void finish_streaming() { _mm_sfence(); }
#else
WC_INLINE void stream_vector(u8* bytes, Vector vector) { store_vector(bytes, vector); }
WC_INLINE void finish_streaming() {}
#endif

// Pages lie a power of two apart, and push each other out of the first cache. So each step reads a cache
// line of every page whole, and then writes it whole.
template <class Family>
class InterleavedCbc {
  using Form = CpuForm<Family, Direction::kEncrypt, Vector>;
  static constexpr size_t kStep = FamilyLoops::kInterleavedStep, kRows = kStep / kBlockSize;
  static constexpr size_t kVectors = smaller(FamilyLoops::kInterleavedPages / kVectorBlocks, Form::kWide);
  static constexpr size_t kPages = kVectors * kVectorBlocks, kAhead = 1024;

  using Rows = Vector[kRows][kVectors];  // row r holds block r of the step, from each page

 public:
  static void run(const KeySchedule& schedule, Block* chaining_values, const u8* in, u8* out, size_t pitch,
                  size_t size, bool non_temporal) {
    (non_temporal ? loop<true> : loop<false>)(schedule, chaining_values, in, out, pitch, size);
  }

 private:
  template <bool kNonTemporal>
  static void loop(const KeySchedule& schedule, Block* chaining_values, const u8* in, u8* out, size_t pitch,
                   size_t size) {
    const Form form(schedule.as<Family>());
    for (size_t first = 0; first < FamilyLoops::kInterleavedPages; first += kPages) {
      Vector states[kVectors];
      std::memcpy(states, chaining_values + first, sizeof states);
      for (size_t done = 0, at = first * pitch; done < size; done += kStep, at += kStep) {
        // Near the end of these pages, prefetch the start of the next set.
        const size_t ahead = at + kAhead + (done + kAhead < size ? 0 : kPages * pitch - size);
        Rows rows;
        load(in + at, pitch, rows);
        WC_UNROLL
        for (size_t page = 0; page < kPages; page++) {
          prefetch_line(in + ahead + page * pitch);
          if (!kNonTemporal) prefetch_line(out + ahead + page * pitch);
        }
        encrypt(form, states, rows);
        store<kNonTemporal>(rows, out + at, pitch);
      }
      std::memcpy(chaining_values + first, states, sizeof states);
    }
    if (kNonTemporal) finish_streaming();
  }

  static WC_INLINE void load(const u8* in, size_t pitch, Rows& rows) {
    WC_UNROLL
    for (size_t v = 0; v < kVectors; v++, in += kVectorBlocks * pitch) {
      WC_UNROLL
      for (size_t row = 0; row < kRows; row += kVectorBlocks) {
        Vector square[kVectorBlocks];
        WC_UNROLL
        for (size_t i = 0; i < kVectorBlocks; i++) square[i] = load_vector(in + i * pitch + row * kBlockSize);
        transpose_square(square);
        WC_UNROLL
        for (size_t i = 0; i < kVectorBlocks; i++) rows[row + i][v] = square[i];
      }
    }
  }

  static WC_INLINE void encrypt(const Form& form, Vector (&states)[kVectors], Rows& rows) {
    WC_NO_UNROLL
    for (auto& row : rows) {
      WC_UNROLL
      for (size_t v = 0; v < kVectors; v++) states[v] = states[v] ^ row[v];
      form.apply(states, kNoWork);
      WC_UNROLL
      for (size_t v = 0; v < kVectors; v++) row[v] = states[v];
    }
  }

  // A cache line's vectors are stored together, so that non-temporal stores combine into one write.
  template <bool kNonTemporal>
  static WC_INLINE void store(const Rows& rows, u8* out, size_t pitch) {
    constexpr size_t kSquares = kRows / kVectorBlocks;
    WC_UNROLL
    for (size_t v = 0; v < kVectors; v++) {
      Vector squares[kSquares][kVectorBlocks];
      WC_UNROLL
      for (size_t s = 0; s < kSquares; s++) {
        WC_UNROLL
        for (size_t i = 0; i < kVectorBlocks; i++) squares[s][i] = rows[s * kVectorBlocks + i][v];
        transpose_square(squares[s]);
      }
      WC_UNROLL
      for (size_t i = 0; i < kVectorBlocks; i++, out += pitch) {
        WC_UNROLL
        for (size_t s = 0; s < kSquares; s++) {
          if constexpr (kNonTemporal) {
            stream_vector(out + s * kVectorSize, squares[s][i]);
          } else {
            store_vector(out + s * kVectorSize, squares[s][i]);
          }
        }
      }
    }
  }
};

}  // namespace WC_ISA
}  // namespace warpcipher::cpu
