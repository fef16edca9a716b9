#include "random/cpu/draw.hpp"

#include <string_view>

#include "random/work/sampler.hpp"
#include "runtime/cpu/threads.hpp"

namespace warpcipher::cpu {
namespace {

using draws::kStepBlocks;

// About 100 microseconds of work, which is worth waking a thread for.
constexpr size_t kTilesPerThread = 8;

// A tile's keystream never leaves the first-level cache.
struct TileKeystream {
  Block blocks[kUnitBlocks];

  void fill(const Key& key, u64 tile, size_t steps) {
    Task task;
    task.pass = Pass::kCtr;
    task.out = reinterpret_cast<u8*>(blocks);
    task.size = steps * kStepBlocks * kBlockSize;
    task.counter = {tile * kUnitBlocks, 0};
    static_cast<void>(key.run(task, 1));
  }
};

template <class Word>
WC_INLINE void sample_words(const Key& key, const draws::Recipe& recipe, const draws::Target& tile,
                            TileKeystream& keystream) {
  const u32 steps = tile.steps(recipe);
  keystream.fill(key, tile.first_tile, steps);
  draws::Sampler<Word, kStepBlocks> sampler(recipe, tile, 0);
  for (u32 step = 0; step < steps; step++) {
    sampler.take(step, keystream.blocks + size_t{step} * kStepBlocks,
                 [&](Block counter) { return key.encrypt(counter); });
  }
}

WC_INLINE void sample(const Key& key, const draws::Recipe& recipe, const draws::Target& tile,
                      TileKeystream& keystream) {
  if (recipe.is_wide(tile.format)) return sample_words<u64>(key, recipe, tile, keystream);
  sample_words<u32>(key, recipe, tile, keystream);
}

// The same source, which the compiler vectorises for the key's code path.
using SampleTile = void (*)(const Key&, const draws::Recipe&, const draws::Target&, TileKeystream&);
SampleTile sample_for([[maybe_unused]] std::string_view path) {
#ifdef __x86_64__
  if (path == "avx2" || path == "vaes" || path == "avx512")
    return [](auto&... arguments) __attribute__((target("avx2"))) { sample(arguments...); };
#endif
  return [](auto&... arguments) { sample(arguments...); };
}

// Fisher and Yates's shuffle, inside out: number i goes to any of the first i + 1 places, whose number moves
// up.
template <class Stored>
void shuffle(const Key& key, const draws::Target& target) {
  constexpr u64 kTileWords = kUnitSize / sizeof(u64);
  Wiped<TileKeystream> keystream;
  auto* words = reinterpret_cast<u64*>(keystream.blocks);
  for (u64 first = 0; first < target.count; first += kTileWords) {
    const u64 tile = target.first_tile + first / kTileWords,
              count = smaller(kTileWords, target.count - first);
    keystream.fill(key, tile, divide_up<u64>(count, 2 * kStepBlocks));
    for (u64 i = 0; i < count; i += 2) {
      const auto is_rejected = [&](u32 place, u64 word) {
        const u64 span = first + i + place + 1;
        return word * span < span && word * span < (0 - span) % span;
      };
      draws::replace_rejected(words + i, tile * kUnitBlocks + i / 2, is_rejected,
                              [&](Block counter) { return key.encrypt(counter); });
    }
    for (u64 i = 0; i < count; i++) {
      const auto number = static_cast<Stored>(first + i);
      u8* place = target.data + draws::scale_word(words[i], first + i + 1) * sizeof number;
      std::memmove(target.data + (first + i) * sizeof number, place, sizeof number);
      std::memcpy(place, &number, sizeof number);
    }
  }
}

}  // namespace

unsigned run_draw(const Key& key, const draws::Recipe& recipe, std::span<const draws::Target> targets,
                  unsigned limit) {
  const u64 first = targets.front().first_tile, end = targets.back().end_tile(recipe);
  const size_t subtasks = divide_up<size_t>(end - first, kTilesPerThread);
  const unsigned threads = threads_worth_using(subtasks, limit);
  const SampleTile sample_tile = sample_for(key.path().name);
  parallel_for(subtasks, threads, [&](size_t subtask) {
    Wiped<TileKeystream> keystream;
    const u64 from = first + subtask * kTilesPerThread;
    for (u64 index = from; index < smaller(end, from + kTilesPerThread); index++) {
      const draws::Target tile =
          draws::Targets{targets.data(), targets.size()}.holding(index).part(recipe, index, 1);
      sample_tile(key, recipe, tile, keystream);
    }
  });
  return threads;
}

void permute(const Key& key, const draws::Target& target) {
  const size_t width = draws::width_of(target.format);
  if (width == 1) shuffle<u8>(key, target);
  if (width == 2) shuffle<std::uint16_t>(key, target);
  if (width == 4) shuffle<u32>(key, target);
  if (width == 8) shuffle<u64>(key, target);
}

}  // namespace warpcipher::cpu
