// The calls that Fortran makes without the C interface.

#include "mpi/attributes.hpp"
#include "mpi/entry.hpp"

namespace plumb::mpi {

// Fortran's attributes are integers, so these two calls bypass the C interface on both hosts. The
// three bindings pass the same arguments, except that mpi_f08 may leave `error` out.

extern "C" [[gnu::visibility("default")]] void pmpi_win_get_attr_(const MPI_Fint* win,
                                                                  const MPI_Fint* keyval,
                                                                  MPI_Aint* value, MPI_Fint* flag,
                                                                  MPI_Fint* error) {
  static const auto kHost =
      std::bit_cast<decltype(&pmpi_win_get_attr_)>(host_fortran_function("pmpi_win_get_attr_"));
  MPI_Fint code = MPI_SUCCESS;
  kHost(win, keyval, value, flag, &code);
  if (error != nullptr) *error = code;
  if (code != MPI_SUCCESS) return;
  const auto own =
      predefined_attribute(Abi::window_from_fortran(*win), *keyval - Abi::kFortranKeyOffset);
  if (own) *value = own->in_fortran;
}

extern "C" [[gnu::visibility("default")]] void pmpi_win_set_attr_(const MPI_Fint* win,
                                                                  const MPI_Fint* keyval,
                                                                  const MPI_Aint* value,
                                                                  MPI_Fint* error) {
  static const auto kHost =
      std::bit_cast<decltype(&pmpi_win_set_attr_)>(host_fortran_function("pmpi_win_set_attr_"));
  MPI_Fint code = MPI_SUCCESS;
  kHost(win, keyval, value, &code);
  if (error != nullptr) *error = code;
  if (code == MPI_SUCCESS) note_keyval(Abi::window_from_fortran(*win), *keyval, true);
}

#define PLUMB_FORTRAN_NAME(name, function) \
  extern "C" [[gnu::visibility("default"), gnu::alias(#function)]] decltype(function) name

// What compilers make of the name in mpif.h and mpi, and then the specific names of mpi_f08.
#define PLUMB_FORTRAN_NAMES(lower, upper)                   \
  PLUMB_FORTRAN_NAME(mpi_##lower, pmpi_##lower##_);         \
  PLUMB_FORTRAN_NAME(mpi_##lower##_, pmpi_##lower##_);      \
  PLUMB_FORTRAN_NAME(mpi_##lower##__, pmpi_##lower##_);     \
  PLUMB_FORTRAN_NAME(MPI_##upper, pmpi_##lower##_);         \
  PLUMB_FORTRAN_NAME(pmpi_##lower, pmpi_##lower##_);        \
  PLUMB_FORTRAN_NAME(pmpi_##lower##__, pmpi_##lower##_);    \
  PLUMB_FORTRAN_NAME(PMPI_##upper, pmpi_##lower##_);        \
  PLUMB_FORTRAN_NAME(mpi_##lower##_f08_, pmpi_##lower##_);  \
  PLUMB_FORTRAN_NAME(pmpi_##lower##_f08_, pmpi_##lower##_); \
  PLUMB_FORTRAN_NAME(pmpir_##lower##_f08_, pmpi_##lower##_)

PLUMB_FORTRAN_NAMES(win_get_attr, WIN_GET_ATTR);
PLUMB_FORTRAN_NAMES(win_set_attr, WIN_SET_ATTR);

}  // namespace plumb::mpi
