#include "pages/cuda/launch.hpp"

#include <array>

#include "algorithms/families.hpp"
#include "runtime/buffers.hpp"
#include "runtime/cuda/shapes.hpp"

namespace warpcipher::gpu {
namespace {

void encrypt_blocks(const PageCall& call, const Key& key, const Pages& pages, const Block* in, Block* out) {
  Task task;
  task.pass = Pass::kEcbEncrypt;
  task.block_bytes = static_cast<u8>(pages.block_bytes);
  task.in = reinterpret_cast<const u8*>(in);
  task.out = reinterpret_cast<u8*>(out);
  task.size = pages.count * kBlockSize;
  launch_task({call.gpu, key, task, nullptr, call.stream});
}

// A lane takes seconds over a large page with the slowest cipher, so chains advance a segment a launch.
void launch_in_segments(const PageCall& call, const PagePass& pass) {
  const u32 step = pass.pass == Pass::kCbcEncrypt ? kernels::kChainedSegmentSize : pass.size;
  for (u32 start = 0; start < pass.size; start += step) {
    PagePass segment = pass.part(start, smaller(pass.size - start, step));
    if (start != 0) segment.initial_blocks = nullptr;
    launch_page_pass(call, segment);
  }
}

size_t pages_per_launch(const Gpu& gpu, const Pages& pages) {
  return gpu.description.properties.multiprocessors *
         (pages.pass == Pass::kCbcEncrypt
              ? kernels::kChainedPagesPerMultiprocessor
              : kernels::kLaunchUnitsPerMultiprocessor * kUnitSize / pages.page_size);
}

void launch_steps(const PageCall& call, const Key* iv_key, const Pages& pages, Block* scratch) {
  Block *initial_blocks = scratch, *masks = scratch + pages.count;
  launch_page_setup(call, pages, initial_blocks);
  if (iv_key != nullptr) encrypt_blocks(call, *iv_key, pages, initial_blocks, initial_blocks);
  if (pages.hashes()) encrypt_blocks(call, call.key, pages, initial_blocks, masks);
  if (pages.pass == Pass::kGcmDecrypt) launch_page_tags(call, pages, masks);
  run_with_stealing(
      pages.bodies(initial_blocks), [&](const PagePass& pass) { launch_in_segments(call, pass); },
      [&](const PagePass& ends) { launch_page_stealing(call, ends); });
  if (pages.pass == Pass::kGcmEncrypt) launch_page_tags(call, pages, masks);
}

// Only look-ups leave the ALUs idle for the hash, and only clmad makes it that cheap.
bool fuses_gcm(const Key& key) {
  constexpr auto kIsAes = []<class... Family>(FamilyList<Family...> /*families*/) {
    return std::array{std::is_same_v<Family, Aes>...};
  }(Families{});
  return kIsAes[key.family] && !key.code_path.no_tables && !key.code_path.no_clmad;
}

}  // namespace

void launch_pages(const PageCall& call, const Key* iv_key, const Pages& pages) {
  const size_t step = smaller(pages_per_launch(call.gpu, pages), pages.count);
  if (pages.hashes() && fuses_gcm(call.key))
    return pages.in_subtasks(step, [&](const Pages& subtask) { launch_fused_gcm(call, subtask); });
  const Scratch scratch({call.gpu, call.stream}, (pages.hashes() ? 2 : 1) * step * kBlockSize);
  pages.in_subtasks(step, [&](const Pages& subtask) {
    launch_steps(call, iv_key, subtask, reinterpret_cast<Block*>(scratch.data()));
  });
}

}  // namespace warpcipher::gpu
