#include "sealed/many/many.hpp"

#include <algorithm>
#include <array>

#include "dispatch/device_choice.hpp"
#include "runtime/cuda/ring.hpp"
#include "runtime/host_stage.hpp"
#include "sealed/many/on_cpu.hpp"
#include "sealed/many/through_host.hpp"
#include "sealed/many/windows.hpp"

namespace warpcipher {
namespace {

// What a core takes for an item's header and key, and the work that a thread claims at a time.
constexpr double kSecondsPerHeader = 2.5e-6, kSecondsPerShare = 30e-6;

class ManyRun {
 public:
  ManyRun(const SealingKey& key, const warpcipher_many& given, bool seals)
      : job_(key, given, seals),
        given_(given),
        paths_(key.algorithm),
        bytes_(total_text_size()),
        core_seconds_(static_cast<double>(given.count) * kSecondsPerHeader +
                      bytes_ / paths_.cpu.families[key.algorithm.family]().bytes_per_second),
        choice_(key.algorithm, paths_, given.device,
                {job_.data_holder, nullptr, [&] { return CpuWork{core_seconds_, cpu_threads(), bytes_}; },
                 [&](const gpu::Gpu* /*started*/) {  // the copies up and down do not overlap
                   return GpuWork{GpuWork::kPageable, 2 * bytes_,
                                  gpu::Ring::threads_for(cpu_threads(), given.threads)};
                 }}) {}

  void run() {
    if (given_.count == 0) return;
    choice_.attempt([&] {
      choice_.self_test().require_own(GpuSelfTest::Test::kItems, [&](const MemorySpace& space) {
        return std::ranges::all_of(std::array{true, false}, [&](bool bulk) {
          gpu::CodePath code_path = choice_.gpu_path();
          code_path.bulk = bulk;
          code_path.mixed = false;
          return gpu::items_pass_self_test(job_.key.algorithm, space, code_path);
        });
      });
    });
    for (const size_t item : job_.misfits) refuse_output_if_authentic(item);
    // Once a GPU has begun on its own data, its failure does not send that through the host.
    if (job_.data_holder != nullptr && choice_.gpu() != nullptr) {
      run_on_gpu();
    } else if (!choice_.attempt([&] { run_on_gpu(); })) {
      run_on_cpu();
    }
    choice_.fill(given_.report, threads_);
    if (given_.status == nullptr) reject_first_bad_item();
  }

 private:
  [[nodiscard]] double total_text_size() const {
    if (given_.count == 0) return 0;
    if (!job_.in.is_list()) return static_cast<double>(given_.count) * static_cast<double>(job_.text_size(0));
    double total = 0;
    for (size_t item = 0; item < given_.count; item++) total += static_cast<double>(job_.text_size(item));
    return total;
  }

  [[nodiscard]] unsigned cpu_threads() const {
    return threads_worth_using(static_cast<size_t>(core_seconds_ / kSecondsPerShare), given_.threads);
  }

  // Where the statuses go on their way through host memory.
  u8* host_status() {
    if (given_.status != nullptr && job_.status_holder == nullptr) return given_.status;
    own_status_.resize(given_.count);
    return own_status_.data();
  }

  [[nodiscard]] bool outputs_lie_on(const gpu::Gpu& gpu) const {
    for (size_t item = 0; item < (job_.out.is_list() ? given_.count : 1); item++) {
      if (job_.out.holder(item) != &gpu && job_.out.size_of(item) != 0) return false;
    }
    return true;
  }

  void run_on_gpu() {
    gpu::Gpu& gpu = *choice_.gpu();
    const MemorySpace space = job_.space_of(&gpu::start_for(gpu.number, job_.space_of(&gpu).stream()));
    const bool is_elsewhere = job_.stream_owner != nullptr && job_.stream_owner != &gpu;
    if (is_elsewhere) job_.wait_for_stream();
    try {
      std::optional<Scratch> scratch;
      u8* status = job_.status_holder == &gpu ? given_.status : scratch.emplace(space, given_.count).data();
      const bool needs_status = scratch && (job_.can_fail() || given_.status != nullptr);
      const bool will_wait = needs_status || (given_.flags & WARPCIPHER_WAIT) != 0 || !outputs_lie_on(gpu);
      gpu::WindowQueue windows(job_, space, choice_.gpu_path(), will_wait);
      for (size_t first = 0, count = 0; first < given_.count; first += std::max<size_t>(count, 1)) {
        count = is_elsewhere ? 0 : gpu::window_size(job_, gpu, first);
        if (count != 0) {
          windows.add(first, count, status + first);
        } else {
          const u8 outcome = run_alone(first, WARPCIPHER_CUDA_0 + gpu.number);
          gpu.device->write(status + first, &outcome, 1, space.stream());
        }
      }
      windows.join();
      if (needs_status) {
        space.copy(host_status(), status, given_.count);
        deliver_status();
      } else if (will_wait) {
        gpu.device->wait(space.stream());
      }
    } catch (const std::exception&) {
      best_effort([&] { gpu.device->wait(space.stream()); });  // so that nothing is written after the return
      throw;
    }
  }

