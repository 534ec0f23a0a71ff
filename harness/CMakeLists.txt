# The layers, from the bottom up. docs/architecture.md has a picture of them.
add_compile_definitions(GPUASSAY_VERSION="${PROJECT_VERSION}")
set(json $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Every layer sees the public headers, but only a worker links the runtime.
gpuassay_add_layer(support)
target_include_directories(gpuassay_support PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                                                   "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>")
target_include_directories(gpuassay_support SYSTEM PRIVATE "${UTF8CPP_INCLUDE_DIR}")
target_link_libraries(gpuassay_support PUBLIC fmt::fmt)
gpuassay_relative_path(to_workers "${CMAKE_INSTALL_BINDIR}" "${GPUASSAY_WORKER_PATH}")
gpuassay_relative_path(to_data "${CMAKE_INSTALL_BINDIR}" "${GPUASSAY_DATA_PATH}")
set_source_files_properties(support/installation.cpp PROPERTIES COMPILE_DEFINITIONS
                            "GPUASSAY_TO_WORKERS=\"${to_workers}\";GPUASSAY_TO_DATA=\"${to_data}\"")

gpuassay_add_layer(record USES support LINKS ${json})
gpuassay_add_layer(record/launch USES record LINKS ${json} tomlplusplus::tomlplusplus ${XXHASH_LIBRARY})
target_include_directories(gpuassay_launch SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
gpuassay_embed(gpuassay_launch launch/launch.hpp gpuassay::launch record/launch/as_cuda.cuh record/launch/launch_cuda.c.in
               record/launch/launch_opencl.c.in record/launch/reproducer.c.in)
gpuassay_add_layer(record/recording USES launch LINKS ${json})
target_include_directories(gpuassay_recording SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
gpuassay_add_layer(web USES support)
gpuassay_embed(gpuassay_web web/page.hpp gpuassay::web web/page.css web/page.js web/sweeps.js)

add_subdirectory(worker)
gpuassay_add_layer(watch/ledger USES support LINKS Threads::Threads)
add_subdirectory(hooks)
add_subdirectory(watch)
add_subdirectory(command)
