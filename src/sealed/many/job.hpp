// A checked job on many messages: where its items lie, as far as the host can see.
#pragma once

#include <vector>

#include "runtime/buffers.hpp"
#include "sealed/many/work/items.hpp"
#include "sealed/whole.hpp"

namespace warpcipher {

// The items' inputs, their outputs or their contexts.
class Side {
 public:
  // `name` is for errors.
  Side(const char* name, const warpcipher_items& items, size_t count, gpu::Stream stream);

  // The same bytes for every item.
  Side(const void* bytes, size_t size, size_t count);

  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] bool is_list() const { return places_.list != nullptr; }
  [[nodiscard]] u64 size_of(size_t item) const { return is_list() ? list_[item].size : places_.width; }

  // The GPU that holds an item, or any item, or the index. Null for host memory.
  [[nodiscard]] gpu::Gpu* holder(size_t item) const { return holders_[is_list() ? item : 0]; }
  [[nodiscard]] gpu::Gpu* any_holder() const;
  [[nodiscard]] gpu::Gpu* index_holder() const { return index_holder_; }

  // As the caller gave them. The host can follow them unless the index is on a GPU.
  [[nodiscard]] const Places& given() const { return places_; }

  // For the host to follow. The first call waits for an index that is on a GPU, and copies it.
  const Places& seen();

  void shorten(size_t item, u64 size) { list_[item].size = size; }

  // Items that lie side by side, in the caller's memory and in a staged copy, and so take one copy.
  struct Run {
    u8* given;
    size_t offset, size;
    gpu::Gpu* holder;
  };

  // Makes the last run longer, or starts one. `offset` is that of the item's staged copy.
  void add_to_runs(std::vector<Run>& runs, size_t item, const Place& place, size_t offset) const;

 private:
  void take_list(const warpcipher_span* spans);
  void take_rows(const warpcipher_items& items);

  const char* name_;
  size_t count_;
  gpu::Stream stream_ = nullptr;
  Places places_, seen_;
  std::vector<Place> list_;
  std::vector<gpu::Gpu*> holders_;
  gpu::Gpu* index_holder_ = nullptr;
  std::vector<u64> index_copy_;
};

struct ManyJob {
  // Refuses all that the host can see to be wrong, and a stream that is being captured.
  ManyJob(const SealingKey& key, const warpcipher_many& given, bool seals);

  [[nodiscard]] u64 text_size(size_t item) const { return (seals ? in : out).size_of(item); }
  [[nodiscard]] bool can_fail() const {
    return !seals || in.index_holder() != nullptr || out.index_holder() != nullptr;
  }

  // The stream belongs to one GPU. Any other works on its legacy stream.
  [[nodiscard]] MemorySpace space_of(gpu::Gpu* holder) const {
    if (holder == nullptr) return {};
    return {*holder, holder == stream_owner ? given.stream : nullptr};
  }

  // Fills all of a task but its places.
  void prepare(ItemTask& task) const;

  // Waits for the work that the job must follow.
  void wait_for_stream() const;

  [[noreturn]] void refuse_output(size_t item) const;

  const SealingKey& key;
  const warpcipher_many& given;
  const bool seals;
  Side in, out, contexts;
  gpu::Gpu* const status_holder;
  gpu::Gpu* const data_holder;  // of an input, or else of an output
  gpu::Gpu* const stream_owner;

  // Listed sealed items that do not fit their outputs. Either they are damaged, or the outputs are wrong.
  std::vector<size_t> misfits;

 private:
  [[nodiscard]] u64 needed_size(size_t item) const;
  void check_sizes();
  void check_indices() const;
  void check_overlaps() const;
};

}  // namespace warpcipher
