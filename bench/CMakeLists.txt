# compare.py compiles rma/ with the wrapper of each MPI that it compares. Here the sources only meet
# the project's warnings, and the driver learns which hosts this build has adapters for.

if(NOT PLUMB_MPI_HOSTS)
  return()
endif()

list(GET PLUMB_MPI_HOSTS 0 first_host)
add_library(rma_bench OBJECT rma/main.c rma/operations.c rma/resources.c rma/trial.c)
target_link_libraries(rma_bench PRIVATE plumb_host_${first_host})

set(hosts "")
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  string(APPEND hosts "${PLUMB_MPICC_${host}}\t${PLUMB_MPIEXEC_${host}}\n")
endforeach()
file(GENERATE OUTPUT hosts.tsv CONTENT "${hosts}")
