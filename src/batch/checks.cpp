// What is checked of a batch as a whole. batch/work/task.hpp checks each row.
#include <array>
#include <cinttypes>

#include "algorithms/rows.hpp"
#include "batch/batch.hpp"
#include "message/checks.hpp"

namespace warpcipher {
namespace {

constexpr size_t kLargestArray = size_t{1} << 56;
constexpr size_t kMostRows = size_t{1} << 40;
constexpr u32 kOnGpu = WARPCIPHER_IN_ON_GPU | WARPCIPHER_OUT_ON_GPU;

void check_integers(const char* what, const char* name, const void* array, size_t size,
                    const warpcipher_batch_job& job) {
  if (size != 4 && size != 8)
    invalid_argument("%s%s must be integers of 4 or 8 bytes, not %zu.", what, name, size);
  if ((job.flags & kOnGpu) != 0 && reinterpret_cast<std::uintptr_t>(array) % size != 0)
    invalid_argument("%s%s must be aligned to %zu bytes on a GPU. Copy them to a new array.", what, name,
                     size);
}

Column check_column(const char* name, const warpcipher_column* given, const warpcipher_batch_job& job) {
  if (given == nullptr) return {};
  if (given->data == nullptr && given->data_size != 0)
    invalid_argument("the data of %s is a null pointer, but has a size of %zu bytes.", name,
                     given->data_size);
  if (given->data_size > kLargestArray || given->validity_offset > kLargestArray)
    invalid_argument("the column of %s has an impossible size.", name);
  Column column{.data = static_cast<const u8*>(given->data),
                .size = given->data_size,
                .offsets = static_cast<const u8*>(given->offsets),
                .width = given->offsets != nullptr ? given->offset_size : given->width,
                .validity = given->validity,
                .first_bit = given->validity_offset};
  if (column.offsets != nullptr) {
    check_integers("the offsets of ", name, column.offsets, column.width, job);
  } else if (job.rows != 0 && column.width > column.size / job.rows) {
    invalid_argument("%s has %zu bytes, too few for %zu rows of %zu.", name, given->data_size, job.rows,
                     given->width);
  } else {
    column.size = job.rows * column.width;
  }
  return column;
}

void check_options(const warpcipher_batch_job& job) {
  if ((job.flags & ~(kOnGpu | WARPCIPHER_WAIT | WARPCIPHER_PKCS7 | WARPCIPHER_IV_IN_FRONT |
                     WARPCIPHER_ONE_AAD | WARPCIPHER_QUEUE_OFFSETS)) != 0)
    invalid_argument("the job has unknown flags, 0x%x. Zero the fields that you do not set.", job.flags);
  if ((job.flags & kOnGpu) != 0 && (job.flags & kOnGpu) != kOnGpu)
    invalid_argument("a batch's arrays all lie in one place. Set both IN_ON_GPU and OUT_ON_GPU, or neither.");
  if (job.device < 0) invalid_argument("the job has an unknown device, %d. Use WARPCIPHER_AUTO.", job.device);
  if (job.rows > kMostRows || job.first_key > kMostRows) invalid_argument("a batch has at most 2^40 rows.");
  if (job.messages == nullptr || job.out_offsets == nullptr || (job.status == nullptr && job.rows != 0))
    invalid_argument("a batch needs messages, out_offsets and status, and one of them is a null pointer.");
  check_integers("", "out_offsets", job.out_offsets, job.out_offset_size, job);
}

// Refuses an operation or a column that the mode does not have.
void check_fit(const Algorithm& algorithm, const warpcipher_batch_job& job) {
  const char* name = algorithm.name.c_str();
  if (job.operation != WARPCIPHER_ENCRYPT && job.operation != WARPCIPHER_DECRYPT &&
      job.operation != WARPCIPHER_TAG && job.operation != WARPCIPHER_VERIFY)
    invalid_argument(
        "a batch can only encrypt and decrypt, or tag and verify. Set an operation such as "
        "WARPCIPHER_ENCRYPT.");
  algorithm.check_use(job.operation, job.aad != nullptr, job.flags);
  const bool is_in_front = (job.flags & WARPCIPHER_IV_IN_FRONT) != 0;
  if (algorithm.mode.iv.most == 0 && (job.ivs != nullptr || is_in_front))
    invalid_argument("%s takes no IVs.", name);
  if (is_in_front && job.operation == WARPCIPHER_DECRYPT) {
    if (job.ivs != nullptr) invalid_argument("the IVs are in front of the messages. Leave their column out.");
  } else if (job.ivs == nullptr && (is_in_front || algorithm.mode.iv.least != 0)) {
    invalid_argument("%s needs an IV for each row.", name);
  }
  if ((job.tags != nullptr) != (job.operation == WARPCIPHER_VERIFY))
    invalid_argument("CMAC's verification needs a column of tags, and nothing else takes one.");
}

// The whole of the column's data is each row's AAD.
void share_aad(const warpcipher_column* given, RowTask& task) {
  if (given == nullptr || given->offsets != nullptr || given->width != 0 || given->validity != nullptr)
    invalid_argument(
        "one AAD for all rows is a column with only its data, and no offsets, width or validity.");
  if (given->data_size > WARPCIPHER_LONGEST_ROW_AAD) {
    invalid_argument("a row's AAD has at most %d bytes, and this has %zu. Give a hash of it.",
                     WARPCIPHER_LONGEST_ROW_AAD, given->data_size);
  }
  task.aad.size = task.one_aad_size = static_cast<u32>(given->data_size);
}

using Array = std::span<const u8>;
constexpr size_t kWrittenArrays = 3;

// All of a task's arrays. Those that it writes come first.
std::array<Array, 15> arrays_of(const RowTask& task) {
  std::array<Array, 15> arrays{Array(task.status, task.rows), Array(task.out.data, task.out.size),
                               Array(task.out.offsets, (task.rows + 1) * task.out.width)};
  size_t count = kWrittenArrays;
  for (const Column* column : {&task.in, &task.ivs, &task.aad, &task.key_index}) {
    arrays[count++] = {column->data, column->size};
    if (column->offsets != nullptr) arrays[count++] = {column->offsets, (task.rows + 1) * column->width};
    if (column->validity != nullptr)
      arrays[count++] = {column->validity + column->first_bit / 8,
                         divide_up<u64>(column->first_bit % 8 + task.rows, 8)};
  }
  return arrays;
}

}  // namespace

RowTask check_batch_job(const Batch& batch, const warpcipher_batch_job& job) {
  const Algorithm& algorithm = batch.algorithm;
  check_options(job);
  check_fit(algorithm, job);
  const bool decrypts = job.operation == WARPCIPHER_DECRYPT || job.operation == WARPCIPHER_VERIFY;
  RowTask task =
      describe_rows(algorithm.mode, decrypts, algorithm.block_bytes, algorithm.key_size, batch.tag_size);
  task.padded = (job.flags & WARPCIPHER_PKCS7) != 0;
  task.variant = static_cast<u32>(algorithm.variant);
  if ((job.flags & WARPCIPHER_IV_IN_FRONT) != 0) {
    task.least_iv_size = task.most_iv_size = static_cast<u32>(algorithm.mode.usual_iv_size());
    (decrypts ? task.in_front : task.out_front) = task.least_iv_size;
  }
  task.first_key = job.first_key;
  task.rows = job.rows;
  task.in = check_column("messages", job.messages, job);
  task.ivs = job.tags != nullptr ? check_column("tags", job.tags, job) : check_column("ivs", job.ivs, job);
  task.aad = check_column("aad", job.aad, job);
  if ((job.flags & WARPCIPHER_ONE_AAD) != 0) share_aad(job.aad, task);
  task.key_index = check_column("key_index", job.key_index, job);
  if (job.key_index != nullptr) {
    if (job.key_index->offsets != nullptr) invalid_argument("key_index has a width, and no offsets.");
    check_integers("", "key_index", task.key_index.data, task.key_index.width, job);
  }
  task.out = {.data = static_cast<const u8*>(job.out),
              .size = smaller(job.out_capacity, kLargestArray),
              .offsets = static_cast<const u8*>(job.out_offsets),
              .width = job.out_offset_size};
  task.status = job.status;
  return task;
}

Buffers locate_arrays(const RowTask& task, const warpcipher_batch_job& job) {
  warpcipher_job whole{};
  whole.flags = job.flags & kOnGpu;
  whole.out = job.out_offsets;
  whole.stream = job.stream;
  const Buffers buffers(whole, job.out_offset_size);
  if (buffers.gpu() == nullptr) return buffers;
  for (const Array array : arrays_of(task)) {
    if (!array.empty() && gpu_holding(array.data()) != buffers.gpu()->number)
      invalid_argument("the arrays of a batch lie on several GPUs. Move them to one.");
  }
  return buffers;
}

void refuse_overlap(const RowTask& task) {
  const auto arrays = arrays_of(task);
  for (size_t i = 0; i < kWrittenArrays; i++) {
    for (size_t j = i + 1; j < arrays.size(); j++) {
      if (overlap(arrays[i].data(), arrays[i].size(), arrays[j].data(), arrays[j].size()))
        invalid_argument(
            "a batch cannot work in place, since a failed row would be lost. Give it outputs that lie apart "
            "from its inputs and from each other.");
    }
  }
}

void refuse_offsets(const RowTask& task, u64 row, const MemorySpace& space) {
  const std::pair<const char*, const Column&> columns[] = {
      {"messages", task.in}, {task.is_mac ? "tags" : "ivs", task.ivs}, {"aad", task.aad}};
  for (const auto& [name, column] : columns) {
    if (column.offsets == nullptr) continue;
    u8 pair[16];
    space.copy(pair, column.offsets + row * column.width, 2 * column.width);
    Column copied = column;
    copied.offsets = pair;
    if (copied.is_within(0)) continue;
    invalid_argument("row %" PRIu64 " of %s runs from byte %" PRId64 " to %" PRId64
                     ". Offsets must never fall, and must "
                     "lie within the data's %" PRIu64 " bytes.",
                     row, name, static_cast<std::int64_t>(copied.start(0)),
                     static_cast<std::int64_t>(copied.start(1)), column.size);
  }
  invalid_argument("the offsets changed during the call. Leave them alone until it ends.");
}

}  // namespace warpcipher
