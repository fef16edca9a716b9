// A tile is the up to 1,024 blocks that one warp works through, 32 a step, so that each step's loads
// and stores are contiguous. The data may start and end inside a block, and lie at any address.
#pragma once

#include "runtime/cuda/thread.hpp"
#include "warpcipher/detail/block.hpp"

namespace warpcipher::kernels {

// Bytes of a block that fall outside [0, size) are neither read nor written.
class Bounds {
 public:
  WC_INLINE explicit Bounds(u32 size) : size_(size) {}

  // The bytes outside come back as zero.
  [[nodiscard]] WC_INLINE Block load(const u8* data, int offset) const {
    if (covers_block(offset)) {
      const u8* address = data + offset;
      if (is_aligned<16>(address)) return load_as<16>(address);
      if (is_aligned<8>(address)) return load_as<8>(address);
      if (is_aligned<4>(address)) return load_as<4>(address);
    }
    Block block{};
    WC_UNROLL
    for (int i = 0; i < 16; i++) {
      if (covers(offset + i)) block.w[i / 4] |= u32{data[offset + i]} << 8 * (i % 4);
    }
    return block;
  }

  WC_INLINE void store(u8* data, int offset, Block block) const {
    if (covers_block(offset)) {
      u8* address = data + offset;
      if (is_aligned<16>(address)) return store_as<16>(address, block);
      if (is_aligned<8>(address)) return store_as<8>(address, block);
      if (is_aligned<4>(address)) return store_as<4>(address, block);
    }
    WC_UNROLL
    for (int i = 0; i < 16; i++) {
      if (covers(offset + i)) data[offset + i] = static_cast<u8>(block.w[i / 4] >> 8 * (i % 4));
    }
  }

  // Zeroes the bytes outside.
  [[nodiscard]] WC_INLINE Block clip(Block block, int offset) const {
    if (covers_block(offset)) return block;
    WC_UNROLL
    for (int i = 0; i < 16; i++) {
      if (!covers(offset + i)) block.w[i / 4] &= ~(u32{0xff} << 8 * (i % 4));
    }
    return block;
  }

 private:
  friend class Tile;
  template <class, bool>
  friend class TileWriter;

  template <int kBytes>
  struct alignas(kBytes) Words {
    u32 w[kBytes / 4];
  };

  [[nodiscard]] WC_INLINE bool covers(int offset) const { return static_cast<u32>(offset) < size_; }
  [[nodiscard]] WC_INLINE bool covers_block(int offset) const {
    return covers(offset) && covers(offset + 15);
  }

  template <int kBytes>
  static WC_INLINE bool is_aligned(const u8* address) {
    return reinterpret_cast<std::uintptr_t>(address) % kBytes == 0;
  }

  template <int kBytes>
  static WC_INLINE Block load_as(const u8* address) {
    Block block;
    WC_UNROLL
    for (int part = 0; part < 16 / kBytes; part++) {
      const Words<kBytes> words = reinterpret_cast<const Words<kBytes>*>(address)[part];
      WC_UNROLL
      for (int i = 0; i < kBytes / 4; i++) block.w[part * kBytes / 4 + i] = words.w[i];
    }
    return block;
  }

  template <int kBytes>
  static WC_INLINE void store_as(u8* address, Block block) {
    WC_UNROLL
    for (int part = 0; part < 16 / kBytes; part++) {
      Words<kBytes> words;
      WC_UNROLL
      for (int i = 0; i < kBytes / 4; i++) words.w[i] = block.w[part * kBytes / 4 + i];
      reinterpret_cast<Words<kBytes>*>(address)[part] = words;
    }
  }

