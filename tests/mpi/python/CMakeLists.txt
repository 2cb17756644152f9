# Debian builds mpi4py for Open MPI only.
foreach(set IN LISTS transport_sets)
  plumb_mpi_test(NAME mpi.openmpi.${set}.mpi4py HOST openmpi RANKS 3 LABELS app
                 COMMAND "${PLUMB_TEST_PYTHON}" -m mpi4py "${CMAKE_CURRENT_SOURCE_DIR}/windows.py"
                 ENVIRONMENT ${${set}_environment} COUNTS ${${set}_counts} puts=3 atomics=306)
endforeach()
