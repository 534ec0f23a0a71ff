gpuassay_add_layer(ledger USES support LINKS Threads::Threads)
gpuassay_add_layer(../watch USES ledger web LINKS ${json})
gpuassay_embed(gpuassay_watch watch/report.hpp gpuassay::watch timeline.css timeline.html timeline.js)
add_custom_target(watch-hooks)

# The hooks must find the ledger beside them even where a packager turns CMake's RPATHs off. The flag is in a file
# because CMake's versions and generators escape a dollar differently.
file(CONFIGURE OUTPUT origin.rsp CONTENT "-Wl,-rpath,$ORIGIN\n" @ONLY)

# The libraries that are loaded into other programs. They link no loader or driver, and are never unloaded.
function(gpuassay_add_hook name type)
  add_library(gpuassay_watch_${name} ${type} ${ARGN})
  set_target_properties(gpuassay_watch_${name} PROPERTIES OUTPUT_NAME gpuassay-watch-${name} SKIP_BUILD_RPATH ON
                                                          INSTALL_RPATH ""
                                                          LIBRARY_OUTPUT_DIRECTORY "${GPUASSAY_WORKER_DIR}")
  target_include_directories(gpuassay_watch_${name} PRIVATE .)
  target_link_libraries(gpuassay_watch_${name} PRIVATE gpuassay_ledger)
  target_link_options(gpuassay_watch_${name} PRIVATE LINKER:-z,nodelete,--as-needed "@${CMAKE_CURRENT_BINARY_DIR}/origin.rsp")
  add_dependencies(watch-hooks gpuassay_watch_${name})
  install(TARGETS gpuassay_watch_${name} LIBRARY DESTINATION "${GPUASSAY_WORKER_PATH}" COMPONENT runtime)
endfunction()

gpuassay_add_hook(ledger SHARED hooks/client.cpp)

set(layer_header "")
if(GPUASSAY_WITH_OPENCL)
  find_file(OPENCL_LAYER_HEADER CL/cl_layer.h HINTS ${OpenCL_INCLUDE_DIRS})
  set(layer_header "${OPENCL_LAYER_HEADER}")
endif()
gpuassay_optional_part(WATCH_OPENCL layer_header "OpenCL's CL/cl_layer.h")
if(GPUASSAY_WITH_WATCH_OPENCL)
  gpuassay_add_hook(opencl MODULE hooks/opencl_commands.cpp hooks/opencl_driver.cpp hooks/opencl_extensions.cpp
                    hooks/opencl_layer.cpp hooks/opencl_objects.cpp hooks/opencl_queues.cpp)
  target_include_directories(gpuassay_watch_opencl SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  target_compile_definitions(gpuassay_watch_opencl PRIVATE CL_TARGET_OPENCL_VERSION=300)
  target_link_libraries(gpuassay_watch_opencl PRIVATE gpuassay_watch_ledger)
endif()

set(cupti_include "")
if(GPUASSAY_WITH_CUDA AND TARGET CUDA::cupti AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 11.4)
  find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")
  set(cupti_include "${CUPTI_INCLUDE_DIR}")
endif()
gpuassay_optional_part(WATCH_CUDA cupti_include "the CUPTI of CUDA 11.4 or later")
if(GPUASSAY_WITH_WATCH_CUDA)
  gpuassay_add_hook(cuda MODULE hooks/cuda_driver.cpp hooks/cuda_graphs.cpp hooks/cuda_injection.cpp
                    hooks/cuda_objects.cpp hooks/cuda_reserves.cpp hooks/cupti_library.cpp)
  target_include_directories(gpuassay_watch_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})
  target_compile_definitions(gpuassay_watch_cuda PRIVATE GPUASSAY_CUPTI_LIBRARY="${CUDA_cupti_LIBRARY}")
  target_link_libraries(gpuassay_watch_cuda PRIVATE gpuassay_watch_ledger ${CMAKE_DL_LIBS})
endif()

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
