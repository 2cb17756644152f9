# Registers jobs that run a plain-MPI program under the adapter. Any folder may include this file.
include_guard(GLOBAL)

find_program(PLUMB_TEST_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED
             DOC "The distribution's Python, which sees its mpi4py")

# Sets `out` to the NAME=VALUE entries of hosts.env.
function(plumb_host_environment out)
  set(${out} ${PLUMB_LOOPBACK_ONLY} PARENT_SCOPE)
endfunction()

# plumb_mpi_test(NAME name HOST openmpi|mpich RANKS n COMMAND program argument...
#                COUNTS condition...        on the sum of all ranks' statistics: tcp>0, shm=0
#                [ENVIRONMENT NAME=VALUE...]  over hosts.env
#                [PRINTS regex...]          each must match the job's output
#                [LAUNCHER word...]         in place of `mpiexec -n RANKS`
#                [WRAPPER word...]          a command that runs the rest
#                [LINKED]                   the program links the adapter: no plumb-mpi
#                [FAILS]                    the job must fail, as PRINTS shows; needs no COUNTS
#                [LABELS label...] [TIMEOUT seconds])
#
# The test passes if the job succeeds, every rank writes a statistics line and all conditions hold.
function(plumb_mpi_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "LINKED;FAILS" "NAME;HOST;RANKS;TIMEOUT"
                        "COMMAND;COUNTS;ENVIRONMENT;PRINTS;LAUNCHER;WRAPPER;LABELS")
  if(NOT (arg_COUNTS OR (arg_FAILS AND arg_PRINTS)) OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "plumb_mpi_test(${arg_NAME}) needs COUNTS and takes only its keywords")
  endif()
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 180)
  endif()
  if(NOT arg_LAUNCHER)
    set(arg_LAUNCHER "${PLUMB_MPIEXEC_${arg_HOST}}" -n ${arg_RANKS})
  endif()
  if(NOT arg_LINKED)
    list(PREPEND arg_COMMAND "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}/plumb-mpi")
  endif()
  list(TRANSFORM arg_COUNTS PREPEND "--count=")
  list(TRANSFORM arg_PRINTS PREPEND "--prints=")
  if(arg_FAILS)
    list(APPEND arg_PRINTS --fails)
  endif()
  add_test(NAME ${arg_NAME}
           COMMAND ${arg_WRAPPER} "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_job.py"
                   --ranks=${arg_RANKS} --timeout=${arg_TIMEOUT} ${arg_COUNTS} ${arg_PRINTS}
                   -- ${arg_LAUNCHER} ${arg_COMMAND})

  plumb_host_environment(environment)
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  # ThreadSanitizer does not see the host's atomics, so it must not judge the host's calls of libc.
  list(APPEND environment PLUMB_STATS=1 "LSAN_OPTIONS=suppressions='${here}/lsan.supp'"
       TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1 ${arg_ENVIRONMENT})
  list(APPEND arg_LABELS mpi)
  # run_job.py ends a late job through its launcher, which leaves no rank behind. CTest would not.
  math(EXPR last_resort "${arg_TIMEOUT} + 30")
  set_tests_properties(${arg_NAME} PROPERTIES ENVIRONMENT "${environment}" LABELS "${arg_LABELS}"
                                              TIMEOUT ${last_resort} PROCESSORS 2)
endfunction()
