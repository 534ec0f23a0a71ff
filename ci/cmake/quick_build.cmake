# With GPUASSAY_QUICK_BUILD, which the presets set, the common headers are precompiled, and the parts that neither time
# anything nor are timed get less optimisation. That about halves a build.
option(GPUASSAY_QUICK_BUILD "Precompile headers, and optimise the command, the cases and the tests less" OFF)
if(NOT GPUASSAY_QUICK_BUILD OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  return()
endif()

set(common_headers
    <algorithm> <array> <bit> <chrono> <cmath> <cstring> <filesystem> <functional> <map> <memory> <mutex> <numeric>
    <optional> <set> <span> <sstream> <string> <thread> <tuple> <variant> <vector> <fmt/core.h>)

# gpuassay_share_headers(NAME [LESS_OPTIMISED] HEADERS HEADER... TARGETS TARGET...) precompiles once for all of those
# targets that exist. GCC takes such a header only with the options that it was made with.
function(gpuassay_share_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 shared LESS_OPTIMISED "" "HEADERS;TARGETS")
  # The collector of GCC's own garbage would take a tenth of its time.
  set(options -fPIC --param=ggc-min-heapsize=524288)
  if(shared_LESS_OPTIMISED AND CMAKE_CXX_FLAGS_RELEASE MATCHES "-O[23]")
    list(APPEND options -O1)
  endif()
  file(CONFIGURE OUTPUT "${name}.cpp" CONTENT "")
  add_library(${name} OBJECT "${PROJECT_BINARY_DIR}/${name}.cpp")
  target_precompile_headers(${name} PRIVATE ${shared_HEADERS})
  foreach(target IN LISTS name shared_TARGETS)
    if(NOT TARGET ${target})
      continue()
    endif()
    target_compile_options(${target} PRIVATE ${options})
    target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
    target_include_directories(${target} SYSTEM PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
    if(NOT target STREQUAL name)
      target_precompile_headers(${target} REUSE_FROM ${name})
    endif()
  endforeach()
endfunction()

set(timed runtime cuda_loader support record launch recording rules fixture references timing worker raw generator sequences
          opencl_calls)
set(untimed cuda_calls launches kernel_checks ptx supervisor diagnosis reports check replay diagnose history external pairing bisect
            dashboard nightly cli watch web)
list(TRANSFORM timed PREPEND gpuassay_)
list(TRANSFORM untimed PREPEND gpuassay_)
gpuassay_share_headers(timed_headers HEADERS ${common_headers} TARGETS ${timed} gpuassay-benchmarks python-module)
gpuassay_share_headers(untimed_headers LESS_OPTIMISED HEADERS ${common_headers} TARGETS ${untimed} gpuassay gpuassay-launches)
gpuassay_share_headers(
  test_headers LESS_OPTIMISED
  HEADERS ${common_headers} <gtest/gtest.h>
  TARGETS gpuassay-cases gpuassay_case_main runtime-tests fault-sweep cuda-builds harness-tests references-tests generator-tests
          ptx-tests history-tests watch-tests misbehaving-suite misbehaving-cases users-suite)
target_link_libraries(test_headers PRIVATE GTest::gtest)
