# The examples are built with plumb, and are also a project of their own:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=<where plumb is installed>

cmake_minimum_required(VERSION 3.25)
project(plumb_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(plumb REQUIRED)
  find_package(MPI COMPONENTS C)  # Only for inside_mpi.
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

foreach(source IN ITEMS hello.c halo.cpp hash_table.cpp queue.cpp wavefront.cpp)
  cmake_path(GET source STEM example)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE plumb::plumb)
endforeach()

if(TARGET MPI::MPI_C)
  add_executable(inside_mpi inside_mpi.c)
  target_link_libraries(inside_mpi PRIVATE plumb::plumb MPI::MPI_C)
endif()
