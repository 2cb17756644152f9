# These check that the benchmarks run and report truly. They assert no speed.
if(TARGET plumb-bench)
  plumb_build_for(plumb-bench tools)
endif()
if(CMAKE_CROSSCOMPILING OR NOT PLUMB_FULL_SUITE)
  return()
endif()
include("${PROJECT_SOURCE_DIR}/tests/mpi/MpiTest.cmake")

foreach(program IN ITEMS compare overhead plumb_bench)
  add_test(NAME bench.${program}
           COMMAND "${PLUMB_TEST_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${program}_test.py")
  set_tests_properties(bench.${program} PROPERTIES
    ENVIRONMENT "PLUMB_TEST_BUILD=${PROJECT_BINARY_DIR}" LABELS tools TIMEOUT 240 PROCESSORS 2)
endforeach()
