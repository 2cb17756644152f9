add_library(transport_station OBJECT EXCLUDE_FROM_ALL station.cpp)
target_link_libraries(transport_station PUBLIC plumb_core)

plumb_unit_test(transports message_test.cpp shm_test.cpp tcp_test.cpp tcp_interfaces_test.cpp
                LABELS cross)
target_link_libraries(transports_test PRIVATE transport_station)
if(NOT CMAKE_CROSSCOMPILING) # qemu-user has no cross-memory attach.
  target_sources(transports_test PRIVATE cma_test.cpp)
endif()

if(PLUMB_FULL_SUITE)
  add_executable(tcp_network_test tcp_network_test.cpp)
  target_link_libraries(tcp_network_test PRIVATE transport_station GTest::gmock GTest::gtest_main)
  add_test(NAME cluster.tcp_network
           COMMAND unshare --map-root-user --net $<TARGET_FILE:tcp_network_test>)
  set_tests_properties(cluster.tcp_network PROPERTIES TIMEOUT 180 LABELS cluster)
endif()
