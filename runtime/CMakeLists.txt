add_library(
  gpuassay_runtime SHARED
  src/argument_check.cpp
  src/arithmetic.cpp
  src/array_access.cpp
  src/array_copies.cpp
  src/array_views.cpp
  src/backend.cpp
  src/box_plan.cpp
  src/buffer.cpp
  src/builtin_kernel.cpp
  src/cache_folder.cpp
  src/context.cpp
  src/device.cpp
  src/driver_call.cpp
  src/dtype.cpp
  src/elementwise.cpp
  src/elementwise_kernel.cpp
  src/elementwise_source.cpp
  src/includes.cpp
  src/kernel.cpp
  src/launch_grid.cpp
  src/layout.cpp
  src/line_sharing.cpp
  src/ledger.cpp
  src/process_state.cpp
  src/program.cpp
  src/program_binary.cpp
  src/program_cache.cpp
  src/queue.cpp
  src/scalar.cpp
  src/scan.cpp
  src/scan_axis.cpp
  src/scan_plan.cpp
  src/scan_source.cpp
  src/scanner.cpp
  src/scanner_lines.cpp
  src/sharing.cpp
  src/sheet_plan.cpp
  src/signature.cpp
  src/strides.cpp
  src/texture.cpp)
add_library(gpuassay::runtime ALIAS gpuassay_runtime)
set_target_properties(gpuassay_runtime PROPERTIES OUTPUT_NAME gpuassay VERSION ${PROJECT_VERSION}
                                                  SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(gpuassay_runtime PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                                            PRIVATE src ${XXHASH_INCLUDE_DIR})
target_compile_features(gpuassay_runtime PUBLIC cxx_std_20)
target_compile_definitions(gpuassay_runtime PRIVATE GPUASSAY_WITH_CUDA=${GPUASSAY_WITH_CUDA}
                                                    GPUASSAY_WITH_OPENCL=${GPUASSAY_WITH_OPENCL})
target_link_libraries(gpuassay_runtime PRIVATE Threads::Threads fmt::fmt
                                               nlohmann_json::nlohmann_json ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
# It registers fork and exit handlers, which must stay loaded.
target_link_options(gpuassay_runtime PRIVATE LINKER:-z,nodelete)
target_link_options(gpuassay_runtime PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
gpuassay_embed(
  gpuassay_runtime embedded.hpp gpuassay
  cuda/prelude.cuh
  cuda/probe.cuh
  kernels/divisor.cl
  kernels/elements.cl
  kernels/elementwise.cl
  kernels/elementwise_boxes.cl
  kernels/elementwise_expression.cl
  kernels/elementwise_sheets.cl
  kernels/elementwise_strided.cl
  kernels/elementwise_words.cl
  kernels/reduce_single_pass.cl
  kernels/scan_axes.cl
  kernels/scan_cpu.cl
  kernels/scan_cpu_lines.cl
  kernels/scan_cpu_spans.cl
  kernels/scan_items.cl
  kernels/scan_lines.cl
  kernels/scan_portable.cl
  kernels/scan_single_pass.cl
  kernels/scan_strips.cl
  kernels/scan_tile.cl
  kernels/scan_warp.cl
  kernels/scan_whole_lines.cl
  opencl/prelude.cl)

if(GPUASSAY_WITH_OPENCL)
  target_sources(
    gpuassay_runtime PRIVATE opencl/devices.cpp opencl/line_numbers.cpp opencl/memory.cpp opencl/program.cpp
                             opencl/quirks.cpp opencl/signatures.cpp opencl/status.cpp opencl/stream.cpp)
  target_link_libraries(gpuassay_runtime PRIVATE OpenCL::OpenCL)
endif()

if(GPUASSAY_WITH_CUDA)
  target_sources(gpuassay_runtime PRIVATE cuda/devices.cpp cuda/memory.cpp cuda/program.cpp cuda/signatures.cpp
                                          cuda/stream.cpp)
  # Opening the driver and NVRTC, which the raw driver cases do too.
  add_library(gpuassay_cuda_loader STATIC cuda/headers.cpp cuda/nvrtc.cpp)
  target_include_directories(gpuassay_cuda_loader PUBLIC include)
  target_include_directories(gpuassay_cuda_loader SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(gpuassay_cuda_loader PUBLIC ${CMAKE_DL_LIBS} PRIVATE fmt::fmt)
  target_link_libraries(gpuassay_runtime PRIVATE gpuassay_cuda_loader)
endif()