  u32 size_;
};

// The 16 bytes that start `bytes` into the two blocks, for less than 16.
WC_INLINE Block bytes_from(Block first, Block second, u32 bytes) {
  u32 words[8];
  WC_UNROLL
  for (int i = 0; i < 8; i++) words[i] = (i < 4 ? first : second).w[i % 4];
  WC_UNROLL
  for (int i = 0; i < 6; i++) words[i] = (bytes & 8) != 0 ? words[i + 2] : words[i];
  WC_UNROLL
  for (int i = 0; i < 5; i++) words[i] = (bytes & 4) != 0 ? words[i + 1] : words[i];
  Block block;
  WC_UNROLL
  for (int i = 0; i < 4; i++)
    block.w[i] = static_cast<u32>((u64{words[i + 1]} << 32 | words[i]) >> 8 * (bytes % 4));
  return block;
}

// How many blocks a lane loads at once while its cipher state occupies registers.
template <class Form>
inline constexpr u32 kGroupOf = Form::kLaneBlocks == 1 ? 1 : 4;

class Tile {
 public:
  // The data starts `lead` bytes into the tile's first step. A tile is whole if it has 32 full steps,
  // or if the caller knows that it `is_full`, by fills_steps, as a page may be.
  WC_INLINE Tile(const u8* in, u8* out, u32 size, u32 lead, u32 lane, bool is_full = false)
      : in_(in),
        out_(out),
        bounds_(size),
        steps_(divide_up(lead + size, kStepBytes)),
        origin_(static_cast<int>(16 * lane - lead)),
        is_whole_(is_full || size == kTileBytes),
        in_alignment_(alignment_of(in)),
        out_alignment_(alignment_of(out)) {}

  // Whether that many bytes, with no lead, fill all the steps that a form takes at once, each time.
  template <class Form>
  static WC_INLINE bool fills_steps(u32 size) {
    return size % (Form::kLaneBlocks * kStepBytes) == 0;
  }

  [[nodiscard]] WC_INLINE u32 steps() const { return steps_; }

  // Whether the tile is whole and aligned, so that no access needs a bounds check or byte loads.
  template <bool kHalves>
  [[nodiscard]] WC_INLINE bool is_whole_and_aligned() const {
    return is_whole_ && (kHalves ? in_alignment_ != 0 && out_alignment_ != 0
                                 : in_alignment_ == 16 && out_alignment_ == 16);
  }

  // Calls use(this tile), which must be whole and aligned, in a separate copy of that code for each alignment
  // of the input. In one copy the compiler would predicate both kinds of load, and the unused one would wait
  // for the other's data.
  template <class Use>
  WC_INLINE void with_one_kind_of_load(Use use) const {
    Tile known = *this;
    if (in_alignment_ == 16) {
      known.in_alignment_ = 16;
      use(known);
    } else {
      known.in_alignment_ = 8;
      use(known);
    }
  }

  // Loads this lane's blocks of kCount steps. With many blocks a lane, inlining the slow path for partial and
  // unaligned blocks would bloat the kernel, so it is called. The header of sealed data leaves it aligned to
  // only 8 bytes, and kHalves adds a fast path for that.
  template <u32 kCount, bool kHalves = false>
  WC_INLINE void load(u32 step, Block* blocks) const {
    if (in_alignment_ == 16) {
      WC_UNROLL
      for (u32 i = 0; i < kCount; i++)
        blocks[i] = Bounds::load_as<16>(whole_step(in_, step) + i * kStepBytes);
    } else if (kHalves && in_alignment_ != 0) {
      WC_UNROLL
      for (u32 i = 0; i < kCount; i++) blocks[i] = Bounds::load_as<8>(whole_step(in_, step) + i * kStepBytes);
    } else {
      WC_UNROLL
      for (u32 i = 0; i < kCount; i++)
        blocks[i] = kCount == 1 ? load_anywhere(bounds_, in_, offset(step))
                                : load_slow_path(bounds_, in_, offset(step + i));
    }
  }

  template <u32 kCount, bool kHalves = false>
  WC_INLINE void store(u32 step, const Block* blocks) const {
    if (out_alignment_ == 16) {
      WC_UNROLL
      for (u32 i = 0; i < kCount; i++)
        Bounds::store_as<16>(whole_step(out_, step) + i * kStepBytes, blocks[i]);
    } else if (kHalves && out_alignment_ != 0) {
      WC_UNROLL
      for (u32 i = 0; i < kCount; i++)
        Bounds::store_as<8>(whole_step(out_, step) + i * kStepBytes, blocks[i]);
    } else if constexpr (kCount == 1) {
      bounds_.store(out_, offset(step), blocks[0]);
    } else {
      WC_UNROLL
      for (u32 i = 0; i < kCount; i++) store_slow_path(bounds_, out_, offset(step + i), blocks[i]);
    }
  }

