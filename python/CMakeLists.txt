# The package is gathered in the build folder's python/. It needs no compiled module to test other bindings.

# The first Python on PATH is often not the one that Boost.Python and NumPy were installed for. The choice is not
# cached, since the system's Python may be installed after a first build.
if(NOT SKBUILD AND NOT DEFINED ENV{VIRTUAL_ENV} AND NOT DEFINED ENV{CONDA_PREFIX} AND NOT DEFINED Python_ROOT_DIR)
  find_program(Python_EXECUTABLE python3 HINTS /usr/bin NO_CACHE)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
set(boost_python "python${Python_VERSION_MAJOR}${Python_VERSION_MINOR}")
set(Boost_USE_STATIC_LIBS OFF)
if(Python_FOUND)
  find_package(Boost 1.74 CONFIG QUIET COMPONENTS ${boost_python})
endif()
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)

set(missing "")
if(NOT Python_Development.Module_FOUND)
  list(APPEND missing "Python 3.11 or later with its headers (Debian: python3-dev)")
elseif(NOT TARGET Boost::${boost_python})
  list(APPEND missing "Boost.Python for Python ${Python_VERSION} (libboost_${boost_python}, Debian: libboost-python-dev)")
endif()
if(NOT DLPACK_INCLUDE_DIR)
  list(APPEND missing "DLPack's header (Debian: libdlpack-dev)")
endif()
string(COMPARE EQUAL "${missing}" "" has_module_needs)
if(has_module_needs)
  set(missing "Python's headers, Boost.Python and DLPack")
endif()
list(JOIN missing " and " missing)
gpuassay_optional_part(PYTHON has_module_needs "${missing}")

