#pragma once

#include "mpi/host.hpp"

// Begins the definition of MPI_name. It is PMPI_name too, because some Fortran bindings call that.
#define PLUMB_ENTRY(name, ...)                                                               \
  extern "C"                                                                                 \
      [[gnu::visibility("default"), gnu::alias("PMPI_" #name)]] int MPI_##name(__VA_ARGS__); \
  extern "C" [[gnu::visibility("default")]] int PMPI_##name(__VA_ARGS__)
