# NWChem must find the same energies with plumb as on Open MPI alone. MPICH 4.0 alone cannot give a
# reference: it fails the CCSD step on two ranks.

set(input "${CMAKE_CURRENT_SOURCE_DIR}/water.nw")
set(energies "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/energies.py")
set(reference "${CMAKE_CURRENT_BINARY_DIR}/reference.json")
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  find_program(PLUMB_NWCHEM_${host} nwchem.${host} REQUIRED DOC "NWChem, built for ${host}")
endforeach()

add_test(NAME mpi.openmpi.without_plumb.nwchem
         COMMAND ${energies} record "${reference}"
                 "${PLUMB_MPIEXEC_openmpi}" --timeout 180 -n 2 "${PLUMB_NWCHEM_openmpi}" "${input}")
plumb_host_environment(environment)
set_tests_properties(mpi.openmpi.without_plumb.nwchem PROPERTIES
                     ENVIRONMENT "${environment}" FIXTURES_SETUP nwchem_reference
                     LABELS "mpi;app" TIMEOUT 210 PROCESSORS 2)

# nwchem_job(NAME HOST TRANSPORT_SET [NAME=VALUE...])
function(nwchem_job name host transports)
  set(test mpi.${host}.${transports}.${name})
  plumb_mpi_test(NAME ${test} HOST ${host} RANKS 2 LABELS app
                 WRAPPER ${energies} compare "${reference}"
                 COMMAND "${PLUMB_NWCHEM_${host}}" "${input}"
                 ENVIRONMENT ${${transports}_environment} ${ARGN}
                 COUNTS ${${transports}_counts} "atomics>10000")
  set_tests_properties(${test} PROPERTIES FIXTURES_REQUIRED nwchem_reference)
endfunction()

# These make ARMCI-MPI pass a patch as a derived datatype, as it does by default on MPICH.
set(direct ARMCI_STRIDED_METHOD=DIRECT ARMCI_IOV_METHOD=DIRECT)

nwchem_job(nwchem openmpi default)
nwchem_job(nwchem openmpi tcp_cma)
nwchem_job(nwchem_direct openmpi default ${direct})
nwchem_job(nwchem mpich default)
nwchem_job(nwchem mpich tcp)
nwchem_job(nwchem_checked openmpi default PLUMB_CHECK=1)
