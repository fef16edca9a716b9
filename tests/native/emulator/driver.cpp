// runtime/cuda/device.hpp on the host. Queued work runs as late as CUDA allows, only when something waits for
// it, so a missing wait gives a wrong result every time. tests/support/emulator.py has the controls.
#include <algorithm>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/per_process.hpp"
#include "emulator/grid.hpp"
#include "runtime/cuda/device.hpp"
#include "warpcipher/detail/block.hpp"

namespace warpcipher::gpu {
namespace {

constexpr int kMostGpus = 2;

long setting(const char* name, long fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 10) : fallback;
}

struct Queue {
  std::deque<std::function<void()>> pending;
  u64 done = 0;

  [[nodiscard]] u64 end() const { return done + pending.size(); }

  void run_to(u64 position) {
    while (done < position) {
      pending.front()();
      pending.pop_front();
      done++;
    }
  }
};

struct Mark {
  Queue* queue;
  u64 position;
};

struct Region {
  size_t size;
  Residence residence;
};

struct Machine {
  std::mutex mutex;
  std::deque<Queue> queues{kMostGpus};  // each GPU's legacy stream comes first
  std::map<const u8*, Region> regions;
  std::vector<std::vector<u8>> freed;  // what GPU memory held as it was freed, while keeps_freed is set
  std::map<std::string, long> controls{{"gpu_room", 1L << 40}, {"pinned_room", 1L << 40},
                                       {"fail_in", 0},         {"paused", 0},
                                       {"allocations", 0},     {"launches", 0},
                                       {"contexts", 0},        {"waits", 0},
                                       {"fails_for_good", 0},  {"is_dead", 0},
                                       {"flips_results", 0},   {"keeps_freed", 0},
                                       {"capturing", 0},       {"shared_sum", 0},
                                       {"captured", 0}};

  void run_all() {
    for (Queue& queue : queues) queue.run_to(queue.end());
  }

  // The region that holds all of a range, if any holds its start.
  Residence locate(const void* address, size_t size) {
    const auto* start = static_cast<const u8*>(address);
    const auto after = regions.upper_bound(start);
    if (after == regions.begin()) return {Residence::kPageable, 0};
    const auto& [base, region] = *std::prev(after);
    if (start >= base + region.size) return {Residence::kPageable, 0};
    if (start + size > base + region.size)
      device_error("emulator: a copy runs past the end of its allocation");
    return region.residence;
  }
};

Machine& machine() { return PerProcess<Machine>::get(); }

// A GPU that dies in the middle of its work has done only the second half of each copy, and no more.
bool is_dead() { return machine().controls["is_dead"] != 0; }

void move_bytes(void* to, const void* from, size_t size) {
  const size_t skipped = is_dead() ? size / 2 : 0;
  std::memcpy(static_cast<u8*>(to) + skipped, static_cast<const u8*>(from) + skipped, size - skipped);
}

// In each allocation, the first byte that the kernel changes gets a wrong bit.
void run_and_flip(const std::function<void()>& run) {
  std::map<u8*, std::vector<u8>> before;
  for (const auto& [base, region] : machine().regions) {
    if (region.residence.kind == Residence::kGpu)
      before[const_cast<u8*>(base)].assign(base, base + region.size);
  }
  run();
  for (const auto& [base, bytes] : before) {
    const auto [old, changed] = std::mismatch(bytes.begin(), bytes.end(), base);
    if (old != bytes.end()) *changed ^= 1;
  }
}

void run_kernel(const Launch& launch, const void* arguments) {
  if (is_dead()) return;
  const auto run = [&] {
    machine().controls["shared_sum"] = run_grid(*static_cast<const EmulatedKernel*>(launch.entry),
                                                launch.blocks, launch.shared_bytes, arguments);
  };
  machine().controls["flips_results"] != 0 ? run_and_flip(run) : run();
}

class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(int gpu) : gpu_(gpu) {}

  void* allocate(size_t size) override { return take(size, "gpu_room", Residence::kGpu); }
  void* allocate_pinned(size_t size) override { return take(size, "pinned_room", Residence::kPinned); }
  void free(void* address) noexcept override { release(address, "gpu_room"); }
  void free_pinned(void* address) noexcept override { release(address, "pinned_room"); }