set(version_folder python3)
if(Python_FOUND)
  set(version_folder "python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
endif()
set(GPUASSAY_PYTHON_PATH "lib/${version_folder}/site-packages/gpuassay"
    CACHE STRING "Where the package gpuassay is installed, from the prefix")
set(package "${PROJECT_BINARY_DIR}/python/gpuassay")

# gpuassay_add_to_package(FILE PLACE) copies a file to a place in the package, and installs it there.
function(gpuassay_add_to_package file place)
  add_custom_command(OUTPUT "${package}/${place}" COMMAND "${CMAKE_COMMAND}" -E copy "${file}" "${package}/${place}"
                     DEPENDS "${file}" COMMENT "" VERBATIM)
  cmake_path(GET place PARENT_PATH folder)
  install(FILES "${file}" DESTINATION "${GPUASSAY_PYTHON_PATH}/${folder}" COMPONENT runtime)
  set(package_files ${package_files} "${package}/${place}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/gpuassay" CONFIGURE_DEPENDS gpuassay/*.py gpuassay/*.pyi)
foreach(place IN LISTS sources ITEMS py.typed)
  gpuassay_add_to_package("${CMAKE_CURRENT_SOURCE_DIR}/gpuassay/${place}" "${place}")
endforeach()
foreach(
  file IN
  ITEMS bench/kernels/count.cl
        bench/kernels/sample.cl
        cases/kernels/addition.cl
        cases/kernels/basic.cl
        cases/kernels/fixed_reverse.cl
        cases/kernels/named_types.cl
        cases/kernels/operators.cl
        cases/kernels/textures.cl
        harness/worker/timing/copy.cl
        runtime/cuda/prelude.cuh
        runtime/opencl/prelude.cl)
  cmake_path(GET file FILENAME name)
  gpuassay_add_to_package("${PROJECT_SOURCE_DIR}/${file}" "kernels/${name}")
endforeach()
file(CONFIGURE OUTPUT _version.py CONTENT "__version__ = \"@PROJECT_VERSION@\"\n" @ONLY)
gpuassay_add_to_package("${CMAKE_CURRENT_BINARY_DIR}/_version.py" _version.py)
add_custom_target(python-package ALL DEPENDS ${package_files})

configure_file(binding-defects.toml "${GPUASSAY_DATA_DIR}/binding-defects.toml" COPYONLY)
install(FILES binding-defects.toml DESTINATION "${GPUASSAY_DATA_PATH}" COMPONENT runtime)

# The C++ rules of sizing and timing. It links neither the runtime nor Python, and so not the layer of timing either.
set(worker "${PROJECT_SOURCE_DIR}/harness/worker")
add_library(python-rules MODULE "${worker}/rules/c_interface.cpp" "${worker}/timing/c_interface.cpp"
                                "${worker}/timing/host_load.cpp" "${worker}/timing/sampling.cpp")
set_target_properties(python-rules PROPERTIES OUTPUT_NAME gpuassay-rules LIBRARY_OUTPUT_DIRECTORY "${package}")
target_include_directories(python-rules PRIVATE $<TARGET_PROPERTY:gpuassay_timing,INCLUDE_DIRECTORIES>)
target_link_libraries(python-rules PRIVATE gpuassay_rules)
# The layers below bring fmt, which it does not use, and which another interpreter's environment may lack.
target_link_options(python-rules PRIVATE LINKER:--as-needed)
install(TARGETS python-rules DESTINATION "${GPUASSAY_PYTHON_PATH}" COMPONENT runtime)
add_dependencies(python-package python-rules watch-hooks)

if(GPUASSAY_WITH_BOOST_COMPUTE)
  add_subdirectory(boost_compute)
endif()

# pytest finds the plugin through the package's metadata, which a wheel brings by itself.
if(NOT SKBUILD)
  set(metadata "${PROJECT_BINARY_DIR}/python/gpuassay-${PROJECT_VERSION}.dist-info")
  # Python would take any that it finds, also one that an earlier version left in this build folder.
  file(GLOB found_metadata "${PROJECT_BINARY_DIR}/python/gpuassay-*.dist-info")
  list(REMOVE_ITEM found_metadata "${metadata}")
  if(found_metadata)
    file(REMOVE_RECURSE ${found_metadata})
  endif()
  configure_file(metadata/METADATA "${metadata}/METADATA" @ONLY)
  configure_file(metadata/entry_points.txt "${metadata}/entry_points.txt" COPYONLY)
  cmake_path(GET GPUASSAY_PYTHON_PATH PARENT_PATH site_packages)
  install(DIRECTORY "${metadata}" DESTINATION "${site_packages}" COMPONENT runtime)
endif()

if(GPUASSAY_WITH_PYTHON)
  Python_add_library(
    python-module MODULE WITH_SOABI
    module/arrays.cpp
    module/buffers.cpp
    module/contexts.cpp
    module/devices.cpp
    module/interchange.cpp
    module/interpreter.cpp
    module/kernels.cpp
    module/module.cpp
    module/operations.cpp
    module/values.cpp)
  set_target_properties(python-module PROPERTIES OUTPUT_NAME _runtime LIBRARY_OUTPUT_DIRECTORY "${package}")
  target_include_directories(python-module SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
  target_compile_definitions(python-module PRIVATE BOOST_BIND_GLOBAL_PLACEHOLDERS BOOST_ALLOW_DEPRECATED_HEADERS)
  target_link_libraries(python-module PRIVATE gpuassay::runtime Boost::${boost_python})
  add_dependencies(python-package python-module)
  gpuassay_install_program(python-module "${GPUASSAY_PYTHON_PATH}")
endif()

# The command starts the twins through the package's launch.py. A wheel's command is told its interpreter instead.
gpuassay_relative_path(to_package "${CMAKE_INSTALL_BINDIR}" "${GPUASSAY_PYTHON_PATH}")
set(built_for "")
if(Python_FOUND AND NOT SKBUILD)
  set(built_for "${Python_EXECUTABLE}")
endif()
target_compile_definitions(gpuassay_support PRIVATE GPUASSAY_TO_PACKAGE="${to_package}")
target_compile_definitions(gpuassay_check PRIVATE GPUASSAY_BUILT_FOR_PYTHON="${built_for}")

if(BUILD_TESTING AND GPUASSAY_WITH_PYTHON)
  add_subdirectory(tests)
endif()
