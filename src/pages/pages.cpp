// Takes pages to the device that was chosen, a subtask at a time, with each subtask's share of the arrays.
#include "pages/pages.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "message/route.hpp"
#include "pages/cpu/pages.hpp"
#include "pages/cuda/launch.hpp"
#include "runtime/cuda/ring.hpp"
#include "runtime/host_stage.hpp"
#include "runtime/staged_arrays.hpp"

namespace warpcipher {
namespace {

// Subtasks bound the copies of the arrays.
constexpr size_t kMostPagesInSubtask = size_t{1} << 20;

// CBC encryption gives a page one lane, and a slot holds too few larger pages to outrun a CPU thread.
constexpr size_t kLargestChainWorthCarrying = 32 << 10;

struct ArraySpaces {
  MemorySpace numbers, ivs, tags, status;
};

// To the cost model, pages are one parallel task.
Task as_task(const Pages& pages) {
  return {.pass = pages.hashes() ? pages.pass : Pass::kEcbEncrypt,
          .in = pages.in,
          .out = pages.out,
          .size = pages.count * pages.page_size};
}

DeviceChoice choose_device(const Cipher& cipher, const warpcipher_job& job, const Pages& pages,
                           const Buffers& buffers) {
  Task task = as_task(pages);
  if (is_chained(pages.pass) && pages.page_size > kLargestChainWorthCarrying && buffers.gpu() == nullptr)
    task.pass = pages.pass;
  return choose_device(cipher, job, task, buffers);
}

class PageRoute {
 public:
  PageRoute(const Cipher& cipher, const Cipher* iv_cipher, const warpcipher_job& job, const Pages& pages)
      : cipher_(cipher),
        job_(job),
        buffers_(job, job.in_size),
        iv_key_(iv_cipher != nullptr && pages.ivs == nullptr ? &iv_cipher->key : cipher.second_key.get()),
        task_(as_task(pages)),
        choice_(choose_device(cipher, job, pages, buffers_)) {
    choice_.attempt([&] {
      choice_.self_test().require_pages(pages.pass);
      if (pages.pass == Pass::kGcmDecrypt && pages.status == nullptr && pages.in == pages.out)
        choice_.self_test().require_pages(Pass::kCtr);  // which restores the ciphertext
      if (iv_cipher != nullptr && iv_key_ == &iv_cipher->key)
        GpuSelfTest(*choice_.gpu(), choice_.gpu_path(), iv_cipher->algorithm).require_task(Pass::kEcbEncrypt);
    });
    if (!is_resident()) buffers_.wait_for_stream();
    spaces_ = {space_of(pages.numbers, WARPCIPHER_NUMBERS_ON_GPU), space_of(pages.ivs, WARPCIPHER_IVS_ON_GPU),
               space_of(pages.tags, WARPCIPHER_TAGS_ON_GPU),
               space_of(pages.status, WARPCIPHER_STATUS_ON_GPU)};
    if (spaces_.ivs.gpu() == nullptr && pages.ivs != nullptr) check_host_ivs(pages);
  }

  void run(const Pages& pages) {
    if (pages.count == 0) return;
    if (is_resident()) {
      pages.in_subtasks(kMostPagesInSubtask, [&](const Pages& subtask) { run_local(subtask, buffers_.in); });
      if ((job_.flags & WARPCIPHER_WAIT) != 0) buffers_.wait_for_stream();
    } else if (choice_.gpu() != nullptr) {
      run_through_gpu(pages);
    } else {
      run_on_cpu(pages);
    }
  }

