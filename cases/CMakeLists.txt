add_library(gpuassay_math_table OBJECT math/references.cpp math/table.cpp)
target_include_directories(gpuassay_math_table PUBLIC .)
target_link_libraries(gpuassay_math_table PUBLIC gpuassay_kernel_checks)

add_library(gpuassay_matrices OBJECT matrix/forms.cpp matrix/product.cpp)
target_include_directories(gpuassay_matrices PUBLIC .)
target_link_libraries(gpuassay_matrices PUBLIC gpuassay_kernel_checks)

add_executable(
  gpuassay-cases
  driver/transfers.cpp
  driver/launches.cpp
  driver/timers.cpp
  driver/textures.cpp
  driver/misuse.cpp
  math/functions.cpp
  math/geometric.cpp
  math/real_oracle.cpp
  language/integers.cpp
  language/conversions.cpp
  language/vectors.cpp
  language/control_flow.cpp
  language/atomics.cpp
  language/barriers.cpp
  language/collectives.cpp
  language/work_items.cpp
  language/image_writes.cpp
  language/printf.cpp
  language/addresses.cpp
  language/unreached.cpp
  language/whole_launches.cpp
  language/limits.cpp
  language/sub_groups.cpp
  language/reduced.cpp
  language/found.cpp
  generated.cpp
  health/health_case.cpp
  health/limits.cpp
  health/matrix.cpp
  health/memory_test.cpp
  health/peaks.cpp
  memory.cpp
  buffer.cpp
  kernel.cpp
  kernel_arguments.cpp
  program.cpp
  array_views.cpp
  array_arithmetic.cpp
  texture.cpp
  scan.cpp
  scan_axes.cpp
  scan_paths.cpp
  reduce.cpp
  lifetime.cpp
  headroom.cpp)
# Of two raw failures of one rank, the one that comes first here is taken to be the cause.
if(GPUASSAY_WITH_OPENCL)
  foreach(name IN ITEMS ranges queues events buffers memory image_reads images compiler programs queries shared_memory
                        minimums lifetimes errors bad_arguments)
    target_sources(gpuassay-cases PRIVATE driver/opencl/${name}.cpp)
  endforeach()
  target_link_libraries(gpuassay-cases PRIVATE gpuassay_opencl_calls)
endif()
if(GPUASSAY_WITH_CUDA)
  target_sources(gpuassay-cases PRIVATE driver/cuda/streams.cpp language/fragments.cpp language/ptx.cpp)
  target_link_libraries(gpuassay-cases PRIVATE gpuassay_ptx)
endif()
if(GPUASSAY_WITH_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12)
  foreach(name IN ITEMS memory allocators arrays launches modules graphs contexts)
    target_sources(gpuassay-cases PRIVATE driver/cuda/${name}.cpp)
  endforeach()
  target_link_libraries(gpuassay-cases PRIVATE gpuassay_cuda_calls)
elseif(GPUASSAY_WITH_CUDA)
  message(STATUS "gpuassay: most raw cases that are about CUDA alone are off (they need the headers of CUDA 12)")
endif()
target_sources(gpuassay-cases PRIVATE driver/sequences.cpp)
set_source_files_properties(driver/sequences.cpp PROPERTIES COMPILE_DEFINITIONS
                                                            GPUASSAY_WITH_CUDA_CALLS=$<TARGET_EXISTS:gpuassay_cuda_calls>)
target_link_libraries(gpuassay-cases PRIVATE gpuassay_sequences nlohmann_json::nlohmann_json)
set_target_properties(gpuassay-cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_WORKER_DIR}")
target_link_libraries(gpuassay-cases PRIVATE gpuassay::case_main gpuassay_generator gpuassay_math_table gpuassay_matrices
                                             gpuassay_own_suite Threads::Threads)
file(GLOB found_launches CONFIGURE_DEPENDS language/found/*.toml)
gpuassay_embed(
  gpuassay-cases embedded.hpp gpuassay::cases
  ${found_launches}
  driver/cuda/api.cu
  driver/opencl/api.cl
  driver/opencl/only_built.cl
  driver/sequences.txt
  health/health.cl
  health/matrix.cu
  health/processor.cl
  kernels/addition.cl
  kernels/basic.cl
  kernels/fixed_reverse.cl
  kernels/named_types.cl
  kernels/operators.cl
  kernels/struct_at_byte.cl
  kernels/textures.cl
  kernels/tree_of_maxima.cl
  kernels/compiler_traps.cl
  language/kernels/barriers.cl
  language/kernels/control_flow.cl
  language/kernels/fragments.cu
  language/kernels/sub_groups.cl
  language/kernels/unreached.cl
  language/kernels/reduced.ptx
  language/kernels/reduced.cl
  matrix/multiply.cu)

configure_file(known-defects.toml "${GPUASSAY_DATA_DIR}/known-defects.toml" COPYONLY)
gpuassay_install_program(gpuassay-cases "${GPUASSAY_WORKER_PATH}")
install(FILES known-defects.toml DESTINATION "${GPUASSAY_DATA_PATH}" COMPONENT runtime)
