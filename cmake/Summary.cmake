# Says which optional dependencies were found. The tests need them all, since a test that is left
# out looks like one that passes.

set(summary "")
set(missing "")

# plumb_summarize(name what-it-gives debian-package condition...)
macro(plumb_summarize name gives package)
  if(${ARGN})
    string(APPEND summary "\n     found    ${name}: ${gives}")
  else()
    string(APPEND summary "\n     missing  ${name}: ${gives} (${package})")
    string(APPEND missing " ${package}")
  endif()
endmacro()

if(PLUMB_BUILD_TOOLS)
  plumb_summarize(hwloc "binding in plumbrun, and the nearest NIC" libhwloc-dev HWLOC_FOUND)
endif()
plumb_summarize(libstdc++.a "adapters that load no C++ runtime" libstdc++-dev
                PLUMB_HAVE_STATIC_LIBSTDCXX)
plumb_summarize(libdw "file and line in reports" libdw-dev PLUMB_LIBDW_HEADERS)
plumb_summarize(PMIx "starting under Open MPI's mpirun" libpmix-dev PMIX_FOUND)
plumb_summarize(libfabric "the ofi transport" libfabric-dev TARGET plumb_ofi)
plumb_summarize(UCX "the ucx transport" libucx-dev TARGET plumb_ucx)
plumb_summarize("Open MPI" "its adapter" libopenmpi-dev openmpi IN_LIST PLUMB_MPI_HOSTS)
plumb_summarize(MPICH "its adapter" libmpich-dev mpich IN_LIST PLUMB_MPI_HOSTS)
# Debian 12 has no such MPI, so nothing counts it as missing.
if(abi IN_LIST PLUMB_MPI_HOSTS)
  string(APPEND summary "\n     found    MPI's standard ABI: its adapter")
endif()
message(STATUS "plumb ${PROJECT_VERSION}, optional dependencies:${summary}")

if(missing AND BUILD_TESTING AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "The tests need every optional dependency. Install pkg-config${missing}, "
                      "or configure with -DBUILD_TESTING=OFF.")
endif()
