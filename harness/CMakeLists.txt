add_compile_definitions(GPUASSAY_VERSION="${PROJECT_VERSION}")

# What both ends of the protocol share. It takes one header of the runtime's, and links none of it.
add_library(gpuassay_protocol STATIC protocol/host_memory.cpp protocol/records.cpp protocol/text.cpp)
target_include_directories(gpuassay_protocol PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>"
                                                    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>")
target_link_libraries(gpuassay_protocol PUBLIC fmt::fmt PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The worker's side.
add_library(
  gpuassay_harness STATIC
  fixture/digest.cpp
  fixture/expect.cpp
  fixture/fixture.cpp
  fixture/grid.cpp
  fixture/host_array.cpp
  fixture/inputs.cpp
  fixture/scratch.cpp
  references/numbers.cpp
  references/sampler.cpp
  references/view.cpp
  timing/benchmark.cpp
  timing/host_load.cpp
  timing/monitor.cpp
  timing/sampling.cpp
  timing/stopwatch.cpp
  worker/catalogue.cpp
  worker/channel.cpp
  worker/trial.cpp)
add_library(gpuassay::harness ALIAS gpuassay_harness)
target_include_directories(gpuassay_harness PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(gpuassay_harness PUBLIC gpuassay::runtime PRIVATE gpuassay_protocol ${CMAKE_DL_LIBS})

add_library(gpuassay_case_main STATIC worker/case_main.cpp)
add_library(gpuassay::case_main ALIAS gpuassay_case_main)
target_link_libraries(gpuassay_case_main PUBLIC gpuassay::harness GTest::gtest PRIVATE gpuassay_protocol)

add_library(gpuassay_benchmark_main STATIC worker/benchmark_main.cpp)
add_library(gpuassay::benchmark_main ALIAS gpuassay_benchmark_main)
target_link_libraries(gpuassay_benchmark_main PUBLIC gpuassay::harness PRIVATE benchmark::benchmark gpuassay_protocol)

add_subdirectory(raw)

# The supervisor's side, which must never link the runtime or a driver.
add_library(
  gpuassay_supervisor STATIC
  cli/arguments.cpp
  cli/bindings.cpp
  cli/breakdowns.cpp
  cli/check.cpp
  cli/devices.cpp
  cli/floors.cpp
  cli/follow_up.cpp
  cli/terminal.cpp
  diagnosis/blame.cpp
  diagnosis/defects.cpp
  diagnosis/digests.cpp
  diagnosis/doctor.cpp
  diagnosis/findings.cpp
  diagnosis/investigation.cpp
  diagnosis/signs.cpp
  diagnosis/triage.cpp
  diagnosis/version_range.cpp
  reports/benchmark_report.cpp
  reports/expectations_report.cpp
  reports/html_report.cpp
  reports/json_report.cpp
  reports/junit_report.cpp
  reports/report.cpp
  reports/report_folder.cpp
  reports/summary.cpp
  reports/table.cpp
  supervisor/attempt.cpp
  supervisor/child.cpp
  supervisor/conversation.cpp
  supervisor/discovery.cpp
  supervisor/installation.cpp
  supervisor/interruption.cpp
  supervisor/patterns.cpp
  supervisor/plan.cpp
  supervisor/rounds.cpp
  supervisor/runner.cpp
  supervisor/scheduler.cpp)
target_link_libraries(gpuassay_supervisor PUBLIC gpuassay_protocol PRIVATE Threads::Threads nlohmann_json::nlohmann_json
                                                                           tomlplusplus::tomlplusplus)
gpuassay_relative_path(to_workers "${CMAKE_INSTALL_BINDIR}" "${GPUASSAY_WORKER_PATH}")
gpuassay_relative_path(to_data "${CMAKE_INSTALL_BINDIR}" "${GPUASSAY_DATA_PATH}")
set_source_files_properties(supervisor/installation.cpp PROPERTIES COMPILE_DEFINITIONS
                            "GPUASSAY_TO_WORKERS=\"${to_workers}\";GPUASSAY_TO_DATA=\"${to_data}\"")
gpuassay_embed(gpuassay_supervisor reports/report.hpp gpuassay::reports reports/report.css reports/report.html
               reports/report.js)

add_executable(gpuassay cli/check_options.cpp cli/main.cpp)
set_target_properties(gpuassay PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_BIN_DIR}")
target_link_libraries(gpuassay PRIVATE gpuassay_supervisor CLI11::CLI11)

add_subdirectory(history)
add_subdirectory(watch)
