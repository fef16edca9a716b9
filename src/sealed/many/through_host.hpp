// The CPU's way with items that lie on a GPU. They cross in groups, with one wait in each direction.
#pragma once

#include "message/cpu/key.hpp"
#include "sealed/many/job.hpp"

namespace warpcipher {

// Runs `items`, each of at most HostStage::kPartBytes, and writes their places in `status`. The
// host can follow the task's indices, and the job's stream has been waited for. Gives the threads used.
unsigned run_items_through_host(const cpu::Path& path, const ManyJob& job, const ItemTask& task,
                                const std::vector<size_t>& items, u8* status);

}  // namespace warpcipher
