# The suite of the native API: one program, which every rank of a job runs.

include(NativeTest.cmake)
plumb_transport_sets()

add_executable(native_test arguments_test.cpp atomics_test.cpp cxx_test.cpp dynamic_test.cpp
                           epoch_test.cpp harness.cpp lock_test.cpp main.cpp memory_test.cpp
                           overlap_test.cpp reductions.cpp refusal_test.cpp signal_test.cpp
                           team_test.cpp threads_test.cpp transfer_test.cpp value_test.cpp)
target_link_libraries(native_test PRIVATE plumb::plumb GTest::gtest)
# Parsing GoogleTest is most of what compiling the suite costs, so it is done once.
set_target_properties(native_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
plumb_build_for(native_test native quick threads cross)

# The whole suite, on each set of transports.
plumb_native_test(NAME native.alone RANKS 1 COUNTS self>0 shm=0 cma=0 tcp=0 bounced>0)
plumb_native_test(NAME native.default.2 RANKS 2 ${PLUMB_SET_default} COUNTS cma>0 LABELS quick)
plumb_native_test(NAME native.shm.3 RANKS 3 ${PLUMB_SET_shm})
plumb_native_test(NAME native.cma.2 RANKS 2 ${PLUMB_SET_cma} COUNTS cma>0)
plumb_native_test(NAME native.tcp.3 RANKS 3 ${PLUMB_SET_tcp})

# Four ranks for what needs a crowd: two readers and two writers, or teams that are not pairs.
set(crowd "Locks.*:Neighbors.*:Fence.*:Teams.*:Memory.*:*NoUpdate*:TryLock.*:AllToAll.*")
plumb_native_test(NAME native.default.4 RANKS 4 FILTER "${crowd}" ${PLUMB_SET_default})
plumb_native_test(NAME native.cma.4 RANKS 4 FILTER "${crowd}-*OnHeap" ${PLUMB_SET_cma})
plumb_native_test(NAME native.default.8 RANKS 8 FILTER "*S42*:AllToAll.*:*StreamsToOne" ${PLUMB_SET_default})

plumb_native_test(NAME native.deferred_locks RANKS 3 FILTER "Locks.*:Threads.EachLocks*"
                  ${PLUMB_SET_tcp} ENVIRONMENT PLUMB_LOCKS=deferred)

# These tests have no operands to bounce, so the count is that of the copies.
set(copies FILTER "Transfer.*OnMalloc:Requests.*OnMalloc:Regions.*OnMalloc" COUNTS cma>0 bounced>0)
plumb_native_test(NAME native.copy_alignment.8 RANKS 2 ${copies} ${PLUMB_SET_default}
                  ENVIRONMENT PLUMB_COPY_ALIGNMENT=8)
plumb_native_test(NAME native.copy_alignment.64 RANKS 3 ${copies} ${PLUMB_SET_cma}
                  ENVIRONMENT PLUMB_COPY_ALIGNMENT=64 LABELS quick)

foreach(set IN ITEMS default cma)
  plumb_native_test(NAME native.threads.${set} RANKS 2 FILTER "*Threads*" ${PLUMB_SET_${set}}
                    LABELS threads)
endforeach()

# What an emulator has time for: all that touches memory at an odd address.
string(JOIN ":" odd Transfer.EveryOffset* Transfer.BetweenEvery* Atomics.Every* Atomics.*Anywhere*
       Atomics.Compare* Atomics.AWide* Refusal.* Memory.Windows* Memory.Contig* Teams.* Cxx.*
       Signals.ARefused* Signals.*Strided* CxxValues.*)
foreach(set IN ITEMS default tcp)
  plumb_native_test(NAME native.odd_addresses.${set} RANKS 2 ${PLUMB_SET_${set}}
                    FILTER "${odd}-*OnHeap:*/Dynamic*:*/Shared" LABELS cross)
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(jobs)
endif()

if(PLUMB_FULL_SUITE)
  add_test(NAME native.must_not_compile
           COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/must_not_compile.py"
                   "${CMAKE_CXX_COMPILER}" "${PROJECT_SOURCE_DIR}/include")
  set_tests_properties(native.must_not_compile PROPERTIES TIMEOUT 120 LABELS native)
endif()
