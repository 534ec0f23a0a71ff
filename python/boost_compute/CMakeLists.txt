# The program behind `--binding boost-compute`. It links nothing of gpuassay's, as a user's own would not.
add_executable(gpuassay-boost-compute algorithms.cpp array.cpp elementwise.cpp lines.cpp main.cpp making.cpp)
set_target_properties(gpuassay-boost-compute PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_WORKER_DIR}")
target_include_directories(gpuassay-boost-compute SYSTEM PRIVATE ${BOOST_COMPUTE_INCLUDE_DIR})
target_compile_definitions(gpuassay-boost-compute PRIVATE BOOST_ALLOW_DEPRECATED_HEADERS BOOST_BIND_GLOBAL_PLACEHOLDERS)
target_link_libraries(gpuassay-boost-compute PRIVATE OpenCL::OpenCL nlohmann_json::nlohmann_json)
gpuassay_install_program(gpuassay-boost-compute "${GPUASSAY_WORKER_PATH}")
if(GPUASSAY_QUICK_BUILD)
  # Its host code only writes and enqueues kernels.
  target_compile_options(gpuassay-boost-compute PRIVATE -O0)
endif()
