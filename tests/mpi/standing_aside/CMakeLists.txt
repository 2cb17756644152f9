# The cases in which the host serves. They preload by hand, which instrumented libraries do not allow.
if(PLUMB_SANITIZE)
  return()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set(CMAKE_C_VISIBILITY_PRESET default)
plumb_host_environment(environment)

add_library(gpu_runtime MODULE gpu_runtime.c)
set_target_properties(gpu_runtime PROPERTIES OUTPUT_NAME cudart_stand_in)

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_executable(who_serves_${host} who_serves.c)
  add_library(newer_host_${host} MODULE newer_host.c)
  target_link_libraries(who_serves_${host} PRIVATE plumb_host_${host})
  target_link_libraries(newer_host_${host} PRIVATE plumb_host_${host} ${CMAKE_DL_LIBS})
  target_compile_definitions(who_serves_${host} PRIVATE _DEFAULT_SOURCE)

  set(others ${PLUMB_MPI_HOSTS})
  list(REMOVE_ITEM others ${host})
  list(TRANSFORM others REPLACE ".+" "$<TARGET_FILE:plumb_mpi_\\0>")
  add_test(NAME mpi.${host}.standing_aside
           COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/cases.py"
                   --mpiexec "${PLUMB_MPIEXEC_${host}}" --program $<TARGET_FILE:who_serves_${host}>
                   --adapter $<TARGET_FILE:plumb_mpi_${host}> --wrong-adapters ${others}
                   --gpu-runtime $<TARGET_FILE:gpu_runtime>
                   --newer-host $<TARGET_FILE:newer_host_${host}>)
  set_tests_properties(mpi.${host}.standing_aside PROPERTIES ENVIRONMENT "${environment}"
                                                             LABELS mpi TIMEOUT 300 PROCESSORS 2)
endforeach()
