// Trials of batches. Each first changes its thread's keys, in a table that other threads are using.
#include <algorithm>
#include <deque>
#include <numeric>

#include "workload/trial.hpp"

namespace workload {
namespace {

// Enough for several pieces of host rows. The reference expands a key for each.
constexpr size_t kMostBytes = 5 << 20;

// More than a GPU takes of a chained row in one launch.
constexpr size_t kLongestRow = 80000;

template <class Integer>
Bytes bytes_of(const std::vector<Integer>& integers) {
  const auto* first = reinterpret_cast<const u8*>(integers.data());
  return {first, first + integers.size() * sizeof(Integer)};
}

// With no offsets, they have equal widths.
struct Cells {
  Bytes data, offsets, validity;
  bool operator==(const Cells&) const = default;
};

struct Rows {
  size_t count;
  uint32_t operation, flags;
  Cells messages, ivs, aad, tags, key_index;
};

struct RowResults {
  Cells out;
  Bytes status;
  bool operator==(const RowResults&) const = default;
};

RowResults run_rows(const Trial& trial, const warpcipher_batch* table, const Rows& rows, uint32_t threads) {
  const size_t skew = trial.is_ragged ? 3 : 0;
  std::deque<Buffer> buffers;
  std::deque<warpcipher_column> columns;
  const auto place = [&](const Bytes& bytes, size_t from) {
    return bytes.empty()
               ? nullptr
               : buffers.emplace_back(trial.worker.workspace, trial.in, bytes.size(), from, bytes).data();
  };
  const auto column = [&](const Cells& cells, size_t from) -> const warpcipher_column* {
    if (cells == Cells{}) return nullptr;
    const bool is_shared = &cells == &rows.aad && (rows.flags & WARPCIPHER_ONE_AAD) != 0;
    return &columns.emplace_back(warpcipher_column{
        sizeof(warpcipher_column), place(cells.data, from), cells.data.size(), place(cells.offsets, 0),
        sizeof(int32_t), is_shared ? 0 : cells.data.size() / rows.count, place(cells.validity, from), 0});
  };
  const Buffer status = trial.room(trial.in, rows.count);
  const Buffer offsets(trial.worker.workspace, trial.in, (rows.count + 1) * sizeof(int32_t), 0);
  auto report = blank<warpcipher_report>();
  auto job = blank<warpcipher_batch_job>();
  job.operation = rows.operation;
  job.flags = rows.flags | (status.is_on_gpu() ? WARPCIPHER_IN_ON_GPU | WARPCIPHER_OUT_ON_GPU : 0);
  job.rows = rows.count;
  job.messages = column(rows.messages, skew);
  job.ivs = column(rows.ivs, skew);
  job.aad = column(rows.aad, skew);
  job.tags = column(rows.tags, skew);
  job.key_index = column(rows.key_index, 0);
  job.status = status.data();
  job.out_offsets = offsets.data();
  job.out_offset_size = sizeof(int32_t);
  job.device = trial.device;
  job.threads = threads;
  job.stream = trial.worker.workspace.stream();
  job.report = &report;
  expect_status(warpcipher_batch_measure(table, &job, &job.out_capacity));
  const Buffer out = trial.room(trial.in, job.out_capacity);
  job.out = out.data();
  expect_status(warpcipher_batch_run(table, &job));
  if (threads != 1) trial.count(report, rows.messages.data.size());
  return {{out.read(), offsets.read(), {}}, status.read()};
}

// Ragged rows are mostly short, and some are long, null or without a key.
Rows make_rows(const Trial& trial, size_t first_key, size_t key_count) {
  const Algorithm& algorithm = trial.algorithm;
  Rng& rng = trial.worker.rng;
  std::vector<int32_t> offsets{0}, key_index;
  do {
    const size_t size = !trial.is_ragged              ? 64
                        : key_index.size() % 100 == 3 ? rng.below(std::min(trial.size, kLongestRow) + 1)
                                                      : rng.below(150);
    offsets.push_back(offsets.back() + static_cast<int32_t>(size));
    key_index.push_back(static_cast<int32_t>(first_key + rng.below(key_count)));
    if (trial.is_ragged && rng.one_in(50)) key_index.back() = -1;
  } while (static_cast<size_t>(offsets.back()) < std::min(trial.size, kMostBytes));

  const bool authenticates = algorithm.authenticates, is_mac = algorithm.is({"cmac"});
  Rows rows{};
  rows.count = key_index.size();
  rows.operation = is_mac ? WARPCIPHER_TAG : WARPCIPHER_ENCRYPT;
  rows.messages.data = trial.worker.secrets.text(offsets.back());
  rows.ivs.data = rng.bytes(rows.count * algorithm.iv_size);
  rows.key_index.data = bytes_of(key_index);
  if (!trial.is_ragged) return rows;
  rows.flags = algorithm.is({"cbc"}) ? WARPCIPHER_PKCS7 : 0;
  if (!is_mac && rng.one_in(2)) rows.flags |= WARPCIPHER_IV_IN_FRONT;
  rows.messages.offsets = bytes_of(offsets);
  rows.messages.validity = Bytes((rows.count + 7) / 8, 0xff);
  rows.messages.validity.back() = 0xfd;
  rows.aad.data = rng.bytes(authenticates ? rows.count * rng.below(40) : 0);
  if (!rows.aad.data.empty() && rng.one_in(2)) {
    rows.flags |= WARPCIPHER_ONE_AAD;
    rows.aad.data.resize(rows.aad.data.size() / rows.count);
  }
  return rows;
}

void compare_both_ways(const Trial& trial, const warpcipher_batch* own_table, const warpcipher_batch* table,
                       Rows rows) {
  const Algorithm& algorithm = trial.algorithm;
  const Trial reference{trial.worker,   algorithm,    trial.size,  false,
                        WARPCIPHER_CPU, Where::kHost, Where::kHost};
  const auto compare = [&] {
    RowResults expected = run_rows(reference, own_table, rows, 1);
    expect(run_rows(trial, table, rows, 0) == expected, "the same rows");
    return expected.out;
  };
  Cells out = compare();
  if ((algorithm.authenticates || algorithm.is({"cmac"})) && !out.data.empty())
    out.data = trial.damaged(out.data);
  (algorithm.is({"cmac"}) ? rows.tags : rows.messages) = std::move(out);
  if ((rows.flags & WARPCIPHER_IV_IN_FRONT) != 0) rows.ivs = {};
  rows.operation = algorithm.is({"cmac"}) ? uint32_t{WARPCIPHER_VERIFY} : uint32_t{WARPCIPHER_DECRYPT};
  compare();
}

void try_batch(const Trial& trial) {
  const Algorithm& algorithm = trial.algorithm;
  std::vector<int64_t> numbers(Algorithm::kKeysPerThread);
  std::iota(numbers.begin(), numbers.end(), trial.worker.number * numbers.size());
  const Bytes keys = trial.worker.secrets.text(numbers.size() * algorithm.key_size);
  const auto own_table = new_table(algorithm.name, numbers.back() + 1);
  for (warpcipher_batch* table : {own_table.get(), algorithm.table.get()})
    expect_status(warpcipher_batch_replace_keys(table, numbers.data(), keys.data(), numbers.size()));
  compare_both_ways(trial, own_table.get(), algorithm.table.get(),
                    make_rows(trial, numbers.front(), numbers.size()));
  if (!algorithm.is({"gcm"})) return;

  // AES has a kernel of its own for a table of one key.
  const auto one_key = new_table(algorithm.name, 1);
  const int64_t first = 0;
  expect_status(warpcipher_batch_replace_keys(one_key.get(), &first, keys.data(), 1));
  compare_both_ways(trial, one_key.get(), one_key.get(), make_rows(trial, 0, 1));
}

}  // namespace

const Kind kBatches{"a batch", [](const Algorithm& algorithm) { return algorithm.table != nullptr; },
                    try_batch};

}  // namespace workload