  // GCM decryption with no status array: one bad page fails the job, and all plaintext is discarded.
  void run_all_or_nothing(Pages pages) {
    std::vector<u8> status = run_for_status(pages);
    const auto bad = std::ranges::find(status, 1);
    if (bad == status.end()) return;
    pages.status = status.data();
    if (pages.in == pages.out) {
      pages.pass = Pass::kCtr;
      run(pages);
      buffers_.wait_for_stream();
    } else {
      buffers_.out.zero(pages.out, job_.in_size);
    }
    const auto index = static_cast<size_t>(bad - status.begin());
    if (job_.bad_chunk != nullptr) *job_.bad_chunk = index;
    throw Error(WARPCIPHER_AUTHENTICATION_FAILED,
                format("%td of the %zu pages failed to authenticate, the first at index %zu. Such a page is "
                       "damaged or was moved, or the key, IV or tag is wrong. Give status to get the others.",
                       std::ranges::count(status, 1), pages.count, index));
  }

  void report() const { choice_.fill(job_.report, threads_); }

 private:
  [[nodiscard]] bool is_resident() const { return buffers_.are_on(choice_.gpu()); }

  // The memory space of one of the arrays. Waits for the work that writes it, unless stream order already
  // covers that.
  [[nodiscard]] MemorySpace space_of(const u8* array, u32 flag) const {
    if (array == nullptr || job_.in_size == 0) return {};
    if ((job_.pages->flags & flag) == 0) {
      if (is_resident() && MemorySpace().residence(array).kind == gpu::Residence::kPinned)
        buffers_.wait_for_stream();
      return {};
    }
    gpu::Gpu& holder = gpu::start(gpu_holding(array));
    const MemorySpace space(holder,
                            buffers_.gpu() == nullptr || buffers_.gpu() == &holder ? job_.stream : nullptr);
    if (!is_resident() || &holder != choice_.gpu())
      gpu::start_for(holder.number, space.stream()).device->wait(space.stream());
    return space;
  }

  // Gives each page's status. In GPU memory that is fetched only if a page is bad, and is otherwise empty.
  std::vector<u8> run_for_status(Pages pages) {
    std::vector<u8> status;
    if (!is_resident() || pages.count == 0) {
      status.resize(pages.count);
      pages.status = status.data();
      run(pages);
      return status;
    }
    const MemorySpace& here = buffers_.in;
    const Scratch scratch(here, pages.count + 1);
    pages.status = scratch.data();
    pages.any_bad = scratch.data() + pages.count;
    here.gpu()->device->zero(pages.any_bad, 1, here.stream());
    spaces_.status = here;
    run(pages);
    spaces_.status = {};
    u8 any_bad = 0;
    here.copy(&any_bad, pages.any_bad, 1);
    if (any_bad == 0) return status;
    status.resize(pages.count);
    here.copy(status.data(), pages.status, pages.count);
    return status;
  }

  // Runs pages that are already in the working device's memory, and stages their arrays there. On a GPU the
  // work is only queued, unless an array must be copied back.
  void run_local(Pages pages, const MemorySpace& here, unsigned threads = 1) const {
    StagedArrays arrays(here);
    arrays.copy_in(pages.numbers, spaces_.numbers, pages.count * sizeof(u64));
    arrays.copy_in(pages.ivs, spaces_.ivs, pages.count * pages.iv_size);
    if (pages.pass == Pass::kGcmEncrypt) {
      arrays.reserve_output(pages.tags, spaces_.tags, pages.count * kBlockSize);
    } else if (pages.pass == Pass::kGcmDecrypt) {
      arrays.copy_in(pages.tags, spaces_.tags, pages.count * kBlockSize);
      arrays.reserve_output(pages.status, spaces_.status, pages.count);
    } else {
      arrays.copy_in(pages.status, spaces_.status, pages.count);
    }
    if (here.gpu() == nullptr) {
      cpu::run_pages(cipher_.key, iv_key_, pages, threads);
    } else {
      launch(pages, here);
    }
    arrays.copy_out();
  }

  void launch(const Pages& pages, const MemorySpace& here) const {
    const gpu::Key key(cipher_.key, pages.hashes(), choice_.gpu_path());
    std::optional<gpu::Key> iv_key;
    if (iv_key_ != nullptr) iv_key.emplace(*iv_key_, false, choice_.gpu_path());
    gpu::launch_pages({*here.gpu(), key, here.stream()}, iv_key ? &*iv_key : nullptr, pages);
  }