  void copy(void* to, const void* from, size_t size, Stream stream) override {
    const auto lock = enter();
    Queue& work = queue(stream);
    machine().locate(from, size);
    work.pending.emplace_back([=] { move_bytes(to, from, size); });
    if (machine().locate(to, size).kind == Residence::kPageable) work.run_to(work.end());
  }

  void write(void* to, const void* from, size_t size, Stream stream) override {
    const auto lock = enter();
    if (size != 0 && machine().locate(to, size).kind != Residence::kGpu)
      device_error("emulator: writing memory that is not a GPU's");
    const auto* bytes = static_cast<const u8*>(from);
    queue(stream).pending.emplace_back([to, staged = std::vector<u8>(bytes, bytes + size)] {
      move_bytes(to, staged.data(), staged.size());
    });
  }

  void gather(void* to, const void* from, size_t width, size_t pitch, size_t rows, Stream stream) override {
    for (size_t row = 0; row < rows; row++)
      copy(static_cast<u8*>(to) + row * width, static_cast<const u8*>(from) + row * pitch, width, stream);
  }

  void zero(void* address, size_t size, Stream stream) override {
    const auto lock = enter();
    if (machine().locate(address, size).kind != Residence::kGpu)
      device_error("emulator: zeroing memory that is not a GPU's");
    queue(stream).pending.emplace_back([=] {
      if (!is_dead()) std::memset(address, 0, size);
    });
  }

  void launch(const Launch& launch, Stream stream) override {
    const auto lock = enter();
    if (launch.blocks == 0 || launch.shared_bytes > driver::query_installation().gpus[gpu_].shared_bytes)
      device_error("emulator: a bad launch shape");
    machine().controls["launches"]++;
    const auto& kernel = *static_cast<const EmulatedKernel*>(launch.entry);
    std::vector<Block> arguments(divide_up(kernel.arguments_size, kBlockSize));
    std::memcpy(arguments.data(), launch.arguments, kernel.arguments_size);
    queue(stream).pending.emplace_back(
        [launch, arguments = std::move(arguments)] { run_kernel(launch, arguments.data()); });
  }

  Stream create_stream() override {
    const auto lock = enter();
    return &machine().queues.emplace_back();
  }

  u64 stream_id(Stream stream) override {
    const auto lock = enter();
    return reinterpret_cast<u64>(&queue(stream));
  }

  // Unless the GPU dies, a wait that fails has still let the work end.
  void wait(Stream stream) override {
    const std::scoped_lock lock(machine().mutex);
    machine().controls["waits"]++;
    if (machine().controls["fails_for_good"] != 0) fail_if_due();
    queue(stream).run_to(queue(stream).end());
    if (machine().controls["fails_for_good"] == 0) fail_if_due();
  }

  void wait_for_all() override {
    const auto lock = enter();
    machine().controls["waits"]++;
    machine().run_all();
  }

  bool is_capturing(Stream stream) override {
    const auto lock = enter();
    return is_captured(stream);
  }

  Event record(Stream stream) override {
    const auto lock = enter();
    return new Mark{&queue(stream), queue(stream).end()};
  }

  void order_after(Event event, Stream stream) override {
    const auto lock = enter();
    queue(stream).pending.emplace_back(
        [mark = *static_cast<Mark*>(event)] { mark.queue->run_to(mark.position); });
  }

  bool has_passed(Event event) noexcept override {
    const std::scoped_lock lock(machine().mutex);
    const Mark& mark = *static_cast<Mark*>(event);
    if (machine().controls["paused"] == 0) mark.queue->run_to(mark.position);
    return mark.queue->done >= mark.position;
  }

  void destroy(Event event) noexcept override { delete static_cast<Mark*>(event); }

 private:
  static void fail_if_due() {
    long& calls = machine().controls["fail_in"];
    if (!is_dead()) {
      if (calls == 0) return;
      if (--calls != 0) return;
    }
    if (machine().controls["fails_for_good"] != 0) {
      machine().controls["is_dead"] = 1;
      machine().run_all();
    }
    device_error("emulator: an injected failure");
  }

  static std::unique_lock<std::mutex> enter() {
    std::unique_lock lock(machine().mutex);
    fail_if_due();
    return lock;
  }

  static bool is_legacy(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 1; }

