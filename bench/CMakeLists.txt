add_executable(scale_job scaling/main.cpp scaling/meter.cpp scaling/mirror.cpp)
target_link_libraries(scale_job PRIVATE plumb_core)
set_target_properties(scale_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# The drivers compile the programs with the wrapper of each MPI that they compare. Here their sources
# only meet the project's warnings, and the drivers learn which hosts this build has adapters for.

list(REMOVE_ITEM PLUMB_MPI_HOSTS abi)  # It is one of the others, behind another ABI.
if(NOT PLUMB_MPI_HOSTS)
  return()
endif()

list(GET PLUMB_MPI_HOSTS 0 first_host)
file(GLOB rma_sources CONFIGURE_DEPENDS rma/*.c)
add_library(rma_bench OBJECT direct/cases.c no_rma.c ${rma_sources})
target_link_libraries(rma_bench PRIVATE plumb_host_${first_host})
set_target_properties(rma_bench PROPERTIES UNITY_BUILD OFF)  # They are parts of four programs.
foreach(fabric IN ITEMS ofi ucx)
  if(TARGET plumb_${fabric})
    target_sources(rma_bench PRIVATE direct/${fabric}.c)
  endif()
endforeach()

# packets.py runs in an emulator, where compiling would take long.
if(openmpi IN_LIST PLUMB_MPI_HOSTS)
  find_package(Threads REQUIRED)
  add_executable(rma_bench_openmpi ${rma_sources})
  target_link_libraries(rma_bench_openmpi PRIVATE plumb_host_openmpi Threads::Threads
                                                  ${CMAKE_DL_LIBS})
  set_target_properties(rma_bench_openmpi PROPERTIES
                        UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endif()

set(hosts "")
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  string(APPEND hosts "${PLUMB_MPICC_${host}}\t${PLUMB_MPIEXEC_${host}}\n")
endforeach()
file(GENERATE OUTPUT hosts.tsv CONTENT "${hosts}")
