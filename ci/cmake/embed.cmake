# gpuassay_embed(TARGET HEADER NAMESPACE FILE...) compiles text files into a target. HEADER declares
# `std::string_view NAMESPACE::embedded(std::string_view file_name)`, which then gives each file's contents.

if(CMAKE_SCRIPT_MODE_FILE)
  string(REPLACE "|" ";" files "${FILES}")
  set(text "#include <stdexcept>\n#include <string>\n\n#include \"${HEADER}\"\n\n")
  string(APPEND text "std::string_view ${NAMESPACE}::embedded(std::string_view name) {\n")
  foreach(file IN LISTS files)
    file(READ "${file}" contents)
    cmake_path(GET file FILENAME name)
    string(APPEND text "  if (name == \"${name}\") return R\"embedded(${contents})embedded\";\n")
  endforeach()
  string(APPEND text "  throw std::logic_error(\"no file is embedded as \" + std::string(name));\n}\n")
  file(WRITE "${OUTPUT}" "${text}")
  return()
endif()

function(gpuassay_embed target header namespace)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded.cpp")
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/]" OUTPUT_VARIABLE files)
  list(JOIN files "|" joined)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}" "-DHEADER=${header}" "-DNAMESPACE=${namespace}"
            "-DFILES=${joined}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
