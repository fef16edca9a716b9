#include "runtime/cuda/gpu.hpp"

#include <array>
#include <atomic>
#include <optional>

#include "base/error.hpp"
#include "base/per_process.hpp"

namespace warpcipher::gpu {
namespace {

constexpr int kMostGpus = 64;

// The pool keeps at most this share of a GPU's memory from other libraries.
constexpr size_t kKeptShare = 16;

struct State {
  std::mutex mutex;
  std::optional<Inventory> inventory;
  std::array<std::atomic<Gpu*>, kMostGpus> started{};
  std::atomic<bool> any_started{false};
};

State& state() { return PerProcess<State>::get(); }

void require_gpus() {
  if (!inventory().problem.empty()) device_error("no GPU is usable: %s", inventory().problem.c_str());
}

}  // namespace

Gpu::Gpu(int number, const Description& description)
    : number(number),
      description(description),
      device(driver::open(number)),
      memory(*device, description.properties.memory / kKeptShare),
      slots(*device, memory),
      outcomes(*device) {}

const Inventory& inventory() {
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  if (!all.inventory) all.inventory = take_inventory();
  return *all.inventory;
}

Gpu& start(int number) {
  if (Gpu* gpu = find_started(number)) return *gpu;
  require_gpus();
  const int count = smaller(static_cast<int>(inventory().gpus.size()), kMostGpus);
  if (number < 0 || number >= count) {
    device_error("there is no cuda:%d. The last GPU here is cuda:%d; see `warpcipher info`.", number,
                 count - 1);
  }
  const Description& description = inventory().gpus[number];
  if (!description.problem.empty())
    device_error("cuda:%d is not usable: %s", number, description.problem.c_str());

  State& all = state();
  const std::scoped_lock lock(all.mutex);
  if (all.started[number] == nullptr) all.started[number] = new Gpu(number, description);
  all.any_started = true;
  return *all.started[number];
}

Gpu& start_for(int number, Stream stream) {
  Gpu& gpu = start(number);
  if (gpu.device->is_capturing(stream)) {
    invalid_argument(
        "the stream is being captured into a CUDA graph, whose replays would reuse a key and nonce, and skip "
        "authentication. Make this call before or after the capture.");
  }
  return gpu;
}

int current_gpu() {
  require_gpus();
  return driver::current_gpu();
}

Residence locate(const void* address) {
  require_gpus();
  return driver::locate(address);
}

Gpu* find_started(int number) noexcept {
  return number >= 0 && number < kMostGpus ? state().started[number].load() : nullptr;
}

bool any_started() noexcept { return state().any_started; }

}  // namespace warpcipher::gpu
