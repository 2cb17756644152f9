# mpi_suite_<host>, the GoogleTest program, and its jobs. harness/job.hpp explains the case names.

set(suite_sources
    harness/arithmetic.cpp
    harness/bytes.cpp
    harness/handles.cpp
    harness/job.cpp
    harness/main.cpp
    harness/refusal.cpp
    harness/window.cpp
    model/execute.cpp
    model/generate.cpp
    model/model_test.cpp
    model/program.cpp
    model/shrink.cpp
    scenarios/alignment_test.cpp
    scenarios/atomics_test.cpp
    scenarios/datatypes_test.cpp
    scenarios/edges_test.cpp
    scenarios/locks_test.cpp
    scenarios/objects_test.cpp
    scenarios/overlap_test.cpp
    scenarios/progress_test.cpp
    scenarios/resources_test.cpp
    scenarios/threads_test.cpp
    semantics/catalogue.cpp
    semantics/creation_test.cpp
    semantics/derived_test.cpp
    semantics/epochs_test.cpp
    semantics/large_count_test.cpp
    semantics/objects_test.cpp
    semantics/predefined_test.cpp
    semantics/refusals_test.cpp
    semantics/requests_test.cpp)
if(PLUMB_FULL_SUITE)
  list(APPEND suite_sources scenarios/large_test.cpp)
  # It fills and checks gigabytes.
  set_source_files_properties(scenarios/large_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

# suite_job(NAME HOST TRANSPORT_SET RANKS FILTER [OPTIONS flag...] keywords of plumb_mpi_test...)
function(suite_job name host transports ranks filter)
  cmake_parse_arguments(PARSE_ARGV 5 arg "" "" "OPTIONS;COUNTS;LABELS")
  plumb_mpi_test(NAME mpi.${host}.${transports}.${name} HOST ${host} RANKS ${ranks}
                 COMMAND $<TARGET_FILE:mpi_suite_${host}> --gtest_filter=${filter} ${arg_OPTIONS}
                 ENVIRONMENT ${${transports}_environment} PLUMB_TEST_PROGRAMS=${random_programs}
                 COUNTS ${arg_COUNTS} LABELS ${arg_LABELS})
endfunction()

# Under a checker, which is slow, each host and each set runs, but not each pair of them.
if(PLUMB_FULL_SUITE)
  set(openmpi_sets ${transport_sets})
  set(mpich_sets ${transport_sets})
  set(random_programs 3)
else()
  set(openmpi_sets default tcp_cma)
  set(mpich_sets tcp)
  set(random_programs 1)
endif()

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_executable(mpi_suite_${host} ${suite_sources})
  target_include_directories(mpi_suite_${host} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(mpi_suite_${host} PRIVATE plumb_host_${host} GTest::gtest)
  # Parsing GoogleTest's headers is most of the cost.
  set_target_properties(mpi_suite_${host} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  plumb_build_for(mpi_suite_${host} mpi threads)

  set(special "*Shared*:Heavy*:Alone*")
  foreach(set IN LISTS ${host}_sets)
    set(counts ${${set}_counts} ${${set}_long_copies} "self>0" "bounced>0")
    suite_job(scenarios ${host} ${set} 4 "S??.*-${special}" COUNTS ${counts})
    suite_job(semantics ${host} ${set} 4 "-S??.*:Model.*:${special}" COUNTS ${counts})
    suite_job(model ${host} ${set} 3 "Model.*-${special}" COUNTS ${counts})
    suite_job(threads ${host} ${set} 2 "AloneThreads.*-*Shared*" OPTIONS --thread-multiple
              COUNTS ${${set}_counts} LABELS threads)
  endforeach()

  suite_job(one_rank ${host} default 1 "S14.*" COUNTS self=12 "shm=0")
  suite_job(unserved ${host} default 2 "AloneUnserved.*" COUNTS puts=4 gets=0 atomics=0)
  suite_job(requests ${host} tcp 2 "AloneTcp.*" COUNTS ${tcp_counts})
endforeach()

# A shared window is mapped even where the settings rule out shm.
set(mapped OPTIONS --thread-multiple COUNTS "shm>0" "cma=0" "tcp=0")
suite_job(shared openmpi default 4 "*Shared*-Heavy*" ${mapped})
# One case adds a created window, which is not.
suite_job(shared mpich tcp 4 "*Shared*-Heavy*:S32.TwoWindowsOverOneCell*" ${mapped})

# The suite again with the program's own memory moved. Under a checker, only a part of it.
set(own_memory_environment PLUMB_MAP_OWN_MEMORY=1)
set(moved COUNTS "moved>0" "unmoved_no_protection=0" "shm>0" "tcp=0")
suite_job(scenarios openmpi own_memory 4 "S??.*-${special}" ${moved})
suite_job(threads openmpi own_memory 2 "AloneThreads.*-*Shared*" OPTIONS --thread-multiple ${moved}
          LABELS threads)
if(PLUMB_FULL_SUITE)
  suite_job(semantics openmpi own_memory 4 "-S??.*:Model.*:${special}" ${moved})
  suite_job(model openmpi own_memory 3 "Model.*-${special}" ${moved})
  suite_job(shared openmpi own_memory 4 "*Shared*-Heavy*" OPTIONS --thread-multiple COUNTS "shm>0")
  suite_job(scenarios mpich own_memory 4 "S??.*-${special}" ${moved})
endif()

# The heavy cases run once on each set. S12 takes 5 GB; only MPICH has its MPI_Put_c.
if(PLUMB_FULL_SUITE)
  suite_job(S24 mpich default 2 "HeavyS24.*" COUNTS ${default_counts})
  suite_job(S24 openmpi tcp_cma 2 "HeavyS24.*" COUNTS ${tcp_cma_counts})
  suite_job(S24 openmpi tcp 2 "HeavyS24.*" COUNTS ${tcp_counts})
  suite_job(S12 openmpi default 2 "HeavyS12.*/Allocated" COUNTS shm=5)
  suite_job(S12 mpich tcp_cma 2 "HeavyS12.*/CreatedOnMalloc" COUNTS "cma>2" "shm=0")
  suite_job(S12 mpich tcp 2 "HeavyS12.*/DynamicOnMalloc" COUNTS tcp=5)
  set_tests_properties(mpi.openmpi.default.S12 mpi.mpich.tcp_cma.S12 mpi.mpich.tcp.S12
                       PROPERTIES RESOURCE_LOCK gigabytes)
endif()
