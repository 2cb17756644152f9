# compare.py compiles the programs with the wrapper of each MPI that it compares. Here their sources
# only meet the project's warnings, and the driver learns which hosts this build has adapters for.

if(NOT PLUMB_MPI_HOSTS)
  return()
endif()

list(GET PLUMB_MPI_HOSTS 0 first_host)
add_library(rma_bench OBJECT direct/cases.c rma/main.c rma/operations.c rma/resources.c
                             rma/trial.c)
target_link_libraries(rma_bench PRIVATE plumb_host_${first_host})
set_target_properties(rma_bench PROPERTIES UNITY_BUILD OFF)  # They are parts of three programs.
foreach(fabric IN ITEMS ofi ucx)
  if(TARGET plumb_${fabric})
    target_sources(rma_bench PRIVATE direct/${fabric}.c)
  endif()
endforeach()

set(hosts "")
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  string(APPEND hosts "${PLUMB_MPICC_${host}}\t${PLUMB_MPIEXEC_${host}}\n")
endforeach()
file(GENERATE OUTPUT hosts.tsv CONTENT "${hosts}")
