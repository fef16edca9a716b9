#include "sealed/many/through_host.hpp"

#include <span>
#include <utility>

#include "runtime/host_stage.hpp"
#include "sealed/many/on_cpu.hpp"

namespace warpcipher {
namespace {

// The inputs or the outputs, as a list whose `near` can lie in a stage.
class StagedPlaces {
 public:
  StagedPlaces(const ManyJob& job, const Side& side, const Places& places)
      : job_(job), side_(side), list_(job.given.count) {
    for (size_t item = 0; item < list_.size(); item++) list_[item] = places.at(item);
  }

  [[nodiscard]] Places places() const { return {.list = list_.data()}; }

  [[nodiscard]] size_t staged_size(size_t item) const {
    return side_.holder(item) != nullptr && list_[item].exists ? list_[item].size : 0;
  }

  // Lays the items end to end from `start`, and gives the end.
  u8* lay_out(std::span<const size_t> items, u8* start) {
    for (const size_t item : items) {
      if (staged_size(item) != 0) list_[item].near = std::exchange(start, start + list_[item].size);
    }
    return start;
  }

  void queue_copies(const HostStage& stage, std::span<const size_t> items, bool is_input) const {
    std::vector<Side::Run> runs;
    for (const size_t item : items) {
      if (staged_size(item) != 0) side_.add_to_runs(runs, item, list_[item], list_[item].near - stage.data());
    }
    for (const Side::Run& run : runs) {
      u8* near = stage.data() + run.offset;
      stage.queue_copy(job_.space_of(run.holder), is_input ? near : run.given, is_input ? run.given : near,
                       run.size);
    }
  }

 private:
  const ManyJob& job_;
  const Side& side_;
  std::vector<Place> list_;
};

}  // namespace

unsigned run_items_through_host(const cpu::Path& path, const ManyJob& job, const ItemTask& task,
                                const std::vector<size_t>& items, u8* status) {
  StagedPlaces in(job, job.in, task.in), out(job, job.out, task.out);
  Wiped<ItemTask> staged(task);
  staged.in = in.places();
  staged.out = out.places();

  std::vector<size_t> starts{0};
  size_t room = 0;
  for (size_t at = 0, size = 0; at < items.size(); at++) {
    size += in.staged_size(items[at]) + out.staged_size(items[at]);
    room = std::max(room, size);
    if (size < HostStage::kPartBytes && at + 1 != items.size()) continue;
    starts.push_back(at + 1);
    size = 0;
  }
  const auto run_group = [&](const HostStage& stage, size_t index) {
    const auto group = std::span(items).subspan(starts[index], starts[index + 1] - starts[index]);
    out.lay_out(group, in.lay_out(group, stage.data()));
    in.queue_copies(stage, group, true);
    stage.wait();
    for (const size_t item : group) status[item] = run_item_on_cpu(path, job.key.algorithm, staged, item);
    out.queue_copies(stage, group, false);
    stage.wait();
  };
  return stage_parts(*job.data_holder, room, starts.size() - 1, job.given.threads, run_group);
}

}  // namespace warpcipher
