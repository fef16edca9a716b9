// Runs a draw on the device that was chosen for each array, moving the numbers if that lies elsewhere.
#pragma once

#include <vector>

#include "dispatch/device_choice.hpp"
#include "message/cipher.hpp"
#include "random/work/task.hpp"
#include "runtime/buffers.hpp"
#include "warpcipher/random.h"

namespace warpcipher::draws {

// The job that would fill one of a draw's arrays with keystream, but for its IV.
warpcipher_job job_for(const warpcipher_draw& draw, const warpcipher_array& array);

class Route {
 public:
  // Finds where the arrays lie. Refuses a stream that is being captured.
  Route(const warpcipher_draw& draw, const Recipe& recipe);

  [[nodiscard]] u64 tiles() const { return tiles_; }

  void run(const Cipher& cipher, u64 first_tile);

 private:
  // Neighbours in the list that lie in the same memory.
  struct Group {
    MemorySpace space;
    std::vector<Target> targets;
  };

  // Each gives the threads that it used.
  [[nodiscard]] unsigned run_group(const Cipher& cipher, const DeviceChoice& choice,
                                   const Group& group) const;
  [[nodiscard]] unsigned run_through_host(const Cipher& cipher, const Target& target,
                                          const MemorySpace& home) const;
  [[nodiscard]] unsigned run_in_place(const Cipher& cipher, const DeviceChoice& choice,
                                      const Group& group) const;

  const warpcipher_draw& draw_;
  const Recipe& recipe_;
  Buffers leader_;  // whose GPU the stream belongs to
  std::vector<Group> groups_;
  u64 tiles_ = 0;
};

}  // namespace warpcipher::draws
