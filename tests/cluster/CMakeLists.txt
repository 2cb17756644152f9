# Jobs on two hosts, and jobs of many ranks.

if(CMAKE_CROSSCOMPILING OR NOT PLUMB_FULL_SUITE OR NOT TARGET hello)
  return()
endif()
include(../launcher/LaunchTest.cmake)
include(../native/NativeTest.cmake)

plumb_launch_test(cluster.scale scale_test.py LABELS cluster
                  PROGRAMS BUILD=${PROJECT_BINARY_DIR} HELLO=$<TARGET_FILE:hello>)
set_tests_properties(cluster.scale PROPERTIES PROCESSORS 2)

if(NOT PLUMB_WITH_MPI)
  return()
endif()
plumb_launch_test(cluster.handover handover_test.py LABELS cluster
                  PROGRAMS HYDRA=${PLUMB_MPIEXEC_mpich} MPIRUN=${PLUMB_MPIEXEC_openmpi})

set(two_hosts "${CMAKE_CURRENT_SOURCE_DIR}/two_hosts")

add_test(NAME cluster.info
         COMMAND "${two_hosts}" "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/info_test.py")
set_tests_properties(cluster.info PROPERTIES TIMEOUT 300 LABELS cluster PROCESSORS 2
  ENVIRONMENT "HYDRA=${PLUMB_MPIEXEC_mpich};INFO=$<TARGET_FILE:plumb-info>")

# two_by_two(NAME LAUNCHER_HOST arguments of plumb_native_test...): 2 hosts x 2 ranks, with shared
# memory within a host. Each host's first two interfaces lead nowhere, so every job is also S29.
function(two_by_two name host)
  plumb_native_test(NAME cluster.${name} RANKS 4 WRAPPER "${two_hosts}" LABELS cluster
                    OPTIONS --host alpha:2,beta:2 --launcher "${PLUMB_MPIEXEC_${host}}"
                    COUNTS shm>0 ${ARGN})
endfunction()

two_by_two(S29.hello openmpi COMMAND $<TARGET_FILE:hello> COUNTS tcp>0)
two_by_two(halo mpich COMMAND $<TARGET_FILE:halo> COUNTS tcp>0)
two_by_two(hash_table openmpi COMMAND $<TARGET_FILE:hash_table> COUNTS tcp>0)
two_by_two(ipv6 mpich COMMAND $<TARGET_FILE:halo> ENVIRONMENT PLUMB_TCP_INTERFACES=wire6
           COUNTS tcp>0)

# On-node and off-node ranks meet on the same cells and locks.
set(meeting FILTER "Locks.*:Fence.*:Neighbors.*:Requests.*:*NoUpdate*-*Shared*:*OnHeap")
two_by_two(suite.tcp mpich ${meeting} COUNTS tcp>0)
two_by_two(suite.ofi mpich ${meeting} COUNTS ofi>0 tcp=0
           ENVIRONMENT PLUMB_TRANSPORTS=ofi,shm,cma "FI_PROVIDER=tcp,ofi_rxm")
two_by_two(suite.ucx mpich ${meeting} COUNTS ucx>0 tcp=0
           ENVIRONMENT PLUMB_TRANSPORTS=ucx,shm,cma UCX_TLS=tcp)

plumb_native_test(NAME cluster.suite.uneven RANKS 5 WRAPPER "${two_hosts}" LABELS cluster
                  OPTIONS --host alpha:3,beta:2 --launcher "${PLUMB_MPIEXEC_mpich}"
                  FILTER "Teams.*:Locks.*:Fence.*:Neighbors.*:Epoch*-*Shared*:*OnHeap"
                  COUNTS shm>0 tcp>0)

set(nwchem "${PROJECT_SOURCE_DIR}/tests/mpi/nwchem")
find_program(PLUMB_NWCHEM_openmpi nwchem.openmpi REQUIRED DOC "NWChem, built for openmpi")
plumb_mpi_test(NAME cluster.nwchem HOST openmpi RANKS 4 LABELS app cluster TIMEOUT 400
               WRAPPER "${PLUMB_TEST_PYTHON}" "${nwchem}/energies.py" compare
                       "${PROJECT_BINARY_DIR}/tests/mpi/nwchem/reference.json" "${two_hosts}"
               LAUNCHER "${PLUMB_MPIEXEC_openmpi}" -n 4 --host alpha:2,beta:2 -x PLUMB_STATS
                        -x OPENBLAS_NUM_THREADS
               COMMAND "${PLUMB_NWCHEM_openmpi}" "${nwchem}/water.nw"
               COUNTS shm>0 tcp>0 "atomics>10000")
set_tests_properties(cluster.nwchem PROPERTIES FIXTURES_REQUIRED nwchem_reference)
