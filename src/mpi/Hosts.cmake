# Finds the host MPIs. FindMPI knows only one at a time, so each host's compiler wrapper is asked.
#
#   PLUMB_MPI_HOSTS           those found, of openmpi and mpich
#   plumb_host_<host>         an imported target with the host's headers and C library
#   PLUMB_MPICC_<host>        the wrapper; set it to use a host in another prefix
#   PLUMB_MPIEXEC_<host>      its launcher and its Fortran wrapper, by default from the
#   PLUMB_MPIFORT_<host>      same folder

option(PLUMB_WITH_MPI "Build an adapter for each MPI that is found" ON)

function(plumb_find_host host library signature)
  find_program(PLUMB_MPICC_${host} NAMES mpicc.${host} mpicc DOC "The C wrapper of ${host}")
  if(NOT PLUMB_MPICC_${host})
    return()
  endif()
  execute_process(COMMAND "${PLUMB_MPICC_${host}}" -show OUTPUT_VARIABLE command ERROR_QUIET)
  separate_arguments(words UNIX_COMMAND "${command}")
  list(FILTER words INCLUDE REGEX "^-[IL]")
  list(TRANSFORM words REPLACE "^-[IL]" "")
  find_path(headers mpi.h PATHS ${words} NO_DEFAULT_PATH NO_CACHE)
  find_library(binary NAMES ${library} mpi PATHS ${words} NO_DEFAULT_PATH NO_CACHE)
  if(NOT headers OR NOT binary)
    return()
  endif()
  # A plain `mpicc` may belong to the other host.
  file(STRINGS "${headers}/mpi.h" matches REGEX "^#define ${signature} ")
  if(NOT matches)
    return()
  endif()

  cmake_path(GET PLUMB_MPICC_${host} PARENT_PATH folder)
  find_program(PLUMB_MPIEXEC_${host} NAMES mpiexec.${host} mpiexec NAMES_PER_DIR HINTS "${folder}")
  find_program(PLUMB_MPIFORT_${host} NAMES mpifort.${host} mpifort NAMES_PER_DIR HINTS "${folder}")

  add_library(plumb_host_${host} INTERFACE IMPORTED GLOBAL)
  target_include_directories(plumb_host_${host} INTERFACE "${headers}")
  target_compile_definitions(plumb_host_${host} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(plumb_host_${host} INTERFACE "${binary}")
  set(PLUMB_MPI_HOSTS ${PLUMB_MPI_HOSTS} ${host} CACHE INTERNAL "")
endfunction()

set(PLUMB_MPI_HOSTS "" CACHE INTERNAL "")
if(PLUMB_WITH_MPI AND NOT CMAKE_CROSSCOMPILING)
  plumb_find_host(openmpi mpi OPEN_MPI)
  plumb_find_host(mpich mpich MPICH_VERSION)
endif()
