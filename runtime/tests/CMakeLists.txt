set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}")

add_library(gpuassay_test_device STATIC)
gpuassay_embed(gpuassay_test_device embedded.hpp gpuassay native.cu swap.cl workload.cl)
target_include_directories(gpuassay_test_device PUBLIC . PRIVATE ../src)
target_link_libraries(gpuassay_test_device PUBLIC gpuassay::runtime gpuassay_support GTest::gmock_main ${CMAKE_DL_LIBS})

# Turns the examples in the manual into tests.
set(manual "${PROJECT_SOURCE_DIR}/docs/runtime.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manual}")
file(READ "${manual}" rest)
set(tests "")
set(number 0)
while(rest MATCHES "```cpp\n([^`]*)```(.*)")
  math(EXPR number "${number} + 1")
  string(APPEND tests "\nTEST_F(Examples, Number${number}) {\nconst ga::Context ctx = plain_context();\n{\n"
         "${CMAKE_MATCH_1}}\n}\n")
  set(rest "${CMAKE_MATCH_2}")
endwhile()
configure_file(examples_test.cpp.in examples_test.cpp @ONLY)

add_executable(runtime-tests layouts_test.cpp line_numbers_test.cpp program_test.cpp threads_test.cpp values_test.cpp
                             views_test.cpp ../opencl/line_numbers.cpp "${CMAKE_CURRENT_BINARY_DIR}/examples_test.cpp")
target_link_libraries(runtime-tests PRIVATE gpuassay_test_device fmt::fmt)
gpuassay_add_test(runtime/unit COMMAND runtime-tests)

add_executable(fault-sweep fault_sweep_test.cpp)
target_link_libraries(fault-sweep PRIVATE gpuassay_test_device)

if(GPUASSAY_WITH_OPENCL)
  add_library(gpuassay_layer_entry INTERFACE)
  target_include_directories(gpuassay_layer_entry INTERFACE . ${OpenCL_INCLUDE_DIRS})
  target_compile_definitions(gpuassay_layer_entry INTERFACE CL_TARGET_OPENCL_VERSION=120)
  add_library(fault_layer MODULE fault_layer.cpp)
  target_link_libraries(fault_layer PRIVATE gpuassay_layer_entry)
  # Only a GPU copies in sheets and boxes, and has the larger tiles of lines.
  gpuassay_add_test(
    runtime/layouts-of-a-gpu
    COMMAND runtime-tests --gtest_filter=*Layouts*
    ENVIRONMENT OPENCL_LAYERS=$<TARGET_FILE:device_layer> GPUASSAY_DEVICE=integrated_gpu)
endif()

# Oclgrind builds programs many times faster than PoCL, which ci/full sweeps too.
find_library(OCLGRIND_ICD oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(GPUASSAY_WITH_OPENCL AND OCLGRIND_ICD)
  gpuassay_add_test(
    runtime/opencl-faults
    COMMAND fault-sweep
    ENVIRONMENT "OCL_ICD_VENDORS=${OCLGRIND_ICD}" GPUASSAY_TEST_DEVICE=opencl:oclgrind:0
                OPENCL_LAYERS=$<TARGET_FILE:fault_layer> GPUASSAY_FAULTY_DRIVER=$<TARGET_FILE:fault_layer>)
endif()

if(GPUASSAY_WITH_CUDA AND TARGET CUDA::nvrtc)
  add_library(stand_in_cuda SHARED stand_in_cuda.cpp)
  set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY
                                                                              "${GPUASSAY_TEST_DIR}/stand-in")
  target_include_directories(stand_in_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set(stand_in "LD_LIBRARY_PATH=${GPUASSAY_TEST_DIR}/stand-in:${CUDAToolkit_LIBRARY_DIR}" GPUASSAY_TEST_DEVICE=cuda:0)
  gpuassay_add_test(runtime/cuda-faults COMMAND fault-sweep ENVIRONMENT ${stand_in} GPUASSAY_FAULTY_DRIVER=libcuda.so.1)

  add_executable(cuda-builds cuda_build_test.cpp)
  target_link_libraries(cuda-builds PRIVATE gpuassay_test_device gpuassay_cuda_loader)
  target_compile_definitions(cuda-builds PRIVATE GPUASSAY_SOURCE="${PROJECT_SOURCE_DIR}")
  foreach(architecture 75 90)
    gpuassay_add_test(runtime/cuda-builds-sm_${architecture} COMMAND cuda-builds
                      ENVIRONMENT ${stand_in} GPUASSAY_STAND_IN_ARCHITECTURE=${architecture})
  endforeach()
endif()
