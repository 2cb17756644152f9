# Each example checks its own result and prints "ok".

if(NOT TARGET hello)
  return()
endif()
include(../native/NativeTest.cmake)
plumb_transport_sets()

foreach(example IN ITEMS hello halo hash_table)
  set(run COMMAND $<TARGET_FILE:${example}> PRINTS "(?m)^ok$")
  plumb_native_test(NAME example.${example}.alone RANKS 1 ${run} COUNTS self>0 LABELS quick cross)
  plumb_native_test(NAME example.${example}.default RANKS 4 ${run} ${PLUMB_SET_default}
                    LABELS quick cross)
  plumb_native_test(NAME example.${example}.shm RANKS 2 ${run} ${PLUMB_SET_shm})
  plumb_native_test(NAME example.${example}.cma RANKS 2 ${run} ${PLUMB_SET_cma} LABELS quick)
  plumb_native_test(NAME example.${example}.tcp RANKS 3 ${run} ${PLUMB_SET_tcp} LABELS cross)
endforeach()

foreach(example IN ITEMS queue wavefront)
  set(run COMMAND $<TARGET_FILE:${example}> PRINTS "(?m)^ok$")
  plumb_native_test(NAME example.${example}.default RANKS 4 ${run} ${PLUMB_SET_default} LABELS quick)
  plumb_native_test(NAME example.${example}.tcp RANKS 3 ${run} ${PLUMB_SET_tcp} LABELS cross)
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME example.arguments
           COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/arguments_test.py"
                   $<TARGET_FILE:plumbrun> $<TARGET_FILE_DIR:hello>)
  set_tests_properties(example.arguments PROPERTIES TIMEOUT 120 LABELS native)
endif()

# Under each MPI's own launcher, whose socket and environment plumb must leave to the MPI.
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_executable(inside_${host} "${PROJECT_SOURCE_DIR}/examples/inside_mpi.c")
  target_link_libraries(inside_${host} PRIVATE plumb::plumb plumb_host_${host})
  plumb_build_for(inside_${host} native mpi)
  foreach(set IN ITEMS default tcp)
    plumb_mpi_test(NAME example.inside_mpi.${host}.${set} HOST ${host} RANKS 3 LINKED
                   COMMAND $<TARGET_FILE:inside_${host}> PRINTS "(?m)^ok$" ${PLUMB_SET_${set}}
                   ENVIRONMENT ASAN_OPTIONS=detect_leaks=0  # Both hosts leak from MPI_Init.
                   LABELS native)
  endforeach()
endforeach()
