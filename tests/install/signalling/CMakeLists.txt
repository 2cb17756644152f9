# A user's project that links an installed adapter. Its compiler is that MPI's wrapper.

cmake_minimum_required(VERSION 3.25)
project(signalling LANGUAGES C)

find_package(plumb REQUIRED)
add_executable(signalling "${SOURCE}")
target_link_libraries(signalling PRIVATE plumb::mpi_${HOST})
