# The suite and a small program, built for MPI's standard ABI. That ABI has no Fortran binding yet.

list(TRANSFORM suite_sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/../")
add_executable(mpi_suite_abi ${suite_sources})
target_include_directories(mpi_suite_abi PRIVATE ..)
target_link_libraries(mpi_suite_abi PRIVATE plumb_host_abi GTest::gtest)
set_target_properties(mpi_suite_abi PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)

foreach(set IN ITEMS default tcp)
  set(counts ${${set}_counts} ${${set}_long_copies} "self>0" "bounced>0")
  suite_job(scenarios abi ${set} 4 "S??.*-${special}" COUNTS ${counts})
  suite_job(semantics abi ${set} 4 "-S??.*:Model.*:${special}" COUNTS ${counts})
  suite_job(model abi ${set} 3 "Model.*-${special}" COUNTS ${counts})
  suite_job(threads abi ${set} 2 "AloneThreads.*-*Shared*" OPTIONS --thread-multiple
            COUNTS ${${set}_counts})
endforeach()
suite_job(shared abi default 4 "*Shared*-Heavy*" ${mapped})
suite_job(requests abi tcp 2 "AloneTcp.*" COUNTS ${tcp_counts})

add_executable(ring_abi ../programs/ring.c)
target_link_libraries(ring_abi PRIVATE plumb_host_abi)
set(ring $<TARGET_FILE:ring_abi>)
program_job(preloaded abi default COMMAND ${ring} COUNTS puts=2 gets=2 atomics=2 shm=6)
program_job(named abi default COMMAND --mpi abi env ${ring} COUNTS puts=2 gets=2 atomics=2 shm=6)
program_job(session abi tcp COMMAND ${ring} session COUNTS puts=2 tcp=6)
program_job(fatal_by_default abi default FAILS COMMAND ${ring} overrun
            PRINTS "plumb: MPI_Put: 4 bytes at byte offset 12 lie outside the window")

# One implementation may have two ABIs, and each one's adapter must leave the other's program alone.
foreach(host IN ITEMS openmpi mpich abi)
  add_executable(lone_put_${host} ../../plumb-mpi/calls_one_put.c ../../plumb-mpi/one_put.c)
  target_link_libraries(lone_put_${host} PRIVATE plumb_host_${host})
endforeach()

function(wrong_adapter_job host adapter)
  set(test mpi.${host}.default.under_adapter_for_${adapter})
  add_test(NAME ${test} COMMAND "${PLUMB_MPIEXEC_${host}}" -n 1 $<TARGET_FILE:plumb-mpi>
                                --mpi ${adapter} $<TARGET_FILE:lone_put_${host}>)
  set_tests_properties(${test} PROPERTIES LABELS mpi TIMEOUT 60 FAIL_REGULAR_EXPRESSION "puts=[1-9]"
    ENVIRONMENT "${PLUMB_LOOPBACK_ONLY};PLUMB_STATS=1;LSAN_OPTIONS=detect_leaks=0")
endfunction()
foreach(other IN ITEMS openmpi mpich)
  wrong_adapter_job(abi ${other})
  wrong_adapter_job(${other} abi)
endforeach()
