include_guard(GLOBAL)

# plumb_launch_test(NAME SCRIPT [CASES class...] [PROGRAMS NAME=PATH...] [LABELS label...])
#
# Runs a unittest script that starts jobs. It finds each of PROGRAMS, and PLUMBRUN, through
# jobs.program(NAME).
function(plumb_launch_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "CASES;PROGRAMS;LABELS")
  add_test(NAME ${name} COMMAND "${PLUMB_TEST_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}"
                                ${arg_CASES})
  set(environment ${arg_PROGRAMS} PLUMBRUN=$<TARGET_FILE:plumbrun>)
  list(TRANSFORM environment PREPEND PLUMB_TEST_)
  list(APPEND environment "PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR}" ${PLUMB_LOOPBACK_ONLY})
  list(APPEND arg_LABELS tools)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${arg_LABELS}"
                                          TIMEOUT 300)
endfunction()
