cmake_minimum_required(VERSION 3.25)
project(plumb VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "One-sided communication that never makes a misaligned access")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(Options)
include(Dependencies)
include(Core)

# In the order of their dependencies: a folder includes only from those before it.
add_subdirectory(src/base)
add_subdirectory(src/wire)
add_subdirectory(src/datatype)
add_subdirectory(src/kernels)
add_subdirectory(src/memory)
add_subdirectory(src/bootstrap)
add_subdirectory(transports)
add_subdirectory(src/team)
add_subdirectory(src/window)
add_subdirectory(src/api)
add_subdirectory(src/mpi)
add_subdirectory(src/tools)

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
