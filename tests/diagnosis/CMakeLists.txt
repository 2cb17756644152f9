plumb_unit_test(diagnosis audit_test.cpp waits_test.cpp LABELS threads cross)

if(CMAKE_CROSSCOMPILING)
  return()
endif()
include(../mpi/MpiTest.cmake)
plumb_host_environment(environment)

# diagnosis_test(NAME LABELS SCRIPT arguments...)
function(diagnosis_test name labels script)
  add_test(NAME diagnosis.${name}
           COMMAND "${PLUMB_TEST_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties(diagnosis.${name} PROPERTIES TIMEOUT 300 LABELS "${labels}"
                                                    ENVIRONMENT "${environment}")
endfunction()

# The header's functions are frames of their own in the first, and inlined in the second.
set(levels 0)
if(PLUMB_FULL_SUITE)
  list(APPEND levels 2)
endif()
foreach(level IN LISTS levels)
  add_executable(native_cases_${level} native_cases.cpp)
  target_compile_options(native_cases_${level} PRIVATE -g -O${level})
  target_link_libraries(native_cases_${level} PRIVATE plumb::plumb)
  plumb_build_for(native_cases_${level} native)
  list(APPEND programs $<TARGET_FILE:native_cases_${level}>)
endforeach()
diagnosis_test(native native native_test.py $<TARGET_FILE:plumbrun> ${programs})

# What a process writes as it ends, and whether addr2line understands it.
if(PLUMB_FULL_SUITE)
  add_executable(exit_reporter exit_reporter.cpp)
  target_link_libraries(exit_reporter PRIVATE plumb_core)
  target_compile_options(exit_reporter PRIVATE -g1)
  add_test(NAME diagnosis.exit_report
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/exit_report_test.sh" $<TARGET_FILE:exit_reporter>)
  set_tests_properties(diagnosis.exit_report PROPERTIES TIMEOUT 60 LABELS "unit;quick")

  # These compile their programs as a user would.
  foreach(host IN LISTS PLUMB_MPI_HOSTS)
    if(NOT host STREQUAL abi)
      diagnosis_test(${host} mpi mpi_test.py ${host} $<TARGET_FILE:plumb-mpi>
                     "${PLUMB_MPIEXEC_${host}}" "${PLUMB_MPICC_${host}}" "${PLUMB_MPIFORT_${host}}")
      diagnosis_test(page.${host} mpi page_test.py $<TARGET_FILE:plumb-mpi>
                     "${PLUMB_MPIEXEC_${host}}" "${PLUMB_MPICC_${host}}")
    endif()
  endforeach()
endif()
