// A build without CUDA. It finds no GPU, so nothing goes on to call the rest.
#include <exception>

#include "batch/cuda/launch.hpp"
#include "message/cuda/verdict.hpp"
#include "pages/cuda/launch.hpp"
#include "random/cuda/launch.hpp"
#include "sealed/many/cuda/launch.hpp"
#include "search/cuda/launch.hpp"

namespace warpcipher::gpu {

Installation driver::query_installation() { return {}; }
int driver::current_gpu() { std::terminate(); }
Residence driver::locate(const void* /*address*/) { std::terminate(); }
std::unique_ptr<Device> driver::open(int /*gpu*/) { std::terminate(); }
void launch_draw(const DrawCall& /*call*/) { std::terminate(); }
void launch_kernel(const Call& /*call*/) { std::terminate(); }
void launch_hash(const Call& /*call*/) { std::terminate(); }
void launch_spread(const Call& /*call*/, std::span<const u8> /*header*/) { std::terminate(); }
void launch_verdict(Gpu& /*gpu*/, const Verdict& /*verdict*/, Stream /*stream*/) { std::terminate(); }
void launch_page_setup(const PageCall& /*call*/, const Pages& /*pages*/, Block* /*initial_blocks*/) {
  std::terminate();
}
void launch_page_stealing(const PageCall& /*call*/, const PagePass& /*ends*/) { std::terminate(); }
void launch_page_tags(const PageCall& /*call*/, const Pages& /*pages*/, const Block* /*masks*/) {
  std::terminate();
}
void launch_fused_gcm(const PageCall& /*call*/, const Pages& /*pages*/) { std::terminate(); }
void launch_page_pass(const PageCall& /*call*/, const PagePass& /*pass*/) { std::terminate(); }
bool takes_one_key(size_t /*family*/, CodePath /*code_path*/, const RowTask& /*task*/) { std::terminate(); }
void launch_rows(const RowCall& /*call*/) { std::terminate(); }
RowLayout measure_rows(Gpu& /*gpu*/, const RowTask& /*task*/, Stream /*stream*/) { std::terminate(); }
void launch_items(const ItemCall& /*call*/) { std::terminate(); }
void launch_spread_items(const ItemCall& /*call*/) { std::terminate(); }
void launch_verdicts(const ItemCall& /*call*/) { std::terminate(); }
void launch_item_copies(const ItemCall& /*call*/, bool /*of_inputs*/) { std::terminate(); }
kernels::SearchKernelEntry search_kernel(size_t /*family*/, size_t /*variant*/, CodePath /*code_path*/) {
  std::terminate();
}

}  // namespace warpcipher::gpu
