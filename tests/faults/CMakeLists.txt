add_executable(faults_test connection_test.cpp death_test.cpp detach_test.cpp domain_test.cpp
                           injection.cpp job.cpp landing_test.cpp lock_wait_test.cpp
                           notice_test.cpp other_user_test.cpp random_kill_test.cpp
                           shortage_test.cpp surroundings_test.cpp workload.cpp)
target_include_directories(faults_test PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(faults_test PRIVATE plumb::static fmt::fmt GTest::gmock GTest::gtest_main)
plumb_build_for(faults_test faults)

# The static library's calls of these go through injection.cpp.
foreach(call accept4 epoll_create1 epoll_ctl eventfd ftruncate memfd_create mmap open pipe2 readv
             recv send sendmsg socket timerfd_create)
  target_link_options(faults_test PRIVATE "LINKER:--wrap=${call}")
endforeach()

function(add_fault_test name filter)
  add_test(NAME faults.${name} COMMAND ${ARGN} $<TARGET_FILE:faults_test> "--gtest_filter=${filter}")
  set(fabrics "PLUMB_PLUGIN_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plumb" "FI_PROVIDER=tcp,ofi_rxm"
              UCX_TLS=tcp "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp'")
  set_tests_properties(faults.${name} PROPERTIES TIMEOUT 300 LABELS faults
                                                 ENVIRONMENT "${PLUMB_LOOPBACK_ONLY};${fabrics}")
endfunction()

add_fault_test(death "Death*:Reset.*")
add_fault_test(death.ofi "Fabrics/Death.*/ofi_self")
add_fault_test(death.ucx "Fabrics/Death.*/ucx_self")
add_fault_test(detach "Fabrics/Detach.*")
add_fault_test(domains "Domains.*")
add_fault_test(landing "Landing.*")
add_fault_test(lock_wait "LockWait*")
add_fault_test(notice "Notice.*:NoticeTree.*")
add_fault_test(random_kill "RandomKill.*")
if(PLUMB_FULL_SUITE)
  add_fault_test(notice.fabrics "Fabrics/Notice.*")
endif()
if(PLUMB_SANITIZE)
  # UBSan opens a pipe to check a vptr, and reports a fault if there is no descriptor left for it.
  # ASan's heap cannot be exhausted by a limit on address space.
  add_fault_test(shortage "Shortage.*-*OfDescriptorsThatLasts*:*OfHeap*")
else()
  add_fault_test(shortage "*Shortage.*:DescriptorsRunOut.*")
endif()
add_fault_test(other_user "OtherUser.*" "${CMAKE_CURRENT_SOURCE_DIR}/with_many_users")
# All the rest. The user namespace lets them mount, also where the tests do not run as root.
set(listed "*Death*:Reset.*:*/Detach.*:Landing.*:LockWait*:*Notice.*:*RandomKill.*:*Shortage.*")
string(APPEND listed ":OtherUser.*:DescriptorsRunOut.*:Domains.*:NoticeTree.*")
add_fault_test(surroundings "-${listed}" unshare --map-root-user)
