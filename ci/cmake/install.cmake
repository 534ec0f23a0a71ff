# Where things are installed, and what other projects find there. Every path between parts is relative, so an
# installed tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(GPUASSAY_WORKER_PATH "${CMAKE_INSTALL_LIBEXECDIR}/gpuassay")
set(GPUASSAY_DATA_PATH "${CMAKE_INSTALL_DATADIR}/gpuassay")
set(GPUASSAY_CMAKE_PATH "${CMAKE_INSTALL_LIBDIR}/cmake/gpuassay")

# gpuassay_relative_path(RESULT FROM TO) is the way from one installed folder to another.
function(gpuassay_relative_path result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${from}")
  set(${result} "${to}" PARENT_SCOPE)
endfunction()

# gpuassay_install_program(TARGET FOLDER) installs what links the runtime, and lets it find that from there.
function(gpuassay_install_program target folder)
  install(TARGETS ${target} DESTINATION "${folder}" COMPONENT runtime)
  if(NOT DEFINED CMAKE_INSTALL_RPATH)
    gpuassay_relative_path(to_library "${folder}" "${CMAKE_INSTALL_LIBDIR}")
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
  endif()
endfunction()

function(gpuassay_install_package)
  install(TARGETS gpuassay EXPORT gpuassay RUNTIME COMPONENT runtime)
  install(TARGETS gpuassay_runtime EXPORT gpuassay LIBRARY COMPONENT runtime NAMELINK_COMPONENT development)
  foreach(part IN ITEMS support record rules fixture references timing worker case_main benchmark_main)
    install(TARGETS gpuassay_${part} EXPORT gpuassay ARCHIVE COMPONENT development)
    set_target_properties(gpuassay_${part} PROPERTIES EXPORT_NAME ${part})
  endforeach()
  set_target_properties(gpuassay_runtime PROPERTIES EXPORT_NAME runtime)
  set_target_properties(gpuassay_record PROPERTIES EXPORT_NAME protocol OUTPUT_NAME gpuassay_protocol)
  set_target_properties(gpuassay_worker PROPERTIES EXPORT_NAME harness OUTPUT_NAME gpuassay_harness)
  target_include_directories(gpuassay_runtime INTERFACE "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  install(DIRECTORY runtime/include/ harness/include/ TYPE INCLUDE COMPONENT development)

  install(EXPORT gpuassay NAMESPACE gpuassay:: FILE targets.cmake DESTINATION "${GPUASSAY_CMAKE_PATH}"
          COMPONENT development)
  # A project that asks for 0.1 gets any later version, since what the manual shows keeps working.
  write_basic_package_version_file(gpuassay-config-version.cmake COMPATIBILITY AnyNewerVersion)
  install(
    FILES ci/cmake/device_tests.cmake ci/cmake/embed.cmake ci/cmake/gpuassay-config.cmake ci/cmake/suite.cmake
          "${PROJECT_BINARY_DIR}/gpuassay-config-version.cmake"
    DESTINATION "${GPUASSAY_CMAKE_PATH}"
    COMPONENT development)

  install(FILES harness/command/cli/completion.bash RENAME gpuassay
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" COMPONENT runtime)
  # The page is made from the command's own help, which a cross build can run only through an emulator.
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "gpuassay: the man page is off (needs CMAKE_CROSSCOMPILING_EMULATOR)")
    return()
  endif()
  set(page "${PROJECT_BINARY_DIR}/share/man/man1/gpuassay.1")
  set(template "${PROJECT_SOURCE_DIR}/docs/gpuassay.1.in")
  add_custom_command(
    OUTPUT "${page}"
    COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:gpuassay>" "-DOUTPUT=${page}"
            "-DTEMPLATE=${template}" "-DVERSION=${PROJECT_VERSION}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/man_page.cmake"
    DEPENDS gpuassay "${template}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/man_page.cmake"
    VERBATIM)
  add_custom_target(man-page ALL DEPENDS "${page}")
  install(FILES "${page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT runtime)
endfunction()
