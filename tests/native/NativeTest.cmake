# Registers jobs that run under plumbrun. Any folder under tests/ may include this file.
include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/../mpi/MpiTest.cmake")

# plumb_native_test(NAME name RANKS n
#                   COUNTS condition...          on the sum of all ranks' statistics: tcp>0, shm=0
#                   [FILTER pattern]             as --gtest_filter; by default the whole suite
#                   [COMMAND program argument...]  in place of the suite
#                   [ENVIRONMENT NAME=VALUE...]
#                   [PRINTS regex...]            each must match the job's output
#                   [OPTIONS word...]            for plumbrun
#                   [WRAPPER word...]            a command that runs the rest
#                   [LABELS label...] [TIMEOUT seconds])
#
# The test passes if the job succeeds, every rank writes a statistics line and all conditions hold.
# A shared window maps its memory whatever the transports, so shm=0 leaves out the tests that make
# one, which are those with "Shared" in their name. Jobs that span nodes need that too.
function(plumb_native_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;RANKS;FILTER;TIMEOUT"
                        "COUNTS;COMMAND;ENVIRONMENT;PRINTS;OPTIONS;WRAPPER;LABELS")
  if(NOT arg_COUNTS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "plumb_native_test(${arg_NAME}) needs COUNTS and takes only its keywords")
  endif()
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 300)
  endif()
  if(NOT arg_COMMAND)
    if(NOT arg_FILTER)
      set(arg_FILTER "*")
    endif()
    if("shm=0" IN_LIST arg_COUNTS AND arg_FILTER MATCHES "-")
      string(APPEND arg_FILTER ":*Shared*")
    elseif("shm=0" IN_LIST arg_COUNTS)
      string(APPEND arg_FILTER "-*Shared*")
    endif()
    set(arg_COMMAND $<TARGET_FILE:native_test> "--gtest_filter=${arg_FILTER}")
  endif()
  list(TRANSFORM arg_COUNTS PREPEND "--count=")
  list(TRANSFORM arg_PRINTS PREPEND "--prints=")
  add_test(NAME ${arg_NAME}
           COMMAND ${arg_WRAPPER} "${PLUMB_TEST_PYTHON}"
                   "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../mpi/run_job.py"
                   --ranks=${arg_RANKS} --timeout=${arg_TIMEOUT} ${arg_COUNTS} ${arg_PRINTS}
                   -- $<TARGET_FILE:plumbrun> -n ${arg_RANKS} ${arg_OPTIONS}
                   ${CMAKE_CROSSCOMPILING_EMULATOR} ${arg_COMMAND})

  plumb_host_environment(environment)
  list(APPEND environment PLUMB_STATS=1 ${arg_ENVIRONMENT})
  list(APPEND arg_LABELS native)
  math(EXPR last_resort "${arg_TIMEOUT} + 30")
  set_tests_properties(${arg_NAME} PROPERTIES ENVIRONMENT "${environment}" LABELS "${arg_LABELS}"
                                              TIMEOUT ${last_resort})
  if(arg_RANKS GREATER 1)
    set_tests_properties(${arg_NAME} PROPERTIES PROCESSORS 2)
  endif()
endfunction()

# The sets of built-in transports: PLUMB_SET_<name> is arguments for plumb_native_test() that choose
# the set and prove that it was used, on two ranks or more.
macro(plumb_transport_sets)
  set(PLUMB_SET_default COUNTS shm>0 tcp=0)
  set(PLUMB_SET_shm ENVIRONMENT PLUMB_TRANSPORTS=shm,self COUNTS shm>0 cma=0 tcp=0)
  set(PLUMB_SET_cma ENVIRONMENT PLUMB_TRANSPORTS=tcp,cma,self COUNTS shm=0 tcp>0)
  set(PLUMB_SET_tcp ENVIRONMENT PLUMB_TRANSPORTS=tcp,self COUNTS shm=0 cma=0 tcp>0)
endmacro()