  void run_on_cpu(const Pages& pages) {
    threads_ =
        static_cast<unsigned>(smaller<size_t>(cipher_.key.threads_for(task_, job_.threads), pages.count));
    if (buffers_.gpu() == nullptr) {
      pages.in_subtasks(kMostPagesInSubtask, [&](const Pages& subtask) { run_local(subtask, {}, threads_); });
      return;
    }
    const size_t step = smaller(divide_up<size_t>(HostStage::kPartBytes, pages.page_size),
                                divide_up<size_t>(pages.count, threads_));
    const auto run_part = [&](const HostStage& stage, size_t part) {
      const Pages subtask = pages.subtask(part * step, step);
      const size_t size = subtask.count * subtask.page_size;
      const Pages local = moved(subtask, stage.data(), stage.data() + size);
      stage.copy(buffers_.in, stage.data(), subtask.in, size);
      run_local(local, {});
      stage.copy(buffers_.out, subtask.out, local.out, size);
    };
    threads_ = stage_parts(*buffers_.gpu(), 2 * step * pages.page_size, divide_up(pages.count, step),
                           job_.threads, run_part);
  }

  // Points the pages at staging buffers. A job in place stays in place, since a bad page then keeps its
  // ciphertext.
  static Pages moved(Pages pages, u8* in, u8* out) {
    pages.out = pages.in == pages.out ? in : out;
    pages.in = in;
    return pages;
  }

  // A thread waits for the arrays of each subtask, so it has only one slot. Under `auto`, the CPU does
  // whatever a failing GPU has left.
  void run_through_gpu(const Pages& pages) {
    std::optional<gpu::Ring> ring;
    size_t step = 0;
    const bool is_done = choice_.attempt([&] {
      const bool pageable_in = buffers_.in.residence(pages.in).kind == gpu::Residence::kPageable;
      const bool pageable_out = buffers_.out.residence(pages.out).kind == gpu::Residence::kPageable;
      const bool twice = !pageable_out && pages.in == pages.out && job_.device == WARPCIPHER_AUTO;
      step = (twice ? gpu::Slot::kBytes / 2 : gpu::Slot::kBytes) / pages.page_size;
      const size_t count = divide_up(pages.count, step);
      threads_ =
          ring.emplace(*choice_.gpu(), count, gpu::Ring::threads_for(count, job_.threads), 1).threads();
      ring->run([&](gpu::SlotState& state, size_t index) {
        const Pages subtask = pages.subtask(index * step, step),
                    staged = moved(subtask, state.slot.in, state.slot.out);
        const size_t size = subtask.count * subtask.page_size;
        state.upload(subtask.in, size, {pageable_in, true});
        state.expect_output(subtask.out, size, {pageable_out || twice, true, twice}, staged.out);
        run_local(staged, MemorySpace(*choice_.gpu(), state.slot.stream));
      });
    });
    if (is_done) return;
    if (!ring) return run_on_cpu(pages);
    ring->for_each_unfinished(
        [&](size_t first, size_t count) { run_on_cpu(pages.subtask(first * step, count * step)); });
  }

  const Cipher& cipher_;
  const warpcipher_job& job_;
  Buffers buffers_;
  const cpu::Key* iv_key_;
  Task task_;
  DeviceChoice choice_;
  ArraySpaces spaces_;
  unsigned threads_ = 1;
};

}  // namespace

void run_page_job(const Cipher& cipher, const Cipher* iv_cipher, const warpcipher_job& job) {
  const Pages pages = check_pages(cipher, iv_cipher, job);
  check_page_output(job, pages);
  PageRoute route(cipher, iv_cipher, job, pages);
  try {
    if (pages.pass == Pass::kGcmDecrypt && pages.status == nullptr) {
      route.run_all_or_nothing(pages);
    } else {
      route.run(pages);
    }
  } catch (const std::exception&) {
    route.report();
    throw;
  }
  route.report();
}

}  // namespace warpcipher
