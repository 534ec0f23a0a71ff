set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_TEST_DIR}")

add_executable(delayed-suite delayed_suite.cpp)
target_link_libraries(delayed-suite PRIVATE gpuassay::benchmark_main)

add_executable(scripted-suite scripted_suite.cpp)
target_link_libraries(scripted-suite PRIVATE gpuassay::case_main)

add_executable(google-benchmarks google_benchmarks.cpp)
target_link_libraries(google-benchmarks PRIVATE benchmark::benchmark)

add_executable(delayed-google-benchmarks delayed_google_benchmarks.cpp)
target_link_libraries(delayed-google-benchmarks PRIVATE benchmark::benchmark)

add_library(planted-work STATIC planted_work.cpp)
target_link_libraries(planted-work PUBLIC gpuassay::harness)
gpuassay_embed(planted-work gpuassay/suite.hpp gpuassay::suite planted_work.cl)

add_executable(planted-suite planted_suite.cpp)
target_link_libraries(planted-suite PRIVATE planted-work gpuassay::benchmark_main)

add_executable(planted-google-benchmarks planted_google_benchmarks.cpp)
target_link_libraries(planted-google-benchmarks PRIVATE planted-work benchmark::benchmark)

add_executable(history-tests paired_test.cpp steps_test.cpp)
target_link_libraries(history-tests PRIVATE gpuassay_history GTest::gtest_main)
gpuassay_add_test(history/unit COMMAND history-tests)
gpuassay_add_pytest(history against bisect)

if(NOT GPUASSAY_WITH_HISTORY)
  return()
endif()
target_sources(history-tests PRIVATE schema_test.cpp)
set_source_files_properties(schema_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            "GPUASSAY_SCHEMA_1=\"${CMAKE_CURRENT_SOURCE_DIR}/schema_1.sql\"")
gpuassay_add_pytest(history compare dashboard inputs nightly other_programs released review store)

find_program(GPUASSAY_SLURMCTLD slurmctld PATHS /usr/sbin)
find_program(GPUASSAY_SLURMD slurmd PATHS /usr/sbin)
if(GPUASSAY_WITH_COMMAND_TESTS AND GPUASSAY_SLURMCTLD AND GPUASSAY_SLURMD)
  gpuassay_add_test(
    history/slurm
    COMMAND "${PROJECT_SOURCE_DIR}/ci/with-slurm" "${GPUASSAY_TEST_PYTHON}" -B -m pytest -q -m "not slow"
            "${CMAKE_CURRENT_SOURCE_DIR}/test_slurm.py"
    ENVIRONMENT "GPUASSAY_BUILD=${PROJECT_BINARY_DIR}")
  set_tests_properties(history/slurm PROPERTIES SKIP_RETURN_CODE 77)
endif()
