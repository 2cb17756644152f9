# What can be seen only from outside a job: its audit report, and how it ends.

add_executable(audited_job audited.cpp)
add_executable(ending_job ending.cpp)
target_compile_options(audited_job PRIVATE -gdwarf-4)  # Which any addr2line reads.
target_link_libraries(audited_job PRIVATE plumb::plumb)
target_link_libraries(ending_job PRIVATE plumb::static)

foreach(job IN ITEMS audited ending)
  plumb_build_for(${job}_job native)
  add_test(NAME native.${job}
           COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/${job}_test.py"
                   $<TARGET_FILE:plumbrun> $<TARGET_FILE:${job}_job>)
  set_tests_properties(native.${job} PROPERTIES TIMEOUT 120 LABELS native)
endforeach()
