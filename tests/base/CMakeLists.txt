plumb_unit_test(base text_test.cpp settings_test.cpp settings_page_test.cpp counters_test.cpp
                audit_test.cpp report_test.cpp LABELS threads cross)
target_compile_definitions(base_test PRIVATE
  PLUMB_SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")

# What a process writes as it ends, and whether addr2line understands it.
if(PLUMB_FULL_SUITE)
  add_executable(exit_reporter exit_reporter.cpp)
  target_link_libraries(exit_reporter PRIVATE plumb_core)
  target_compile_options(exit_reporter PRIVATE -g1)
  add_test(NAME base.exit_report
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/exit_report_test.sh" $<TARGET_FILE:exit_reporter>)
  set_tests_properties(base.exit_report PROPERTIES TIMEOUT 60 LABELS "unit;quick")
endif()
