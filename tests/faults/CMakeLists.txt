add_executable(faults_test death_test.cpp injection.cpp job.cpp shortage_test.cpp
                           surroundings_test.cpp workload.cpp)
target_include_directories(faults_test PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(faults_test PRIVATE plumb::static GTest::gmock GTest::gtest_main)
plumb_build_for(faults_test faults)

# The static library's calls of these go through injection.cpp.
foreach(call accept4 epoll_create1 epoll_ctl eventfd ftruncate memfd_create mmap open pipe2 readv
             recv send sendmsg socket timerfd_create)
  target_link_options(faults_test PRIVATE "LINKER:--wrap=${call}")
endforeach()

function(add_fault_test name filter)
  add_test(NAME faults.${name} COMMAND ${ARGN} $<TARGET_FILE:faults_test> "--gtest_filter=${filter}")
  set_tests_properties(faults.${name} PROPERTIES TIMEOUT 300 LABELS faults)
endfunction()

add_fault_test(death "Death*:Reset.*")
if(PLUMB_SANITIZE MATCHES undefined)
  # UBSan opens a pipe to check a vptr, and reports a fault if there is no descriptor left for it.
  add_fault_test(shortage "Shortage.*-*OfDescriptorsThatLasts*")
else()
  add_fault_test(shortage "Shortage.*")
endif()
# All the rest. The user namespace lets them mount, also where the tests do not run as root.
add_fault_test(surroundings "-Death*:Reset.*:Shortage.*" unshare --map-root-user)
