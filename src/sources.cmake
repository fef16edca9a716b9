# Every source of the library, by how it is compiled.

# Once, as plain C++.
set(core_sources
  base/error.cpp
  algorithms/algorithms.cpp
  runtime/buffers.cpp runtime/host_stage.cpp
  runtime/cpu/huge_pages.cpp runtime/cpu/path.cpp runtime/cpu/threads.cpp
  runtime/cuda/inventory.cpp runtime/cuda/code_path.cpp runtime/cuda/cufile.cpp runtime/cuda/gpu.cpp
  runtime/cuda/memory_pool.cpp runtime/cuda/pinned_outcomes.cpp runtime/cuda/ring.cpp runtime/cuda/slots.cpp
  dispatch/calibration.cpp dispatch/code_paths.cpp dispatch/cost_model.cpp dispatch/device_choice.cpp
  dispatch/self_test/cpu.cpp dispatch/self_test/gpu.cpp dispatch/self_test/sample.cpp
  message/checks.cpp message/cipher.cpp message/job.cpp message/route.cpp
  message/aead.cpp message/padding.cpp message/pieces.cpp message/steps.cpp
  message/cpu/key.cpp message/cpu/modes_from_ecb.cpp message/cuda/launch.cpp message/cuda/pipeline.cpp
  pages/checks.cpp pages/pages.cpp pages/cpu/pages.cpp pages/cpu/passes.cpp pages/cuda/launch.cpp
  batch/batch.cpp batch/checks.cpp batch/keys.cpp batch/route.cpp batch/work/packing.cpp
  batch/cpu/rows.cpp batch/cpu/workers.cpp batch/cuda/pipeline.cpp
  random/checks.cpp random/generator.cpp random/route.cpp random/self_test.cpp random/cpu/draw.cpp
  search/pairs.cpp search/search.cpp search/space.cpp search/cpu/search.cpp search/cuda/launch.cpp
  sealed/chunks.cpp sealed/transfer.cpp sealed/file.cpp sealed/subtasks.cpp
  sealed/whole.cpp sealed/reader.cpp
  sealed/many/job.cpp sealed/many/many.cpp sealed/many/staging.cpp sealed/many/windows.cpp
  sealed/many/through_host.cpp
  sealed/cpu/transfer.cpp sealed/cuda/file_copier.cpp sealed/cuda/transfer.cpp sealed/cuda/user_chunks.cpp
  capi/batch.cpp capi/ciphers.cpp capi/devices.cpp capi/errors.cpp capi/gpu_memory.cpp capi/pieces.cpp
  capi/aead.cpp capi/kernels.cpp capi/random.cpp capi/sealed.cpp capi/search.cpp capi/transfer.cpp)

# For each CPU code path, with its instruction set.
set(cpu_path_sources message/cpu/path.cpp batch/cpu/path.cpp search/cpu/path.cpp)

# For each family but AES, and each width of vector.
set(cpu_family_sources message/cpu/family.cpp batch/cpu/family.cpp search/cpu/family.cpp)

# As CUDA: for each family, and once.
set(cuda_family_sources message/cuda/family.cpp pages/cuda/family.cpp batch/cuda/family.cpp search/cuda/family.cpp)
set(cuda_sources message/cuda/hash.cpp message/cuda/mixed_aes.cpp pages/cuda/gcm.cpp pages/cuda/steps.cpp
  batch/cuda/layout.cpp batch/cuda/one_key.cpp message/cuda/verdict.cpp random/cuda/launch.cpp
  message/cuda/spread.cpp sealed/many/cuda/launch.cpp sealed/many/cuda/spread.cpp)

# Host code that names kernels, and what stands in for all of those in a build without CUDA.
set(launch_sources message/cuda/families.cpp pages/cuda/families.cpp batch/cuda/launch.cpp search/cuda/families.cpp)
set(no_cuda_sources no_cuda.cpp)

foreach(kind core cpu_path cuda launch no_cuda)
  list(TRANSFORM ${kind}_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
endforeach()
