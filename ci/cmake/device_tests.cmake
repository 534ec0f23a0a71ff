# Read by ctest on each run, with `prefix`, `gpuassay`, `options` and `reports` set. GPUASSAY_TIER chooses the tier,
# and GPUASSAY_STRICT=1 adds --strict.

set(tier quick)
if(DEFINED ENV{GPUASSAY_TIER})
  set(tier "$ENV{GPUASSAY_TIER}")
endif()

if("$ENV{GPUASSAY_STRICT}")
  list(APPEND options --strict)
endif()

execute_process(COMMAND "${gpuassay}" devices --json OUTPUT_VARIABLE devices ERROR_VARIABLE complaints)
execute_process(COMMAND "${gpuassay}" check ${options} --list --tier "${tier}" OUTPUT_VARIABLE names ERROR_QUIET)
string(JSON count ERROR_VARIABLE unreadable LENGTH "${devices}")
string(REGEX REPLACE "/[^\n]*\n" ";" groups "${names}")
string(REGEX REPLACE ";$" "" groups "${groups}")
list(REMOVE_DUPLICATES groups)

# With nothing to list, `check` itself says why: it skips without a device, and fails if something is broken.
if(NOT count OR NOT groups)
  add_test("${prefix}devices" "${gpuassay}" check ${options} --tier "${tier}")
  set_tests_properties("${prefix}devices" PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

# A driver that crashed while it was listed has no tests of its own to fail.
if(complaints)
  add_test("${prefix}devices" "${gpuassay}" doctor)
endif()

math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON id GET "${devices}" ${index} id)
  string(JSON hardware GET "${devices}" ${index} hardware)
  string(REPLACE ":" "-" folder "${id}")
  foreach(group IN LISTS groups)
    add_test("${prefix}${id}/${group}" "${gpuassay}" check ${options} --device "${id}" --filter "${group}/*" --tier "${tier}" --out
             "${reports}${folder}/${group}")
    # One supervisor at a time on each piece of hardware, so that its scheduling by memory holds under `ctest -j`.
    set_tests_properties("${prefix}${id}/${group}" PROPERTIES LABELS "${group};${id}" SKIP_RETURN_CODE 77 RESOURCE_LOCK "${hardware}")
  endforeach()
endforeach()
