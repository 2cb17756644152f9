# What the suites under tests/ share.

option(PLUMB_FULL_SUITE "Also build the tests that gain nothing from a checker" ON)
set(PLUMB_TEST_LABELS "" CACHE STRING "Build only the tests that have one of these labels")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

# Optimising a test takes longer than running it.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_compile_options(-O0)

find_program(PLUMB_TEST_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED
             DOC "The distribution's Python, which sees its mpi4py")

# The hosts that every suite can count on. tests/mpi/abi has the tests of the third.
list(REMOVE_ITEM PLUMB_MPI_HOSTS abi)

# The environment that keeps the fabrics and both MPIs on loopback.
file(STRINGS "${PROJECT_SOURCE_DIR}/tests/mpi/hosts.env" PLUMB_LOOPBACK_ONLY REGEX "^[A-Z]")

if(CMAKE_CROSSCOMPILING)
  include(CrossTesting)
else()
  find_package(GTest REQUIRED)
endif()

# plumb_build_for(TARGET labels...): leaves a test program out of a build that runs none of the
# labels of its tests.
function(plumb_build_for target)
  foreach(label IN LISTS ARGN)
    if(label IN_LIST PLUMB_TEST_LABELS)
      return()
    endif()
  endforeach()
  if(PLUMB_TEST_LABELS)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# plumb_core_test_labels(VARIABLE labels...): those labels, and `quick` unless the build has LTO. Then
# each program that links the core optimises it anew, which takes minutes.
function(plumb_core_test_labels variable)
  set(labels ${ARGN})
  if(NOT "$CACHE{CMAKE_INTERPROCEDURAL_OPTIMIZATION}")
    list(APPEND labels quick)
  endif()
  set(${variable} ${labels} PARENT_SCOPE)
endfunction()

# plumb_unit_test(NAME sources... [LABELS more...]): a single-process GoogleTest program over the
# core.
function(plumb_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LABELS)
  plumb_core_test_labels(labels unit ${arg_LABELS})
  add_executable(${name}_test ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}_test PRIVATE plumb_core GTest::gmock GTest::gtest_main)
  plumb_build_for(${name}_test ${labels})
  add_test(NAME unit.${name} COMMAND ${name}_test)
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120 LABELS "${labels}")
endfunction()
