# Nothing here may link the runtime or a driver.
gpuassay_add_layer(supervisor USES record LINKS Threads::Threads)
gpuassay_add_layer(diagnosis USES supervisor LINKS tomlplusplus::tomlplusplus)
gpuassay_add_layer(reports USES record web LINKS ${json})
gpuassay_embed(gpuassay_reports reports/report.hpp gpuassay::reports reports/report.css reports/report.html
               reports/burn_in.js reports/report.js)
gpuassay_add_layer(check USES diagnosis launch reports)
gpuassay_add_layer(replay USES diagnosis recording)
gpuassay_embed(gpuassay_replay replay/freedoms.hpp gpuassay::replay replay/arithmetic.cl replay/nudge.cl)
gpuassay_add_layer(diagnose USES replay reports watch LINKS tomlplusplus::tomlplusplus)
gpuassay_embed(gpuassay_diagnose diagnose/recorded.hpp gpuassay::diagnose diagnose/sitecustomize.py)

# `compare` needs no database.
set(need_sqlite archive.cpp bisect_command.cpp history_command.cpp review.cpp review_cases.cpp review_text.cpp schema.cpp
                sqlite.cpp store.cpp)
gpuassay_add_layer(history USES record LINKS ${XXHASH_LIBRARY} EXCEPT ${need_sqlite})
target_include_directories(gpuassay_history SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

gpuassay_add_layer(external USES support)
gpuassay_add_layer(pairing USES check external history)
gpuassay_add_layer(bisect USES pairing)

find_package(SQLite3 3.24 QUIET)
gpuassay_optional_part(HISTORY SQLite3_FOUND "SQLite 3.24 or later")
if(GPUASSAY_WITH_HISTORY)
  list(TRANSFORM need_sqlite PREPEND history/)
  target_sources(gpuassay_history PRIVATE ${need_sqlite})
  # Newer releases of CMake have renamed the target.
  target_link_libraries(gpuassay_history PRIVATE $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>
                                                 ${json})
  gpuassay_embed(gpuassay_history history/sqlite.hpp gpuassay::history history/sql/migration_1.sql
                 history/sql/migration_2.sql history/sql/migration_3.sql history/sql/migration_4.sql
                 history/sql/queries.sql)

  # Chart.js is copied from the system when a site is written. This place is tried before the usual ones.
  find_path(
    GPUASSAY_CHART_JS_DIR NAMES chart.umd.min.js chart.umd.js chart.min.js
    PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
    PATH_SUFFIXES share/javascript/chart.js share/nodejs/chart.js/dist lib/node_modules/chart.js/dist
    NO_CMAKE_FIND_ROOT_PATH)
  set(page_files charts.js elements.js grid.js groups.js main.js overview.js peaks.js runs.js speeds.js style.css trends.js)
  list(JOIN page_files " " names)
  list(TRANSFORM page_files PREPEND dashboard/page/)
  gpuassay_add_layer(dashboard USES history web LINKS ${json})
  target_compile_definitions(
    gpuassay_dashboard PRIVATE GPUASSAY_CHART_JS_DIR="$<$<BOOL:${GPUASSAY_CHART_JS_DIR}>:${GPUASSAY_CHART_JS_DIR}>"
                               GPUASSAY_PAGE_FILES="${names}")
  gpuassay_embed(gpuassay_dashboard dashboard/site.hpp gpuassay::dashboard dashboard/page/index.html ${page_files})

  gpuassay_add_layer(nightly USES dashboard external LINKS ${json})
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/ci/nightly" DESTINATION "${GPUASSAY_DATA_PATH}" COMPONENT runtime)
  set(optional_layers nightly)
endif()

gpuassay_add_layer(cli USES bisect check diagnose history watch ${optional_layers} EXCEPT main.cpp)
target_link_libraries(gpuassay_cli PUBLIC CLI11::CLI11)
target_compile_definitions(gpuassay_cli PRIVATE GPUASSAY_WITH_HISTORY=${GPUASSAY_WITH_HISTORY})

add_executable(gpuassay cli/main.cpp)
set_target_properties(gpuassay PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${GPUASSAY_BIN_DIR}")
target_link_libraries(gpuassay PRIVATE gpuassay_cli)
add_dependencies(gpuassay watch-hooks)

if(BUILD_TESTING)
  add_subdirectory(history/tests)
endif()
