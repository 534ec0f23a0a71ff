# A sanitised module would need its sanitiser in the interpreter.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import numpy" RESULT_VARIABLE lacks_numpy ERROR_QUIET)
if(lacks_numpy OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize")
  message(STATUS "gpuassay: the Python tests are off (they need NumPy, and a build without sanitisers)")
  return()
endif()

gpuassay_add_device_tests(python/ "${GPUASSAY_BIN_DIR}/gpuassay" --binding python)

if(NOT GPUASSAY_WITH_COMMAND_TESTS)
  return()
endif()
set(GPUASSAY_TEST_PYTHON "${Python_EXECUTABLE}")
foreach(topic IN ITEMS adapters any_language bindings interchange interpreter module operators package plugin
                      programs reproducers rules twins)
  gpuassay_add_pytest(python ${topic})
  set(environment "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  set(options "--gpuassay-require-device --gpuassay-device=pocl")
  if(topic STREQUAL "interchange" AND GPUASSAY_WITH_CUDA)
    list(APPEND environment "LD_LIBRARY_PATH=${GPUASSAY_TEST_DIR}/stand-in")
    string(APPEND options " --gpuassay-device=stand-in")
  endif()
  set_property(TEST python/${topic} APPEND PROPERTY ENVIRONMENT ${environment} "PYTEST_ADDOPTS=${options}")
endforeach()
