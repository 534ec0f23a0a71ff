gpuassay_add_layer(rules USES record EXCEPT c_interface.cpp)
gpuassay_add_layer(fixture USES rules runtime)
gpuassay_add_layer(references USES fixture)
gpuassay_add_layer(timing USES fixture LINKS ${CMAKE_DL_LIBS} EXCEPT c_interface.cpp)
gpuassay_add_layer(../worker USES references timing EXCEPT benchmark_main.cpp case_main.cpp own_suite.cpp)
add_library(gpuassay::harness ALIAS gpuassay_worker)

add_library(gpuassay_case_main STATIC case_main.cpp)
add_library(gpuassay::case_main ALIAS gpuassay_case_main)
target_link_libraries(gpuassay_case_main PUBLIC gpuassay::harness GTest::gtest)

add_library(gpuassay_benchmark_main STATIC benchmark_main.cpp)
add_library(gpuassay::benchmark_main ALIAS gpuassay_benchmark_main)
target_link_libraries(gpuassay_benchmark_main PUBLIC gpuassay::harness PRIVATE benchmark::benchmark)

add_library(gpuassay_own_suite OBJECT own_suite.cpp)
target_link_libraries(gpuassay_own_suite PRIVATE gpuassay_fixture)

gpuassay_add_layer(raw USES fixture launch EXCEPT cuda.cpp opencl.cpp opencl_compiler.cpp opencl_formats.cpp)
target_include_directories(gpuassay_raw PUBLIC ../../runtime)
target_link_libraries(gpuassay_raw PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(gpuassay_raw PUBLIC GPUASSAY_WITH_CUDA=${GPUASSAY_WITH_CUDA}
                                                GPUASSAY_WITH_OPENCL=${GPUASSAY_WITH_OPENCL})
gpuassay_embed(gpuassay_raw raw/driver.hpp gpuassay::raw ../../runtime/cuda/prelude.cuh ../../runtime/opencl/prelude.cl)
if(GPUASSAY_WITH_OPENCL)
  target_sources(gpuassay_raw PRIVATE raw/opencl.cpp raw/opencl_compiler.cpp raw/opencl_formats.cpp)
  target_link_libraries(gpuassay_raw PUBLIC OpenCL::OpenCL)
endif()
if(GPUASSAY_WITH_CUDA)
  target_sources(gpuassay_raw PRIVATE raw/cuda.cpp)
  target_link_libraries(gpuassay_raw PUBLIC gpuassay_cuda_loader)
endif()

gpuassay_add_layer(launches USES raw recording timing LINKS ${json} EXCEPT launches_main.cpp)
add_executable(gpuassay-launches launches/launches_main.cpp)
set_target_properties(gpuassay-launches PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_WORKER_DIR}")
target_link_libraries(gpuassay-launches PRIVATE gpuassay::harness gpuassay_launches)
gpuassay_install_program(gpuassay-launches "${GPUASSAY_WORKER_PATH}")

gpuassay_add_layer(kernel_checks USES launches)
gpuassay_add_layer(generator USES kernel_checks)

gpuassay_add_layer(sequences USES raw LINKS ${json})
gpuassay_embed(gpuassay_sequences sequences/printer.hpp gpuassay::sequences::files sequences/sequence.c.in)
if(GPUASSAY_WITH_OPENCL)
  gpuassay_add_layer(opencl_calls USES sequences LINKS ${json})
  gpuassay_embed(gpuassay_opencl_calls opencl_calls/rows.hpp gpuassay::opencl_calls opencl_calls/calls.cl
                 opencl_calls/frame.c.in)
endif()
if(GPUASSAY_WITH_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12)
  gpuassay_add_layer(cuda_calls USES sequences LINKS ${json})
  gpuassay_embed(gpuassay_cuda_calls cuda_calls/rows.hpp gpuassay::cuda_calls cuda_calls/calls.ptx
                 cuda_calls/frame.c.in)
endif()
