plumb_unit_test(memory descriptor_server_test.cpp heap_test.cpp segment_test.cpp
                LABELS cross threads)

if(CMAKE_CROSSCOMPILING)  # qemu-user ignores MADV_REMOVE, whose effect these two observe.
  set_tests_properties(unit.memory PROPERTIES ENVIRONMENT
                       "GTEST_FILTER=-*GiveThemBack:*StaleMappingReachesNoLiveData")
endif()
