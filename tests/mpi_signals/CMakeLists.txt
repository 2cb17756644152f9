# <plumb/mpi.h> on each host. tests/abi has the frozen clients, the Fortran one among them.

include(../mpi/MpiTest.cmake)
include(../native/NativeTest.cmake)
plumb_transport_sets()

set(hosts ${PLUMB_MPI_HOSTS})
if(TARGET plumb_mpi_abi)
  list(APPEND hosts abi)
endif()
foreach(host IN LISTS hosts)
  add_executable(signals_${host} signals.c)
  target_link_libraries(signals_${host} PRIVATE plumb::mpi_${host} plumb_host_${host})
  plumb_build_for(signals_${host} mpi)
  foreach(set IN ITEMS default tcp)
    plumb_mpi_test(NAME mpi.${host}.${set}.signals HOST ${host} RANKS 2 LINKED
                   COMMAND $<TARGET_FILE:signals_${host}> ${PLUMB_SET_${set}} COUNTS puts=200
                   ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)  # Both hosts leak from MPI_Init.
  endforeach()
endforeach()
