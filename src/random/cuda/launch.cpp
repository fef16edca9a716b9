// The generator's kernels: one for each form of AES.
#include "message/cuda/kernel_call.hpp"

#include "message/cuda/choose_forms.hpp"
#include "random/cuda/kernel.hpp"
#include "random/cuda/launch.hpp"
#include "warpcipher/detail/ciphers/aes/tables.hpp"

namespace warpcipher::gpu {

void launch_draw(const DrawCall& call) {
  with_forms<Aes>(call.key.code_path, [&]<class Form, class Inverse>(Forms<Form, Inverse> /*forms*/) {
    using Kernel = kernels::RandomKernel<Form>;
    Wiped<typename Kernel::Arguments> arguments;
    arguments.recipe = call.recipe;
    arguments.only = call.targets.front();
    arguments.targets = {call.list, call.targets.size()};
    Form::set_keys(call.key.schedule.as<Aes>(), arguments.keys);

    // Twice a message's, so that noise for 500 million floats is one launch on an H100. AES is still quick
    // enough.
    const u64 most =
        2 * kernels::kLaunchUnitsPerMultiprocessor * call.gpu.description.properties.multiprocessors;
    const u64 end = call.targets.back().end_tile(call.recipe);
    for (u64 first = arguments.only.first_tile; first < end; first += most) {
      arguments.first_tile = first;
      arguments.end_tile = smaller(end, first + most);
      launch_warps<Kernel>(call.gpu, arguments.end_tile - first, Form::kSharedBytes, arguments, call.stream);
    }
  });
}

}  // namespace warpcipher::gpu
