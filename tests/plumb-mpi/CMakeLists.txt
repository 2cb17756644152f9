# The tests preload the adapter into shells, which an instrumented adapter does not allow. Under the
# sanitizers the jobs of tests/mpi run plumb-mpi.
if(NOT TARGET plumb-mpi OR NOT PLUMB_FULL_SUITE OR PLUMB_SANITIZE)
  return()
endif()
include(../mpi/MpiTest.cmake)
plumb_host_environment(environment)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_executable(late_loader late_loader.c)
target_link_libraries(late_loader PRIVATE ${CMAKE_DL_LIBS})
add_executable(static_program static_program.c)
target_link_options(static_program PRIVATE -static)

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  # The program reaches its MPI only through this library, as the users of a solver do.
  add_library(one_put_${host} SHARED one_put.c)
  target_link_libraries(one_put_${host} PRIVATE plumb_host_${host})
  add_executable(calls_one_put_${host} calls_one_put.c)
  target_link_libraries(calls_one_put_${host} PRIVATE one_put_${host})

  add_test(NAME plumb-mpi.${host}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/tool_test.sh" ${host} "${PLUMB_MPIEXEC_${host}}"
                   $<TARGET_FILE:plumb-mpi> $<TARGET_FILE:plumb_mpi_${host}>
                   $<TARGET_FILE:calls_one_put_${host}> $<TARGET_FILE:one_put_${host}>
                   $<TARGET_FILE:late_loader> $<TARGET_FILE:static_program>)
  set_tests_properties(plumb-mpi.${host} PROPERTIES TIMEOUT 120 LABELS "tools;mpi"
                                                    ENVIRONMENT "${environment}")
endforeach()

add_test(NAME plumb-mpi.choice
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/choice_test.sh" "${CMAKE_C_COMPILER}"
                 $<TARGET_FILE:plumb-mpi> $<TARGET_FILE:plumb_mpi_openmpi>
                 $<TARGET_FILE:plumb_mpi_mpich> "${PLUMB_MPIEXEC_mpich}")
set_tests_properties(plumb-mpi.choice PROPERTIES TIMEOUT 120 LABELS "tools;mpi"
                                                 ENVIRONMENT "${environment}")
