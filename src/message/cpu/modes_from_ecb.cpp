#include "message/cpu/modes_from_ecb.hpp"

#include "base/xor.hpp"
#include "warpcipher/detail/modes/xts.hpp"
#include "warpcipher/detail/secret.hpp"
#include "warpcipher/detail/words/carryless.hpp"

namespace warpcipher::cpu {
namespace {

// Room for kBufferSize bytes and a block more. The part that `size` bytes of data would use is wiped at the
// end.
class Buffer {
 public:
  explicit Buffer(size_t size) : used_(smaller(size + 2 * kBlockSize, sizeof bytes_)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { wipe(bytes_, used_); }

  u8* data() { return bytes_; }

 private:
  alignas(64) u8 bytes_[ModesFromEcb::kBufferSize + 64];
  size_t used_;
};

// Memory is fetched while the rounds run, and not when it is first needed.
void prefetch(const u8* bytes, size_t size) {
  for (size_t at = 0; at < size; at += 64) __builtin_prefetch(bytes + at, 0, 2);
}

// Between carries out of a counter's last byte, each 16 bytes are those before them plus a constant.
template <size_t kBytes>
void fill_counters(u8* out, size_t size, Uint128 counter) {
  using Line [[gnu::vector_size(16)]] = u64;
  constexpr u64 kOne = u64{1} << 56;
  constexpr Line kStep = kBytes == kBlockSize ? Line{0, kOne} : Line{2 * kOne, 2 * kOne};
  for (size_t at = 0; at < size;) {
    const size_t blocks = 256 - counter.low % 256, end = smaller(at + blocks * kBytes, size);
    const Block first = counter_block(counter, kBytes);
    Line line;
    std::memcpy(&line, &first, sizeof line);
    if (kBytes != kBlockSize) line[1] = line[0] + kOne;
    for (; at < end; at += sizeof line, line += kStep) std::memcpy(out + at, &line, sizeof line);
    at = end;  // half a line too many may have been written, for which a Buffer has room
    counter = advance(counter, blocks, CounterWidth::kLast32);
  }
}

}  // namespace

void ModesFromEcb::ctr(Uint128 counter, const u8* in, u8* out, size_t size) const {
  Buffer keystream(size);
  for (size_t at = 0; at < size; at += kBufferSize) {
    const size_t part = smaller(size - at, kBufferSize), whole = divide_up(part, kBlockSize) * kBlockSize;
    if (in != nullptr) prefetch(in + at, part);
    prefetch(out + at, part);
    (loops_.block_bytes == kBlockSize ? fill_counters<16> : fill_counters<8>)(keystream.data(), whole,
                                                                              counter);
    loops_.encrypt(schedule_, keystream.data(), keystream.data(), whole);
    if (in != nullptr) {
      xor_bytes(out + at, in + at, keystream.data(), part);
    } else {
      std::memcpy(out + at, keystream.data(), part);
    }
    counter = advance(counter, kBufferSize / loops_.block_bytes, CounterWidth::kLast32);
  }
}

Uint128 ModesFromEcb::gcm(const Path& path, const HashKey& key, const Task& task, Uint128 counter) const {
  Buffer copy(task.size);  // so that what is decrypted is what was hashed
  Uint128 hash = task.hash_before;
  for (size_t at = 0; at < task.size; at += kBufferSize) {
    const size_t part = smaller(task.size - at, kBufferSize);
    const u8* in = task.in + at;
    if (task.authenticates()) in = static_cast<const u8*>(std::memcpy(copy.data(), in, part));
    ctr(advance(counter, at / kBlockSize, CounterWidth::kLast32), in, task.out + at, part);
    hash = path.absorb(key, task.authenticates() ? in : task.out + at, part, hash);
  }
  return hash;
}

void ModesFromEcb::decrypt_cbc_or_cfb(const Task& task) const {
  const size_t block = task.block_bytes;
  Buffer copy(task.size), keystream(task.pass == Pass::kCfbDecrypt ? task.size : 0);
  u8* current = copy.data() + 64;  // the ciphertext, which may be overwritten where it lies
  u8* previous = current - block;
  std::memcpy(previous,
              task.previous_block != nullptr ? static_cast<const void*>(task.previous_block) : &task.iv,
              block);
  for (size_t at = 0; at < task.size; at += kBufferSize) {
    const size_t part = smaller(task.size - at, kBufferSize);
    u8* out = task.out + at;
    if (at != 0) std::memcpy(previous, previous + kBufferSize, block);
    std::memcpy(current, task.in + at, part);
    prefetch(task.in + at + part, smaller(task.size - at - part, kBufferSize));
    if (task.pass == Pass::kCbcDecrypt) {
      loops_.decrypt(schedule_, current, out, part);
      xor_bytes(out, out, previous, part);
    } else {
      loops_.encrypt(schedule_, previous, keystream.data(), divide_up(part, block) * block);
      xor_bytes(out, current, keystream.data(), part);
    }
  }
}

void ModesFromEcb::xts(const Task& task) const {
  Uint128 tweak = xts::skip_units<SoftwareCarryless>(task.counter, task.first_unit);
  if (const FamilyLoops::Xts fused = task.is_inverse() ? loops_.xts_decrypt : loops_.xts_encrypt)
    return fused(schedule_, tweak, task.in, task.out, task.size);
  Buffer tweaks(task.size);
  for (size_t at = 0; at < task.size; at += kBufferSize) {
    const size_t part = smaller(task.size - at, kBufferSize);
    u8* out = task.out + at;
    prefetch(task.in + at, part);
    prefetch(out, part);
    tweak = xts::fill_tweaks(tweaks.data(), part, tweak);
    xor_bytes(out, task.in + at, tweaks.data(), part);
    (task.is_inverse() ? loops_.decrypt : loops_.encrypt)(schedule_, out, out, part);
    xor_bytes(out, out, tweaks.data(), part);
  }
}

}  // namespace warpcipher::cpu
