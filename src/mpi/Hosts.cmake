# Finds the host MPIs. FindMPI knows only one at a time, so each host's compiler wrapper is asked.
#
#   PLUMB_MPI_HOSTS           those found, of openmpi, mpich and abi, the standard ABI of MPI 5
#   plumb_host_<host>         an imported target with the host's headers and C library
#   PLUMB_MPICC_<host>        the wrapper; set it to use a host in another prefix
#   PLUMB_MPIEXEC_<host>      its launcher and its Fortran wrapper, by default from the
#   PLUMB_MPIFORT_<host>      same folder

option(PLUMB_WITH_MPI "Build an adapter for each MPI that is found" ON)

function(plumb_find_host host)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SIGNATURE "WRAPPERS;LIBRARIES")
  find_program(PLUMB_MPICC_${host} NAMES ${arg_WRAPPERS} DOC "The C wrapper of ${host}")
  if(NOT PLUMB_MPICC_${host})
    return()
  endif()
  execute_process(COMMAND "${PLUMB_MPICC_${host}}" -show OUTPUT_VARIABLE command ERROR_QUIET)
  separate_arguments(words UNIX_COMMAND "${command}")
  set(definitions ${words})
  list(FILTER definitions INCLUDE REGEX "^-D")
  list(TRANSFORM definitions REPLACE "^-D" "")
  list(FILTER words INCLUDE REGEX "^-[IL]")
  list(TRANSFORM words REPLACE "^-[IL]" "")
  find_path(headers mpi.h PATHS ${words} NO_DEFAULT_PATH NO_CACHE)
  find_library(binary NAMES ${arg_LIBRARIES} PATHS ${words} NO_DEFAULT_PATH NO_CACHE)
  if(NOT headers OR NOT binary)
    return()
  endif()
  # A plain `mpicc` may belong to another host, and MPICH's mpi.h serves two ABIs.
  list(TRANSFORM definitions PREPEND -D OUTPUT_VARIABLE flags)
  execute_process(COMMAND "${CMAKE_C_COMPILER}" -E -dM ${flags} "-I${headers}" "${headers}/mpi.h"
                  OUTPUT_VARIABLE macros ERROR_QUIET)
  if(NOT macros MATCHES "#define ${arg_SIGNATURE}")
    return()
  endif()

  cmake_path(GET PLUMB_MPICC_${host} PARENT_PATH folder)
  find_program(PLUMB_MPIEXEC_${host} NAMES mpiexec.${host} mpiexec NAMES_PER_DIR HINTS "${folder}")
  find_program(PLUMB_MPIFORT_${host} NAMES mpifort.${host} mpifort NAMES_PER_DIR HINTS "${folder}")

  add_library(plumb_host_${host} INTERFACE IMPORTED GLOBAL)
  target_include_directories(plumb_host_${host} INTERFACE "${headers}")
  target_compile_definitions(plumb_host_${host} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX
                                                          ${definitions})
  target_link_libraries(plumb_host_${host} INTERFACE "${binary}")
  set(PLUMB_MPI_HOSTS ${PLUMB_MPI_HOSTS} ${host} CACHE INTERNAL "")
endfunction()

set(PLUMB_MPI_HOSTS "" CACHE INTERNAL "")
if(PLUMB_WITH_MPI AND NOT CMAKE_CROSSCOMPILING)
  plumb_find_host(openmpi WRAPPERS mpicc.openmpi mpicc LIBRARIES mpi SIGNATURE "OPEN_MPI ")
  plumb_find_host(mpich WRAPPERS mpicc.mpich mpicc LIBRARIES mpich mpi SIGNATURE "MPICH_VERSION ")
  plumb_find_host(abi WRAPPERS mpicc_abi LIBRARIES mpi_abi SIGNATURE "MPI_ABI_VERSION 1\n")
  if(PLUMB_MPICC_abi AND NOT abi IN_LIST PLUMB_MPI_HOSTS)
    message(WARNING "${PLUMB_MPICC_abi} -show names no mpi.h and libmpi_abi of version 1 of the "
                    "standard ABI, so there is no adapter for it")
  endif()
endif()
