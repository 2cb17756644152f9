# plumb_map_own_memory. tests/mpi/Suite.cmake also runs the MPI suite with it.

include(../native/NativeTest.cmake)

add_executable(own_windows_test windows_test.cpp)
target_include_directories(own_windows_test PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(own_windows_test PRIVATE plumb::plumb GTest::gtest)
plumb_build_for(own_windows_test native threads cross)
set(cases COMMAND $<TARGET_FILE:own_windows_test>)

if(CMAKE_CROSSCOMPILING)  # qemu-user has no userfaultfd.
  plumb_native_test(NAME own_memory.emulated RANKS 2 ${cases} --gtest_filter=Unmoved.*
                    COUNTS moved=0 unmoved=2 LABELS cross)
  return()
endif()

plumb_unit_test(own_memory claims_test.cpp LABELS threads)
# Not `quick`: that set must pass in a container without userfaultfd or user namespaces.
set_tests_properties(unit.own_memory PROPERTIES LABELS "unit;threads")

plumb_native_test(NAME own_memory.mapped RANKS 3 ${cases} --gtest_filter=Mapped.*
                  COUNTS puts=30 shm=30 cma=0 moved=32 unmoved=0)
plumb_native_test(NAME own_memory.mixed RANKS 2 ${cases} --gtest_filter=Mixed.*
                  COUNTS moved>0 unmoved_stack=1 cma>0 LABELS threads)
plumb_native_test(NAME own_memory.no_peer RANKS 2 ${cases} --gtest_filter=Unmoved.*
                  ENVIRONMENT PLUMB_TRANSPORTS=tcp,self COUNTS moved=0 unmoved_no_peer=2 tcp=2)

if(NOT PLUMB_FULL_SUITE)
  # ThreadSanitizer's own thread rules out a user namespace.
  set_tests_properties(unit.own_memory PROPERTIES ENVIRONMENT "GTEST_FILTER=-Devices.*:*OfMuchMemory*")
  return()
endif()

add_executable(own_memory_cost cost.cpp)
target_include_directories(own_memory_cost PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(own_memory_cost PRIVATE plumb::plumb)
target_compile_options(own_memory_cost PRIVATE -O2)
plumb_build_for(own_memory_cost native)
plumb_native_test(NAME own_memory.cost RANKS 2 COMMAND $<TARGET_FILE:own_memory_cost> 1
                  COUNTS moved=42 unmoved=0 PRINTS "The owner's random load")
