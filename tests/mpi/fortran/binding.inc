! The opening of a program unit, and the types of handles, in each of MPI's three Fortran bindings.
#if defined(BINDING_mpi_f08)
  use mpi_f08
#elif defined(BINDING_mpi)
  use mpi
#endif
  implicit none
#if defined(BINDING_mpif_h)
  include 'mpif.h'
#endif

#undef HANDLE
#undef AS_INTEGER
#if defined(BINDING_mpi_f08)
#define HANDLE(kind) type(kind)
#define AS_INTEGER(handle) handle%MPI_VAL
#else
#define HANDLE(kind) integer
#define AS_INTEGER(handle) handle
#endif
