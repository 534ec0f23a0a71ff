add_custom_target(watch-hooks)
set(hook_headers "${PROJECT_BINARY_DIR}/harness/layers/hooks")
file(MAKE_DIRECTORY "${hook_headers}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${hook_headers}/hooks" SYMBOLIC)

# The hooks must find the ledger beside them even where a packager turns CMake's RPATHs off. The flag is in a file
# because CMake's versions and generators escape a dollar differently.
file(CONFIGURE OUTPUT origin.rsp CONTENT "-Wl,-rpath,$ORIGIN\n" @ONLY)

# The libraries that are loaded into other programs. They link no loader or driver, and are never unloaded.
function(gpuassay_add_hook name type)
  add_library(gpuassay_watch_${name} ${type} ${ARGN})
  set_target_properties(gpuassay_watch_${name} PROPERTIES OUTPUT_NAME gpuassay-watch-${name} SKIP_BUILD_RPATH ON
                                                          INSTALL_RPATH ""
                                                          LIBRARY_OUTPUT_DIRECTORY "${GPUASSAY_WORKER_DIR}")
  target_include_directories(gpuassay_watch_${name} PRIVATE "${hook_headers}")
  target_link_libraries(gpuassay_watch_${name} PRIVATE gpuassay_ledger)
  target_link_options(gpuassay_watch_${name} PRIVATE LINKER:-z,nodelete,--as-needed "@${CMAKE_CURRENT_BINARY_DIR}/origin.rsp")
  add_dependencies(watch-hooks gpuassay_watch_${name})
  install(TARGETS gpuassay_watch_${name} LIBRARY DESTINATION "${GPUASSAY_WORKER_PATH}" COMPONENT runtime)
endfunction()

# A recorder has its own fmt, and so its own build of the few files below it that use fmt.
function(gpuassay_add_recorder api)
  file(GLOB sources CONFIGURE_DEPENDS recorder/*.cpp recorder/${api}/*.cpp)
  target_sources(gpuassay_watch_${api} PRIVATE ${sources} ../support/files.cpp ${ARGN})
  target_compile_definitions(gpuassay_watch_${api} PRIVATE FMT_HEADER_ONLY)
  target_link_libraries(gpuassay_watch_${api} PRIVATE gpuassay_watch_ledger gpuassay_recording)
endfunction()

gpuassay_add_hook(ledger SHARED client.cpp)

set(layer_header "")
if(GPUASSAY_WITH_OPENCL)
  find_file(OPENCL_LAYER_HEADER CL/cl_layer.h HINTS ${OpenCL_INCLUDE_DIRS})
  set(layer_header "${OPENCL_LAYER_HEADER}")
endif()
gpuassay_optional_part(WATCH_OPENCL layer_header "OpenCL's CL/cl_layer.h")
if(GPUASSAY_WITH_WATCH_OPENCL)
  gpuassay_add_hook(opencl MODULE opencl_commands.cpp opencl_driver.cpp opencl_extensions.cpp
                    opencl_layer.cpp opencl_objects.cpp opencl_queues.cpp)
  target_include_directories(gpuassay_watch_opencl SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  target_compile_definitions(gpuassay_watch_opencl PRIVATE CL_TARGET_OPENCL_VERSION=300)
  gpuassay_add_recorder(opencl ../record/launch/c_text.cpp ../record/launch/includes.cpp)
  target_include_directories(gpuassay_watch_opencl PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
endif()

set(cupti_include "")
if(GPUASSAY_WITH_CUDA AND TARGET CUDA::cupti AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 11.4)
  find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")
  set(cupti_include "${CUPTI_INCLUDE_DIR}")
endif()
gpuassay_optional_part(WATCH_CUDA cupti_include "the CUPTI of CUDA 11.4 or later")
if(GPUASSAY_WITH_WATCH_CUDA)
  gpuassay_add_hook(cuda MODULE cuda_driver.cpp cuda_graphs.cpp cuda_injection.cpp
                    cuda_objects.cpp cuda_reserves.cpp cupti_library.cpp)
  target_include_directories(gpuassay_watch_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})
  target_compile_definitions(gpuassay_watch_cuda PRIVATE GPUASSAY_CUPTI_LIBRARY="${CUDA_cupti_LIBRARY}")
  target_link_libraries(gpuassay_watch_cuda PRIVATE ${CMAKE_DL_LIBS})
  gpuassay_add_recorder(cuda)
  add_library(gpuassay-watch-nvrtc MODULE nvrtc_audit.cpp)
  set_target_properties(gpuassay-watch-nvrtc PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${GPUASSAY_WORKER_DIR}")
  target_compile_options(gpuassay-watch-nvrtc PRIVATE -fno-exceptions -fno-sanitize=all -fno-stack-protector)
  target_link_options(gpuassay-watch-nvrtc PRIVATE -nostdlib -fno-sanitize=all)
  add_dependencies(watch-hooks gpuassay-watch-nvrtc)
  install(TARGETS gpuassay-watch-nvrtc LIBRARY DESTINATION "${GPUASSAY_WORKER_PATH}" COMPONENT runtime)
endif()

foreach(api IN ITEMS OPENCL CUDA)
  set(GPUASSAY_WITH_WATCH_${api} ${GPUASSAY_WITH_WATCH_${api}} PARENT_SCOPE)
endforeach()
