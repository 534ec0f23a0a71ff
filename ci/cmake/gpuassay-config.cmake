# find_package(gpuassay) gives gpuassay::runtime, gpuassay::harness and gpuassay_add_suite.

include(CMakeFindDependencyMacro)
find_dependency(fmt)
# Only suites need these, and gpuassay_add_suite says so if one is missing.
find_package(GTest QUIET)
find_package(benchmark QUIET)

include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/embed.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/suite.cmake")