  // An item that is a large part of all the work, or too large to stage with others, runs alone.
  void run_on_cpu() {
    job_.wait_for_stream();
    threads_ = cpu_threads();
    Wiped<ItemTask> task;
    job_.prepare(task);
    task.in = job_.in.seen();
    task.out = job_.out.seen();
    task.contexts = job_.contexts.seen();
    std::optional<Scratch> contexts;
    if (gpu::Gpu* holder = job_.contexts.any_holder()) {
      const size_t size = given_.count * task.contexts.width;
      job_.space_of(holder).copy(contexts.emplace(MemorySpace(), size).data(), task.contexts.rows, size);
      task.contexts.rows = contexts->data();
    }
    const double largest = std::max(bytes_ / threads_ / 2, 32.0 * kUnitSize);
    const auto is_on_gpu = [&](size_t item) {
      return job_.in.holder(item) != nullptr || job_.out.holder(item) != nullptr;
    };
    const auto is_alone = [&](size_t item) {
      const u64 size = std::max(job_.in.size_of(item), job_.out.size_of(item));
      return static_cast<double>(size) > (is_on_gpu(item) ? HostStage::kPartBytes : largest);
    };
    u8* status = host_status();
    const auto share =
        static_cast<size_t>(static_cast<double>(given_.count) * kSecondsPerShare / core_seconds_) + 1;
    parallel_for(divide_up(given_.count, share), threads_, [&](size_t number) {
      for (size_t item = number * share; item < smaller((number + 1) * share, given_.count); item++) {
        if (!is_on_gpu(item) && !is_alone(item))
          status[item] = run_item_on_cpu(paths_.cpu, job_.key.algorithm, task, item);
      }
    });
    std::vector<size_t> staged;
    for (size_t item = 0; item < given_.count; item++) {
      if (is_alone(item)) {
        status[item] = run_alone(item, WARPCIPHER_CPU);
      } else if (is_on_gpu(item)) {
        staged.push_back(item);
      }
    }
    if (!staged.empty()) threads_ = run_items_through_host(paths_.cpu, job_, task, staged, status);
    deliver_status();
  }

  // Only an authentic item shows that its output is wrong. One that has grown or been cut fails alone, later.
  void refuse_output_if_authentic(size_t item) {
    gpu::Gpu* gpu = job_.data_holder != nullptr ? choice_.gpu() : nullptr;
    const size_t size = unsealed_size(job_.in.size_of(item));
    const Scratch text(job_.space_of(gpu), size);
    job_.wait_for_stream();
    if (run_whole(item, {text.data(), size}, gpu,
                  gpu != nullptr ? WARPCIPHER_CUDA_0 + gpu->number : WARPCIPHER_CPU))
      job_.refuse_output(item);
  }

  // Runs an item as a whole message, and waits for it. Gives its status.
  u8 run_alone(size_t item, int32_t device) {
    const ItemTask::Item places = ItemTask{job_.seals, job_.in.seen(), job_.out.seen(), {}}.item(item);
    const Place& out = places.out;
    gpu::Gpu* target = job_.out.holder(item);
    job_.wait_for_stream();
    u8 status = places.status;
    if (status == WARPCIPHER_ITEM_OK && !run_whole(item, {out.given, out.size}, target, device))
      status = WARPCIPHER_ITEM_NOT_AUTHENTIC;
    if (status != WARPCIPHER_ITEM_OK && out.exists) job_.space_of(target).zero(out.given, out.size);
    return status;
  }

  // False if the item is not authentic. `out` lies on `target`. The job's stream has been waited for.
  bool run_whole(size_t item, std::span<u8> out, gpu::Gpu* target, int32_t device) {
    const Place in = job_.in.seen().at(item), context = job_.contexts.seen().at(item);
    gpu::Gpu* source = job_.in.holder(item);
    std::vector<u8> context_copy(context.size);
    job_.space_of(job_.contexts.holder(item)).copy(context_copy.data(), context.given, context.size);
    warpcipher_sealing whole{};
    whole.flags = WARPCIPHER_WAIT | (source != nullptr ? WARPCIPHER_IN_ON_GPU : 0) |
                  (target != nullptr ? WARPCIPHER_OUT_ON_GPU : 0);
    whole.in = in.given;
    whole.in_size = in.size;
    whole.out = out.data();
    whole.out_capacity = out.size();
    whole.context = context_copy.data();
    whole.context_size = context.size;
    whole.device = device;
    whole.threads = given_.threads;
    whole.stream = job_.space_of(source != nullptr ? source : target).stream();
    try {
      job_.seals ? seal_whole(job_.key, whole) : unseal_whole(job_.key, whole);
    } catch (const Error& error) {
      if (error.status() != WARPCIPHER_AUTHENTICATION_FAILED) throw;
      return false;
    }
    return true;
  }

  void deliver_status() const {
    if (job_.status_holder != nullptr)
      job_.space_of(job_.status_holder).copy(given_.status, own_status_.data(), given_.count);
  }

  void reject_first_bad_item() const {
    const auto found =
        std::ranges::find_if(own_status_, [](u8 status) { return status != WARPCIPHER_ITEM_OK; });
    if (found == own_status_.end()) return;
    const auto item = static_cast<size_t>(found - own_status_.begin());
    if (given_.bad_item != nullptr) *given_.bad_item = item;
    if (*found == WARPCIPHER_ITEM_BAD_INDEX)
      invalid_argument("the index of item %zu names no row of its array. The good items were written.", item);
    throw Error(WARPCIPHER_AUTHENTICATION_FAILED,
                format("item %zu is damaged or cut short, or its key or context is wrong. Give a status to "
                       "learn of each item.",
                       item));
  }

  ManyJob job_;
  const warpcipher_many& given_;
  CodePaths paths_;
  double bytes_, core_seconds_;
  DeviceChoice choice_;
  unsigned threads_ = 1;
  std::vector<u8> own_status_;
};

}  // namespace

void run_many(const SealingKey& key, const warpcipher_many& given, bool seals) {
  ManyRun(key, given, seals).run();
}

}  // namespace warpcipher
