# find_package(plumb) gives plumb::plumb, the shared library, and plumb::static. It also gives a
# target for each adapter that was built: plumb::mpi_openmpi, plumb::mpi_mpich, plumb::mpi_abi.

# Only plumb::static needs these, and CMake names what is missing if it is used.
find_package(Threads QUIET)
find_package(fmt QUIET)

include("${CMAKE_CURRENT_LIST_DIR}/plumb-targets.cmake")
