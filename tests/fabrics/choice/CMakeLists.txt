# The choice of libfabric's provider and NIC.

add_executable(choice_test nic_test.cpp ranking_test.cpp)
target_link_libraries(choice_test PRIVATE plumb_ofi_choice GTest::gmock GTest::gtest_main)
plumb_build_for(choice_test unit)
add_test(NAME unit.fabrics.choice COMMAND choice_test)
set_tests_properties(unit.fabrics.choice PROPERTIES TIMEOUT 60 LABELS unit)

if(PLUMB_BUILD_EXAMPLES)
  plumb_add_plugin(blocked_offer_plugin ofi "${CMAKE_CURRENT_BINARY_DIR}/blocked" blocked_offer.cpp)
  target_link_libraries(blocked_offer_plugin PRIVATE plumb_ofi_objects)
  plumb_build_for(blocked_offer_plugin native)
  plumb_native_test(NAME fabrics.next_offer RANKS 2 COMMAND $<TARGET_FILE:hello> TIMEOUT 60
                    ENVIRONMENT PLUMB_TRANSPORTS=ofi,self ${over_ofi_rxm}
                                "PLUMB_PLUGIN_PATH=${CMAKE_CURRENT_BINARY_DIR}/blocked"
                    PRINTS "on lo serves in place of .*Address already in use" COUNTS ofi>0 tcp=0)
endif()
