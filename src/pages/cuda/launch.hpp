// Queuing kernels on pages that are already in a GPU's memory, with all their arrays.
#pragma once

#include "message/cuda/launch.hpp"
#include "pages/work/pages.hpp"

namespace warpcipher::gpu {

struct PageCall {
  Gpu& gpu;
  const Key& key;
  Stream stream;
};

// `iv_key` encrypts the initial blocks, or is null.
void launch_pages(const PageCall& call, const Key* iv_key, const Pages& pages);

// These are defined beside the kernels.
void launch_page_setup(const PageCall& call, const Pages& pages, Block* initial_blocks);
void launch_page_stealing(const PageCall& call, const PagePass& ends);
void launch_page_tags(const PageCall& call, const Pages& pages, const Block* masks);
void launch_fused_gcm(const PageCall& call, const Pages& pages);  // AES by tables, with clmad
void launch_page_pass(const PageCall& call, const PagePass& pass);
template <class Family>
void launch_family_pages(const PageCall& call, const PagePass& pass);

}  // namespace warpcipher::gpu
