plumb_unit_test(wire target_checks_test.cpp vectors_test.cpp LABELS cross)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(rapidcheck REQUIRED)
  target_sources(wire_test PRIVATE properties_test.cpp)
  target_link_libraries(wire_test PRIVATE rapidcheck)
  set_tests_properties(unit.wire PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=200")
endif()
