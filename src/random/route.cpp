#include "random/route.hpp"

#include <algorithm>

#include "random/checks.hpp"
#include "random/cpu/draw.hpp"
#include "random/cuda/launch.hpp"
#include "random/self_test.hpp"
#include "runtime/host_stage.hpp"

namespace warpcipher::draws {
namespace {

// Numbers that are made on another device cross in parts of at most 8 MiB from a GPU, and 2 from the CPU.
constexpr u64 kTilesFromGpu = 256, kTilesFromCpu = 64;

size_t size_of(const Target& target) { return target.count * width_of(target.format); }

// Calls use(the same target in `near`), and copies it to `home` afterwards. With `reads`, it is copied in
// first.
template <class Use>
void with_copy(const Target& target, const MemorySpace& home, const MemorySpace& near, bool reads, Use use) {
  if (home.gpu() == near.gpu()) return use(target);
  const Scratch scratch(near, size_of(target));
  const MemorySpace& link = near.gpu() != nullptr ? near : home;
  if (reads) link.copy(scratch.data(), target.data, size_of(target));
  use(Target{scratch.data(), target.count, target.first_tile, target.format});
  link.copy(target.data, scratch.data(), size_of(target));
}

}  // namespace

warpcipher_job job_for(const warpcipher_draw& draw, const warpcipher_array& array) {
  warpcipher_job job{};
  job.operation = WARPCIPHER_KEYSTREAM;
  job.flags = draw.flags | array.flags;
  job.out = array.data;
  job.in_size = job.out_capacity = size_of(array);
  job.device = draw.device;
  job.threads = draw.threads;
  job.stream = draw.stream;
  job.report = draw.report;
  return job;
}

Route::Route(const warpcipher_draw& draw, const Recipe& recipe) : draw_(draw), recipe_(recipe) {
  const std::span arrays(draw.arrays, draw.array_count);
  if (arrays.empty()) return;
  const auto on_gpu =
      std::ranges::find_if(arrays, [](auto& array) { return array.flags != 0 && array.count != 0; });
  const warpcipher_job job = job_for(draw, on_gpu != arrays.end() ? *on_gpu : arrays.front());
  leader_ = Buffers(job, job.in_size);

  for (const warpcipher_array& array : arrays) {
    if (array.count == 0) continue;
    MemorySpace space;
    if (array.flags != 0) {
      const int number = gpu_holding(array.data);
      space = number == leader_.gpu()->number ? leader_.out
                                              : MemorySpace(gpu::start_for(number, nullptr), nullptr);
    }
    if (groups_.empty() || groups_.back().space.gpu() != space.gpu()) groups_.push_back({space, {}});
    groups_.back().targets.push_back({static_cast<u8*>(array.data), array.count, tiles_, format_of(array)});
    tiles_ = groups_.back().targets.back().end_tile(recipe);
  }
}

void Route::run(const Cipher& cipher, u64 first_tile) {
  const bool permutes = draw_.distribution == WARPCIPHER_PERMUTATION;
  for (Group& group : groups_) {
    for (Target& target : group.targets) target.first_tile += first_tile;
    gpu::Gpu* holder = group.space.gpu();
    const char* reason = permutes            ? "a shuffle is serial"
                         : holder == nullptr ? "the array is in host memory"
                                             : nullptr;
    DeviceChoice choice(cipher.algorithm, cipher.paths, permutes ? WARPCIPHER_AUTO : draw_.device,
                        {holder, reason});
    choice.attempt([&] { require_self_test(choice, cipher); });
    const bool queues = groups_.size() == 1 && holder != nullptr && holder == choice.gpu();
    if (!queues) leader_.wait_for_stream();
    choice.fill(draw_.report, run_group(cipher, choice, group));
    if (holder != nullptr && (!queues || (draw_.flags & WARPCIPHER_WAIT) != 0))
      holder->device->wait(group.space.stream());
  }
}

unsigned Route::run_group(const Cipher& cipher, const DeviceChoice& choice, const Group& group) const {
  if (draw_.distribution == WARPCIPHER_PERMUTATION) {
    with_copy(group.targets[0], group.space, {}, false,
              [&](const Target& copy) { cpu::permute(cipher.key, copy); });
    return 1;
  }
  gpu::Gpu* worker = choice.gpu();
  if (worker == group.space.gpu()) return run_in_place(cipher, choice, group);

  unsigned threads = 1;
  for (const Target& target : group.targets) {
    if (worker == nullptr) {
      threads = std::max(threads, run_through_host(cipher, target, group.space));
      continue;
    }
    const MemorySpace near(*worker, worker->memory.own_stream());
    for (u64 tile = target.first_tile; tile < target.end_tile(recipe_); tile += kTilesFromGpu) {
      with_copy(target.part(recipe_, tile, kTilesFromGpu), group.space, near,
                recipe_.method == Method::kNoise,
                [&](const Target& copy) { threads = run_in_place(cipher, choice, {near, {copy}}); });
    }
  }
  return threads;
}

unsigned Route::run_through_host(const Cipher& cipher, const Target& target, const MemorySpace& home) const {
  const auto part_of = [&](size_t index) {
    return target.part(recipe_, target.first_tile + index * kTilesFromCpu, kTilesFromCpu);
  };
  const size_t parts = divide_up(target.end_tile(recipe_) - target.first_tile, kTilesFromCpu);
  const auto run_part = [&](const HostStage& stage, size_t index) {
    const Target part = part_of(index), copy{stage.data(), part.count, part.first_tile, part.format};
    if (recipe_.method == Method::kNoise) stage.copy(home, copy.data, part.data, size_of(part));
    cpu::run_draw(cipher.key, recipe_, {&copy, 1}, parts == 1 ? draw_.threads : 1);
    stage.copy(home, part.data, copy.data, size_of(part));
  };
  home.gpu()->device->wait(home.stream());
  return stage_parts(*home.gpu(), size_of(part_of(0)), parts, draw_.threads, run_part);
}

unsigned Route::run_in_place(const Cipher& cipher, const DeviceChoice& choice, const Group& group) const {
  const std::span targets(group.targets);
  gpu::Gpu* worker = choice.gpu();
  if (worker == nullptr) return cpu::run_draw(cipher.key, recipe_, targets, draw_.threads);

  std::optional<Scratch> list;
  if (targets.size() > 1) {
    list.emplace(group.space, targets.size_bytes());
    worker->device->write(list->data(), targets.data(), targets.size_bytes(), group.space.stream());
  }
  gpu::launch_draw({*worker, gpu::Key(cipher.key, false, choice.gpu_path()), recipe_, targets,
                    list ? reinterpret_cast<const Target*>(list->data()) : nullptr, group.space.stream()});
  return 1;
}

}  // namespace warpcipher::draws
