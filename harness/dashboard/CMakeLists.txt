# Chart.js is copied from the system when a site is written. This place is tried before the usual ones.
find_path(
  GPUASSAY_CHART_JS_DIR NAMES chart.umd.min.js chart.umd.js chart.min.js
  PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
  PATH_SUFFIXES share/javascript/chart.js share/nodejs/chart.js/dist lib/node_modules/chart.js/dist
  NO_CMAKE_FIND_ROOT_PATH)
set(chart_js_dir "")
if(GPUASSAY_CHART_JS_DIR)
  set(chart_js_dir "${GPUASSAY_CHART_JS_DIR}")
endif()

set(page_files
    charts.js elements.js grid.js groups.js main.js overview.js runs.js speeds.js style.css trends.js)
list(JOIN page_files " " names)
list(TRANSFORM page_files PREPEND page/)

add_library(gpuassay_dashboard STATIC data.cpp grid.cpp series_data.cpp site.cpp)
set_source_files_properties(site.cpp PROPERTIES COMPILE_DEFINITIONS
                            "GPUASSAY_CHART_JS_DIR=\"${chart_js_dir}\";GPUASSAY_PAGE_FILES=\"${names}\"")
target_link_libraries(gpuassay_dashboard PUBLIC gpuassay_history PRIVATE nlohmann_json::nlohmann_json)
gpuassay_embed(gpuassay_dashboard dashboard/site.hpp gpuassay::dashboard page/index.html ${page_files})
