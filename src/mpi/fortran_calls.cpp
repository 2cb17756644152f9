// The calls that Fortran makes without the C interface.

#include "mpi/attributes.hpp"
#include "mpi/entry.hpp"

namespace plumb::mpi {

// Fortran's attributes are integers, so these two calls bypass the C interface on both hosts. The
// three bindings pass the same arguments, except that mpi_f08 may leave `error` out.

namespace {

[[gnu::noinline]] void fortran_win_get_attr(const MPI_Fint* win, const MPI_Fint* keyval,
                                            MPI_Aint* value, MPI_Fint* flag, MPI_Fint* error) {
  static const auto kHost =
      std::bit_cast<decltype(&fortran_win_get_attr)>(host_fortran_function("pmpi_win_get_attr_"));
  MPI_Fint code = MPI_SUCCESS;
  kHost(win, keyval, value, flag, &code);
  if (error != nullptr) *error = code;
  if (code != MPI_SUCCESS) return;
  const auto own =
      predefined_attribute(Abi::window_from_fortran(*win), *keyval - Abi::kFortranKeyOffset);
  if (own) *value = own->in_fortran;
}

[[gnu::noinline]] void fortran_win_set_attr(const MPI_Fint* win, const MPI_Fint* keyval,
                                            const MPI_Aint* value, MPI_Fint* error) {
  static const auto kHost =
      std::bit_cast<decltype(&fortran_win_set_attr)>(host_fortran_function("pmpi_win_set_attr_"));
  MPI_Fint code = MPI_SUCCESS;
  kHost(win, keyval, value, &code);
  if (error != nullptr) *error = code;
  if (code == MPI_SUCCESS) note_keyval(Abi::window_from_fortran(*win), *keyval, true);
}

}  // namespace

// What compilers make of the name in mpif.h and mpi, and then the specific names of mpi_f08.
#define PLUMB_FORTRAN_NAMES(lower, upper, ...)                     \
  PLUMB_EXPORT(mpi_##lower, fortran_##lower, __VA_ARGS__);         \
  PLUMB_EXPORT(mpi_##lower##_, fortran_##lower, __VA_ARGS__);      \
  PLUMB_EXPORT(mpi_##lower##__, fortran_##lower, __VA_ARGS__);     \
  PLUMB_EXPORT(MPI_##upper, fortran_##lower, __VA_ARGS__);         \
  PLUMB_EXPORT(pmpi_##lower, fortran_##lower, __VA_ARGS__);        \
  PLUMB_EXPORT(pmpi_##lower##_, fortran_##lower, __VA_ARGS__);     \
  PLUMB_EXPORT(pmpi_##lower##__, fortran_##lower, __VA_ARGS__);    \
  PLUMB_EXPORT(PMPI_##upper, fortran_##lower, __VA_ARGS__);        \
  PLUMB_EXPORT(mpi_##lower##_f08_, fortran_##lower, __VA_ARGS__);  \
  PLUMB_EXPORT(pmpi_##lower##_f08_, fortran_##lower, __VA_ARGS__); \
  PLUMB_EXPORT(pmpir_##lower##_f08_, fortran_##lower, __VA_ARGS__)

PLUMB_FORTRAN_NAMES(win_get_attr, WIN_GET_ATTR, win, keyval, value, flag, error);
PLUMB_FORTRAN_NAMES(win_set_attr, WIN_SET_ATTR, win, keyval, value, error);

}  // namespace plumb::mpi
