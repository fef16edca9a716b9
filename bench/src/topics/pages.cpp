// Pages of 8 KiB in AES-128: how many it takes for a GPU to win, how to spread them over streams, and over
// threads.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "bench/src/harness.hpp"
#include "bench/src/kernels/aes_on_host.hpp"
#include "bench/src/kernels/cbc.hpp"
#include "bench/src/libcrypto.hpp"
#include "bench/src/topics/topics.hpp"
#include "runtime/cpu/threads.hpp"

namespace warpcipher::bench {
namespace {

using Counts = std::vector<size_t>;

// The pages' input, output, right output and IVs, in one kind of memory.
struct PageSet {
  Span in, out, expected, ivs;

  [[nodiscard]] PageSet part(size_t first, size_t count) const {
    const auto pages = [&](Span span) { return span.part(first * kPageSize, count * kPageSize); };
    return {pages(in), pages(out), pages(expected), ivs.part(first * kBlockSize, count * kBlockSize)};
  }
  [[nodiscard]] Check check() const { return same_bytes(out, expected); }
};

class PageExperiments {
 public:
  PageExperiments() {
    copy(gpu_.in, host_.in);
    copy(gpu_.ivs, host_.ivs);
  }

  void run(const std::string& mode, bool decrypt) const {
    const Case each{"aes-128-" + mode, decrypt,
                    (mode == "cbc" ? "CBC " : "CTR ") + std::string(decrypt ? "decryption" : "encryption")};
    each.cipher.run(host_.in, host_.expected, {.decrypt = decrypt, .page_ivs = host_.ivs});
    copy(gpu_.expected, host_.expected);
    for (const size_t count : counts_) time_count(each, count);
    if (!decrypt) time_streams(each);
    if (decrypt && mode == "cbc") time_cbc_threads(each);
  }

 private:
  struct Case {
    std::string algorithm;
    bool decrypt;
    std::string panel;
    Cipher cipher{algorithm};

    void on_gpu(const PageSet& pages, Stream stream = nullptr) const {
      cipher.run(pages.in, pages.out,
                 {.device = WARPCIPHER_CUDA, .decrypt = decrypt, .page_ivs = pages.ivs, .stream = stream});
    }
  };

  void time_count(const Case& each, size_t count) const {
    const PageSet host = host_.part(0, count), gpu = gpu_.part(0, count);
    const int runs = static_cast<int>(std::clamp<size_t>(100000 / count, 5, 200));
    const auto trial = [&](const std::string& series, Clock clock) -> Trial {
      return {"pages", each.panel, series, count, host.in.size, clock, clock == Clock::kDevice ? 100 : runs};
    };
    measure(trial("GPU, kernels alone", Clock::kDevice), gpu.check(), [&] { each.on_gpu(gpu); });
    measure(trial("GPU, with copies", Clock::kHost), host.check(), [&] { each.on_gpu(host); });
    for (const u32 cores : {1, 2, 4, 0}) {
      const u32 threads = cores != 0 ? cores : usable_threads(0);
      const LibcryptoPages peer(each.algorithm, each.cipher.secrets.key, each.decrypt, threads);
      const std::string name = cores == 0   ? "all cores"
                               : cores == 1 ? "1 core"
                                            : std::to_string(cores) + " cores";
      measure(trial("libcrypto, " + name, Clock::kHost), host.check(),
              [&] { peer.run(host.in, host.out, host.ivs); });
    }
  }

  // One host thread queues each stream's copy up, kernels and copy down, and then waits for them all.
  void time_streams(const Case& each) const {
    std::vector<std::shared_ptr<void>> streams;
    for (size_t count = 1; count <= scaled(32U, 2U); count *= 2) {
      while (streams.size() < count) streams.push_back(runtime::new_stream());
      for (const size_t pages : scaled<Counts>({1, 10, 100, 1000}, {1, 2})) {
        const Trial trial{"streams",   each.panel, std::to_string(pages), count, count * pages * kPageSize,
                          Clock::kHost};
        measure(trial, host_.part(0, count * pages).check(), [&] {
          for (size_t i = 0; i < count; i++) {
            const PageSet host = host_.part(i * pages, pages), gpu = gpu_.part(i * pages, pages);
            runtime::copy(gpu.in.data, host.in.data, host.in.size, streams[i].get());
            each.on_gpu(gpu, streams[i].get());
            runtime::copy(host.out.data, gpu.out.data, gpu.out.size, streams[i].get());
          }
          for (const auto& stream : streams) runtime::wait(stream.get());
        });
      }
    }
  }

  void time_cbc_threads(const Case& each) const {
    const auto time = [&](const std::string& name, const std::function<void(const PageSet&)>& work) {
      for (const size_t count : counts_) {
        const PageSet pages = gpu_.part(0, count);
        measure({"cbc-threads", each.panel, name, count, pages.in.size}, pages.check(), [&] { work(pages); });
      }
    };
    const Aes::Schedule schedule = aes_128_schedule(each.cipher.secrets.key, Direction::kDecrypt);
    const auto time_kernel = [&](const KernelVariant& variant) {
      const Launcher launch(variant);
      time(variant.name, [&](const PageSet& pages) {
        launch(
            CbcArguments{stretch(pages.in, pages.out), reinterpret_cast<Block*>(pages.ivs.data), schedule});
      });
    };
    const CbcVariants variants = cbc_variants();
    time("the library: a warp a page", [&](const PageSet& pages) { each.on_gpu(pages); });
    time_kernel(variants.page_a_thread);
    time_kernel(variants.block_a_thread);

    Secrets message = each.cipher.secrets;
    std::copy_n(host_.ivs.data, kBlockSize, message.iv);
    Cipher(each.algorithm, message).run(host_.in, host_.expected, {.decrypt = true});
    copy(gpu_.expected, host_.expected);
    time_kernel(variants.unpaged);
  }

  Span kept(const Buffer& buffer) { return buffers_.emplace_back(buffer); }

  Counts counts_ = scaled<Counts>({1, 10, 100, 1000, 10000, 50000}, {1, 4});
  size_t size_ = counts_.back() * kPageSize, ivs_size_ = counts_.back() * kBlockSize;
  std::vector<Buffer> buffers_;
  PageSet host_{kept(random_buffer(Memory::kPinned, size_)), kept({Memory::kPinned, size_}),
                kept({Memory::kPageable, size_}), kept(random_buffer(Memory::kPinned, ivs_size_))};
  PageSet gpu_{kept({Memory::kGpu, size_}), kept({Memory::kGpu, size_}), kept({Memory::kGpu, size_}),
               kept({Memory::kGpu, ivs_size_})};
};

}  // namespace

void run_pages() {
  std::printf("{\"libcrypto\": \"%s\"}\n", libcrypto_version());
  const PageExperiments experiments;
  for (const char* mode : {"cbc", "ctr"}) {
    for (const bool decrypt : {false, true}) experiments.run(mode, decrypt);
  }
}

}  // namespace warpcipher::bench
