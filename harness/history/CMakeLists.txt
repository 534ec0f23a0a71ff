# Reading and comparing runs, which needs no database.
add_library(
  gpuassay_compare STATIC
  calendar.cpp
  compare_command.cpp
  comparison.cpp
  comparison_text.cpp
  device_identity.cpp
  json_value.cpp
  read_google_benchmark.cpp
  read_report.cpp
  read_run.cpp
  repeats.cpp
  run.cpp
  statistics.cpp
  steps.cpp
  verdict.cpp)
target_include_directories(gpuassay_compare SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(gpuassay_compare PUBLIC gpuassay_supervisor PRIVATE nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})

find_package(SQLite3 3.24 QUIET)
gpuassay_optional_part(HISTORY SQLite3_FOUND "SQLite 3.24 or later")
if(GPUASSAY_WITH_HISTORY)
  add_library(gpuassay_history STATIC archive.cpp history_command.cpp review.cpp review_text.cpp schema.cpp sqlite.cpp
                                      store.cpp)
  # Newer releases of CMake have renamed the target.
  set(sqlite $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>)
  target_link_libraries(gpuassay_history PUBLIC gpuassay_compare PRIVATE ${sqlite} nlohmann_json::nlohmann_json)
  gpuassay_embed(gpuassay_history history/sqlite.hpp gpuassay::history sql/migration_1.sql sql/queries.sql)
  add_subdirectory(../dashboard ../dashboard)
  add_subdirectory(../nightly ../nightly)
  target_link_libraries(gpuassay PRIVATE gpuassay_nightly)
endif()

target_sources(gpuassay PRIVATE ../cli/history_commands.cpp)
set_source_files_properties(../cli/history_commands.cpp TARGET_DIRECTORY gpuassay
                            PROPERTIES COMPILE_DEFINITIONS GPUASSAY_WITH_HISTORY=${GPUASSAY_WITH_HISTORY})
target_link_libraries(gpuassay PRIVATE gpuassay_compare)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
