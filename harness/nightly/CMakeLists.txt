add_library(gpuassay_nightly STATIC cluster.cpp job.cpp nightly.cpp process.cpp slurm.cpp)
target_link_libraries(gpuassay_nightly PUBLIC gpuassay_dashboard PRIVATE nlohmann_json::nlohmann_json)

install(DIRECTORY "${PROJECT_SOURCE_DIR}/ci/nightly" DESTINATION "${GPUASSAY_DATA_PATH}" COMPONENT runtime)
