plumb_unit_test(base text_test.cpp settings_test.cpp settings_page_test.cpp counters_test.cpp
                rank_list_test.cpp report_test.cpp LABELS threads cross)
target_compile_definitions(base_test PRIVATE
  PLUMB_SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")