  // Starts kCount steps on their way into the cache, for a lane with no registers to hold them yet.
  template <u32 kCount>
  WC_INLINE void prefetch([[maybe_unused]] u32 step) const {
#ifdef __CUDA_ARCH__
    if (!is_whole_) return;
    WC_UNROLL
    for (u32 i = 0; i < kCount; i += 8) {  // each lane takes one 128-byte line of eight steps
      asm volatile("prefetch.global.L2 [%0];" : : "l"(in_ + (step + i) * kStepBytes + 8 * origin_));
    }
#endif
  }

  [[nodiscard]] WC_INLINE Block clip(u32 step, Block block) const {
    return is_whole_ ? block : clip_slow_path(bounds_, offset(step), block);
  }

 private:
  template <class, bool>
  friend class TileWriter;

  static constexpr u32 kStepBytes = 16 * kLanes;
  static constexpr u32 kTileBytes = 32 * kStepBytes;

  [[nodiscard]] WC_INLINE int offset(u32 step) const { return origin_ + static_cast<int>(step * kStepBytes); }

  // As data + offset(step), but written so that it costs a loop one instruction.
  template <class Byte>
  [[nodiscard]] WC_INLINE Byte* whole_step(Byte* data, u32 step) const {
    return data + static_cast<u32>(origin_) + size_t{step} * kStepBytes;
  }

  // 16 or 8. It is 0 for any other alignment, and for a tile that is not whole.
  [[nodiscard]] WC_INLINE u32 alignment_of(const u8* data) const {
    return !is_whole_ ? 0 : Bounds::is_aligned<16>(data) ? 16 : Bounds::is_aligned<8>(data) ? 8 : 0;
  }

  // A misaligned block is cut from two aligned ones, where both lie within the bounds.
  static WC_INLINE Block load_anywhere(Bounds bounds, const u8* in, int offset) {
    const int excess = excess_of(in + offset), start = offset - excess;
    if (excess % 8 == 0 || !bounds.covers(start) || !bounds.covers(start + 31))
      return bounds.load(in, offset);
    return bytes_from(Bounds::load_as<16>(in + start), Bounds::load_as<16>(in + start + 16), excess);
  }

  static WC_INLINE int excess_of(const u8* address) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % kBlockSize);
  }

  static WC_OUT_OF_LINE Block clip_slow_path(Bounds bounds, int offset, Block block) {
    return bounds.clip(block, offset);
  }
  static WC_OUT_OF_LINE Block load_slow_path(Bounds bounds, const u8* in, int offset) {
    return load_anywhere(bounds, in, offset);
  }
  static WC_OUT_OF_LINE void store_slow_path(Bounds bounds, u8* out, int offset, Block block) {
    bounds.store(out, offset, block);
  }

  const u8* in_;
  u8* out_;
  Bounds bounds_;
  u32 steps_;
  int origin_;
  bool is_whole_;
  u32 in_alignment_, out_alignment_;
};

// Stores a tile's steps, in order. The whole warp calls it together. Where a whole tile's output is
// misaligned, each lane writes the aligned block that holds the end of its neighbour's block and the start of
// its own. Only AES by tables does that: other forms have no registers or ALUs to spare.
template <class Form, bool kHalves = false>
class TileWriter {
 public:
  WC_INLINE explicit TileWriter(const Tile& tile) : tile_(tile) {}

  template <class Thread>
  WC_INLINE void store(const Thread& thread, u32 step, const Block* blocks) {
    if (Form::kLaneBlocks > 1 || Form::kSharedBytes == 0 || !tile_.is_whole_ || tile_.out_alignment_ != 0)
      return tile_.store<kGroupOf<Form>, kHalves>(step, blocks);
    const int excess = Tile::excess_of(tile_.out_);
    const Block neighbours = thread.shuffle(blocks[0], thread.lane() + kLanes - 1);
    const Block previous = thread.lane() == 0 ? from_last_step_ : neighbours;
    from_last_step_ = neighbours;
    const Block aligned = bytes_from(previous, blocks[0], kBlockSize - excess);
    const int start = tile_.offset(step) - excess;
    if (start >= 0) Bounds::store_as<16>(tile_.out_ + start, aligned);
    // The tile's first and last blocks have ends that no aligned block within it holds.
    if (start < 0 || !tile_.bounds_.covers(start + 31))
      Tile::store_slow_path(tile_.bounds_, tile_.out_, tile_.offset(step), blocks[0]);
  }

 private:
  const Tile& tile_;
  Block from_last_step_{};
};

}  // namespace warpcipher::kernels
