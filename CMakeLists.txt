cmake_minimum_required(VERSION 3.25)
project(
  gpuassay
  VERSION 0.1.0
  DESCRIPTION "A test harness and benchmarking framework for GPU bindings"
  LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")

# The build tree mirrors an installed one, so that programs find each other by relative paths.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(GPUASSAY_BIN_DIR "${PROJECT_BINARY_DIR}/bin")
set(GPUASSAY_WORKER_DIR "${PROJECT_BINARY_DIR}/libexec/gpuassay")
set(GPUASSAY_DATA_DIR "${PROJECT_BINARY_DIR}/share/gpuassay")
set(GPUASSAY_TEST_DIR "${PROJECT_BINARY_DIR}/tests")

include(ci/cmake/embed.cmake)
include(ci/cmake/install.cmake)
include(ci/cmake/optional_part.cmake)
include(ci/cmake/suite.cmake)
include(ci/cmake/tests.cmake)

find_package(CLI11 2.1 REQUIRED)
find_package(GTest 1.12 REQUIRED)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_package(benchmark 1.7 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
target_compile_definitions(OpenCL::OpenCL INTERFACE CL_TARGET_OPENCL_VERSION=120)

find_package(CUDAToolkit 11.2 QUIET)
gpuassay_optional_part(CUDA CUDAToolkit_FOUND "the CUDA toolkit's headers")

enable_testing()
option(BUILD_TESTING "Build gpuassay's own tests" ON)
if(BUILD_TESTING)
  find_program(GPUASSAY_TEST_PYTHON python3 HINTS /usr/bin VALIDATOR gpuassay_has_test_modules)
  gpuassay_optional_part(COMMAND_TESTS GPUASSAY_TEST_PYTHON "Python with pytest and jsonschema")
endif()

add_subdirectory(runtime)
add_subdirectory(harness)
add_subdirectory(cases)
add_subdirectory(bench)
add_subdirectory(python)

gpuassay_install_package()
gpuassay_add_device_tests("" "${GPUASSAY_BIN_DIR}/gpuassay")
if(BUILD_TESTING)
  add_subdirectory(runtime/tests)
  add_subdirectory(harness/tests)
endif()
