# The checker: wrong programs, each with a right twin, and the project's right programs.

plumb_unit_test(happens_before  happens_before_test.cpp)
plumb_unit_test(journal         journal_test.cpp)
if(CMAKE_CROSSCOMPILING)
  return()
endif()
include(../native/NativeTest.cmake)
plumb_transport_sets()

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(score "${PLUMB_TEST_PYTHON}" "${here}/score.py")
set(default_environment "")
set(tcp_environment PLUMB_TRANSPORTS=tcp,self)
set(failing "plumb: the checker has")

# The wrong programs race in earnest, which ThreadSanitizer would report itself.
set(has_wrong_programs TRUE)
if(PLUMB_SANITIZE MATCHES "thread")
  set(has_wrong_programs FALSE)
endif()

# cases_program(NAME SOURCE LIBRARY...): unoptimised, so that each access keeps its own line.
function(cases_program name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O0 -g)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

if(has_wrong_programs)
  cases_program(check_native_cases native_cases.c plumb::plumb)
  plumb_build_for(check_native_cases native)
  foreach(set IN ITEMS default tcp)
    add_test(NAME check.native.${set}
             COMMAND ${score} "${here}/native_cases.c"
                     "${PLUMB_TEST_PYTHON}" "${here}/../mpi/run_job.py" --ranks=3 --timeout=90
                     --fails "--prints=exited with status 66" --
                     $<TARGET_FILE:plumbrun> -n 3 $<TARGET_FILE:check_native_cases>)
    plumb_host_environment(environment)
    list(APPEND environment ${${set}_environment})
    set_tests_properties(check.native.${set} PROPERTIES ENVIRONMENT "${environment}" LABELS native
                                                        TIMEOUT 120 PROCESSORS 2)
  endforeach()
endif()

if(TARGET hello)
  foreach(example IN ITEMS hello halo hash_table queue wavefront)
    plumb_native_test(NAME check.silent.${example} RANKS 3 ${PLUMB_SET_default}
                      WRAPPER ${score} --silent COMMAND $<TARGET_FILE:${example}>)
  endforeach()
endif()

if(PLUMB_FULL_SUITE)
  plumb_native_test(NAME check.silent.native_suite RANKS 2 COUNTS shm>0 WRAPPER ${score} --silent
                    FILTER "Locks.*/Allocated:Fence.*/Allocated:SignalCounters.*")
endif()

if(NOT PLUMB_WITH_MPI OR NOT has_wrong_programs)
  return()
endif()

# cases_job(NAME HOST TRANSPORT_SET RANKS SOURCE command...)
function(cases_job name host set ranks source)
  plumb_mpi_test(NAME check.${host}.${set}.${name} HOST ${host} RANKS ${ranks} COMMAND ${ARGN}
                 WRAPPER ${score} "${here}/${source}" ENVIRONMENT ${${set}_environment}
                 FAILS PRINTS "${failing}")
endfunction()

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  cases_program(check_cases_${host} mpi_cases.c plumb_host_${host} Threads::Threads)
  plumb_build_for(check_cases_${host} mpi)
endforeach()
cases_job(allocate openmpi default 3 mpi_cases.c $<TARGET_FILE:check_cases_openmpi> allocate)
cases_job(dynamic openmpi tcp 3 mpi_cases.c $<TARGET_FILE:check_cases_openmpi> dynamic)
if(NOT PLUMB_FULL_SUITE)
  return()
endif()
cases_job(create openmpi default 3 mpi_cases.c $<TARGET_FILE:check_cases_openmpi> create)
cases_job(shared openmpi default 3 mpi_cases.c $<TARGET_FILE:check_cases_openmpi> shared)
cases_job(create mpich tcp 3 mpi_cases.c $<TARGET_FILE:check_cases_mpich> create)
cases_job(python openmpi default 2 wrong.py "${PLUMB_TEST_PYTHON}" "${here}/wrong.py")

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  set(program "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/check_fortran_${host}")
  add_custom_command(OUTPUT "${program}"
                     COMMAND "${PLUMB_MPIFORT_${host}}" -g -o "${program}" "${here}/wrong.f90"
                     DEPENDS wrong.f90 VERBATIM)
  add_custom_target(build_check_fortran_${host} ALL DEPENDS "${program}")
  cases_job(fortran ${host} default 2 wrong.f90 "${program}")
endforeach()

set(one_case $<TARGET_FILE:check_cases_openmpi> allocate two_puts)
plumb_mpi_test(NAME check.openmpi.default.one_rank_only HOST openmpi RANKS 3 COMMAND ${one_case}
               LAUNCHER "${PLUMB_MPIEXEC_openmpi}" -n 1 env PLUMB_CHECK=1
                        "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}/plumb-mpi" ${one_case} : -n 2
               COUNTS puts=4 PRINTS "PLUMB_CHECK is not set on every rank")

plumb_mpi_test(NAME check.silent.mpi_suite HOST openmpi RANKS 4 COUNTS shm>0
               WRAPPER ${score} --silent COMMAND $<TARGET_FILE:mpi_suite_openmpi>
               --gtest_filter=S19.*/Allocated:S20.*/Allocated:S23.*/Allocated)