  // The captured stream is a blocking one, so the legacy stream would join its capture.
  static bool is_captured(Stream stream) {
    const long capturing = machine().controls["capturing"];
    return capturing != 0 && (is_legacy(stream) || reinterpret_cast<long>(stream) == capturing);
  }

  [[nodiscard]] Queue& queue(Stream stream) const {
    if (is_captured(stream)) machine().controls["captured"]++;
    return is_legacy(stream) ? machine().queues[gpu_] : *static_cast<Queue*>(stream);
  }

  [[nodiscard]] void* take(size_t size, const char* room, Residence::Kind kind) const {
    const auto lock = enter();
    long& left = machine().controls[room];
    void* address = nullptr;
    if (size > static_cast<size_t>(std::max(left, 0L)) || posix_memalign(&address, 256, size) != 0)
      return nullptr;
    left -= static_cast<long>(size);
    machine().controls["allocations"]++;
    std::memset(address, 0xa5, size);
    machine().regions[static_cast<u8*>(address)] = {size, {kind, gpu_, kind == Residence::kPinned}};
    return address;
  }

  static void release(void* address, const char* room) {
    const std::scoped_lock lock(machine().mutex);
    machine().run_all();
    auto* bytes = static_cast<u8*>(address);
    const size_t size = machine().regions.extract(bytes).mapped().size;
    machine().controls[room] += static_cast<long>(size);
    if (machine().controls["keeps_freed"] != 0) machine().freed.emplace_back(bytes, bytes + size);
    std::free(address);
  }

  int gpu_;
};

}  // namespace

Installation driver::query_installation() {
  const Properties gpu{"Emulated GPU", static_cast<int>(setting("EMULATED_CAPABILITY", 90)), 2,
                       static_cast<size_t>(setting("EMULATED_SHARED_KIB", 227)) << 10, size_t{1} << 30};
  return {13030,
          static_cast<int>(setting("EMULATED_DRIVER", 13000)),
          true,
          {75, 80, 90},
          std::vector<Properties>(setting("EMULATED_GPUS", kMostGpus), gpu),
          {}};
}

int driver::current_gpu() { return 0; }

Residence driver::locate(const void* address) {
  const std::scoped_lock lock(machine().mutex);
  return machine().locate(address, 0);
}

std::unique_ptr<Device> driver::open(int gpu) {
  const std::scoped_lock lock(machine().mutex);
  machine().controls["contexts"]++;
  return std::make_unique<EmulatedDevice>(gpu);
}

#pragma GCC visibility push(default)
extern "C" {

long warpcipher_emulator_get(const char* name) {
  const std::scoped_lock lock(machine().mutex);
  return machine().controls.at(name);
}

void warpcipher_emulator_set(const char* name, long value) {
  const std::scoped_lock lock(machine().mutex);
  machine().controls.at(name) = value;
}

void warpcipher_emulator_copy(void* to, const void* from, size_t size, void* stream) {
  EmulatedDevice(0).copy(to, from, size, stream);
}
int warpcipher_emulator_pinned_holds(const void* bytes, size_t size) {
  const std::scoped_lock lock(machine().mutex);
  for (const auto& [base, region] : machine().regions) {
    if (region.residence.kind == Residence::kPinned && memmem(base, region.size, bytes, size) != nullptr)
      return 1;
  }
  return 0;
}
int warpcipher_emulator_gpu_holds(const void* bytes, size_t size) {
  const std::scoped_lock lock(machine().mutex);
  machine().run_all();
  bool holds = false;
  for (const auto& [base, region] : machine().regions)
    holds |= region.residence.kind == Residence::kGpu && memmem(base, region.size, bytes, size) != nullptr;
  for (const std::vector<u8>& block : std::exchange(machine().freed, {}))
    holds |= memmem(block.data(), block.size(), bytes, size) != nullptr;
  return holds ? 1 : 0;
}
void* warpcipher_emulator_stream() { return EmulatedDevice(0).create_stream(); }
void* warpcipher_emulator_pinned(size_t size) { return EmulatedDevice(0).allocate_pinned(size); }
void* warpcipher_emulator_allocate(size_t size) { return EmulatedDevice(0).allocate(size); }
void warpcipher_emulator_free(void* address) { EmulatedDevice(0).free(address); }
void warpcipher_emulator_free_pinned(void* address) { EmulatedDevice(0).free_pinned(address); }
}
#pragma GCC visibility pop

}  // namespace warpcipher::gpu
