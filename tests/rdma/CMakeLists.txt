# Programs that need the guest's card. CTest does not run them: jobs.py lists their jobs.

if(CMAKE_CROSSCOMPILING OR NOT PLUMB_FULL_SUITE)
  return()
endif()

# Like native_test, it runs on every rank of a job.
add_executable(rdma_test ../native/harness.cpp ../native/main.cpp one_sided_test.cpp)
target_link_libraries(rdma_test PRIVATE plumb::plumb GTest::gtest)

# Like faults_test, it starts its own ranks, since a launcher would end the survivor.
add_executable(rdma_death_test ../faults/job.cpp ../faults/workload.cpp death_test.cpp)
target_link_libraries(rdma_death_test PRIVATE plumb::plumb GTest::gmock GTest::gtest_main)

foreach(program IN ITEMS rdma_test rdma_death_test)
  target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}")
  set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  plumb_build_for(${program} rdma)
endforeach()
