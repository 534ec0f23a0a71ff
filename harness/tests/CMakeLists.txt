set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}")

add_executable(harness-tests blame_test.cpp launch_test.cpp obstacles_test.cpp unit_test.cpp)
target_link_libraries(harness-tests PRIVATE gpuassay::harness gpuassay_cli GTest::gmock_main)
gpuassay_add_test(harness/unit COMMAND harness-tests)

if(GPUASSAY_WITH_REFERENCE_TESTS)
  add_executable(references-tests references_test.cpp)
  target_include_directories(references-tests SYSTEM PRIVATE "${GPUASSAY_MPREAL_DIR}")
  target_link_libraries(references-tests PRIVATE gpuassay_math_table GTest::gtest_main mpfr gmp)
  gpuassay_add_test(harness/references COMMAND references-tests)
endif()

add_executable(generator-tests generator_test.cpp)
target_compile_definitions(generator-tests PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                                                   HOST_SHIM="${CMAKE_CURRENT_SOURCE_DIR}/host_shim.hpp")
target_link_libraries(generator-tests PRIVATE gpuassay_generator GTest::gtest_main ${CMAKE_DL_LIBS})
gpuassay_add_test(harness/generator COMMAND generator-tests)

add_executable(matrix-tests matrix_test.cpp)
target_link_libraries(matrix-tests PRIVATE gpuassay_matrices GTest::gtest_main)
gpuassay_add_test(harness/matrices COMMAND matrix-tests)

add_executable(misbehaving-suite misbehaving_suite.cpp)
target_link_libraries(misbehaving-suite PRIVATE gpuassay::case_main)
add_executable(users-suite users_suite.cpp)
target_link_libraries(users-suite PRIVATE gpuassay::case_main)
add_executable(misbehaving-cases misbehaving_cases.cpp)
target_link_libraries(misbehaving-cases PRIVATE gpuassay::case_main)
add_executable(misbehaving-benchmarks misbehaving_benchmarks.cpp)
target_link_libraries(misbehaving-benchmarks PRIVATE gpuassay::benchmark_main benchmark::benchmark)

if(GPUASSAY_WITH_OPENCL)
  add_executable(sequences-tests sequences_test.cpp)
  target_compile_definitions(sequences-tests PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}")
  target_link_libraries(sequences-tests PRIVATE gpuassay_opencl_calls GTest::gtest_main)
  gpuassay_add_test(harness/sequence-model COMMAND sequences-tests)

  foreach(layer IN ITEMS api_defect_layer card_layer defect_layer device_layer)
    add_library(${layer} MODULE ${layer}.cpp)
    target_link_libraries(${layer} PRIVATE gpuassay_layer_entry)
  endforeach()
endif()
if(TARGET gpuassay_cuda_calls)
  add_library(stand_in_rest SHARED ../../runtime/tests/stand_in_cuda.cpp)
  add_library(lazy_cuda SHARED lazy_cuda/copies.cpp lazy_cuda/graphs.cpp lazy_cuda/memory.cpp lazy_cuda/streams.cpp)
  target_include_directories(stand_in_rest SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(lazy_cuda PRIVATE stand_in_rest)
  target_link_options(lazy_cuda PRIVATE LINKER:--no-as-needed)
  set_target_properties(lazy_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  set_target_properties(lazy_cuda stand_in_rest PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}/lazy-cuda")
endif()
if(GPUASSAY_WITH_CUDA)
  add_executable(ptx-tests ptx_test.cpp)
  target_link_libraries(ptx-tests PRIVATE gpuassay_ptx GTest::gtest_main)
  gpuassay_add_test(harness/ptx-model COMMAND ptx-tests)

  add_library(stand_in_nvml MODULE stand_in_nvml.cpp)
  set_target_properties(stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                                                 LIBRARY_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}/stand-in")
endif()

# The longest goes first, so that it does not run alone at the end.
gpuassay_add_pytest(harness diagnose_sound diagnose_programs diagnose_drivers diagnose_cuda record supervision compiler_defects cuda_kernels ptx generated sequences cuda_sequences command defects sound_devices discovery expectations narrow_defects written_defects
                    health installed launches manual report_folder reports surroundings users_suites users_mistakes)
