# Erroneous and odd calls, on each host alone and under plumb.

plumb_host_environment(environment)
# The hosts leak, and so does a case whose call is refused.
list(APPEND environment LSAN_OPTIONS=detect_leaks=0 PYTHONDONTWRITEBYTECODE=1
     TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1)

function(tolerance_job host name)
  set(test mpi.${host}.${name}.tolerance)
  add_test(NAME ${test} COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/compare.py"
                                "${PLUMB_MPIEXEC_${host}}" $<TARGET_FILE:tolerance_${host}> ${ARGN})
  set(settings ${environment} PLUMB_STATS=1 ${${name}_environment})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${settings}" LABELS mpi TIMEOUT 300
                                          PROCESSORS 2)
endfunction()

foreach(host IN ITEMS openmpi mpich)
  add_executable(tolerance_${host} datatypes.cpp epochs.cpp memory.cpp operations.cpp overlaps.cpp
                                   requests.cpp trial.cpp window.cpp)
  target_link_libraries(tolerance_${host} PRIVATE plumb_host_${host})
  set_target_properties(tolerance_${host} PROPERTIES UNITY_BUILD ON)
  plumb_build_for(tolerance_${host} mpi)

  foreach(transports IN LISTS ${host}_sets)
    tolerance_job(${host} ${transports}
                  --under "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}/plumb-mpi")
  endforeach()
  # A checker would only judge the host.
  if(PLUMB_FULL_SUITE)
    tolerance_job(${host} alone)
  endif()
endforeach()
