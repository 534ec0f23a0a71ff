# gpuassay_add_test(PART/NAME COMMAND ... [ENVIRONMENT ...]) adds one of gpuassay's own tests.
function(gpuassay_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS self ENVIRONMENT "${test_ENVIRONMENT}")
endfunction()

# The first Python on PATH is often not the one that has the system's packages.
function(gpuassay_has_test_modules result candidate)
  execute_process(COMMAND "${candidate}" -c "import jsonschema, pytest" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# gpuassay_add_pytest(PART TOPIC...) adds the test PART/TOPIC for each test_TOPIC.py of this folder.
function(gpuassay_add_pytest part)
  if(NOT GPUASSAY_WITH_COMMAND_TESTS)
    return()
  endif()
  foreach(topic IN LISTS ARGN)
    gpuassay_add_test(
      ${part}/${topic}
      COMMAND "${GPUASSAY_TEST_PYTHON}" -B -m pytest -q --tb=short -m "not slow" "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py"
      ENVIRONMENT "GPUASSAY_BUILD=${PROJECT_BINARY_DIR}")
  endforeach()
endfunction()
