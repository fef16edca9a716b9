#include "runtime/cpu/threads.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/per_process.hpp"
#include "warpcipher/detail/portable.hpp"

namespace warpcipher {
namespace {

// Polling for this long before sleeping saves the wake-up when calls come back to back.
constexpr std::chrono::microseconds kPollTime{50};

template <class Condition>
void poll_briefly(Condition holds) {
  const auto end = std::chrono::steady_clock::now() + kPollTime;
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

// One group's quota in whole CPUs. Where it has none, version 1 says -1 and version 2 "max".
u64 quota_of(const std::string& group, bool is_version_1) {
  std::int64_t quota = 0, period = 0;
  if (is_version_1) {
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us") >> period;
  } else {
    std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period;
  }
  return quota > 0 && period > 0 ? divide_up<u64>(quota, period) : UINT_MAX;
}

// The tightest quota on this process or above it. Each line is "number:controllers:group", and version 2
// names no controllers.
unsigned cgroup_quota() {
  std::ifstream groups("/proc/self/cgroup");
  u64 tightest = quota_of("", false);
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    for (size_t end = group.size(); end != std::string::npos; end = group.rfind('/')) {
      group.resize(end);
      tightest = std::min(tightest, quota_of(group, !controllers.empty()));
    }
  }
  return static_cast<unsigned>(std::min<u64>(tightest, UINT_MAX));
}

// The threads, the caller's included, that fit under RLIMIT_AS. One that starts with too little room can
// end the process: glibc aborts if it cannot allocate a thread's own storage.
unsigned threads_with_room() {
  constexpr u64 kRoomForEach = 160 << 20;  // a stack, the 128 MiB that glibc maps to align an arena, and work
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT_MAX;
  u64 pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const u64 room = limit.rlim_cur - std::min<u64>(limit.rlim_cur, pages * sysconf(_SC_PAGESIZE));
  return static_cast<unsigned>(std::min<u64>(1 + room / kRoomForEach, UINT_MAX));
}

class Pool {
 public:
  void run(unsigned helpers, const std::function<void()>& work) {
    Offer offer{work, helpers};
    {
      const std::scoped_lock lock(mutex_);
      grow(helpers);
      offers_.push_back(&offer);
      has_offers_ = true;
    }
    for (unsigned i = 0; i < helpers; i++) offered_.notify_one();
    perform(offer);

    std::unique_lock lock(mutex_);
    withdraw(offer);
    lock.unlock();
    poll_briefly([&] { return offer.working == 0; });
    lock.lock();
    finished_.wait(lock, [&] { return offer.working == 0; });
    if (offer.failure) std::rethrow_exception(offer.failure);
  }

 private:
  struct Offer {
    const std::function<void()>& work;
    unsigned places;
    std::atomic<unsigned> working{0};
    std::exception_ptr failure{};
  };

  void perform(Offer& offer) {
    try {
      offer.work();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      offer.failure = std::current_exception();
    }
  }

  void withdraw(Offer& offer) {
    std::erase(offers_, &offer);
    has_offers_ = !offers_.empty();
  }

  // New threads block the signals that are sent to a process, so that the application's threads get them.
  // If none can be made, fewer still do all the work.
  void grow(unsigned wanted) {
    if (threads_ >= wanted) return;
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    best_effort([&] {
      for (; threads_ < wanted; threads_++) std::thread([this] { serve(); }).detach();
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "warpcipher");
    // The first exception allocates the thread's record of them, so it must not be a lack of memory.
    best_effort([] { throw std::exception(); });
    while (true) {
      poll_briefly([&] { return has_offers_.load(); });
      std::unique_lock lock(mutex_);
      offered_.wait(lock, [&] { return !offers_.empty(); });
      Offer& offer = *offers_.front();
      offer.working++;
      if (--offer.places == 0) withdraw(offer);
      lock.unlock();
      perform(offer);
      lock.lock();
      if (--offer.working == 0) finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_, finished_;
  std::vector<Offer*> offers_;
  std::atomic<bool> has_offers_{false};
  unsigned threads_ = 0;
};

}  // namespace

unsigned usable_threads(unsigned limit) {
  static std::atomic<unsigned> quota{0};
  if (quota == 0) quota = cgroup_quota();
  cpu_set_t allowed;
  const unsigned cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? static_cast<unsigned>(CPU_COUNT(&allowed))
                            : std::thread::hardware_concurrency();
  return std::max(1U, std::min({cpus, quota.load(), threads_with_room(), limit == 0 ? UINT_MAX : limit}));
}

void run_on_threads(unsigned count, const std::function<void()>& work) {
  if (count <= 1) {
    work();
  } else {
    PerProcess<Pool>::get().run(count - 1, work);
  }
}

}  // namespace warpcipher
