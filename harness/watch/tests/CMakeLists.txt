set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}")
enable_language(C)

add_executable(watch-tests unit_test.cpp)
target_link_libraries(watch-tests PRIVATE gpuassay_watch GTest::gtest_main)
gpuassay_add_test(watch/unit COMMAND watch-tests)

if(GPUASSAY_WITH_WATCH_OPENCL)
  foreach(program IN ITEMS known-allocations opencl-bypass opencl-loops)
    string(REPLACE - _ source ${program}.c)
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE OpenCL::OpenCL)
  endforeach()

  add_library(layerless_loader SHARED layerless_loader.c)
  set_target_properties(layerless_loader PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY
                                                                                   "${GPUASSAY_TEST_DIR}/layerless")
  gpuassay_add_pytest(watch command opencl python)
endif()

if(GPUASSAY_WITH_WATCH_CUDA)
  add_library(watched_cuda SHARED stand_in_cuda.cpp)
  set_target_properties(watched_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY
                                                                             "${GPUASSAY_TEST_DIR}/watched-cuda")
  target_include_directories(watched_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})
  target_link_libraries(watched_cuda PRIVATE ${CMAKE_DL_LIBS})
  add_custom_command(TARGET watched_cuda POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink libcuda.so.1
                                                            "${GPUASSAY_TEST_DIR}/watched-cuda/libcupti.so.13")
  add_executable(cuda-loops cuda_loops.c)
  target_include_directories(cuda-loops SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(cuda-loops PRIVATE ${CMAKE_DL_LIBS})
  gpuassay_add_pytest(watch cuda)
endif()
