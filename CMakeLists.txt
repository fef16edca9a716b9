cmake_minimum_required(VERSION 3.25)
project(warpcipher VERSION 0.2.0 LANGUAGES C CXX)

set(WARPCIPHER_CUDA "AUTO" CACHE STRING "Build the GPU code: AUTO, ON or OFF")
set(WARPCIPHER_CUDA_ARCHITECTURES "75;80;90;100;120" CACHE STRING "Compute capabilities to build for")
option(WARPCIPHER_TESTS "Build the tests' programs and the GPU emulator" OFF)
option(WARPCIPHER_WERROR "Treat warnings as errors" OFF)
set(WARPCIPHER_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
set(WARPCIPHER_SANITIZE_UNITS "." CACHE STRING "Which CPU loops and emulated kernels get them: see cmake/sanitize.cmake")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(WARPCIPHER_SANITIZE)
  add_link_options(-fsanitize=${WARPCIPHER_SANITIZE})
endif()

find_package(Threads REQUIRED)
if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()

include(cmake/tables.cmake)
include(src/sources.cmake)

add_library(warpcipher_settings INTERFACE)
target_include_directories(warpcipher_settings INTERFACE include src ${generated})
target_compile_definitions(warpcipher_settings INTERFACE WC_VERSION="${PROJECT_VERSION}")
# Kernels read blocks through word pointers of the widest alignment that an address has.
target_compile_options(warpcipher_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing;-Wall;-Wextra;-Werror=switch;$<$<BOOL:${WARPCIPHER_WERROR}>:-Werror>>")

# ---- The core: everything but the driver and the kernels --------------------------------------------

add_library(warpcipher_core OBJECT ${core_sources})
target_link_libraries(warpcipher_core PRIVATE warpcipher_settings)
set(core_objects $<TARGET_OBJECTS:warpcipher_core>)

# A path is AES and GHASH for one instruction set. The first path with each width of vector also has
# the other families, as its `sources`. src/runtime/cpu/path.cpp checks the CPU for the flags that follow.
macro(add_cpu_path name sources)
  add_library(warpcipher_${name} OBJECT ${cpu_path_sources} ${sources})
  target_link_libraries(warpcipher_${name} PRIVATE warpcipher_settings)
  target_compile_definitions(warpcipher_${name} PRIVATE
    WC_ISA=${name} WC_PATH_SYMBOL=${name}_path WC_PATH_NAME="${name}")
  target_compile_options(warpcipher_${name} PRIVATE ${ARGN})
  list(APPEND core_objects $<TARGET_OBJECTS:warpcipher_${name}>)
endmacro()

list(SUBLIST families 1 -1 families_after_aes)
make_family_units("${cpu_family_sources}" cpp ${families_after_aes})
add_cpu_path(portable "${units}" -DWC_PORTABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # GCC 12 may move words through MMX registers, and not release them. The caller's next long double is then NaN.
  target_compile_options(warpcipher_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-mno-mmx>")
  set(aesni -msse4.1 -maes -mpclmul)
  set(avx2 ${aesni} -mavx2 -mbmi2)
  set(vaes ${avx2} -mvaes -mvpclmulqdq)
  add_cpu_path(aesni "" ${aesni})
  add_cpu_path(avx2 "${units}" ${avx2})
  add_cpu_path(vaes "" ${vaes})
  add_cpu_path(avx512 "${units}" ${vaes} -mavx512f -mavx512bw -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_cpu_path(armv8 "" -march=armv8-a+crypto)
endif()

# ---- The library -------------------------------------------------------------------------------------

# A libwarpcipher.so.0 from the core and the given driver and kernels. It is never unloaded, since
# its pool's threads outlive any call.
set(exports ${PROJECT_SOURCE_DIR}/src/capi/exports.map)
function(add_warpcipher_library target)
  add_library(${target} SHARED ${core_objects} ${ARGN})
  target_link_libraries(${target} PRIVATE warpcipher_settings Threads::Threads ${CMAKE_DL_LIBS})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" "LINKER:-z,nodelete")
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME warpcipher SOVERSION 0 LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
endfunction()

include(cmake/cuda.cmake)
if(cuda_found)
  make_family_units("${cuda_family_sources}" cu ${families})
  add_warpcipher_library(warpcipher src/runtime/cuda/driver.cu ${launch_sources} ${cuda_sources} ${units})
  set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CUDA)
  use_cuda(warpcipher)
else()
  add_warpcipher_library(warpcipher ${no_cuda_sources})
endif()

if(SKBUILD)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS python/bindings/*.cpp)
  nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
  target_include_directories(_core PRIVATE python)
  target_link_libraries(_core PRIVATE warpcipher warpcipher_settings)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS _core LIBRARY DESTINATION warpcipher)
  install(TARGETS warpcipher LIBRARY DESTINATION warpcipher NAMELINK_SKIP)
  install(DIRECTORY include DESTINATION warpcipher)
else()
  include(cmake/install.cmake)
endif()

if(WARPCIPHER_TESTS)
  add_subdirectory(tests/native)
endif()
add_subdirectory(bench)

# Random floats are the same on every device only if no product is fused with a sum. Without errno, sqrt vectorises.
get_directory_property(folders SUBDIRECTORIES)
set_property(SOURCE src/random/cpu/draw.cpp src/random/cuda/launch.cpp DIRECTORY . ${folders} APPEND
  PROPERTY COMPILE_OPTIONS "$<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false,-ffp-contract=off;-fno-math-errno>")
if(WARPCIPHER_SANITIZE)
  include(cmake/sanitize.cmake)
endif()
