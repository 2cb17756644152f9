plumb_unit_test(diagnosis audit_test.cpp LABELS threads cross)

# What a process writes as it ends, and whether addr2line understands it.
if(PLUMB_FULL_SUITE)
  add_executable(exit_reporter exit_reporter.cpp)
  target_link_libraries(exit_reporter PRIVATE plumb_core)
  target_compile_options(exit_reporter PRIVATE -g1)
  add_test(NAME diagnosis.exit_report
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/exit_report_test.sh" $<TARGET_FILE:exit_reporter>)
  set_tests_properties(diagnosis.exit_report PROPERTIES TIMEOUT 60 LABELS "unit;quick")
endif()
