# Plain-MPI programs, run unmodified under the adapter on each host.

if(CMAKE_CROSSCOMPILING OR NOT PLUMB_WITH_MPI)
  return()
endif()
foreach(host IN ITEMS openmpi mpich)
  if(NOT host IN_LIST PLUMB_MPI_HOSTS)
    message(FATAL_ERROR "The tests need ${host}. Install it, or set PLUMB_WITH_MPI or "
                        "BUILD_TESTING to OFF.")
  endif()
endforeach()

include(MpiTest.cmake)

# The sets of transports. Each has its environment, and what the statistics must show. Only puts
# and gets can go by cma, and short ones need not, so a job with long ones adds `long_copies`.
set(transport_sets default tcp_cma tcp)
set(default_environment "")
set(default_counts "shm>0" "tcp=0")
set(default_long_copies "cma>0")
set(tcp_cma_environment PLUMB_TRANSPORTS=tcp,cma,self)
set(tcp_cma_counts "tcp>0" "shm=0")
set(tcp_cma_long_copies "cma>0")
set(tcp_environment PLUMB_TRANSPORTS=tcp,self)
set(tcp_counts "tcp>0" "shm=0" "cma=0")
set(tcp_long_copies "")

include(Suite.cmake)
add_subdirectory(neighbours)
add_subdirectory(parts)
add_subdirectory(programs)
add_subdirectory(tolerance)
add_subdirectory(standing_aside)
if(PLUMB_FULL_SUITE)
  add_subdirectory(fortran)
  add_subdirectory(nwchem)
  add_subdirectory(python)
endif()
if(TARGET plumb_mpi_abi)
  add_subdirectory(abi)
endif()
