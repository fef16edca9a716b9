// Trials of pages.
#include "workload/trial.hpp"

namespace workload {
namespace {

constexpr size_t kTagSize = 16;

warpcipher_pages choose_sizes(const Trial& trial) {
  Rng& rng = trial.worker.rng;
  auto pages = blank<warpcipher_pages>();
  // Of tidy pages, only these reach the tables in a mixed form.
  pages.page_size = trial.is_ragged ? rng.among({512, 4096, 8192}) : rng.among({4096, 8192});
  if (trial.is_ragged) {
    pages.clear_size = 1 + rng.below(40);
    pages.page_size +=
        pages.clear_size + (trial.algorithm.is({"cbc"}) ? 16 * rng.below(4) : 1 + rng.below(15));
  }
  return pages;
}

// Points the job's pages at arrays that lie where the trial says, while this lives.
class Arrays {
 public:
  Arrays(const Trial& trial, warpcipher_pages& pages, const Bytes& numbers, const Bytes& ivs,
         const Bytes& tags, size_t tags_size, size_t status_size)
      : numbers_(trial.holding(trial.in, numbers)),
        ivs_(trial.holding(trial.out, ivs)),
        tags_(trial.room(trial.in, tags_size, tags)),
        status_(trial.room(trial.out, status_size)) {
    pages.flags = 0;
    const auto point = [&](auto& address, size_t& size, const Buffer& buffer, uint32_t on_gpu) {
      size = buffer.size();
      address = size != 0 ? buffer.data() : nullptr;
      if (size != 0 && buffer.is_on_gpu()) pages.flags |= on_gpu;
    };
    point(pages.numbers, pages.numbers_size, numbers_, WARPCIPHER_NUMBERS_ON_GPU);
    point(pages.ivs, pages.ivs_size, ivs_, WARPCIPHER_IVS_ON_GPU);
    point(pages.tags, pages.tags_size, tags_, WARPCIPHER_TAGS_ON_GPU);
    point(pages.status, pages.status_size, status_, WARPCIPHER_STATUS_ON_GPU);
  }

  [[nodiscard]] Bytes tags() const { return tags_.read(); }
  [[nodiscard]] Bytes status() const { return status_.read(); }

 private:
  Buffer numbers_, ivs_, tags_, status_;
};

void try_pages(const Trial& trial) {
  const Algorithm& algorithm = trial.algorithm;
  Worker& worker = trial.worker;
  warpcipher_pages pages = choose_sizes(trial);
  const size_t count = trial.size / pages.page_size + 1;
  const bool hashes = algorithm.is({"gcm"});
  const bool has_ivs = algorithm.is({"ctr", "gcm"}) || (algorithm.is({"cbc"}) && trial.is_ragged);
  const Bytes plain = worker.secrets.text(count * pages.page_size);
  const Bytes ivs = worker.rng.bytes(has_ivs ? count * (hashes ? 12 : algorithm.block_size) : 0);
  const Bytes numbers = worker.rng.bytes(trial.is_ragged && (hashes || !has_ivs) ? count * sizeof(u64) : 0);
  const size_t tags_size = hashes ? count * kTagSize : 0;
  Handle<warpcipher_cipher> iv_cipher(nullptr, nullptr);
  if (algorithm.is({"cbc"}) && !has_ivs)
    iv_cipher = new_cipher(algorithm.block_cipher + "-ecb", worker.secrets.key(algorithm.key_size));
  pages.iv_cipher = iv_cipher.get();
  auto job = blank<warpcipher_job>();
  job.operation = WARPCIPHER_ENCRYPT;
  job.pages = &pages;

  Trial on_host = trial;
  on_host.in = on_host.out = Where::kHost;
  const Arrays reference(on_host, pages, numbers, ivs, {}, tags_size, 0);
  const Bytes encrypted = on_one_thread(algorithm.cipher.get(), job, plain), tags = reference.tags();
  const Arrays encrypting(trial, pages, numbers, ivs, {}, tags_size, 0);
  trial.check(job, plain, encrypted);
  expect(encrypting.tags() == tags, "the same tags");

  job.operation = WARPCIPHER_DECRYPT;
  const Arrays decrypting(trial, pages, numbers, ivs, tags, tags_size, hashes ? count : 0);
  trial.check(job, encrypted, plain);
  if (!hashes) return;
  expect(decrypting.status() == Bytes(count), "every page to be good");
  const Arrays all_or_nothing(trial, pages, numbers, ivs, tags, tags_size, 0);
  trial.check_forgery(job, trial.damaged(encrypted), plain.size());
}

}  // namespace

const Kind kPages{"pages",
                  [](const Algorithm& algorithm) { return algorithm.is({"xts", "cbc", "ctr", "gcm"}); },
                  try_pages};

}  // namespace workload
