if(NOT TARGET plumb-info)
  return()
endif()

plumb_core_test_labels(labels tools)
plumb_build_for(plumb-info ${labels})
add_test(NAME tools.info
         COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/info_test.py")
set_tests_properties(tools.info PROPERTIES TIMEOUT 120 LABELS "${labels}"
  ENVIRONMENT "${PLUMB_LOOPBACK_ONLY}"
  ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:$<TARGET_FILE_DIR:plumb-info>")

add_test(NAME manual.troubleshooting
         COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/troubleshooting_test.py")
set_tests_properties(manual.troubleshooting PROPERTIES TIMEOUT 60)
